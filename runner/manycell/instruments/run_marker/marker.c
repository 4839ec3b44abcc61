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

#elif defined __linux__

#include <fcntl.h>
#include <sys/syscall.h>

/* The registers for a system call's number and arguments, and its instruction. This does without
 * the C library, since tests mock its functions and check which of them a library imports. */
#if defined __x86_64__
#define NUMBER "rax"
#define FIRST "rdi"
#define SECOND "rsi"
#define THIRD "rdx"
#define INSTRUCTION "syscall"
#define CLOBBERED "cc", "rcx", "r11"
#elif defined __i386__
#define NUMBER "eax"
#define FIRST "ebx"
#define SECOND "ecx"
#define THIRD "edx"
#define INSTRUCTION "int $0x80"
#define CLOBBERED "cc"
#elif defined __aarch64__
#define NUMBER "x8"
#define FIRST "x0"
#define SECOND "x1"
#define THIRD "x2"
#define INSTRUCTION "svc 0"
#define CLOBBERED "cc"
#elif defined __arm__
/* The number belongs in r7, which a compiler may keep for its frame pointer. */
#define NUMBER "r3"
#define FIRST "r0"
#define SECOND "r1"
#define THIRD "r2"
#define INSTRUCTION "mov ip, r7; mov r7, r3; svc 0; mov r7, ip"
#define CLOBBERED "cc", "ip"
#elif defined __s390x__
#define NUMBER "r1"
#define FIRST "r2"
#define SECOND "r3"
#define THIRD "r4"
#define INSTRUCTION "svc 0"
#define CLOBBERED "cc"
#elif defined __powerpc64__
#define NUMBER "r0"
#define FIRST "r3"
#define SECOND "r4"
#define THIRD "r5"
#define INSTRUCTION "sc"
#define CLOBBERED "cr0", "ctr", "xer", "r6", "r7", "r8", "r9", "r10", "r11", "r12"
#elif defined __riscv
#define NUMBER "a7"
#define FIRST "a0"
#define SECOND "a1"
#define THIRD "a2"
#define INSTRUCTION "ecall"
#define CLOBBERED "cc"
#endif

__attribute__((constructor)) static void manycell_mark_run(void) {
#ifdef INSTRUCTION
    register long number __asm__(NUMBER) = SYS_mkdirat;
    register long base __asm__(FIRST) = AT_FDCWD;
    register const char *path __asm__(SECOND) = folder;
    register long mode __asm__(THIRD) = 0777;
    __asm__ volatile(INSTRUCTION : "+r"(number), "+r"(base), "+r"(path), "+r"(mode) : : "memory", CLOBBERED);
#else
    /* A platform that is new in the table works without a row above. */
    extern long syscall(long, ...);
    syscall(SYS_mkdirat, AT_FDCWD, folder, 0777);
#endif
}

#else

#include <errno.h>
#include <sys/stat.h>

__attribute__((constructor)) static void manycell_mark_run(void) {
    int error = errno;
    mkdir(folder, 0777);
    errno = error;
}

#endif
