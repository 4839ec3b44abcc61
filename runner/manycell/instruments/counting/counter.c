/* A plugin for QEMU's user mode, under which a program's clocks show its instructions.
 *
 * The program reads a clock through a system call, and the plugin overwrites the answer. A thread
 * that reads a clock sees its own instructions. The main thread also sees those of the threads that
 * read none, since they work for it.
 *
 * suites/counting.py describes the settings and the log. */

#include <fcntl.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <time.h>
#include <unistd.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define NANOSECONDS_PER_SECOND 1000000000

/* Version 1 of QEMU's interface for plugins, as far as it is used here. */

typedef uint64_t plugin_id;
typedef uint64_t word;
int qemu_plugin_version = 1;
void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, void (*)(plugin_id, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_vcpu_syscall_cb(
    plugin_id,
    void (*)(plugin_id, unsigned, int64_t, word, word, word, word, word, word, word, word));
void qemu_plugin_register_vcpu_syscall_ret_cb(plugin_id,
                                              void (*)(plugin_id, unsigned, int64_t, int64_t));
void qemu_plugin_register_atexit_cb(plugin_id, void (*)(plugin_id, void *), void *);
size_t qemu_plugin_tb_n_insns(const void *);
void *qemu_plugin_tb_get_insn(const void *, size_t);
uint64_t qemu_plugin_insn_vaddr(const void *);
void *qemu_plugin_insn_haddr(const void *);

/* Linux's system calls on each processor. */

struct target {
    const char *name;
    int long_bytes;
    bool is_big_endian;
    int clock_gettime, gettimeofday, futex, clock_nanosleep, mmap;
};

static const struct target TARGETS[] = {
    {"x86_64", 8, false, 228, 96, 202, 230, 9},    {"i386", 4, false, 265, 78, 240, 267, 192},
    {"aarch64", 8, false, 113, 169, 98, 115, 222}, {"arm", 4, false, 263, 78, 240, 265, 192},
    {"riscv64", 8, false, 113, 169, 98, 115, 222}, {"s390x", 8, true, 260, 78, 238, 262, 90},
    {"ppc64le", 8, false, 246, 78, 221, 248, 90},
};
/* All 32-bit processors have these too, with times of 64 bits. */
enum { CLOCK_GETTIME64 = 403, CLOCK_NANOSLEEP64 = 407, FUTEX64 = 422 };
enum { FUTEX_OPERATION_MASK = 127, FUTEX_WAIT_UNTIL = 9 };
/* The offset of the seek with which plugin/counting.py asks for a count under Wine. */
enum { COUNT_REQUEST = 0x6d636e74 };

/* Whose instructions a piece of code's are, by the path of its file. The C library works for
 * whichever code has called it. */

enum owner { BENCHMARK, INTERPRETER, CALLER };

static const char *const INTERPRETER_FOLDERS[] = {"*/lib-dynload/*", "*/DLLs/*"};
static const char *const INTERPRETER_NAMES[] = {
    "python", "python.exe", "python[0-9]*", "libpython*", "libffi*", "ffi*.dll", "_cffi_backend*",
};
static const char *const CALLER_FOLDERS[] = {
    "*/wine/*-unix/*", "*/wine/*-windows/*", "*/system32/*",
};
static const char *const CALLER_NAMES[] = {
    "libc.so*",     "libc-2.*",        "libm.so*",   "libm-2.*",   "ld-*",          "ld64.so*",
    "libdl[.-]*",   "libpthread[.-]*", "librt[.-]*", "libgcc_s*",  "libstdc++[.-]*",
    "ucrtbase.dll", "vcruntime*",      "msvcp*",     "libwinpthread*",
};

enum timer_function { NO_TIMER, PAUSE, RESUME };

struct extent {
    unsigned long start, end;
};

static struct {
    unsigned clocks;
    unsigned tick;
    int has_stopwatch;
    int is_python;
    unsigned long shortest_profile;
    int wants_profiles;
    /* The harness's functions that pause and resume its timer, and their file. */
    struct extent pause, resume;
    char timer_file[4096];
    const char *log;
} settings;

static const struct target *target;
static bool is_under_wine;
static char *guest_base;
static time_t start_seconds;
static pid_t first_process;

/* Code that runs from its first instruction to its last without a jump. */
struct block {
    struct block *next;
    unsigned instructions;
    enum owner owner;
    enum timer_function timer_function;
    const char *file;
    unsigned long file_offset;
    /* Its instructions in the span with this number. A span is what one profile covers. */
    uint64_t span, counted;
};

static struct block *blocks;
static uint64_t present_span = 1;
static uint64_t span_instructions;
static uint64_t helper_instructions;
static bool has_answered;
static int profiles_left = 2000;

static __thread struct {
    uint64_t instructions;
    uint64_t instructions_at_last_reading;
    enum timer_function last_timer_function;
    bool has_read_since_timer;
    bool has_read_clock;
    bool has_just_read_real_time;
    bool is_in_benchmark;
    bool has_asked_for_count;
    word arguments[2];
} thread;
/* Whether the main thread is between the two readings that start and stop its stopwatch. */
static bool is_stopwatch_running;

/* Finding the file that a piece of code is from. */

struct mapping {
    unsigned long start, end, file_offset;
    char *file;
    enum owner owner;
};

static struct mapping mappings[4096];
static size_t mapping_count;
static bool are_mappings_stale = true;

static bool matches_any(const char *text, const char *const *globs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(globs[i], text, 0) == 0)
            return true;
    }
    return false;
}
#define MATCHES_ANY(text, globs) matches_any(text, globs, LENGTH(globs))

static enum owner find_owner(const char *file) {
    const char *name = strrchr(file, '/') + 1;
    if (MATCHES_ANY(file, INTERPRETER_FOLDERS) || MATCHES_ANY(name, INTERPRETER_NAMES))
        return INTERPRETER;
    if (MATCHES_ANY(file, CALLER_FOLDERS) || MATCHES_ANY(name, CALLER_NAMES))
        return CALLER;
    return BENCHMARK;
}

/* Return the size in memory of the Windows binary whose header is at an address, or 0 if none is.
 * Wine maps only that header from the file, and copies the code to the pages that follow. */
static unsigned long read_pe_size(unsigned long address) {
    enum { PE_HEADER_OFFSET = 0x3c, SIZE_OF_IMAGE_OFFSET = 0x50 };
    char page[4096] = {0};
    uint32_t header, size;
    /* Unlike a plain read, this cannot crash on a page that has nothing behind it. */
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    bool is_read = pread(memory, page, sizeof page, address) == sizeof page;
    close(memory);
    memcpy(&header, page + PE_HEADER_OFFSET, sizeof header);
    if (!is_read || memcmp(page, "MZ", 2) != 0 || header > sizeof page - 0x100)
        return 0;
    memcpy(&size, page + header + SIZE_OF_IMAGE_OFFSET, sizeof size);
    return size;
}

static void read_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[8192];
    mapping_count = 0;
    while (maps && mapping_count < LENGTH(mappings) && fgets(line, sizeof line, maps)) {
        struct mapping *mapping = &mappings[mapping_count];
        char *file = strchr(line, '/');
        if (!file)
            continue;
        file[strcspn(file, "\n")] = 0;
        sscanf(line, "%lx-%lx %*s %lx", &mapping->start, &mapping->end, &mapping->file_offset);
        if (mapping_count > 0 && mapping->start < mapping[-1].end)
            continue;
        bool may_be_pe = is_under_wine && mapping->file_offset == 0;
        unsigned long pe_size = may_be_pe ? read_pe_size(mapping->start) : 0;
        if (pe_size)
            mapping->end = mapping->start + pe_size;
        /* Blocks keep pointers to the names, so none is freed. */
        if (!mapping->file || strcmp(mapping->file, file) != 0) {
            mapping->file = strdup(file);
            mapping->owner = find_owner(file);
        }
        mapping_count++;
    }
    if (maps)
        fclose(maps);
}

static bool is_in_timer(const struct block *block, struct extent function) {
    bool is_in_extent = function.start <= block->file_offset && block->file_offset < function.end;
    return is_in_extent && strcmp(block->file, settings.timer_file) == 0;
}

static void locate_block(struct block *block, unsigned long address) {
    if (are_mappings_stale) {
        are_mappings_stale = false;
        read_mappings();
    }
    for (size_t i = 0; i < mapping_count; i++) {
        if (mappings[i].start <= address && address < mappings[i].end) {
            block->file = mappings[i].file;
            block->file_offset = mappings[i].file_offset + address - mappings[i].start;
            block->owner = mappings[i].owner;
        }
    }
    if (is_in_timer(block, settings.pause))
        block->timer_function = PAUSE;
    if (is_in_timer(block, settings.resume))
        block->timer_function = RESUME;
}

/* Counting. */

static void count_block(unsigned cpu, void *data) {
    struct block *block = data;
    if (settings.is_python) {
        if (block->owner != CALLER)
            thread.is_in_benchmark = block->owner == BENCHMARK;
        if (!thread.is_in_benchmark)
            return;
    }
    /* The timer's own instructions are those on the way to the reading that pauses it, and those
     * on the way back from the reading that resumes it. */
    if (block->timer_function == RESUME)
        thread.instructions = thread.instructions_at_last_reading;
    if (block->timer_function != NO_TIMER) {
        thread.last_timer_function = block->timer_function;
        thread.has_read_since_timer = false;
        return;
    }
    if (thread.last_timer_function == PAUSE && !thread.has_read_since_timer)
        return;

    if (cpu == 0 || thread.has_read_clock)
        thread.instructions += block->instructions;
    else
        __atomic_fetch_add(&helper_instructions, block->instructions, __ATOMIC_RELAXED);

    if (!settings.wants_profiles || (settings.has_stopwatch && !is_stopwatch_running))
        return;
    if (thread.last_timer_function == RESUME && thread.has_read_since_timer)
        return;
    /* Threads may lose some of each other's additions here. Only the shares matter. */
    if (block->span != present_span) {
        block->span = present_span;
        block->counted = 0;
    }
    block->counted += block->instructions;
}

static void instrument_block(plugin_id id, void *translated) {
    void *first = qemu_plugin_tb_get_insn(translated, 0);
    char *address = qemu_plugin_insn_haddr(first);
    struct block *block = calloc(1, sizeof *block);
    if (address)
        guest_base = address - qemu_plugin_insn_vaddr(first);
    block->instructions = qemu_plugin_tb_n_insns(translated);
    block->owner = CALLER;
    block->file = "";
    if (settings.is_python || settings.wants_profiles || settings.timer_file[0])
        locate_block(block, (unsigned long)address);
    block->next = blocks;
    __atomic_store_n(&blocks, block, __ATOMIC_RELEASE);
    qemu_plugin_register_vcpu_tb_exec_cb(translated, count_block, 0, block);
}

/* The log. */

static void note_exit(plugin_id id, void *unused) {
    FILE *file = getpid() == first_process ? fopen(settings.log, "ae") : NULL;
    if (!file)
        return;
    read_mappings();
    for (size_t i = 0; i < mapping_count; i++) {
        if (mappings[i].owner == BENCHMARK)
            fprintf(file, "loaded %s\n", mappings[i].file);
    }
    if (has_answered)
        fputs("end\n", file);
    fclose(file);
}

static void write_profile(void) {
    if (getpid() != first_process || profiles_left-- <= 0)
        return;
    FILE *file = fopen(settings.log, "ae");
    if (!file)
        return;
    fprintf(file, "span %llu\n", (unsigned long long)span_instructions);
    for (struct block *block = blocks; block; block = block->next) {
        if (block->span == present_span)
            fprintf(file, "%llu %lu %s\n", (unsigned long long)block->counted, block->file_offset,
                    block->file);
    }
    fclose(file);
}

/* Handle the main thread's reading of a clock, which shows `instructions`. */
static void end_span(uint64_t instructions) {
    static uint64_t last_reading;
    bool has_counted = !settings.has_stopwatch || is_stopwatch_running;
    if (has_counted)
        span_instructions += instructions - last_reading;
    last_reading = instructions;
    is_stopwatch_running = !is_stopwatch_running;

    bool is_long = span_instructions >= settings.shortest_profile;
    if (is_long)
        write_profile();
    /* A stopwatch adds up short stretches. Without one, they are the harness's own. */
    if (is_long || !settings.has_stopwatch) {
        present_span++;
        span_instructions = 0;
    }
}

/* The clocks. */

static bool is_cpu_clock(word clock) {
    return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

static bool shows_instructions(word clock, unsigned cpu) {
    if (clock >= 32 || !(settings.clocks >> clock & 1))
        return false;
    /* Wine needs the real time of day, so Python asks each time that it wants the count. */
    if (settings.is_python && is_under_wine)
        return thread.has_asked_for_count;
    /* Other threads keep the real time of day, so that they can wait for a deadline. */
    return cpu == 0 || is_cpu_clock(clock);
}

static void store_number(word address, uint64_t value, int bytes) {
    for (int i = 0; i < bytes; i++)
        guest_base[address + (target->is_big_endian ? bytes - 1 - i : i)] = value >> 8 * i;
}

/* Overwrite a timespec or a timeval, whose second field counts in units of `unit` ns. */
static void answer_clock(word clock, unsigned cpu, word address, int field_bytes, int unit) {
    if (!address || !shows_instructions(clock, cpu))
        return;
    uint64_t instructions = thread.instructions;
    thread.instructions_at_last_reading = instructions;
    thread.has_read_since_timer = true;
    thread.has_read_clock = true;
    thread.has_asked_for_count = false;
    has_answered = true;
    if (cpu == 0) {
        instructions += __atomic_load_n(&helper_instructions, __ATOMIC_RELAXED);
        /* A stopwatch reads the real time and then the CPU time. No other reading is its own. */
        bool is_by_harness = !settings.has_stopwatch || thread.has_just_read_real_time;
        if (settings.wants_profiles && is_by_harness)
            end_span(instructions);
    }
    uint64_t nanoseconds = instructions * settings.tick;
    uint64_t origin = clock == CLOCK_REALTIME && !settings.is_python ? start_seconds : 0;
    store_number(address, origin + nanoseconds / NANOSECONDS_PER_SECOND, field_bytes);
    store_number(address + field_bytes, nanoseconds % NANOSECONDS_PER_SECOND / unit, field_bytes);
}

static bool is_call(int64_t number, int usual, int with_long_time) {
    return number == usual || (target->long_bytes == 4 && number == with_long_time);
}

static void enter_call(plugin_id id, unsigned cpu, int64_t number, word first, word second,
                       word third, word fourth, word fifth, word sixth, word seventh, word eighth) {
    word mask = target->long_bytes == 4 ? UINT32_MAX : UINT64_MAX;
    thread.arguments[0] = first & mask;
    thread.arguments[1] = second & mask;
    if (second == COUNT_REQUEST || third == COUNT_REQUEST)
        thread.has_asked_for_count = true;

    bool has_deadline = false;
    if (is_call(number, target->futex, FUTEX64))
        has_deadline = (second & FUTEX_OPERATION_MASK) == FUTEX_WAIT_UNTIL && fourth;
    if (is_call(number, target->clock_nanosleep, CLOCK_NANOSLEEP64))
        has_deadline = second & TIMER_ABSTIME;
    if (has_deadline && shows_instructions(CLOCK_MONOTONIC, cpu)) {
        /* The kernel would take the count for a real time, and wait too long or not at all. */
        fputs("\nit waits for a deadline, which a clock of instructions never reaches\n", stderr);
        _exit(1);
    }
}

static void leave_call(plugin_id id, unsigned cpu, int64_t number, int64_t result) {
    if (number == target->mmap)
        are_mappings_stale = true;
    bool is_clock_gettime = is_call(number, target->clock_gettime, CLOCK_GETTIME64);
    if (is_clock_gettime && result == 0) {
        int field_bytes = number == target->clock_gettime ? target->long_bytes : 8;
        answer_clock(thread.arguments[0], cpu, thread.arguments[1], field_bytes, 1);
    }
    if (number == target->gettimeofday && result == 0)
        answer_clock(CLOCK_REALTIME, cpu, thread.arguments[0], target->long_bytes, 1000);
    thread.has_just_read_real_time = is_clock_gettime && !is_cpu_clock(thread.arguments[0]);
}

/* `info` points to a structure whose first member is the name of the processor. */
int qemu_plugin_install(plugin_id id, const char *const *info, int argc, char **argv) {
    const char *text = getenv("MANYCELL_COUNTER");
    settings.log = getenv("MANYCELL_COUNTER_LOG");
    for (size_t i = 0; i < LENGTH(TARGETS); i++) {
        if (strcmp(TARGETS[i].name, *info) == 0)
            target = &TARGETS[i];
    }
    if (!target || !text || !settings.log)
        return 1;
    sscanf(text, "%u %u %d %d %lu %d %lu %lu %lu %lu %4095[^\n]", &settings.clocks, &settings.tick,
           &settings.has_stopwatch, &settings.is_python, &settings.shortest_profile,
           &settings.wants_profiles, &settings.pause.start, &settings.pause.end,
           &settings.resume.start, &settings.resume.end, settings.timer_file);
    /* Without this, Google Benchmark sets it and executes itself again, outside this QEMU. */
    personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
    is_under_wine = getenv("WINELOADERNOEXEC");
    start_seconds = time(NULL);
    first_process = getpid();
    qemu_plugin_register_vcpu_tb_trans_cb(id, instrument_block);
    qemu_plugin_register_vcpu_syscall_cb(id, enter_call);
    qemu_plugin_register_vcpu_syscall_ret_cb(id, leave_call);
    qemu_plugin_register_atexit_cb(id, note_exit, NULL);
    return 0;
}
