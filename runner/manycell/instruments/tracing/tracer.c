/* Linked into each library and program of a traced build. All their processes and threads add to
 * the one file PATH, through memory that they share, so a crash loses nothing. While there is no
 * such file, as during the build, nothing is noted. explain/traces/trace.py reads it.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))
#define LONGEST 4096
#define PROCESSES 4096
#define IS_OUTPUT (1ull << 32)
#define IS_LANDMARK (1ull << 33)

struct event { uint32_t site, frame, thread, count; uint64_t value, address; };
/* `output` is a hash of what it has printed. A muted one begins when `site` has run `count` times. */
struct process { uint32_t identity, output, is_muted, site, count, spare; };
struct trace {
    uint32_t used, room, each_site, started, is_survey, is_ended;
    uint64_t clock, until;
    struct process processes[PROCESSES];
    struct event events[];
};

static struct trace *trace;
static struct process *process;
static int tried;

#ifdef _WIN32
#include <windows.h>

static uint32_t thread(void) { return GetCurrentThreadId(); }

/* Wine gives the next process the same id at once. */
static uint32_t identity(void) {
    FILETIME times[4];
    GetProcessTimes(GetCurrentProcess(), times, times + 1, times + 2, times + 3);
    return GetCurrentProcessId() ^ times[0].dwLowDateTime;
}

static void *mapped(void) {
    wchar_t path[2048];
    DWORD error = GetLastError();
    HANDLE file, mapping;
    void *view;
    MultiByteToWideChar(CP_UTF8, 0, PATH, -1, path, 2048);
    file = CreateFileW(path, GENERIC_READ | GENERIC_WRITE, 7, NULL, OPEN_EXISTING, 0, NULL);
    mapping = file == INVALID_HANDLE_VALUE ? NULL : CreateFileMappingW(file, NULL, PAGE_READWRITE, 0, 0, NULL);
    view = mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0) : NULL;
    SetLastError(error);
    return view;
}
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* An old glibc has pthread_atfork only in a library that the project may not link. */
int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *) __attribute__((weak));
static __thread uint32_t own_thread;

static void forget_thread(void) { own_thread = 0; }

static uint32_t thread(void) { return own_thread ? own_thread : (own_thread = syscall(SYS_gettid)); }

static uint32_t identity(void) { return getpid(); }

static void *mapped(void) {
    extern HIDDEN void *__dso_handle __attribute__((weak));
    int file = open(PATH, O_RDWR);
    void *view;
    if (file < 0)
        return NULL;
    view = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (__register_atfork)
        __register_atfork(NULL, NULL, forget_thread, &__dso_handle ? __dso_handle : NULL);
    return view == MAP_FAILED ? NULL : view;
}
#endif

/* Each library of a process has its own copy of this file's variables. */
static struct process *own_process(void) {
    uint32_t own = identity(), place = trace->started < PROCESSES ? trace->started : PROCESSES;
    while (place--)
        if (trace->processes[place].identity == own)
            return &trace->processes[place];
    place = __atomic_fetch_add(&trace->started, 1, __ATOMIC_RELAXED);
    place = place < PROCESSES ? place : PROCESSES - 1;
    trace->processes[place].identity = own;
    return &trace->processes[place];
}

static int is_tracing(void) {
    if (!tried) {
        int error = errno;
        if ((trace = mapped()))
            process = own_process();
        tried = 1;
        errno = error;
    }
    /* What follows would not be noted, and is many times slower than it should be. */
    if (process && (trace->used > trace->room || trace->clock > trace->until)) {
        trace->is_ended = 1;
        _exit(1);
    }
    return process != NULL;
}

static void add(struct event event) {
    uint32_t place = __atomic_fetch_add(&trace->used, 1, __ATOMIC_RELAXED);
    if (place < trace->room)
        trace->events[place] = event;
}

/* A survey has only the output and a few landmarks, each with its process and its time. */
HIDDEN void manycell_note(uint64_t site, uint32_t *count, void *frame, uint64_t value, void *address) {
    uint32_t before, upper = value >> 32;
    if (!is_tracing())
        return;
    before = (*count)++;
    if (site & IS_OUTPUT)
        process->output = process->output * 31 + (uint32_t)value + (upper == UINT32_MAX ? 0 : upper * 7);
    if (process->site == (uint32_t)site && process->count == before)
        process->is_muted = 0;
    if (trace->is_survey) {
        int is_landmark = site & IS_LANDMARK && (before < 64 || before % 1024 == 0);
        trace->clock++;
        if (is_landmark || (site & IS_OUTPUT && before < trace->each_site))
            add((struct event){site, process - trace->processes, thread(), before, value, trace->clock});
    } else if (before < trace->each_site && !process->is_muted) {
        add((struct event){site, (uintptr_t)frame, thread(), before, value, (uintptr_t)address});
    }
}

/* Two events: the length, and then up to eight bytes as they are or more as a hash. */
HIDDEN void manycell_note_bytes(uint64_t site, uint32_t *count, void *frame, unsigned char *bytes,
                                uint64_t most, uint64_t is_text) {
    uint64_t length = 0, first = 0, hash = 0;
    if (!is_tracing())
        return;
    if (!(site & IS_OUTPUT) && (trace->is_survey || process->is_muted || *count >= trace->each_site))
        most = 0;
    for (; bytes && length < most && length < LONGEST && (!is_text || bytes[length]); length++) {
        first |= length < 8 ? (uint64_t)bytes[length] << 8 * length : 0;
        hash = (hash ^ bytes[length]) * 0x100000001b3u + 1;
    }
    manycell_note(site, count, frame, length, NULL);
    manycell_note(site + 1, count + 1, frame, length <= 8 ? first : hash, bytes);
}
