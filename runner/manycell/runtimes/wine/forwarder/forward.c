/* The Windows side of the forwarder. Copied to gcc.exe, for example, and started under Wine, it has
 * forward.py run the host's gcc.
 *
 * A Unix program cannot write to Wine's pipes, so the tool's output comes through two files. */
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

/* The type of __wine_unix_spawnvp, with which Wine starts a program of the host. */
typedef LONG(WINAPI *unix_spawn_function)(char *const argv[], int wait);

/* Return a new UTF-8 copy of a string. The process is too short-lived to free it. */
static char *to_utf8(const wchar_t *wide) {
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = malloc(size);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
    return text;
}

/* Write a file's content to one of the standard streams, and delete the file. */
static void move_file_to_stream(const wchar_t *name, DWORD stream) {
    char block[4096];
    DWORD count, written;
    HANDLE file = CreateFileW(name, GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL);
    while (ReadFile(file, block, sizeof block, &count, NULL) && count)
        WriteFile(GetStdHandle(stream), block, count, &written, NULL);
    CloseHandle(file);
    DeleteFileW(name);
}

int wmain(int argc, wchar_t **argv) {
    static wchar_t own_path[4096], folder[MAX_PATH], output_file[MAX_PATH], error_file[MAX_PATH];
    FARPROC address = GetProcAddress(GetModuleHandleW(L"ntdll"), "__wine_unix_spawnvp");
    /* The cast in between keeps gcc from warning that the two function types differ. */
    unix_spawn_function spawn = (unix_spawn_function)(void (*)(void))address;
    /* There is room for the six words before the arguments, and for the null after them. */
    char **command = calloc(argc + 8, sizeof *command);
    int count = 0;
    int status;
    if (!spawn) {
        fputs("this Wine cannot start the host's programs\n", stderr);
        return 127;
    }
    GetModuleFileNameW(NULL, own_path, 4096);
    GetWindowsDirectoryW(folder, MAX_PATH);
    GetTempFileNameW(folder, L"out", 0, output_file);
    GetTempFileNameW(folder, L"err", 0, error_file);

    command[count++] = to_utf8(_wgetenv(L"MANYCELL_FORWARD_PYTHON"));
    command[count++] = "-IS";
    command[count++] = to_utf8(_wgetenv(L"MANYCELL_FORWARD_SCRIPT"));
    command[count++] = to_utf8(output_file);
    command[count++] = to_utf8(error_file);
    command[count++] = to_utf8(own_path);
    for (int i = 1; i < argc; i++)
        command[count++] = to_utf8(argv[i]);
    status = spawn(command, 1);

    move_file_to_stream(output_file, STD_OUTPUT_HANDLE);
    move_file_to_stream(error_file, STD_ERROR_HANDLE);
    return status;
}
