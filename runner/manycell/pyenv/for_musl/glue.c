/* The functions that libraries compiled for glibc call, and that musl does not have. */
#include <errno.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

/* With _FORTIFY_SOURCE, a library calls checking forms of the usual functions. Those take the size
   of the destination (`room`) or a level of checking (`flag`) too. These ones check nothing. */

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room) {
    return memcpy(to, from, size);
}

void *__memmove_chk(void *to, const void *from, size_t size, size_t room) {
    return memmove(to, from, size);
}

void *__memset_chk(void *to, int byte, size_t size, size_t room) {
    return memset(to, byte, size);
}

char *__strcat_chk(char *to, const char *from, size_t room) {
    return strcat(to, from);
}

char *__strcpy_chk(char *to, const char *from, size_t room) {
    return strcpy(to, from);
}

ssize_t __read_chk(int descriptor, void *to, size_t size, size_t room) {
    return read(descriptor, to, size);
}

/* Return the index of the word of an fd_set that holds a descriptor's bit. */
long __fdelt_chk(long descriptor) {
    return descriptor / (CHAR_BIT * sizeof(long));
}

void __longjmp_chk(jmp_buf place, int value) {
    longjmp(place, value);
}

int __vsnprintf_chk(char *to, size_t size, int flag, size_t room, const char *format,
                    va_list arguments) {
    return vsnprintf(to, size, format, arguments);
}

int __vfprintf_chk(FILE *to, int flag, const char *format, va_list arguments) {
    return vfprintf(to, format, arguments);
}

int __snprintf_chk(char *to, size_t size, int flag, size_t room, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(to, size, format, arguments);
    va_end(arguments);
    return length;
}

int __sprintf_chk(char *to, int flag, size_t room, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsprintf(to, format, arguments);
    va_end(arguments);
    return length;
}

int __fprintf_chk(FILE *to, int flag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vfprintf(to, format, arguments);
    va_end(arguments);
    return length;
}

void __syslog_chk(int priority, int flag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsyslog(priority, format, arguments);
    va_end(arguments);
}

/* OpenSSL finds that the following functions fail, and does without its asynchronous jobs. */

static int fail_as_unsupported(void) {
    errno = ENOSYS;
    return -1;
}

int getcontext(void) { return fail_as_unsupported(); }
int setcontext(void) { return fail_as_unsupported(); }
int swapcontext(void) { return fail_as_unsupported(); }
int makecontext(void) { return fail_as_unsupported(); }
