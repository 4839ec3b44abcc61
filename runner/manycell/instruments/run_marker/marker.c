/* Makes the folder FOLDER, as the binary that has this code starts. A folder takes one call, and no
 * descriptor. Its path is compiled in, since a test may clear its environment. */

/* With a section of its own and a round size, the path leaves the hash of the code as it is. */
#ifndef __APPLE__
__attribute__((section(".mcran")))
#endif
static const char folder[(sizeof FOLDER + 1023) / 1024 * 1024] = FOLDER;

#ifdef _WIN32

#include <windows.h>

__attribute__((constructor)) static void manycell_mark_run(void) {
    WCHAR wide[sizeof folder];
    DWORD error = GetLastError();
    if (MultiByteToWideChar(CP_UTF8, 0, folder, -1, wide, sizeof folder))
        CreateDirectoryW(wide, NULL);
    SetLastError(error);
}

#else

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((constructor)) static void manycell_mark_run(void) {
    int error = errno;
#ifdef __linux__
    /* A test may have a mock for mkdir, which must not be called. */
    syscall(SYS_mkdirat, AT_FDCWD, folder, 0777);
#else
    mkdir(folder, 0777);
#endif
    errno = error;
}

#endif
