/* Linked into each program that `manycell debug` builds. While the folder PATH exists, a program
 * leaves three files there on how it was started, and a fourth if it ends without a crash.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

extern char **environ;
static char stem[4096];
static pid_t owner;

static FILE *created(const char *ending) {
    char path[sizeof stem + 16];
    snprintf(path, sizeof path, "%s.%s", stem, ending);
    return fopen(path, "w");
}

__attribute__((constructor(101))) static void note_start(void) {
    char text[4096];
    struct timespec now;
    int error = errno, given;
    ssize_t size;
    FILE *file;
    clock_gettime(CLOCK_MONOTONIC, &now);
    owner = getpid();
    snprintf(stem, sizeof stem, "%s/%012ld%09ld", PATH, (long)now.tv_sec, (long)now.tv_nsec);
    if ((file = created("place"))) {
        size = readlink("/proc/self/exe", text, sizeof text);
        fwrite(text, 1, size > 0 ? size : 0, file);
        fprintf(file, "%c%s%c", 0, getcwd(text, sizeof text) ? text : "/", 0);
        fclose(file);
    }
    if ((file = created("words"))) {
        given = open("/proc/self/cmdline", O_RDONLY);
        while ((size = read(given, text, sizeof text)) > 0)
            fwrite(text, 1, size, file);
        close(given);
        fclose(file);
    }
    if ((file = created("variables"))) {
        for (char **each = environ; *each; each++)
            fwrite(*each, 1, strlen(*each) + 1, file);
        fclose(file);
    }
    errno = error;
}

__attribute__((destructor(101))) static void note_end(void) {
    FILE *file = getpid() == owner ? created("ended") : NULL;
    if (file)
        fclose(file);
}
