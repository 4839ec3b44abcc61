/* Sending warnings, errors and failed assertions where the program has asked for them. */
#include "debug_crt.h"

#include <stdio.h>
#include <string.h>

#define LONGEST_TEXT 4096

void _assert(const char *message, const char *file, unsigned line);

static int modes[_CRT_ERRCNT] = {_CRTDBG_MODE_DEBUG, _CRTDBG_MODE_WNDW, _CRTDBG_MODE_WNDW};
static _HFILE files[_CRT_ERRCNT] = {_CRTDBG_INVALID_HFILE, _CRTDBG_INVALID_HFILE, _CRTDBG_INVALID_HFILE};
static _CRT_REPORT_HOOK last_hook;

/* The hooks that are asked before that one, the newest first. */
static struct hook {
    void *function;
    BOOL is_wide;
    int installations;
    struct hook *older;
} *hooks;

static BOOL is_kind(int kind) { return kind >= 0 && kind < _CRT_ERRCNT; }

EXPORT int _CrtSetReportMode(int kind, int mode) {
    if (!is_kind(kind))
        return -1;
    return mode == _CRTDBG_REPORT_MODE ? modes[kind] : InterlockedExchange((long *)&modes[kind], mode);
}

EXPORT _HFILE _CrtSetReportFile(int kind, _HFILE file) {
    if (!is_kind(kind))
        return _CRTDBG_HFILE_ERROR;
    if (file == _CRTDBG_FILE_STDOUT || file == _CRTDBG_FILE_STDERR)
        file = GetStdHandle(file == _CRTDBG_FILE_STDOUT ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
    return file == _CRTDBG_REPORT_FILE ? files[kind] : InterlockedExchangePointer(&files[kind], file);
}

EXPORT _CRT_REPORT_HOOK _CrtGetReportHook(void) { return last_hook; }

EXPORT _CRT_REPORT_HOOK _CrtSetReportHook(_CRT_REPORT_HOOK hook) {
    return InterlockedExchangePointer((void **)&last_hook, hook);
}

static struct hook *find_hook(void *function) {
    for (struct hook *hook = hooks; hook; hook = hook->older)
        if (hook->function == function && hook->installations > 0)
            return hook;
    return NULL;
}

static struct hook *add_hook(void *function, BOOL is_wide) {
    struct hook *hook = malloc(sizeof *hook);
    if (hook) {
        *hook = (struct hook){.function = function, .is_wide = is_wide, .older = hooks};
        hooks = hook;
    }
    return hook;
}

/* Return how many times the function is now installed, or -1. */
static int change_hook(int action, void *function, BOOL is_wide) {
    BOOL installs = action == _CRT_RPTHOOK_INSTALL;
    int count = -1;
    EnterCriticalSection(&heap_lock);
    struct hook *hook = find_hook(function);
    if (!hook && installs)
        hook = add_hook(function, is_wide);
    if (hook) {
        hook->installations += installs ? 1 : -1;
        count = hook->installations;
    }
    LeaveCriticalSection(&heap_lock);
    return count;
}

EXPORT int _CrtSetReportHook2(int action, _CRT_REPORT_HOOK hook) { return change_hook(action, hook, FALSE); }
EXPORT int _CrtSetReportHookW2(int action, _CRT_REPORT_HOOKW hook) { return change_hook(action, hook, TRUE); }

static BOOL is_taken_by_hook(int kind, char *text, int *result) {
    wchar_t wide_text[LONGEST_TEXT];
    MultiByteToWideChar(CP_ACP, 0, text, -1, wide_text, LONGEST_TEXT);
    for (const struct hook *hook = hooks; hook; hook = hook->older) {
        int (*function)(int, void *, int *) = hook->function;
        if (hook->installations && function(kind, hook->is_wide ? (void *)wide_text : text, result))
            return TRUE;
    }
    return last_hook && last_hook(kind, text, result);
}

/* Return 1 if the caller is to stop at a breakpoint. */
static int report(int kind, const char *file, int line, const char *message) {
    if (!is_kind(kind))
        return -1;
    char place[LONGEST_TEXT] = "", text[LONGEST_TEXT];
    if (file)
        snprintf(place, sizeof place, "%s(%d) : ", file, line);
    snprintf(text, sizeof text, kind == _CRT_ASSERT ? "%sAssertion failed: %s\n" : "%s%s", place, message);

    int result = 0;
    if (is_taken_by_hook(kind, text, &result))
        return result;
    if (modes[kind] & _CRTDBG_MODE_FILE)
        WriteFile(files[kind], text, strlen(text), &(DWORD){0}, NULL);
    if (modes[kind] & _CRTDBG_MODE_DEBUG)
        OutputDebugStringA(text);
    /* Nobody is there to answer a dialog, so this does what its button Abort would. */
    if (modes[kind] & _CRTDBG_MODE_WNDW) {
        if (file)
            _assert(message, file, line);
        fputs(text, stderr);
        fflush(stderr);
        abort();
    }
    return 0;
}

EXPORT int _CrtDbgReport(int kind, const char *file, int line, const char *module, const char *format, ...) {
    char message[LONGEST_TEXT];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format ? format : "", values);
    va_end(values);
    return report(kind, file, line, message);
}

EXPORT int _CrtDbgReportW(int kind, const wchar_t *file, int line, const wchar_t *module, const wchar_t *format, ...) {
    wchar_t message[LONGEST_TEXT / 2] = L"";
    va_list values;
    va_start(values, format);
    _vsnwprintf(message, ARRAYSIZE(message) - 1, format ? format : L"", values);
    va_end(values);
    char narrow_file[LONGEST_TEXT] = "", narrow_message[LONGEST_TEXT] = "";
    WideCharToMultiByte(CP_ACP, 0, file, -1, narrow_file, LONGEST_TEXT - 1, NULL, NULL);
    WideCharToMultiByte(CP_ACP, 0, message, -1, narrow_message, LONGEST_TEXT - 1, NULL, NULL);
    return report(kind, file ? narrow_file : NULL, line, narrow_message);
}
