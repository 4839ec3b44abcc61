/* The dynamic loader that a `cpu` cell's programs name. The real processor would run them, AVX2
 * and all, so this starts them again under QEMU, which is shown the real loader in its place.
 *
 * Nothing has relocated this code, and there is no C library. The macro HANDLER is the path of the
 * script that starts QEMU, as a list of bytes.
 *
 * The entry point is `start`, which calls `enter` with the stack as the kernel has left it. */

#ifdef __x86_64__
enum { WRITE = 1, EXECVE = 59, EXIT = 60, READLINK = 89 };
__asm__(".text\n.globl start\nstart: mov %rsp, %rdi\n call enter");

static long call_kernel(long number, const void *first, const void *second, long third) {
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
}
#else
enum { WRITE = 4, EXECVE = 11, EXIT = 1, READLINK = 85 };
__asm__(".text\n.globl start\nstart: push %esp\n call enter");

static long call_kernel(long number, const void *first, const void *second, long third) {
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
    return number;
}
#endif

/* Replace this process with `HANDLER <path of the program> <its whole argv>`.
 * The stack holds the number of arguments, the arguments, a null, and the environment. */
__attribute__((used, visibility("hidden"))) void enter(char **stack) {
    static const char handler[] = {HANDLER, 0};
    static const char message[] = "manycell: QEMU could not be started for this program\n";
    long argc = (long)stack[0];
    char **argv = stack + 1;
    char **environment = argv + argc + 1;
    /* Without `volatile`, the compiler could turn the loop below into a call of memcpy. */
    const char *volatile command[argc + 3];
    char program[4096];
    long length;
    long i;

    length = call_kernel(READLINK, "/proc/self/exe", program, sizeof program - 1);
    program[length > 0 ? length : 0] = 0;
    command[0] = handler;
    command[1] = program;
    /* The null after the arguments is copied too. */
    for (i = 0; i <= argc; i++)
        command[i + 2] = argv[i];
    call_kernel(EXECVE, handler, (const void *)command, (long)environment);

    /* execve returns only if it has failed. */
    call_kernel(WRITE, (void *)2, message, sizeof message - 1);
    call_kernel(EXIT, (void *)126, 0, 0);
}
