/* Loaded into each pytest process, and preloaded into a test program that has crashed before. The
 * cell's compiler builds it, so that it shares the C runtime of the code under test. It notes
 * where native code crashed, as lines of
 *   crash NAME_OR_STATUS
 *   frame OFFSET FILE
 *   misaligned            (if the kernel gives that as the reason for a SIGBUS)
 */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define FRAMES 32
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

static int installed, python_is_alive;
static void note_backtrace(const char *name, void *address);
/* Through faulthandler, since the GIL may belong to a thread that will never run again. */
static void dump_python_stack(void);

static void on_exit_call(void) {
    if (python_is_alive) {
        note_backtrace("exit()", NULL);
        dump_python_stack();
    }
}

EXPORT void manycell_forget_python(void) { python_is_alive = 0; }

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <windows.h>

static HANDLE notes;

static void note(const char *format, const void *text, unsigned long number) {
    char line[1024];
    DWORD written;
    int length = snprintf(line, sizeof line, format, number, text);
    if (length > 0 && length < (int)sizeof line)
        WriteFile(notes, line, length, &written, NULL);
}

static void note_frame(char *address) {
    HMODULE module;
    wchar_t wide[900];
    char file[900];
    DWORD how = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    if (GetModuleHandleExW(how, (wchar_t *)address, &module) && GetModuleFileNameW(module, wide, 900) &&
        WideCharToMultiByte(CP_UTF8, 0, wide, -1, file, sizeof file, NULL, NULL))
        note("frame %lx %s\n", file, (unsigned long)(address - (char *)module));
}

static void note_backtrace(const char *name, void *address) {
    void *frames[FRAMES];
    int count = CaptureStackBackTrace(0, FRAMES, frames, NULL);
    note("crash %.0lu%s\n", name, 0);
    if (address)
        note_frame(address);
    for (int i = 0; i < count; i++)
        note_frame((char *)frames[i] - 1);
}

#if defined(_M_ARM64) || defined(__aarch64__)
#define CALLER(context) ((char *)(context)->Lr)
#elif defined(_WIN64)
#define CALLER(context) (*(char **)(context)->Rsp)
#else
#define CALLER(context) (*(char **)(context)->Esp)
#endif

/* Wine passes on only the low byte of an exit code, so the status is noted here. */
static LONG WINAPI on_exception(EXCEPTION_POINTERS *about) {
    DWORD status = about->ExceptionRecord->ExceptionCode;
    if (status >> 28 == 0xC || status == STATUS_BREAKPOINT) {
        char name[16];
        snprintf(name, sizeof name, "0x%08lX", status);
        char *address = about->ExceptionRecord->ExceptionAddress;
        /* After a call of a null pointer, the stack cannot be walked. */
        if ((size_t)address < 4096)
            address = CALLER(about->ContextRecord) - 1;
        note_backtrace(name, address);
    }
    return EXCEPTION_CONTINUE_SEARCH;
}

#define PLEASE_DUMP 0xE04D4331

static LONG WINAPI after_dump(EXCEPTION_POINTERS *about) {
    int ours = about->ExceptionRecord->ExceptionCode == PLEASE_DUMP;
    return ours ? EXCEPTION_CONTINUE_EXECUTION : EXCEPTION_CONTINUE_SEARCH;
}

static void dump_python_stack(void) {
    AddVectoredExceptionHandler(0, after_dump);
    RaiseException(PLEASE_DUMP, 0, 0, NULL);
}

static void on_abort(int number) {
    (void)number;
    note_backtrace("SIGABRT", NULL);
    if (python_is_alive)
        dump_python_stack();
    python_is_alive = 0;
}

#if defined(_UCRT) || defined(_MSC_VER)
/* The UCRT would end the process just as this does, but without calling any other handler. */
static void on_invalid_parameter(
    const wchar_t *expression, const wchar_t *function, const wchar_t *file, unsigned line, uintptr_t unused) {
    (void)expression, (void)function, (void)file, (void)line, (void)unused;
    note_backtrace("0xC0000417", NULL);
    dump_python_stack();
    TerminateProcess(GetCurrentProcess(), 0xC0000417);
}
#endif

/* msvcrt.dll has streams of its own, which Python neither redirects nor unbuffers. */
static void redirect(const wchar_t *output) {
#if !defined(_UCRT) && !defined(_MSC_VER)
    int file = _wopen(output, _O_WRONLY | _O_APPEND | _O_BINARY);
    for (int stream = 1; stream <= 2; stream++) {
        /* Both C runtimes will close this handle, and by then its number could be another's. */
        DWORD keep = HANDLE_FLAG_PROTECT_FROM_CLOSE;
        SetHandleInformation((HANDLE)_get_osfhandle(stream), keep, keep);
        _dup2(file, stream);
        setvbuf(stream == 1 ? stdout : stderr, NULL, _IONBF, 0);
    }
#else
    (void)output;
#endif
}

/* At an overflow Wine has one page left, and ends the thread without a word. The process would hang. */
static void keep_stack_for_handlers(void) {
    MEMORY_BASIC_INFORMATION stack;
    ULONG room = 1 << 16;
    DWORD old;
    VirtualQuery(&stack, &stack, sizeof stack);
    VirtualProtect((char *)stack.AllocationBase + room, 1, PAGE_READWRITE | PAGE_GUARD, &old);
    SetThreadStackGuarantee(&room);
}

EXPORT void manycell_watch(const wchar_t *file, const wchar_t *output) {
    signal(SIGABRT, on_abort);
    if (installed++)
        return;
    python_is_alive = 1;
    notes = CreateFileW(file, FILE_APPEND_DATA, FILE_SHARE_READ, NULL, OPEN_ALWAYS, 0, NULL);
    keep_stack_for_handlers();
    AddVectoredExceptionHandler(1, on_exception);
    atexit(on_exit_call);
#if defined(_UCRT) || defined(_MSC_VER)
    _set_invalid_parameter_handler(on_invalid_parameter);
#endif
    /* A crash must not wait for someone to close a dialog. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    redirect(output);
}

/* Uses up the first 4 GB, so that a pointer cut to 32 bits never works by luck. */
EXPORT void manycell_raise_heap(void) {
#ifdef _WIN64
    static int reserved;
    char *const limit = (char *)((size_t)1 << 32);
    MEMORY_BASIC_INFORMATION region;
    HANDLE heaps[64];
    DWORD count = GetProcessHeaps(64, heaps);
    for (char *at = (char *)0x10000; !reserved && at < limit; at += region.RegionSize) {
        char *start = (char *)(((size_t)at + 0xFFFF) & ~(size_t)0xFFFF), *end;
        if (!VirtualQuery(at, &region, sizeof region))
            break;
        end = at + region.RegionSize < limit ? at + region.RegionSize : limit;
        if (region.State == MEM_FREE && start < end)
            VirtualAlloc(start, end - start, MEM_RESERVE, PAGE_NOACCESS);
    }
    reserved = 1;
    for (DWORD i = 0; i < count && count <= 64; i++)
        for (size_t size = 1 << 18; size >= 8; size /= 2) {
            char *block;
            while ((block = HeapAlloc(heaps[i], 0, size)) && block < limit)
                continue;
            HeapFree(heaps[i], 0, block);
        }
#endif
}

#else
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif

#if defined(__linux__) && !defined(__GLIBC__)
#include <unwind.h>

/* musl has no backtrace(). */
struct trace { void **frames; int count, room; };

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    struct trace *trace = argument;
    trace->frames[trace->count++] = (void *)_Unwind_GetIP(context);
    return trace->count < trace->room ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static int backtrace(void **frames, int room) {
    struct trace trace = {frames, 0, room};
    _Unwind_Backtrace(add_frame, &trace);
    return trace.count;
}
#else
#include <execinfo.h>
#endif

static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
static const char *const names[] = {"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT"};
static struct sigaction before[5];
static int notes;
static pid_t owner;
static pthread_t test_thread;
static int is_preloaded;
static volatile sig_atomic_t signal_being_dumped;

/* The loader knows the program by the name that it was called by, and a library by any path. */
static const char *file_of(const Dl_info *found) {
#ifdef __linux__
    static char path[4096];
    Dl_info program;
    if (is_preloaded && dladdr((void *)getauxval(AT_PHDR), &program) && program.dli_fbase == found->dli_fbase) {
        ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);
        path[length > 0 ? length : 0] = 0;
        return path;
    }
    if (found->dli_fname[0] != '/' && realpath(found->dli_fname, path))
        return path;
#endif
    return found->dli_fname;
}

static void note_frame(char *address) {
    Dl_info found;
    char line[4200];
    if (dladdr(address, &found) && found.dli_fname) {
        unsigned long offset = address - (char *)found.dli_fbase;
        int length = snprintf(line, sizeof line, "frame %lx %s\n", offset, file_of(&found));
        if (length >= (int)sizeof line || write(notes, line, length) < 0)
            return;
    }
}

static void note_backtrace(const char *name, void *address) {
    void *frames[FRAMES];
    char line[32];
    if ((getpid() != owner && !is_preloaded) || write(notes, line, snprintf(line, sizeof line, "crash %s\n", name)) < 0)
        return;
    if (address)
        note_frame(address);
    /* A return address can lie just past the end of its function. */
    for (int i = 0, count = backtrace(frames, FRAMES); i < count; i++)
        if (frames[i] != address)
            note_frame((char *)frames[i] - 1);
}

static void note_misalignment(void) {
    static const char line[] = "misaligned\n";
    if ((getpid() != owner && !is_preloaded) || write(notes, line, sizeof line - 1) < 0)
        return;
}

static void dump_python_stack(void) {
    sigset_t urgent;
    if (getpid() != owner)
        return;
    /* The threads of a pool often block all signals. */
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    sigprocmask(SIG_UNBLOCK, &urgent, NULL);
    raise(SIGURG);
}

/* After a call of a bad pointer nothing can be unwound, so the call is taken back. */
static void back_to_the_call(mcontext_t *registers) {
    (void)registers;
#if defined(__linux__) && defined(__x86_64__)
    registers->gregs[REG_RIP] = *(long *)registers->gregs[REG_RSP] - 1;
    registers->gregs[REG_RSP] += 8;
#elif defined(__linux__) && defined(__i386__)
    registers->gregs[REG_EIP] = *(long *)registers->gregs[REG_ESP] - 1;
    registers->gregs[REG_ESP] += 4;
#elif defined(__linux__) && defined(__s390x__)
    registers->psw.addr = registers->gregs[14] - 2;
#elif defined(__linux__) && defined(__aarch64__)
    registers->pc = registers->regs[30] - 4;
#endif
}

static void *instruction(ucontext_t *context) {
#ifdef COUNTER
    if ((unsigned long)context->uc_mcontext.COUNTER < 4096)
        back_to_the_call(&context->uc_mcontext);
    return (void *)context->uc_mcontext.COUNTER;
#else
    return (void)context, NULL;
#endif
}

/* faulthandler shows only the thread that has crashed, and another thread's stack lacks the test.
 * Reading the stack of a running thread can itself crash, which must not count as the cause. */
static void dump_if_on_other_thread(int number) {
    if (!python_is_alive || pthread_equal(pthread_self(), test_thread))
        return;
    signal_being_dumped = number;
    dump_python_stack();
    signal_being_dumped = 0;
}

#ifdef __x86_64__
/* QEMU 7 enters a signal handler with a misaligned stack. */
__attribute__((force_align_arg_pointer))
#endif
static void on_signal(int number, siginfo_t *about, void *context) {
    if (signal_being_dumped)
        raise(signal_being_dumped);
    for (int i = 0; i < 5; i++)
        if (fatal[i] == number) {
            sigaction(number, &before[i], NULL);
            note_backtrace(names[i], instruction(context));
        }
    if (number == SIGBUS && about->si_code == BUS_ADRALN)
        note_misalignment();
    dump_if_on_other_thread(number);
    raise(number);
}

EXPORT void manycell_watch(const char *file, const char *output) {
    struct sigaction action = {0}, old;
    (void)output;
    test_thread = pthread_self();
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (int i = 0; i < 5; i++)
        if (!sigaction(fatal[i], &action, &old) && old.sa_sigaction != on_signal)
            before[i] = old;
    if (!installed++) {
        void *frame;
        /* The first call loads the unwinder, which a signal handler must not do. */
        backtrace(&frame, 1);
        owner = getpid();
        python_is_alive = 1;
        notes = open(file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        atexit(on_exit_call);
    }
}

__attribute__((constructor)) static void watch_if_preloaded(void) {
    static char room[1 << 16];
    stack_t stack = {0};
    const char *file = getenv("MANYCELL_CRASH_NOTES");
    if (!file)
        return;
    /* After an overflow the handler needs a stack of its own. */
    stack.ss_sp = room;
    stack.ss_size = sizeof room;
    sigaltstack(&stack, NULL);
    is_preloaded = 1;
    manycell_watch(file, NULL);
    python_is_alive = 0;
}

/* Here the supervisor sees to it, through malloc's own settings. */
EXPORT void manycell_raise_heap(void) {}
#endif
