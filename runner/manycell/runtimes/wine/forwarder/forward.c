/* Under Wine: has forward.py run the host's program of this file's name.
 * Wine's pipes are nothing that a Unix program can write to, so its output comes through files. */
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

typedef LONG(WINAPI *unix_spawn)(char *const argv[], int wait);

static char *utf8(const wchar_t *wide) {
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = malloc(size);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
    return text;
}

static void relay(const wchar_t *name, DWORD stream) {
    char block[4096];
    DWORD count, written;
    HANDLE file = CreateFileW(name, GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL);
    while (ReadFile(file, block, sizeof block, &count, NULL) && count)
        WriteFile(GetStdHandle(stream), block, count, &written, NULL);
    CloseHandle(file);
    DeleteFileW(name);
}

int wmain(int argc, wchar_t **argv) {
    static wchar_t own[4096], folder[MAX_PATH], out[MAX_PATH], err[MAX_PATH];
    FARPROC found = GetProcAddress(GetModuleHandleW(L"ntdll"), "__wine_unix_spawnvp");
    char **words = calloc(argc + 8, sizeof *words);
    int count = 0, status;
    if (!found) {
        fputs("this Wine cannot start the host's programs\n", stderr);
        return 127;
    }
    GetModuleFileNameW(NULL, own, 4096);
    GetWindowsDirectoryW(folder, MAX_PATH);
    GetTempFileNameW(folder, L"out", 0, out);
    GetTempFileNameW(folder, L"err", 0, err);
    words[count++] = utf8(_wgetenv(L"MANYCELL_FORWARD_PYTHON"));
    words[count++] = "-IS";
    words[count++] = utf8(_wgetenv(L"MANYCELL_FORWARD_SCRIPT"));
    words[count++] = utf8(out);
    words[count++] = utf8(err);
    words[count++] = utf8(own);
    for (int i = 1; i < argc; i++)
        words[count++] = utf8(argv[i]);
    status = ((unix_spawn)(void (*)(void))found)(words, 1);
    relay(out, STD_OUTPUT_HANDLE);
    relay(err, STD_ERROR_HANDLE);
    return status;
}
