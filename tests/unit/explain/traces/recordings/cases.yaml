# The programs whose traces lie in this folder, in the format of benchmarks/planted.yaml.
# `fails` is the cell that shows the bug. The other cell is linux-64, unless `passes` names one.

sum-in-long:
  fails: {bits: 32}
  code: |
    long long sum(int first, int second) {
        long total = first;
        total += second;
        return total;
    }
  check: |
    long long sum(int, int);
    assert(sum(1 << 30, 1 << 30) == 1ll << 31);

end-of-input-in-char:
  fails: {arch: s390x}
  code: |
    int is_end(int input) {
        char letter = input;
        return letter == -1;
    }
  check: |
    int is_end(int);
    assert(is_end(-1));

shift-by-the-width:
  fails: {arch: s390x}
  code: |
    uint32_t bit_of(int count) {
        uint32_t bit = 1u << count;
        return bit;
    }
  check: |
    uint32_t bit_of(int);
    assert(bit_of(33) == 2);

double-too-large-for-int:
  fails: {}
  passes: {arch: s390x}
  code: |
    int to_milliseconds(double seconds) {
        int milliseconds = seconds * 1000;
        return milliseconds;
    }
  check: |
    int to_milliseconds(double);
    assert(to_milliseconds(3e6) > 0);

rounding-trick:
  fails: {bits: 32}
  code: |
    double nearest(double number) {
        const double big = 6755399441055744.0;
        double shifted = number + big;
        return shifted - big;
    }
  check: |
    double nearest(double);
    assert(nearest(2.3) == 2);

# The port is swapped on purpose. The length is not swapped, and should be.
read-a-header:
  fails: {arch: s390x}
  code: |
    #include <arpa/inet.h>
    uint32_t cost(const char *header) {
        uint16_t port;
        uint32_t length;
        memcpy(&port, header, 2);
        memcpy(&length, header + 2, 4);
        return ntohs(port) + length;
    }
  check: |
    uint32_t cost(const char *);
    assert(cost("\1\2\5\0\0\0") == 258 + 5);

store-through-a-cast:
  fails: {arch: s390x}
  code: |
    void encode(unsigned char *out, unsigned length) {
        *(uint32_t *)out = length;
    }
  pytest: |
    out = create_string_buffer(4)
    lib.encode(out, 9)
    assert out.raw == b"\x09\0\0\0"

parse-with-strtol:
  fails: {bits: 32}
  code: |
    long long parse(const char *text) {
        long long number = strtol(text, NULL, 10);
        return number;
    }
  check: |
    long long parse(const char *);
    assert(parse("5000000000") == 5000000000);

wrong-branch-of-an-if:
  fails: {bits: 32}
  code: |
    int twice(int number) {
    #ifdef __i386__
        number = number * 3;
    #else
        number = number * 2;
    #endif
        return number;
    }
  check: |
    int twice(int);
    assert(twice(4) == 8);

# `count` holds whatever `scribble` has left on the stack. `spare` puts it in the middle of that.
read-before-set:
  fails: {bits: 32}
  code: |
    void scribble(void) {
        volatile char junk[256];
        memset((char *)junk, sizeof(long) == 4, sizeof junk);
        (void)junk[0];
    }
    int count_from_zero(void) {
        volatile int spare[32], count;
        return count;
    }
  check: |
    void scribble(void);
    int count_from_zero(void);
    count_from_zero();
    scribble();
    assert(count_from_zero() == 0);

pointer-in-int:
  fails: {}
  passes: {bits: 32}
  code: |
    int read_through_a_handle(int *pointer) {
        unsigned handle = (uintptr_t)pointer;
        return *(int *)(uintptr_t)handle;
    }
  check: |
    int read_through_a_handle(int *);
    int number = 7;
    assert(read_through_a_handle(&number) == 7);

# ctypes takes each result for an int, unless it is told otherwise.
pointer-cut-by-ctypes:
  fails: {}
  passes: {bits: 32}
  code: |
    static int counter;
    int *open_counter(void) { return &counter; }
    int advance(int *handle) { return ++*handle; }
  pytest: |
    assert lib.advance(lib.open_counter()) == 1

struct-over-bytes:
  fails: {bits: 32}
  code: |
    struct record { uint32_t tag; uint64_t stamp; };
    uint64_t stamp_of(const void *data) {
        struct record record;
        memcpy(&record, data, sizeof record);
        return record.stamp;
    }
  check: |
    uint64_t stamp_of(const void *);
    assert(stamp_of("\1\0\0\0\0\0\0\0\7\0\0\0\0\0\0\0") == 7);

size-of-a-struct:
  fails: {bits: 32}
  code: |
    struct entry { char flag; double value; };
    int count_entries(int bytes) {
        return bytes / (int)sizeof(struct entry);
    }
  check: |
    int count_entries(int);
    assert(count_entries(48) == 3);

wrong-argument-from-python:
  fails: {bits: 32}
  code: |
    int twice(int number) { return 2 * number; }
  pytest: |
    assert lib.twice(sizeof(c_long)) == 16

# The wrong value reaches the exit code only through two branches.
area-in-size_t:
  fails: {bits: 32}
  code: |
    int fits(uint32_t width, uint32_t height) {
        size_t area = (size_t)width * height;
        if (area > 1000000)
            return 0;
        return 1;
    }
  check: |
    int fits(uint32_t, uint32_t), failures = 0;
    if (fits(65536, 65536))
        failures++;
    return failures;

# The wrong value reaches the test only through a buffer that the C library fills and compares.
size-as-text:
  fails: {bits: 32}
  code: |
    #include <stdio.h>
    void format_size(char *text, int gibibytes) {
        unsigned long size = gibibytes;
        size *= 1 << 30;
        sprintf(text, "%lu", size);
    }
  check: |
    void format_size(char *, int);
    char text[32];
    format_size(text, 5);
    assert(strcmp(text, "5368709120") == 0);

square-in-a-thread:
  fails: {bits: 32}
  code: |
    #include <pthread.h>
    static void *check_square(void *unused) {
        long area = 1 << 20;
        area *= area;
        assert(area > 0);
        return NULL;
    }
    void check_in_a_thread(void) {
        pthread_t thread;
        pthread_create(&thread, NULL, check_square, NULL);
        pthread_join(thread, NULL);
    }
  check: |
    void check_in_a_thread(void);
    check_in_a_thread();

# The size, the addresses, the number of turns and the process id all differ before the bug does.
harmless-differences:
  fails: {bits: 32}
  code: |
    #include <unistd.h>
    long long square(int side) {
        char *scratch = malloc(sizeof(void *));
        for (unsigned i = 0; i < sizeof(void *); i++)
            scratch[i] = 0;
        free(scratch);
        int process = getpid();
        long area = side;
        area *= side;
        return area + process - process;
    }
  check: |
    long long square(int);
    assert(square(1 << 20) == 1ll << 40);

# Only Python's own code is at fault.
failure-outside-the-native-code:
  fails: {bits: 32}
  code: |
    int size(void) { return sizeof(void *); }
    int number(void) { return 7; }
  pytest: |
    create_string_buffer(lib.size())
    assert len(struct.pack("P", lib.number())) == 8

float-through-int:
  fails: {}
  code: |
    __attribute__((noinline)) static uint32_t cleared(uint32_t *bits, float *number) {
        *bits = 1;
        *number = 0;
        return *bits;
    }
    uint32_t bits_of_zero(float *number) {
        float *volatile same = number;
        return cleared((uint32_t *)number, same);
    }
  check: |
    uint32_t bits_of_zero(float *);
    float number = 2;
    assert(bits_of_zero(&number) == 0);

# This one computes more values than a trace holds.
long-test:
  fails: {bits: 32}
  code: |
    void spin(void) {
        for (volatile int i = 0; i < 10000; i++)
            continue;
    }
    long long square(int side) { return (long)side * side; }
  check: |
    void spin(void);
    long long square(int);
    for (int round = 0; round < 50; round++)
        spin();
    assert(square(1 << 20) == 1ll << 40);

same-bits-other-sign:
  fails: {bits: 32}
  code: |
    void show(char *text, uint32_t word) {
        sprintf(text, "%ld", (long)word);
    }
  check: |
    void show(char *, uint32_t);
    char text[32];
    show(text, 0x80000001u);
    assert(strcmp(text, "2147483649") == 0);

one-byte-into-an-int:
  fails: {arch: s390x}
  code: |
    int parse_flag(const char *text) {
        int flag = 1;
        sscanf(text, "%hhd", (signed char *)&flag);
        return flag;
    }
  check: |
    int parse_flag(const char *);
    assert(parse_flag("0") == 0);

double-from-a-long:
  fails: {bits: 32}
  code: |
    double from_bits(uint64_t bits) {
        union { double number; unsigned long word; } both = {0};
        both.word = bits;
        return both.number;
    }
  check: |
    double from_bits(uint64_t);
    assert(from_bits(0x400a000000000000u) == 3.25);

word-read-in-a-helper:
  fails: {arch: s390x}
  code: |
    static uint32_t get_word(const uint32_t *words) {
        return words[0];
    }
    uint32_t first_word(const char *text) {
        const uint32_t *words = (const uint32_t *)text;
        return get_word(words);
    }
  check: |
    uint32_t first_word(const char *);
    _Alignas(4) char text[] = {1, 0, 0, 0};
    assert(first_word(text) == 1);

fault-behind-a-test-of-byte-order:
  fails: {arch: s390x}
  code: |
    int weigh(int number) {
        int one = 1;
        if (*(char *)&one == 0)
            return number * 3;
        return number * 2;
    }
  check: |
    int weigh(int);
    assert(weigh(4) == 8);

other-function-for-sse:
  fails: {arch: s390x}
  code: |
    #ifdef __x86_64__
    static uint32_t fast_sum(const char *text) { return text[0]; }
    #endif
    static uint32_t plain_sum(const char *text) {
        uint32_t word;
        memcpy(&word, text, 4);
        return word;
    }
    uint32_t sum(const char *text) {
    #ifdef __x86_64__
        if (__builtin_cpu_supports("sse2"))
            return fast_sum(text);
    #endif
        return plain_sum(text);
    }
  check: |
    uint32_t sum(const char *);
    assert(sum("a\0\0") == 'a');

field-at-a-fixed-offset:
  fails: {bits: 32}
  code: |
    struct sample { uint32_t id; double value; uint16_t flags; };
    double stored(double value) {
        unsigned char bytes[32] = {0};
        struct sample sample;
        memset(&sample, 0, sizeof sample);
        sample.value = value;
        sample.flags = 3;
        memcpy(bytes, &sample, sizeof sample);
        memcpy(&value, bytes + 8, sizeof value);
        return value;
    }
  check: |
    double stored(double);
    assert(stored(0.5) == 0.5);

shortcut-in-an-earlier-call:
  fails: {bits: 32}
  code: |
    long long repeat(int step) {
    #ifdef __i386__
        if (step == 0)
            return 0;
    #endif
        long total = 0;
        for (int i = 0; i < 3; i++)
            total += step;
        return total;
    }
  pytest: |
    lib.repeat.restype = c_longlong
    assert lib.repeat(0) == 0
    assert lib.repeat(2**30) == 3 * 2**30

branch-for-the-other-byte-order:
  fails: {arch: s390x}
  code: |
    void write_magic(unsigned char *out) {
    #ifdef WORDS_BIGENDIAN
        uint16_t magic = 0x4100;
    #else
        uint16_t magic = 0x0041;
    #endif
        memcpy(out, &magic, 2);
    }
  check: |
    void write_magic(unsigned char *);
    unsigned char out[2];
    write_magic(out);
    assert(out[0] == 'A');

number-from-a-file:
  fails: {arch: s390x}
  code: |
    #include <stdio.h>
    uint32_t read_length(void) {
        FILE *file = fmemopen("head\5\0\0\0", 8, "r");
        unsigned char header[8];
        uint32_t length;
        memset(header, 0, sizeof header);
        fread(header, 1, sizeof header, file);
        memcpy(&length, header + 4, 4);
        return length;
    }
  check: |
    uint32_t read_length(void);
    assert(read_length() == 5);

# The generator reads its salt in the machine's byte order, which does no harm.
byte-order-in-a-random-generator:
  fails: {arch: s390x}
  code: |
    #include <unistd.h>
    uint32_t draw(void) {
        uint32_t salt;
        memcpy(&salt, "salt", 4);
        uint32_t state = salt;
        for (int round = 0; round < 9; round++)
            state = state * 69069 + getpid();
        return state;
    }
    int survives_packing(uint32_t number) {
        unsigned char bytes[4];
        *(uint32_t *)bytes = number;
        return (bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24) == number;
    }
  check: |
    uint32_t draw(void);
    int survives_packing(uint32_t);
    assert(survives_packing(draw()));

undeclared-function:
  fails: {}
  passes: {bits: 32}
  code: |
    char *copy_name(void) { return strdup("name"); }
  check: |
    char *name = (char *)copy_name();
    assert(name[0] == 'n');

value-through-a-file:
  fails: {bits: 32}
  code: |
    #include <stdio.h>
    int store_and_load(int side) {
        FILE *file = tmpfile();
        long area = (long)side * side;
        fputc(area > 0, file);
        rewind(file);
        return fgetc(file);
    }
  check: |
    int store_and_load(int);
    assert(store_and_load(50000) == 1);

long-from-a-file:
  fails: {}
  passes: {bits: 32}
  code: |
    #include <stdio.h>
    #define GET_LONG(at) (*(unsigned long *)(at))
    int has_size(unsigned size) {
        unsigned char header[16];
        fread(header, 1, 8, fmemopen("\5\0\0\0next", 8, "r"));
        unsigned long stored = GET_LONG(header);
        return stored == size;
    }
  check: |
    int has_size(unsigned);
    assert(has_size(5));

word-compared-with-its-first-byte:
  fails: {arch: s390x}
  code: |
    int weigh(const char *text) {
        const uint32_t *word = (const uint32_t *)text;
        if (*text != (char)(*word & 0xff))
            return 3;
        return 2;
    }
  check: |
    int weigh(const char *);
    assert(weigh("abcd") == 2);

library-fills-a-local-array:
  fails: {bits: 32}
  code: |
    int has_many_digits(void) {
        char text[16];
        gcvt(1.0 / 3, sizeof(long), &text[0]);
        return text[6] == '3';
    }
  check: |
    int has_many_digits(void);
    assert(has_many_digits());
