/* The recorder that is linked into each library and program of a traced build.
 *
 * probes.py adds the calls of the two functions at the end of this file. All processes and threads
 * add their events to the one file PATH, through memory that they share, so a crash loses nothing.
 * While there is no such file, as during the build, nothing is recorded.
 *
 * explain/traces/file_format.py creates and reads that file, and must agree with the structs here.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))
#define MAX_PROCESSES 4096
/* Of a longer buffer or string, only this many bytes are looked at. */
#define MAX_BYTES 4096
#define FNV_PRIME 0x100000001b3u

/* These flags come above the 32 bits of a site's id. An output is a value that leaves the native
 * code. A landmark is a call, which a later run can be told to start recording at. */
#define IS_OUTPUT (1ull << 32)
#define IS_LANDMARK (1ull << 33)
/* A survey has the first few events of each landmark's site, and after those only a sample. */
#define FIRST_LANDMARKS 64
#define LANDMARK_INTERVAL 1024

struct event {
    uint32_t site;
    uint32_t frame;   /* An address in the function's stack frame. In a survey, the process. */
    uint32_t thread;
    uint32_t count;   /* How often the site has run before in this process. */
    uint64_t value;
    uint64_t address; /* The memory that is read or written. In a survey, the clock. */
};

struct process {
    uint32_t identity;
    uint32_t output_hash; /* A hash of all its outputs, whether or not they were recorded. */
    uint32_t is_muted;    /* Whether its events are left out. */
    uint32_t start_site;  /* It stops being muted when this site has run `start_count` times. */
    uint32_t start_count;
    uint32_t padding;
};

struct trace {
    uint32_t event_count; /* This goes beyond `capacity` when an event finds no room. */
    uint32_t capacity;
    uint32_t max_per_site; /* The later events of a site in a process are left out. */
    uint32_t process_count;
    uint32_t is_survey;    /* Whether only outputs and a few landmarks are recorded. */
    uint32_t was_stopped;  /* Whether the tracer has ended a process. */
    uint64_t clock;        /* In a survey, the number of events so far, recorded or not. */
    uint64_t max_clock;    /* The test is ended when the clock passes this. */
    struct process processes[MAX_PROCESSES];
    struct event events[];
};

static struct trace *trace;
static struct process *process;
static int has_tried_to_map;

/* Each system has its own form of three functions: get_thread_id, get_process_identity, and
 * map_trace_file, which returns NULL if there is no trace file. */
#ifdef _WIN32
#include <windows.h>

#define MAX_PATH_LENGTH 2048

static uint32_t get_thread_id(void) {
    return GetCurrentThreadId();
}

/* Wine gives the next process the same id at once, so the time of the start is mixed in. */
static uint32_t get_process_identity(void) {
    FILETIME created, exited, kernel_time, user_time;
    GetProcessTimes(GetCurrentProcess(), &created, &exited, &kernel_time, &user_time);
    return GetCurrentProcessId() ^ created.dwLowDateTime;
}

static void *map_trace_file(void) {
    const DWORD access = GENERIC_READ | GENERIC_WRITE;
    const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    DWORD saved_error = GetLastError();
    wchar_t path[MAX_PATH_LENGTH];
    HANDLE mapping = NULL;
    void *view = NULL;

    MultiByteToWideChar(CP_UTF8, 0, PATH, -1, path, MAX_PATH_LENGTH);
    HANDLE file = CreateFileW(path, access, sharing, NULL, OPEN_EXISTING, 0, NULL);
    if (file != INVALID_HANDLE_VALUE)
        mapping = CreateFileMappingW(file, NULL, PAGE_READWRITE, 0, 0, NULL);
    if (mapping)
        view = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0);
    SetLastError(saved_error);
    return view;
}
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* An old glibc has pthread_atfork only in a library that the project may not link. This is the
 * function behind it. The handle lets glibc drop the handler when the library is unloaded. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *dso_handle) __attribute__((weak));
extern HIDDEN void *__dso_handle __attribute__((weak));

static __thread uint32_t cached_thread_id;

static void forget_thread_id(void) {
    cached_thread_id = 0;
}

static uint32_t get_thread_id(void) {
    if (!cached_thread_id)
        cached_thread_id = syscall(SYS_gettid);
    return cached_thread_id;
}

static uint32_t get_process_identity(void) {
    return getpid();
}

static void *map_trace_file(void) {
    int file = open(PATH, O_RDWR);
    if (file < 0)
        return NULL;
    off_t size = lseek(file, 0, SEEK_END);
    void *view = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (__register_atfork)
        __register_atfork(NULL, NULL, forget_thread_id, &__dso_handle ? __dso_handle : NULL);
    return view == MAP_FAILED ? NULL : view;
}
#endif

/* Return this process's entry in the table. Each library of a process has its own copy of this
 * file's variables, so another library may have added the entry already. */
static struct process *find_or_add_process(void) {
    uint32_t identity = get_process_identity();
    uint32_t count = trace->process_count;
    if (count > MAX_PROCESSES)
        count = MAX_PROCESSES;
    for (int index = (int)count - 1; index >= 0; index--) {
        if (trace->processes[index].identity == identity)
            return &trace->processes[index];
    }

    uint32_t new_index = __atomic_fetch_add(&trace->process_count, 1, __ATOMIC_RELAXED);
    if (new_index >= MAX_PROCESSES)
        new_index = MAX_PROCESSES - 1;
    trace->processes[new_index].identity = identity;
    return &trace->processes[new_index];
}

/* Return whether there is a trace file. The first call maps it. */
static int attach_to_trace(void) {
    if (!has_tried_to_map) {
        int saved_errno = errno;
        trace = map_trace_file();
        if (trace)
            process = find_or_add_process();
        has_tried_to_map = 1;
        errno = saved_errno;
    }
    return process != NULL;
}

/* The rest of the run would not be recorded, and is many times slower than it should be. */
static void exit_if_trace_is_complete(void) {
    if (trace->event_count > trace->capacity || trace->clock > trace->max_clock) {
        trace->was_stopped = 1;
        _exit(1);
    }
}

static void add_event(struct event event) {
    uint32_t index = __atomic_fetch_add(&trace->event_count, 1, __ATOMIC_RELAXED);
    if (index < trace->capacity)
        trace->events[index] = event;
}

static void add_to_output_hash(uint64_t value) {
    uint32_t lower = value;
    uint32_t upper = value >> 32;
    /* A negative number must give the same hash whether it has 32 bits or 64. */
    if (upper == UINT32_MAX)
        upper = 0;
    process->output_hash = process->output_hash * 31 + lower + upper * 7;
}

static int is_wanted_in_survey(uint64_t site_and_flags, uint32_t count) {
    int is_in_sample = count < FIRST_LANDMARKS || count % LANDMARK_INTERVAL == 0;
    if ((site_and_flags & IS_LANDMARK) && is_in_sample)
        return 1;
    return (site_and_flags & IS_OUTPUT) && count < trace->max_per_site;
}

static int is_wanted_in_trace(uint32_t count) {
    return count < trace->max_per_site && !process->is_muted;
}

/* Record one event. `counter` has how often the site has run. */
HIDDEN void manycell_record(uint64_t site_and_flags, uint32_t *counter, void *frame,
                            uint64_t value, void *address) {
    if (!attach_to_trace())
        return;
    exit_if_trace_is_complete();

    struct event event = {.site = (uint32_t)site_and_flags, .count = *counter, .value = value};
    *counter = event.count + 1;
    if (site_and_flags & IS_OUTPUT)
        add_to_output_hash(value);
    if (event.site == process->start_site && event.count == process->start_count)
        process->is_muted = 0;

    if (trace->is_survey) {
        trace->clock++;
        if (!is_wanted_in_survey(site_and_flags, event.count))
            return;
        event.frame = process - trace->processes;
        event.address = trace->clock;
    } else {
        if (!is_wanted_in_trace(event.count))
            return;
        event.frame = (uintptr_t)frame;
        event.address = (uintptr_t)address;
    }
    event.thread = get_thread_id();
    add_event(event);
}

static uint64_t measure_bytes(const unsigned char *bytes, uint64_t limit, int is_string) {
    if (!bytes)
        return 0;
    if (limit > MAX_BYTES)
        limit = MAX_BYTES;
    if (!is_string)
        return limit;
    uint64_t length = 0;
    while (length < limit && bytes[length])
        length++;
    return length;
}

/* Return up to eight bytes as they are, with the first in the lowest bits, or more as a hash. */
static uint64_t summarise_bytes(const unsigned char *bytes, uint64_t length) {
    uint64_t summary = 0;
    for (uint64_t index = 0; index < length; index++) {
        if (length <= sizeof summary)
            summary |= (uint64_t)bytes[index] << (8 * index);
        else
            summary = (summary ^ bytes[index]) * FNV_PRIME + 1;
    }
    return summary;
}

/* Record two events, for this site and the next: the length of some memory, and then its bytes. */
HIDDEN void manycell_record_bytes(uint64_t site_and_flags, uint32_t *counter, void *frame,
                                  unsigned char *bytes, uint64_t limit, uint64_t is_string) {
    if (!attach_to_trace())
        return;
    exit_if_trace_is_complete();

    /* Bytes that would be neither hashed nor recorded are not read. */
    int is_output = (site_and_flags & IS_OUTPUT) != 0;
    int is_needed = is_output || (!trace->is_survey && is_wanted_in_trace(*counter));
    uint64_t length = is_needed ? measure_bytes(bytes, limit, is_string) : 0;
    uint64_t summary = summarise_bytes(bytes, length);
    manycell_record(site_and_flags, counter, frame, length, NULL);
    manycell_record(site_and_flags + 1, counter + 1, frame, summary, bytes);
}
