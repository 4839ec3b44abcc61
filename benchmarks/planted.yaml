# Planted bugs for planted.py. A model wrote them, and marked the line that it holds to be at fault.
# `fails` is the cell that shows the bug. A small project has `code`, with BUG on that line, and a
# test in C (`check`) or in Python (`pytest`). A bug in a release replaces `old` by `new` in `file`.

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

hash-in-long:
  kind: long
  fails: {bits: 32}
  system: meson
  code: |
    static size_t slots(void) { return 64 / sizeof(void *); }
    uint64_t fingerprint(const char *text) {
        void **scratch = calloc(slots(), sizeof(void *));
        unsigned long hash = 5381;
        for (size_t i = 0; i < slots(); i++)
            scratch[i] = NULL;
        while (*text)
            hash = hash * 33 + (unsigned char)*text++; /* BUG */
        free(scratch);
        return hash;
    }
  check: |
    uint64_t fingerprint(const char *);
    assert(fingerprint("ab") == 5863208);
    assert(fingerprint("portable") == 7572805995910718u);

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

area-in-size_t:
  kind: size_t
  fails: {bits: 32}
  system: make
  code: |
    struct image { uint32_t width, height; uint64_t bytes; };
    static void measure(struct image *image) {
        size_t row = image->width * (size_t)4;
        size_t whole = row * image->height; /* BUG */
        image->bytes = whole;
    }
    int fits(uint32_t width, uint32_t height, uint64_t limit) {
        struct image image = {width, height, 0};
        measure(&image);
        if (image.bytes > limit)
            return 0;
        return 1;
    }
  check: |
    int fits(uint32_t, uint32_t, uint64_t), failures = 0;
    if (!fits(10, 10, 1000)) failures++;
    if (fits(65536, 16385, 1 << 20)) failures++;
    if (fits(100, 100, 1000)) failures++;
    return failures;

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

handle-in-int:
  kind: pointer casts
  fails: {}
  passes: {bits: 32}
  code: |
    struct counter { int value; };
    static int handles[4], used;
    int open_counter(void) {
        struct counter *made = calloc(1, sizeof *made);
        handles[used] = (int)(intptr_t)made; /* BUG */
        return used++;
    }
    int next(int number) {
        struct counter *found = (struct counter *)(intptr_t)handles[number];
        return ++found->value;
    }
  pytest: |
    assert lib.next(lib.open_counter()) == 1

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
        char *start = aligned(calloc(64, 1));
        start[0] = 7;
        return start[0];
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

store-through-a-cast:
  kind: byte order
  fails: {arch: s390x}
  code: |
    int encode(unsigned char *out, unsigned tag, unsigned length) {
        out[0] = tag;
        out[1] = out[2] = out[3] = 0;
        length += 8;
        *(uint32_t *)(out + 4) = length; /* BUG */
        out[3] = 1;
        return 8;
    }
  pytest: |
    out = create_string_buffer(8)
    assert out.raw[: lib.encode(out, 9, 1)] == b"" or out.raw == b"\x09\0\0\1\x09\0\0\0"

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

deltas-in-char:
  kind: char's sign
  fails: {arch: s390x}
  code: |
    int position(const char *deltas, int count) {
        int place = 100;
        for (int i = 0; i < count; i++) {
            place += deltas[i]; /* BUG */
            if (place < 0)
                place = 0;
        }
        return place;
    }
  pytest: |
    assert lib.position(b"\x05\xfb\xfe", 3) == 98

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

shift-a-long:
  kind: shifts
  fails: {os: windows}
  code: |
    void mark(uint64_t *set, int member) {
        int word = member / 64, place = member % 64;
        if (member < 0)
            return;
        set[word] |= 1UL << place; /* BUG */
    }
  pytest: |
    members = (c_uint64 * 2)()
    lib.mark(members, 3), lib.mark(members, 104)
    assert list(members) == [8, 1 << 40]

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

yajl-integer:
  {kind: long, fails: {bits: 32}, project: yajl, file: src/yajl_parser.c,
   old: "return sign * ret;", new: "return sign * (long)ret;"}

jansson-lead-byte:
  {kind: char's sign, fails: {}, passes: {arch: aarch64}, project: jansson, file: src/utf.c,
   old: "unsigned char u = (unsigned char)byte;", new: "char u = byte;"}

json-c-getter:
  {kind: size_t, fails: {bits: 32}, project: json-c, file: json_object.c,
   old: "int64: return jsoint->cint.c_int64;", new: "int64: return (ssize_t)jsoint->cint.c_int64;"}

http-parser-length:
  {kind: size_t, fails: {bits: 32}, project: http-parser, file: http_parser.c,
   old: "parser->content_length = t;", new: "parser->content_length = (size_t)t;",
   build: {command: make package}}

libmaxminddb-node:
  {kind: byte order, fails: {arch: s390x}, project: libmaxminddb, file: src/maxminddb.c,
   old: "return p[0] * 16777216U + p[1] * 65536 + p[2] * 256 + p[3];",
   new: "uint32_t word; memcpy(&word, p, 4); return __builtin_bswap32(word);"}

tinyxml2-integer:
  {kind: long, fails: {os: windows}, project: tinyxml2, file: tinyxml2.cpp,
   old: "*value = static_cast<int64_t>(v);\n            return true;\n        }\n    }\n\treturn false;",
   new: "*value = static_cast<long>(v);\n            return true;\n        }\n    }\n\treturn false;"}

cmark-code-point:
  {kind: wchar_t, fails: {os: windows}, project: cmark, file: src/houdini_html_u.c,
   old: "cmark_utf8proc_encode_char(codepoint, ob);",
   new: "cmark_utf8proc_encode_char((wchar_t)(codepoint + 0x10000) - 0x10000, ob);"}

xxhash-read:
  {kind: byte order, fails: {arch: s390x}, project: xxhash, file: xxhash.h,
   old: "return XXH_CPU_LITTLE_ENDIAN ? XXH_read32(ptr) : XXH_swap32(XXH_read32(ptr));",
   new: "{ xxh_u32 word; memcpy(&word, ptr, 4); return word; }"}

msgpack-timestamp:
  {kind: time_t, fails: {bits: 32}, project: py-msgpack, file: msgpack/pack_template.h,
   old: "<< 34) | (uint64_t)seconds;", new: "<< 34) | (uint64_t)(time_t)seconds;"}

msgpack-store:
  {kind: byte order, fails: {arch: s390x}, project: py-msgpack, file: msgpack/pack_template.h,
   old: "_msgpack_store32(buf, data32);", new: "data32 = __builtin_bswap32(data32); memcpy(buf, &data32, 4);"}

msgpack-unsigned:
  {kind: long, fails: {os: windows}, project: py-msgpack, file: msgpack/unpack.h,
   old: "PyLong_FromUnsignedLongLong((unsigned PY_LONG_LONG)d);", new: "PyLong_FromUnsignedLong(d);"}

simplejson-escape:
  {kind: wchar_t, fails: {os: windows}, project: py-simplejson, file: simplejson/_speedups.c,
   old: "JSON_UNICHR v = c - 0x10000;", new: "JSON_UNICHR v = (wchar_t)c - 0x10000;"}
