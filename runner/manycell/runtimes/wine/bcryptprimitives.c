/* A stand-in for bcryptprimitives.dll, which Windows 10 has and Wine 8 does not. Whatever is built
 * with Rust 1.78 or later needs it. */
#include <windows.h>

/* This is RtlGenRandom, under the name by which advapi32.dll exports it. */
BOOLEAN NTAPI SystemFunction036(void *buffer, ULONG length);

/* Fill a buffer with random bytes, in parts whose length fits into 32 bits. */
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
