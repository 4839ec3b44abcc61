/* Linked into each binary of a cell with ASan, UBSan or TSan. A test may start a program with other
 * variables or with none, and the program's reports must still reach manycell. REPORTS is a folder
 * that exists only while a suite runs. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define FOR_THE_RUNTIME __attribute__((weak, used, visibility("default")))
extern void __sanitizer_set_report_path(const char *) __attribute__((weak));
extern int Py_IsInitialized(void) __attribute__((weak));

static int is_testing(void) { return !access(REPORTS, F_OK); }

/* A probe of configure's, or a generator, that leaks must not fail the build. */
FOR_THE_RUNTIME int __lsan_is_turned_off(void) { return !FINDS_LEAKS || !is_testing(); }

/* gcc's UBSan reads its options at its first report, and then chooses its file anew. */
FOR_THE_RUNTIME const char *__ubsan_default_options(void) {
    return WITH_GCC && is_testing() ? "print_stacktrace=1:log_path=" QUOTED_REPORTS : SYMBOLIZER;
}
FOR_THE_RUNTIME const char *__asan_default_options(void) { return SYMBOLIZER; }
FOR_THE_RUNTIME const char *__tsan_default_options(void) { return SYMBOLIZER; }

/* Choosing a file again would empty it, so each binary of a process names another. */
static void report_through(void (*set_path)(const char *), const char *kind) {
    static char path[4096];
    if (set_path && snprintf(path, sizeof path, "%s/%s-%p", REPORTS, kind, path) < (int)sizeof path)
        set_path(path);
}

__attribute__((constructor(101))) static void choose_files(void) {
    void *second;
    if (Py_IsInitialized || !is_testing())
        return;
    report_through(__sanitizer_set_report_path, "program");
    if (*SECOND && (second = dlopen(SECOND, RTLD_LAZY | RTLD_NOLOAD)))
        report_through(dlsym(second, "__sanitizer_set_report_path"), "program-second");
}
