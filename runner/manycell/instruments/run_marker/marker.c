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
