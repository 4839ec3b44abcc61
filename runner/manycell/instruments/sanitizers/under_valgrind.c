/* Linked into each program of a valgrind cell, which then starts itself again under valgrind. As a
 * prefix, valgrind would also check the shell, make and the compiler. COMMAND is a file with
 * valgrind's words, each ended by a zero byte. It exists only while a suite runs.
 * Built with FOR_PYTHON, this is a library through which Python asks for a leak check. */
#define _GNU_SOURCE
#include VALGRIND_H

#ifdef FOR_PYTHON
void manycell_find_leaks(void) { VALGRIND_DO_LEAK_CHECK; }
#else
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *own_name(char *called) {
    static char path[4096];
    struct stat own, other;
    if (called && strchr(called, '/') && *called != '-' && !stat("/proc/self/exe", &own) &&
        !stat(called, &other) && own.st_ino == other.st_ino && own.st_dev == other.st_dev)
        return called;
    return readlink("/proc/self/exe", path, sizeof path - 1) > 0 ? path : called;
}

static void start_again(int count, char **arguments, char **environment) {
    static char text[1 << 16];
    static const char complaint[] = "manycell: valgrind could not be started\n";
    int file, size, used = 0;
    if (RUNNING_ON_VALGRIND || (file = open(COMMAND, O_RDONLY | O_CLOEXEC)) < 0)
        return;
    size = read(file, text, sizeof text - 1);
    {
        char *words[size + count + 3];
        for (char *word = text; word < text + size; word += strlen(word) + 1)
            words[used++] = word;
        words[used++] = own_name(arguments[0]);
        for (int i = 1; i < count; i++)
            words[used++] = arguments[i];
        words[used] = 0;
        execve(words[0], words, environment);
    }
    _exit(write(2, complaint, sizeof complaint - 1) ? 127 : 126);
}

/* These run before any library's constructors. */
__attribute__((section(".preinit_array"), used))
static void (*const manycell_under_valgrind)(int, char **, char **) = start_again;
#endif
