/* Windows 10 has this DLL, and Wine 8 does not. Whatever is built with Rust 1.78 or later needs it. */
#include <windows.h>

BOOLEAN NTAPI SystemFunction036(void *buffer, ULONG length);

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *buffer, SIZE_T length) {
    while (length) {
        ULONG part = length < MAXLONG ? (ULONG)length : MAXLONG;
        if (!SystemFunction036(buffer, part))
            return FALSE;
        buffer += part;
        length -= part;
    }
    return TRUE;
}
