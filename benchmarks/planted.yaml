# Planted bugs for planted.py. A model wrote them, and marked the line that it holds to be at fault.
# `fails` is the cell that shows the bug. Each has `code`, with BUG on that line, and a test in C
# (`check`) or in Python (`pytest`).

sum-in-long:
  kind: long
  fails: {os: windows}
  code: |
    long long total_bytes(const int *sizes, int count) {
        long total = 0;
        for (int i = 0; i < count; i++)
            total += sizes[i]; /* BUG */
        return total;
    }
  pytest: |
    lib.total_bytes.restype = c_longlong
    assert lib.total_bytes((c_int * 3)(2**30, 2**30, 7), 3) == 2**31 + 7

parse-with-strtol:
  kind: long
  fails: {os: windows}
  system: python
  code: |
    static PyObject *parse(PyObject *self, PyObject *args) {
        const char *text;
        long long number;
        if (!PyArg_ParseTuple(args, "s", &text))
            return NULL;
        while (*text == ' ')
            text++;
        number = strtol(text, NULL, 10); /* BUG */
        if (number < 0)
            number = -number;
        return PyLong_FromLongLong(number);
    }
  pytest: |
    assert lib.parse(" -12") == 12
    assert lib.parse("5000000000") == 5000000000

offset-in-a-vector:
  kind: size_t
  fails: {bits: 32}
  language: cpp
  code: |
    #include <algorithm>
    #include <vector>
    class Index {
        std::vector<uint64_t> ends;
      public:
        void add(uint64_t length) {
            size_t start = ends.empty() ? 0 : ends.back(); /* BUG */
            uint64_t end = start;
            end += length;
            ends.push_back(end);
        }
        uint64_t last() const { return *std::max_element(ends.begin(), ends.end()); }
    };
    uint64_t end_of(int parts) {
        Index index;
        while (parts--)
            index.add(3000000000u);
        return index.last();
    }
  check: |
    uint64_t end_of(int);
    assert(end_of(3) == 9000000000u);

pointer-in-long:
  kind: pointer casts
  fails: {os: windows}
  code: |
    static char *aligned(char *block) {
        unsigned long address = (unsigned long)(uintptr_t)block; /* BUG */
        if (address % 16)
            address += 16 - address % 16;
        return (char *)(uintptr_t)address;
    }
    int first_of_block(void) {
        char *block = calloc(64, 1);
        char *start = aligned(block);
        start[0] = 7;
        return block[0];
    }
  pytest: |
    assert lib.first_of_block() == 7

read-a-header:
  kind: byte order
  fails: {arch: s390x}
  code: |
    #include <arpa/inet.h>
    static uint16_t port_of(const unsigned char *data) {
        uint16_t port;
        memcpy(&port, data, 2);
        return ntohs(port);
    }
    static uint32_t length_of(const unsigned char *data) {
        uint32_t length;
        memcpy(&length, data + 2, 4); /* BUG */
        if (!data[0])
            return 0;
        return length;
    }
    uint32_t cost(const unsigned char *data) { return port_of(data) + length_of(data); }
  check: |
    uint32_t cost(const unsigned char *);
    assert(cost((const unsigned char *)"\1\2\5\0\0\0") == 258 + 5);

bytes-straight-to-python:
  kind: byte order
  fails: {arch: s390x}
  system: python
  code: |
    static PyObject *parse(PyObject *self, PyObject *args) {
        unsigned char out[6] = {'v', 1};
        unsigned number;
        if (!PyArg_ParseTuple(args, "I", &number))
            return NULL;
        number ^= 0x100;
        memcpy(out + 2, &number, 4); /* BUG */
        out[1]++;
        return PyBytes_FromStringAndSize((char *)out, sizeof out);
    }
  pytest: |
    assert lib.parse(2) == b"v\2\2\1\0\0"

end-of-input-in-char:
  kind: char's sign
  fails: {arch: aarch64}
  system: autotools
  code: |
    static int take(const char **text) { return **text ? *(*text)++ : -1; }
    int count(const char *text) {
        int seen = 0;
        while (seen < 100) {
            char letter = take(&text); /* BUG */
            if (letter == -1)
                break;
            seen++;
        }
        return seen;
    }
  check: |
    int count(const char *);
    assert(count("four") == 4);

struct-over-bytes:
  kind: alignment and padding
  fails: {bits: 32}
  code: |
    struct record { uint32_t tag; uint64_t stamp; };
    uint64_t stamp_of(const void *data) {
        struct record record;
        memcpy(&record, data, sizeof record);
        if (record.tag != 1)
            return 0;
        return record.stamp; /* BUG */
    }
  pytest: |
    lib.stamp_of.restype = c_uint64
    assert lib.stamp_of(struct.pack("<I4xQ", 1, 77)) == 77

size-of-a-struct:
  kind: alignment and padding
  fails: {bits: 32}
  code: |
    struct entry { char flag; double value; };
    int records_in(int bytes) {
        int body = bytes - 8;
        if (body < 0)
            return -1;
        return body / (int)sizeof(struct entry); /* BUG */
    }
  check: |
    int records_in(int);
    assert(records_in(8 + 48) == 3);

shift-by-the-width:
  kind: shifts
  fails: {arch: s390x}
  code: |
    uint32_t bit_of(volatile int *place) {
        int count = *place;
        uint32_t bit = 1u << count; /* BUG */
        if (count == 99)
            bit = 0;
        return bit;
    }
  check: |
    uint32_t bit_of(volatile int *);
    volatile int place = 33;
    assert(bit_of(&place) == 2);

overflow-check-removed:
  kind: overflow
  fails: {}
  code: |
    int grown(int size, int more) {
        if (size < 0 || more < 0)
            return -1;
        int sum = size + more; /* BUG */
        if (sum < 0)
            return -1;
        return sum;
    }
  check: |
    int grown(int, int);
    assert(grown(2147483647, 2) == -1);

negative-to-unsigned:
  kind: float to integer
  fails: {arch: aarch64}
  code: |
    uint16_t angle(double turns) {
        double scaled = turns * 65536;
        uint32_t whole = scaled; /* BUG */
        whole &= 0xffff;
        return whole;
    }
  pytest: |
    lib.angle.restype = c_uint16
    assert lib.angle(c_double(-0.25)) == 49152

rounding-trick:
  kind: x87
  fails: {bits: 32}
  code: |
    double nearest(double number) {
        const double big = 6755399441055744.0;
        if (number > 1e15)
            return number;
        double shifted = number + big; /* BUG */
        return shifted - big;
    }
  pytest: |
    lib.nearest.restype = c_double
    assert lib.nearest(c_double(2.3)) == 2

determinant:
  kind: fused multiply-add
  fails: {arch: aarch64}
  code: |
    int is_singular(double a, double b, double c, double d) {
        if (a == 0 && b == 0)
            return 1;
        double determinant = a * d - b * c; /* BUG */
        return determinant == 0;
    }
  check: |
    int is_singular(double, double, double, double);
    assert(is_singular(0.1, 0.1, 0.3, 0.3));

float-through-int:
  kind: aliasing
  fails: {}
  code: |
    __attribute__((noinline)) static uint32_t cleared(uint32_t *bits, float *number) {
        *bits = 1;
        *number = 0;
        return *bits;
    }
    uint32_t bits_of_zero(float *number) {
        float *volatile same = number;
        return cleared((uint32_t *)number, same); /* BUG */
    }
  check: |
    uint32_t bits_of_zero(float *);
    float number = 2;
    assert(bits_of_zero(&number) == 0);

code-point-in-wchar:
  kind: wchar_t
  fails: {os: windows}
  code: |
    #include <wchar.h>
    int utf8_length(uint32_t point) {
        wchar_t letter = point; /* BUG */
        int length = 1;
        if (letter >= 0x80)
            length = 2;
        if (letter >= 0x800)
            length = 3;
        if ((uint32_t)letter >= 0x10000)
            length = 4;
        return length;
    }
  pytest: |
    assert [lib.utf8_length(point) for point in (65, 0x20AC, 0x1F600)] == [1, 3, 4]

year-2038:
  kind: time_t
  fails: {bits: 32}
  code: |
    #include <time.h>
    int year_of(int64_t seconds) {
        time_t now = time(NULL);
        time_t moment = seconds; /* BUG */
        struct tm parts;
        if (now < 0)
            return 0;
        gmtime_r(&moment, &parts);
        return parts.tm_year + 1900;
    }
  check: |
    int year_of(int64_t);
    assert(year_of(2500000000) == 2049);
