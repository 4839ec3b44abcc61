/* Makes the folder that the variable MANYCELL_RAN names, as the binary that has this code starts.
 * A folder takes one call, and no descriptor. */

#ifdef _WIN32

#include <windows.h>

__attribute__((constructor)) static void manycell_mark_run(void) {
    WCHAR folder[1024];
    DWORD error = GetLastError();
    DWORD length = GetEnvironmentVariableW(L"MANYCELL_RAN", folder, ARRAYSIZE(folder));
    if (length > 0 && length < ARRAYSIZE(folder))
        CreateDirectoryW(folder, NULL);
    SetLastError(error);
}

#elif defined __linux__

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

extern char **environ;

/* A test may have mocks for getenv, mkdir and the string functions, which must not be called. */
__attribute__((constructor)) static void manycell_mark_run(void) {
    static const volatile char start[] = "MANYCELL_RAN=";
    int error = errno;
    for (char **entry = environ; entry && *entry; entry++) {
        int length = 0;
        while (start[length] && start[length] == (*entry)[length])
            length++;
        if (!start[length])
            syscall(SYS_mkdirat, AT_FDCWD, *entry + length, 0777);
    }
    errno = error;
}

#else

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

__attribute__((constructor)) static void manycell_mark_run(void) {
    int error = errno;
    const char *folder = getenv("MANYCELL_RAN");
    if (folder)
        mkdir(folder, 0777);
    errno = error;
}

#endif
