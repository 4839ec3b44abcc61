# Portability bugs that other projects have released and then fixed. real_bugs.py runs them, and its
# class Bug describes the keys.
#
# The labels are model-labelled: a model chose the bugs, wrote the notes, and took `right_lines`
# from each fix's diff, without reading the tracer or running `manycell explain`. The right lines
# are those of the buggy release that the fix changes for the tested bug, or before which it inserts
# code. Where it changes only a declaration, a type, a macro, an `#if` or a condition that guards the
# faulty code, the first statement whose value goes wrong in the test is right too. A comment marks
# each line that was added by this rule after `explain` had named it.
#
# A test is the project's own where its release has one for the bug. Those under `appended` were
# written for this benchmark. A fixed release from Debian is the upstream tarball with one patch.

mmh3-block-order:
  registry: pypi
  package: mmh3
  buggy: 3.1.0
  fixed: 4.0.0
  kind: byte order
  note: >-
    The input is read in words of the machine's byte order, so hashes differ on a big-endian one.
    Named in the changelog of 4.0.0.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: python}
    suites: {tests: {path: test_bug.py}}
  appended:
    test_bug.py: |
      import mmh3

      def test_hash():
          assert mmh3.hash(b"Hello, world!", 1234) == -84488781
  right_lines: ["MurmurHash3.cpp:59"]

mmh3-signed-flag:
  registry: pypi
  package: mmh3
  buggy: 3.1.0
  fixed: 4.0.0
  kind: varargs
  note: >-
    The argument `signed` is parsed as one byte into an int, where a big-endian machine puts it in
    the highest byte, so False has no effect. The same entry of 4.0.0 covers it. The test's input is
    shorter than a word, which avoids the bug above.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: python}
    suites: {tests: {path: test_bug.py}}
  appended:
    test_bug.py: |
      import mmh3

      def test_unsigned_hash():
          assert mmh3.hash(b"foo", 0, False) == mmh3.hash(b"foo") + 2**32
  right_lines: ["mmh3module.cpp:35", "mmh3module.cpp:46", "mmh3module.cpp:47"]

cbor2-tag-hash:
  registry: pypi
  package: cbor2
  buggy: 5.4.5
  fixed: 5.4.6
  kind: varargs
  note: >-
    A 64-bit tag is passed to Py_BuildValue as an int. At 32 bits, its upper half is then taken for
    the next argument, a pointer. Named in the version history of 5.4.6.
  fails: {bits: 32}
  passes: {}
  settings:
    build: {system: python, requires: ["setuptools<70", "setuptools_scm<8"]}
    suites: {tests: {path: test_bug.py, args: [-o, addopts=]}}
  appended:
    test_bug.py: |
      from _cbor2 import CBORTag

      def test_tag_in_set():
          assert CBORTag(6000, "a") in {CBORTag(6000, "a")}
  right_lines: ["source/tags.c:145"]

cbor2-lead-byte:
  registry: pypi
  package: cbor2
  buggy: 5.0.1
  fixed: 5.1.0
  kind: bit-field order
  note: >-
    An item's first byte is split by bit-fields, which a big-endian compiler lays out from the other
    end. Named in the version history of 5.1.0.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: python, requires: ["setuptools<70", "setuptools_scm<8", wheel]}
    suites:
      tests: {path: tests/test_decoder.py, args: [-o, addopts=, -k, "test_integer and c-1903e8"]}
  copied_tests: [tests/test_decoder.py]
  right_lines: ["source/module.h:12", "source/module.h:13", "source/decoder.c:1544"]

maxminddb-uint32:
  registry: pypi
  package: maxminddb
  buggy: 3.2.0
  fixed: 3.3.0
  kind: long
  note: >-
    An unsigned 32-bit value is converted to Python through a long, and so turns negative where long
    has 32 bits. Named in the history of 3.3.0.
  fails: {os: windows}
  passes: {}
  settings:
    build: {system: python}
    env: {MAXMINDDB_REQUIRE_EXTENSION: "1"}
    suites:
      tests:
        path: tests/reader_test.py
        args: [-k, "TestExtensionReader and not IPObjects and test_decoder_maximum_values"]
  copied_tests: [tests/reader_test.py]
  right_lines: ["extension/maxminddb.c:1060"]

bitarray-word-shift:
  registry: pypi
  package: bitarray
  buggy: 2.3.4
  fixed: 2.3.5
  kind: byte order
  note: >-
    Bytes are shifted eight at a time as one word, which moves the bits to the wrong neighbour on a
    big-endian machine. Named in the change log of 2.3.5.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: python}
    suites: {tests: {path: test_bug.py}}
  appended:
    test_bug.py: |
      from bitarray import bitarray

      def test_shift():
          text = "1101000" * 30
          bits = bitarray(text, "little")
          bits >>= 3
          assert bits.to01() == "000" + text[:-3]
  # Line 242, the shift that the fix guards, was labelled after `explain` had named it.
  right_lines: ["bitarray/_bitarray.c:230", "bitarray/_bitarray.c:242", "bitarray/_bitarray.c:252"]

bitarray-misaligned-word:
  registry: pypi
  package: bitarray
  buggy: 2.8.4
  fixed: 2.8.5
  kind: alignment
  note: >-
    A shift that starts at any byte of the buffer loads 64-bit words from there, which faults on
    32-bit Arm with clang's choice of instruction. Named in the change log of 2.8.5.
  fails: {arch: armhf, compiler: clang}
  passes: {compiler: clang}
  settings:
    build: {system: python}
    suites: {tests: {path: test_bug.py}}
  appended:
    test_bug.py: |
      from bitarray import bitarray

      def test_insert():
          text = "1101000" * 30
          bits = bitarray(text, "little")
          bits.insert(9, 1)
          assert bits.to01() == text[:9] + "1" + text[9:]
  right_lines: ["bitarray/_bitarray.c:236", "bitarray/_bitarray.c:267"]

crc32c-word-order:
  registry: pypi
  package: crc32c
  buggy: "2.1"
  fixed: "2.2"
  kind: byte order
  note: >-
    The table-driven checksum loads its input as 32-bit words that it takes to be little-endian.
    Named under 2.2 in the changelog, which Debian's source has and the sdist lacks.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: python}
    env: {CRC32C_SW_MODE: force}
    suites: {tests: {path: test/test_crc32c.py, args: [-k, "TestPhrase and test_all"]}}
  copied_tests: [test/test_crc32c.py]
  right_lines: ["crc32c_sw.c:514", "crc32c_sw.c:522", "crc32c_sw.c:523", "crc32c_sw.c:525"]

crc32c-signed-bytes:
  registry: pypi
  package: crc32c
  buggy: "2.4"
  fixed: 2.4.1
  kind: char's sign
  note: >-
    The big-endian branch reads its input through a plain char, whose sign spreads into the checksum
    on SPARC. s390x with a signed char stands in for that. Named under 2.4.1 in the changelog, which
    Debian's source has and the sdist lacks.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: python, cflags: [-fsigned-char]}
    env: {CRC32C_SW_MODE: force}
    suites: {tests: {path: test/test_crc32c.py, args: [-k, test_msvc_examples]}}
  copied_tests: [test/test_crc32c.py]
  right_lines: ["crc32c_sw.c:493", "crc32c_sw.c:517"]

msgspec-negative-fixint:
  registry: pypi
  package: msgspec
  buggy: 0.6.0
  fixed: 0.7.0
  kind: char's sign
  note: >-
    MessagePack's one-byte integers are recognised by comparing a plain char with -32, so negative
    ones are refused where char is unsigned. Named as Arm support under 0.7.0 in the changelog,
    which Debian's source has and the sdist lacks.
  fails: {arch: aarch64}
  passes: {}
  settings:
    build:
      system: python
      # Python 3.11 lacks these two, which only msgspec's Structs use.
      cflags:
        - -D_PyObject_GC_Malloc=PyObject_Malloc
        - -DPyHeapType_GET_MEMBERS(type)=((PyTypeObject*)(type))->tp_members
    suites: {tests: {path: test_bug.py}}
  appended:
    test_bug.py: |
      import msgspec

      def test_small_negative_integer():
          assert msgspec.msgpack.decode(b"\x92\x05\xfb") == [5, -5]
  right_lines: ["msgspec/_core.c:7494", "msgspec/_core.c:7495"]

fastavro-double:
  registry: pypi
  package: fastavro
  buggy: 0.17.6
  fixed: 0.17.7
  kind: long
  note: >-
    The Cython reader assembles a double's bits in an unsigned long, which holds only half of them
    on Windows. Named in the change log of 0.17.7, a release that needs an old Python.
  fails: {os: windows, python: "3.9"}
  passes: {python: "3.9"}
  settings:
    build:
      system: python
      requires: ["cython<3", "setuptools<70", wheel]
      # The generated files in the sdist are for Pythons that are older still.
      exclude: ["fastavro/*.c"]
    suites: {tests: {path: test_bug.py}}
  appended:
    test_bug.py: |
      import io
      import struct

      from fastavro import _read

      def test_double():
          stream = io.BytesIO(struct.pack("<d", 3.25))
          assert _read.schemaless_reader(stream, "double") == 3.25
  right_lines: ["fastavro/_read.pyx:272", "fastavro/_read.pyx:287"]

libb64-skipped-characters:
  registry: debian
  package: libb64
  buggy: "1.2"
  fixed: 1.2-5
  patch: integer-overflows.diff
  kind: char's sign
  note: >-
    The decoder marks characters to skip with negative values in plain chars, so it decodes line
    breaks as data where char is unsigned. Debian's changelog does not list the patch, whose own
    description calls this an overflow.
  fails: {arch: aarch64}
  passes: {}
  settings:
    build: {system: command, command: make all_src}
    suites: {tests: {kind: make}}
  appended:
    Makefile: |

      check: all_src ; $(CC) $(CFLAGS) -Iinclude check_bug.c src/libb64.a -o check_bug && ./check_bug
    check_bug.c: |
      #include <assert.h>
      #include <string.h>
      #include <b64/cdecode.h>

      int main(void) {
          const char *code = "cG9y\ndGFi\nbGUh";
          char text[32] = {0};
          base64_decodestate state;
          base64_init_decodestate(&state);
          int length = base64_decode_block(code, strlen(code), text, &state);
          assert(length == 9 && memcmp(text, "portable!", 9) == 0);
      }
  right_lines:
    - src/cdecode.c:12
    - src/cdecode.c:14
    - src/cdecode.c:15
    - src/cdecode.c:29
    - src/cdecode.c:45
    - src/cdecode.c:56
    - src/cdecode.c:68
    - src/cdecode.c:80

libmodbus-float:
  registry: debian
  package: libmodbus
  buggy: 3.1.6
  fixed: 3.1.6-2.1
  patch: Fix-float-endianness-issue-on-big-endian-arch.patch
  kind: byte order
  note: >-
    Two registers that are already in the host's order go through ntohl on their way to a float. The
    fix keeps the big-endian result, so it is x86 that fails. Named in Debian's changelog of 3.1.4-2.
    The project's own test needs a server.
  fails: {}
  passes: {arch: s390x}
  settings:
    build: {system: autotools, options: {without-documentation: "yes"}}
    suites: {tests: {kind: make, skip: ["*unit-tests.sh"]}}
  appended:
    tests/Makefile.am: |
      check_PROGRAMS = check-bug
      check_bug_SOURCES = check-bug.c
      check_bug_LDADD = $(common_ldflags)
      TESTS += check-bug
    tests/check-bug.c: |
      #include <assert.h>
      #include <modbus.h>

      int main(void) {
          const uint16_t registers[] = {0x4050, 0x0000};
          assert(modbus_get_float_abcd(registers) == 3.25f);
      }
  right_lines: ["src/modbus-data.c:127", "src/modbus-data.c:128"]

mscompress-header:
  registry: debian
  package: mscompress
  buggy: "0.4"
  fixed: 0.4-10
  patch: 01-endian.diff
  kind: byte order
  note: >-
    Nothing defines the macro that selects the big-endian code, so the file's header is written with
    its bytes reversed. Named in Debian's changelog of 0.4-3.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: autotools}
    suites: {tests: {kind: make}}
  right_lines: ["src/mscompress.c:31", "src/mscompress.c:183"]

ascii-high-byte:
  registry: debian
  package: ascii
  buggy: "3.18"
  fixed: 3.18-5
  patch: handle_bytes_on_signed_char
  kind: char's sign
  note: >-
    A byte of the command line is widened from a plain char, so one above 127 becomes a huge number
    where char is signed. Named in Debian's changelog of 3.18-3.
  fails: {}
  passes: {arch: aarch64}
  settings:
    build: {system: command, command: make ascii}
    suites: {tests: {kind: make}}
  appended:
    Makefile: |

      check: ascii ; ./ascii -t "$$(printf '\351')" > answer && cat answer && grep -qw 0xE9 answer
  right_lines: ["ascii.c:227"]

libhdate-today:
  registry: debian
  package: libhdate
  buggy: 1.6.02
  fixed: 1.6.02-2.1
  patch: time_t.patch
  kind: time_t
  note: >-
    localtime gets the address of a long, and reads past it where time_t is wider. Named for x32 in
    Debian's changelog of 1.6-2. 64-bit Windows has the same two sizes.
  fails: {os: windows}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {kind: make, args: [check, -f, bug.mk]}}
  appended:
    bug.mk: |
      PROGRAM = check_bug$(MANYCELL_EXE_SUFFIX)
      $(PROGRAM): check_bug.c src/hdate_julian.c ; $(CC) $(CFLAGS) -Isrc $^ -o $@
      check: $(PROGRAM) ; ./$(PROGRAM)
    check_bug.c: |
      #include <assert.h>
      #include <time.h>
      #include <hdate.h>

      int main(void) {
          time_t now = time(NULL);
          int year = localtime(&now)->tm_year + 1900;
          hdate_struct today;
          hdate_set_gdate(&today, 0, 0, 0);
          assert(today.gd_year == year);
      }
  right_lines: ["src/hdate_julian.c:370", "src/hdate_julian.c:373"]

isomd5sum-large-number:
  registry: debian
  package: isomd5sum
  buggy: 1.2.3
  fixed: 1.2.3-5
  patch: 32bitcheck.patch
  kind: long
  note: >-
    Numbers in an image's header are parsed as a long and stored into a 64-bit off_t through a cast
    pointer. A little-endian 32-bit machine shows that only with a number beyond 31 bits, which the
    test therefore has. Named in Debian's changelog of 1.2.3-2 and 1.2.3-3.
  fails: {bits: 32}
  passes: {}
  settings:
    build: {system: command, command: make libcheckisomd5.a}
    suites: {tests: {kind: make}}
  appended:
    Makefile: |

      check: libcheckisomd5.a ; $(CC) $(CFLAGS) check_bug.c $^ -o check_bug && ./check_bug
    check_bug.c: |
      #include <assert.h>
      #include <stdio.h>
      #include <string.h>
      #include "md5.h"
      #include "utilities.h"

      static char image[SYSTEM_AREA_SIZE + SECTOR_SIZE];

      int main(void) {
          char *descriptor = image + SYSTEM_AREA_SIZE;
          descriptor[0] = 1;
          strcpy(descriptor + APPDATA_OFFSET,
                 "ISO MD5SUM = 0123456789abcdef0123456789abcdef;SKIPSECTORS = 3000000000;");
          FILE *file = tmpfile();
          fwrite(image, sizeof image, 1, file);
          fflush(file);
          assert(parsepvd(fileno(file))->skipsectors == 3000000000);
      }
  right_lines: ["utilities.c:84", "utilities.c:96", "utilities.c:158"]

libisal-product-table:
  registry: debian
  package: libisal
  buggy: 2.30.0
  fixed: 2.30.0-5
  patch: s390x-compat.patch
  kind: byte order
  note: >-
    Every 64-bit machine fills a table of bytes with little-endian words, so products in the Galois
    field are wrong on s390x. Named in Debian's changelog of 2.30.0-5.
  fails: {arch: s390x}
  passes: {}
  settings:
    build:
      system: command
      command: make -f Makefile.unx arch=noarch host_cpu=base units=erasure_code gf_vect_mul_base_test
    suites: {tests: {command: [gf_vect_mul_base_test]}}
  right_lines: ["erasure_code/ec_base.c:174", "erasure_code/ec_base.c:187"]

kissfft-plan-size:
  registry: debian
  package: kissfft
  buggy: 131.1.0
  fixed: 131.1.0-4.1~deb12u1
  patch: 0001-check-for-overflow-on-32-bit-platform-closes-120.patch
  kind: size_t
  note: >-
    The memory for a long transform is counted in a size_t, which wraps around at 32 bits. The fix
    refuses such a length, and the test accepts that. Named in Debian's changelog of 131.1.0-4.1.
  fails: {bits: 32}
  passes: {}
  settings:
    build:
      system: cmake
      options: {KISSFFT_TEST: "OFF", KISSFFT_TOOLS: "OFF", KISSFFT_PKGCONFIG: "OFF"}
    suites: {tests: {kind: ctest}}
  appended:
    CMakeLists.txt: |

      enable_testing()
      add_executable(check_bug check_bug.c)
      target_link_libraries(check_bug PRIVATE kissfft)
      add_test(NAME check_bug COMMAND check_bug)
    check_bug.c: |
      #include <assert.h>
      #include "kiss_fft.h"

      int main(void) {
          int points = 600000000;
          size_t size = 0;
          kiss_fft_alloc(points, 0, NULL, &size);
          assert(size == 0 || size / sizeof(kiss_fft_cpx) >= points);
      }
  right_lines: ["kiss_fft.c:342"]

libntru-packed-words:
  registry: debian
  package: libntru
  buggy: "0.5"
  fixed: 0.5-3
  patch: 0001-src-ntru_endian.h-Fix-FTBFS-bug-on-big-endian-arches.patch
  kind: byte order
  note: >-
    A wrong check of glibc's version replaces htole32 and its kin by macros that do nothing, so a
    polynomial is packed into big-endian words. Named in Debian's changelog of 0.5-2. The test is
    the project's test_arr, which draws a new polynomial in each run.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: command, command: make -f Makefile.linux SSE=no AVX2=no check_bug}
    suites: {tests: {command: [check_bug]}}
  appended:
    Makefile.linux: |

      check_bug: check_bug.c tests/test_poly.o tests/test_util.o $(LIB_OBJS_PATHS) ; $(CC) $(CFLAGS) $^ -o $@ -lm
    check_bug.c: |
      #include <stdint.h>

      uint8_t test_arr(void);

      int main(void) {
          return test_arr() ? 0 : 1;
      }
  right_lines: ["src/ntru_endian.h:21", "src/poly.c:1206"]

libfann-layer-sizes:
  registry: debian
  package: libfann
  buggy: 2.2.0+ds
  fixed: 2.2.0+ds-8
  patch: Portable-handling-for-va_list.patch
  kind: varargs
  note: >-
    The C++ wrapper casts a va_list to an array of the arguments, which it is only on 32-bit x86.
    The patch's description names the build errors on Alpha and Arm. On x86-64 the cast compiles,
    and the layers get wrong sizes.
  fails: {}
  passes: {bits: 32}
  settings:
    build: {system: cmake}
    suites: {tests: {kind: ctest}}
  appended:
    CMakeLists.txt: |

      enable_testing()
      add_executable(check_bug check_bug.cpp)
      target_include_directories(check_bug PRIVATE src/include)
      target_link_libraries(check_bug floatfann m)
      add_test(NAME check_bug COMMAND check_bug)
    check_bug.cpp: |
      #include <cassert>
      #include "floatfann.h"
      #include "fann_cpp.h"

      int main() {
          FANN::neural_net net;
          bool is_created = net.create_standard(2, 3, 1);
          assert(is_created && net.get_num_input() == 3 && net.get_num_output() == 1);
      }
  right_lines: ["src/include/fann_cpp.h:958", "src/include/fann_cpp.h:959", "src/include/fann_cpp.h:960"]

clearsilver-crc:
  registry: debian
  package: clearsilver
  buggy: 0.10.5
  fixed: 0.10.5-4
  patch: fix_64bit_crc_test.diff
  kind: long
  note: >-
    An unsigned 32-bit checksum is stored in a long. The project's test expects a negative number
    for one with its top bit set, which only a 32-bit long gives. Named in Debian's changelog of
    0.10.5-1.
  fails: {}
  passes: {bits: 32}
  settings:
    build:
      system: autotools
      command: sh -c 'mkdir -p libs && make -C util && make -C cs cstest'
      # The project's macros for C99 do not compile.
      cflags: [-std=gnu89]
    suites: {tests: {kind: make, args: [test, -C, cs, CS_TESTS=test_crc.cs]}}
  right_lines: ["cs/csparse.c:3720"]

ripser-largest-index:
  registry: debian
  package: ripser
  buggy: 1.2.1
  fixed: 1.2.1-3
  patch: 0001-Prevent-overflow-on-32-bit-architectures.patch
  kind: long
  note: >-
    The limit for a 64-bit index is made by shifting a long by 55 bits. With a 32-bit long, every
    index is then beyond the limit. Named in Debian's changelog of 1.1.20200206.286d36-2. The test
    runs one of the project's examples.
  fails: {bits: 32}
  passes: {}
  settings:
    build: {system: command, command: make ripser-coeff}
    suites: {tests: {command: [ripser-coeff, --modulus, "3", examples/projective_plane.lower_distance_matrix]}}
  right_lines: ["ripser.cpp:85", "ripser.cpp:90"]

tinyexr-header:
  registry: debian
  package: tinyexr
  buggy: 1.0.1+dfsg
  fixed: 1.0.1+dfsg-4
  patch: 0005-Properly-check-for-Big-Endian.patch
  kind: byte order
  note: >-
    A macro that is always defined, as 0 or 1, is tested with #ifdef. So a big-endian machine never
    swaps the numbers that it reads from a file. Named in the patch's subject.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    # Debian's tarball lacks the project's copy of miniz.
    native_deps: {debian: [zlib1g-dev]}
    suites: {tests: {command: [check_bug]}}
  appended:
    bug.mk: |
      check_bug: check_bug.cc ; $(CXX) $(CXXFLAGS) $^ -o $@ $(LDFLAGS) -lz
    check_bug.cc: |
      #include <cassert>
      #include <zlib.h>
      #define TINYEXR_USE_MINIZ 0
      #define TINYEXR_IMPLEMENTATION
      #include "tinyexr.h"

      int main() {
          EXRVersion version = {};
          ParseEXRVersionFromFile(&version, "asakusa.exr");
          EXRHeader header;
          InitEXRHeader(&header);
          int status = ParseEXRHeaderFromFile(&header, &version, "asakusa.exr", nullptr);
          assert(status == TINYEXR_SUCCESS && header.data_window.max_x == 659);
      }
  right_lines:
    - tinyexr.h:687
    - tinyexr.h:746
    - tinyexr.h:761
    - tinyexr.h:776
    - tinyexr.h:807
    - tinyexr.h:995

phipack-end-of-file:
  registry: debian
  package: phipack
  buggy: 0.0.20160614
  fixed: 0.0.20160614-5
  patch: phipack.unsigned.char.fixes.patch
  kind: char's sign
  note: >-
    The reader keeps the result of fgetc in plain chars, so it takes the end of the file for data
    where char is unsigned. Named in Debian's changelog of 0.0.20160614-5. The test runs one of the
    project's examples.
  fails: {arch: aarch64}
  passes: {}
  settings:
    build: {system: command, command: make -C src Phi CXX=gcc}
    suites: {tests: {command: [src/Phi, -f, noro.fasta]}}
  # Line 145, where `ch` first gets the end of the file, was labelled after `explain` had named it.
  right_lines: ["src/misc.c:49", "src/misc.c:53", "src/fasta.c:100", "src/fasta.c:145", "src/fasta.c:178"]

clhep-repeated-sequence:
  registry: debian
  package: clhep
  buggy: 2.1.4.1+dfsg
  fixed: 2.1.4.1+dfsg-1.1
  patch: fix-double-comparision-in-testBug58950.patch
  kind: x87
  note: >-
    The project's test compares a random number that it has stored as a double with the same number
    in an x87 register, which has more bits. The bug and its fix are in the test, which draws new
    seeds in each run. Named for i386 in the patch's description.
  fails: {bits: 32}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {command: [testBug58950]}}
  appended:
    # Only the sources that the test needs are built. They look for their headers under CLHEP.
    Random/Random/defs.h: ""
    Utility/Utility/defs.h: ""
    bug.mk: |
      PARTS = DoubConv JamesRandom Random RandomEngine RanecuEngine engineIDulong
      SOURCES = Random/test/testBug58950.cc $(PARTS:%=Random/src/%.cc)
      FLAGS = -std=c++11 -I. -IRandom -ffunction-sections -Wl,--gc-sections
      testBug58950: CLHEP ; $(CXX) $(CXXFLAGS) $(FLAGS) $(SOURCES) -o $@
      CLHEP: ; mkdir CLHEP && ln -s ../Random/Random ../Utility/Utility CLHEP
  right_lines: ["Random/test/testBug58950.cc:154"]

pnm2ppa-last-option:
  registry: debian
  package: pnm2ppa
  buggy: "1.13"
  fixed: 1.13-13
  patch: 0001-Fix-signedness-of-c.patch
  kind: char's sign
  note: >-
    The result of getopt_long is kept in a plain char. Where that is unsigned, the end of the options
    looks like an unknown one, and the program stops without output. Named in Debian's changelog of
    1.12-6 and 1.13-2.
  fails: {arch: aarch64}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {kind: make, args: [check, -f, bug.mk]}}
  appended:
    bug.mk: |
      calibrate_ppa: calibrate_ppa.c pnmtools.c gamma.c ; $(CC) $(CFLAGS) -fcommon -DLANG_EN -DVERSION='"1.13"' $^ -o $@ -lm
      check: calibrate_ppa ; ./calibrate_ppa --center > page; test "$$(head -c 2 page)" = P6
  right_lines: ["calibrate_ppa.c:84", "calibrate_ppa.c:101", "calibrate_ppa.c:102"]

libccp4-machine-stamp:
  registry: debian
  package: libccp4
  buggy: 8.0.0
  fixed: 8.0.0-2
  patch: 0002-endianness.patch
  kind: byte order
  note: >-
    Every PowerPC is taken to be big-endian, so a little-endian one stamps its files with the wrong
    number format. Named in Debian's changelog of 6.5.1-5.
  fails: {arch: ppc64le}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {command: [check_bug]}}
  appended:
    bug.mk: |
      SOURCES = check_bug.c ccp4/library_file.c ccp4/library_err.c ccp4/library_utils.c
      check_bug: $(SOURCES) ; $(CC) $(CFLAGS) -Iccp4 $^ -o $@ -lm
    check_bug.c: |
      #include <assert.h>
      #include <fcntl.h>
      #include <stdio.h>
      #include "library_file.h"

      int main(void) {
          CCP4File *file = ccp4_file_open("stamp", O_WRONLY | O_TRUNC);
          ccp4_file_warch(file);
          ccp4_file_close(file);
          unsigned char stamp[4] = {0};
          fread(stamp, 1, sizeof stamp, fopen("stamp", "rb"));
          assert(stamp[0] >> 4 == DFNTF_LEIEEE && stamp[1] >> 4 == DFNTI_IBO);
      }
  right_lines:
    - ccp4/ccp4_sysdep.h:198
    - ccp4/ccp4_sysdep.h:251
    - ccp4/ccp4_sysdep.h:252
    - ccp4/ccp4_sysdep.h:253
    - ccp4/ccp4_sysdep.h:254
    # The first two set variables to the wrong format, and the next two copy them for the file.
    - ccp4/library_file.c:36
    - ccp4/library_file.c:37
    - ccp4/library_file.c:467
    - ccp4/library_file.c:468

quelcom-frame-header:
  registry: debian
  package: quelcom
  buggy: 0.4.0
  fixed: 0.4.0-16
  patch: 07_mp3frameheader-endian.patch
  kind: bit-field order
  note: >-
    The header of an MP3 frame is read through bit-fields, which a big-endian compiler lays out from
    the other end. Named in Debian's changelog of 0.4.0-4.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {command: [check_bug]}}
  appended:
    # The fix takes this macro from a header that another patch adds.
    lib/endian.hh: |
      #include <endian.h>
      #define letohl le32toh
    # The project is older than the namespace std.
    prelude.hh: |
      #include <cstring>
      #include <iostream>
      using namespace std;
    bug.mk: |
      SOURCES = check_bug.cc lib/qmp3frameheader.cc lib/qexception.cc
      check_bug: $(SOURCES) ; $(CXX) $(CXXFLAGS) -std=gnu++98 -fpermissive -include prelude.hh -Ilib $^ -o $@
    check_bug.cc: |
      #include <cassert>
      #include "qmp3frameheader.hh"

      int main() {
          // MPEG 1, layer III, 128 kbit/s, 44.1 kHz.
          char frame[] __attribute__((aligned(4))) = "\xff\xfb\x90\x00";
          assert(qmp3frameheader::valid(frame));
      }
  right_lines:
    - lib/qmp3frameheader.cc:80
    - lib/qmp3frameheader.cc:82
    - lib/qmp3frameheader.cc:83
    - lib/qmp3frameheader.cc:84
    - lib/qmp3frameheader.cc:85
    - lib/qmp3frameheader.cc:86
    - lib/qmp3frameheader.cc:87
    - lib/qmp3frameheader.cc:88

psignifit-end-of-file:
  registry: debian
  package: psignifit
  buggy: 2.5.6
  fixed: 2.5.6-8
  patch: arm64.patch
  kind: char's sign
  note: >-
    The result of fgetc is kept in a plain char, so where that is unsigned, a file never ends and is
    refused as too big. Named in the patch's description. The test runs the project's example.
  fails: {arch: aarch64}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {command: [psignifit, dat, prefs]}}
  appended:
    bug.mk: |
      psignifit: $(wildcard psig-src/*.c) ; $(CC) $(CFLAGS) -fcommon $^ -o $@ -lm
    prefs: |

      #random_seed 1
  right_lines: ["psig-src/batchfiles.c:173", "psig-src/batchfiles.c:191"]

libesedb-xor-checksum:
  registry: debian
  package: libesedb
  buggy: "20181229"
  fixed: 20181229-3.1
  patch: work-around-64bit-big-endian-checksum-failure.patch
  kind: byte order
  note: >-
    A 32-bit checksum is summed up in longs, and their halves are folded wrongly on a 64-bit
    big-endian machine. Named in the patch's subject.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {command: [esedb_test_checksum]}}
  appended:
    # Only the sources that the project's test needs are built, with the tarball's own config.h.
    bug.mk: |
      SOURCES = tests/esedb_test_checksum.c libesedb/libesedb_checksum.c $(wildcard libcerror/*.c)
      FLAGS = -DHAVE_CONFIG_H -DHAVE_LOCAL_LIBCERROR -Icommon -Iinclude -Ilibcerror
      esedb_test_checksum: $(SOURCES) ; $(CC) $(CFLAGS) $(FLAGS) $^ -o $@
  right_lines: ["libesedb/libesedb_checksum.c:32", "libesedb/libesedb_checksum.c:466"]

jzip-story-offset:
  registry: debian
  package: jzip
  buggy: 210r20001005d
  fixed: 210r20001005d-4
  patch: standalone-unsigned-char
  kind: char's sign
  note: >-
    The offset of the story in a standalone game is put together from plain chars, so a byte above
    127 counts as negative where char is signed. Named in the patch's description.
  fails: {}
  passes: {arch: aarch64}
  settings:
    build: {system: command, command: make -f dumbio.mak check_bug}
    suites: {tests: {command: [check_bug]}}
  appended:
    dumbio.mak: |

      check_bug: check_bug.c $(OBJS:.o=.c) ; $(CC) $(CFLAGS) -Dmain=jzip_main $^ -o $@
    check_bug.c: |
      #include <assert.h>
      #include "ztypes.h"
      #include "jzexe.h"
      #undef main

      int main(void) {
          static char game[0x190 + 2 * PAGE_SIZE], page[PAGE_SIZE];
          strcpy(game + 0x190, "story");
          FILE *file = fopen("game", "wb");
          fwrite(game, sizeof game, 1, file);
          fclose(file);

          static char patched_magic[] = MAGIC_STRING;
          memcpy(patched_magic + MAGIC_END, "\x00\x90\x01\x00", 4);
          magic = patched_magic;
          open_story("game");
          read_page(0, page);
          assert(strcmp(page, "story") == 0);
      }
  right_lines: ["fileio.c:197", "fileio.c:198"]

unace-header-fields:
  registry: debian
  package: unace
  buggy: 1.2b
  fixed: 1.2b-23
  patch: 004_64_bit_clean.patch
  kind: long
  note: >-
    The 32-bit fields of an archive's headers are read as longs, so with a 64-bit long each takes in
    the next field too. Named in the patch's description. The test lists an archive that holds one file
    of nine bytes.
  fails: {}
  passes: {bits: 32}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {kind: make, args: [check, -f, bug.mk]}}
  appended:
    bug.mk: |
      unace: $(wildcard *.c) ; $(CC) $(CFLAGS) -fcommon -DUNIX -DLO_HI_BYTE_ORDER $^ -o $@
      small.ace: small.hex ; basenc --decode --base16 $< > $@
      check: unace small.ace ; ./unace l small.ace > listing && cat listing && grep -q "| *9| *9|" listing
    small.hex: |
      49601B000000002A2A4143452A2A0A0A000000002130000000000000000000
      35E62400010100090000000900000000002130200000008B3135870000000000000500612E747874706F727461626C650A
  # Line 150 gets the first wrong value, and line 174 the first one that the listing shows.
  right_lines: ["declare.h:22", "declare.h:23", "unace.c:150", "unace.c:174"]

pillow-native-pixel:
  registry: pypi
  package: pillow
  buggy: 10.3.0
  fixed: 10.4.0
  kind: byte order
  note: >-
    A 16-bit pixel in the machine's own byte order is always stored as little-endian, so a big-endian
    machine reads back another value. Named in the changelog of 10.4.0.
  fails: {arch: s390x}
  passes: {}
  settings:
    build:
      system: python
      options: {zlib: disable, jpeg: disable, platform-guessing: disable}
    suites: {tests: {path: test_bug.py}}
  appended:
    test_bug.py: |
      from PIL import Image

      def test_pixel():
          image = Image.new("I;16N", (1, 1))
          image.putpixel((0, 0), 0x0102)
          assert image.getpixel((0, 0)) == 0x0102
  # The fix removes the reader, and adds an #if that picks another writer than that of line 151.
  right_lines:
    - src/libImaging/Access.c:85
    - src/libImaging/Access.c:86
    - src/libImaging/Access.c:87
    - src/libImaging/Access.c:151
    - src/libImaging/Access.c:210

pycryptodome-keccak-lanes:
  registry: pypi
  package: pycryptodome
  buggy: 3.4.5
  fixed: 3.4.6
  kind: byte order
  note: >-
    The big-endian branches that load and store a 64-bit lane move only four of its bytes. Named in
    the changelog of 3.4.6. The package's Python needs 2to3, so the test calls the C code.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {command: [check_bug]}}
  appended:
    bug.mk: |
      check_bug: check_bug.c src/keccak.c ; $(CC) $(CFLAGS) $^ -o $@
    check_bug.c: |
      #include <assert.h>
      #include <stdint.h>
      #include <string.h>

      struct state;
      int keccak_init(struct state **, size_t, uint8_t);
      int keccak_absorb(struct state *, const uint8_t *, size_t);
      int keccak_digest(struct state *, uint8_t *, size_t);

      int main(void) {
          struct state *sha3_256;
          uint8_t digest[32];
          keccak_init(&sha3_256, 64, 6);
          keccak_absorb(sha3_256, (const uint8_t *)"portable", 8);
          keccak_digest(sha3_256, digest, sizeof digest);
          assert(memcmp(digest, "\xb0\x0e\x06\x95\xcb\x75\x47\x0f", 8) == 0);
      }
  right_lines:
    - src/keccak.c:72
    - src/keccak.c:78
    - src/keccak.c:79
    - src/keccak.c:80
    - src/keccak.c:81
    - src/keccak.c:91
    - src/keccak.c:97
    - src/keccak.c:98
    - src/keccak.c:99
    - src/keccak.c:100

pycryptodome-chacha20-seek:
  registry: pypi
  package: pycryptodome
  buggy: 3.4.5
  fixed: 3.4.6
  kind: byte order
  note: >-
    A block's number is already in the machine's byte order, and a big-endian one swaps it all the
    same. The same entry of 3.4.6 covers it.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {command: [check_bug]}}
  appended:
    bug.mk: |
      check_bug: check_bug.c src/chacha20.c ; $(CC) $(CFLAGS) $^ -o $@
    check_bug.c: |
      #include <assert.h>
      #include <stdint.h>
      #include <string.h>

      struct state;
      int chacha20_init(struct state **, const uint8_t *, size_t, const uint8_t *, size_t);
      int chacha20_encrypt(struct state *, const uint8_t *, uint8_t *, size_t);
      int chacha20_seek(struct state *, unsigned long, unsigned long, unsigned);

      int main(void) {
          static uint8_t zeros[192], stream[192], third_block[64];
          struct state *cipher;
          chacha20_init(&cipher, zeros, 32, zeros, 8);
          chacha20_encrypt(cipher, zeros, stream, sizeof stream);
          chacha20_seek(cipher, 0, 2, 0);
          chacha20_encrypt(cipher, zeros, third_block, sizeof third_block);
          assert(memcmp(third_block, stream + 128, sizeof third_block) == 0);
      }
  right_lines: ["src/chacha20.c:222"]

rxp-undeclared-function:
  registry: debian
  package: rxp
  buggy: 1.5.0
  fixed: 1.5.0-3
  patch: 01_lp64_fixes.diff
  kind: pointer width
  note: >-
    A function that returns a pointer is called without a declaration, so its result is cut to an
    int. Named as LP64 in the patch's description.
  fails: {}
  passes: {bits: 32}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {command: [check_bug]}}
  appended:
    bug.mk: |
      SOURCES = check_bug.c $(filter-out src/rxp.c,$(wildcard src/*.c catalog/*.c))
      check_bug: $(SOURCES) ; $(CC) $(CFLAGS) -DCHAR_SIZE=16 -include config.h -I. -Iinclude -Icatalog $^ -o $@
    config.h: |
      #define PACKAGE_VERSION "1.5.0"
      #define PACKAGE_STRING "rxp 1.5.0"
    catalog.xml: |
      <catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">
        <system systemId="old.dtd" uri="file:///new.dtd"/>
      </catalog>
    check_bug.c: |
      #include <assert.h>
      #include <string.h>
      #include "catalog.h"

      int main(void) {
          init_parser();
          char path[] = "catalog.xml";
          char *uri = ResolveExternalIdentifier(NewCatalog(path), NULL, "old.dtd", PR_system);
          assert(uri && strstr(uri, "/new.dtd"));
      }
  right_lines: ["catalog/resolve.c:9", "catalog/resolve.c:135"]

eegdev-misaligned-double:
  registry: debian
  package: eegdev
  buggy: "0.2"
  fixed: 0.2-6
  patch: fix-unaligned-memory-access.patch
  kind: alignment
  note: >-
    Samples are stored as doubles at any offset of a buffer. Named for MIPS in the patch's
    description. 32-bit Arm stands in for that, with an offset that is not a multiple of four. The
    build is not optimised, because gcc would join the fix's two stores into one that faults too.
  fails: {arch: armhf}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk, cflags: [-O0]}
    suites: {tests: {command: [check_bug]}}
  appended:
    bug.mk: |
      check_bug: check_bug.c src/core/typecast.c ; $(CC) $(CFLAGS) -DLOCAL_FN= -Isrc/core $^ -o $@
    check_bug.c: |
      #include <assert.h>
      #include <string.h>
      #include "coreinternals.h"

      int main(void) {
          double buffer[2], result;
          char *target = (char *)buffer + 2;
          int32_t sample = 13;
          union gval scale = {.valdouble = 0.25};
          egd_get_cast_fn(EGD_INT32, EGD_DOUBLE, 1)(target, &sample, scale, sizeof sample);
          memcpy(&result, target, sizeof result);
          assert(result == 3.25);
      }
  right_lines: ["src/core/typecast.c:33", "src/core/typecast.c:40", "src/core/typecast.c:63"]

arj-timestamp-text:
  registry: debian
  package: arj
  buggy: 3.10.22
  fixed: 3.10.22-26
  patch: fix-time_t-usage.patch
  kind: time_t
  note: >-
    localtime gets the address of an unsigned long, and reads past it where time_t is wider. Named for
    x32 in the patch's description. 64-bit Windows has the same two sizes.
  fails: {os: windows}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {kind: make, args: [check, -f, bug.mk]}}
  appended:
    # This stands in for arj.h, which needs generated headers.
    prelude.h: |
      #include <stdio.h>
      #include <time.h>
      #define ARJ_INCLUDED
      #include "arjtypes.h"
      #define ARJSFX 2
      #define ARJ 4
      #define SFX_LEVEL ARJ
      #define DEBUGHDR(file)
      #define debug_assert(condition)
      #define arj_localtime localtime
      enum { OS, OS_UNIX, OS_NEXT, OS_SPECIAL, FATTR_ARCH, FATTR_IWUSR, FATTR_RDONLY };
    bug.mk: |
      PROGRAM = check_bug$(MANYCELL_EXE_SUFFIX)
      $(PROGRAM): check_bug.c arjtypes.c ; $(CC) $(CFLAGS) -include prelude.h $^ -o $@
      check: $(PROGRAM) ; ./$(PROGRAM)
    check_bug.c: |
      #include <assert.h>
      #include <string.h>

      int main(void) {
          struct timestamp stamps[] = {{0x2b290d54, 1000000000}, {0x2b290d54, 1000000000}};
          char text[80];
          timestamp_to_str(text, &stamps[0]);
          assert(strncmp(text, "2001-09-", 8) == 0);
      }
  right_lines: ["arjtypes.c:307", "arjtypes.c:308"]

pillow-extrema:
  registry: pypi
  package: pillow
  buggy: 7.0.0
  fixed: 7.1.0
  kind: byte order
  note: >-
    The search for the smallest and the largest pixel reads little-endian pixels in the machine's
    byte order. Named in the changelog of 7.1.0.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: python, requires: ["setuptools<70", wheel]}
    suites: {tests: {path: Tests/test_image_getextrema.py, args: [-k, test_true_16]}}
  copied_tests: [Tests/test_image_getextrema.py]
  appended:
    setup.cfg: |
      [build_ext]
      disable_zlib = 1
      disable_jpeg = 1
      disable_platform_guessing = 1
  right_lines: ["src/libImaging/GetBBox.c:169", "src/libImaging/GetBBox.c:173"]

ea-utils-last-option:
  registry: debian
  package: ea-utils
  buggy: 1.1.2+dfsg
  fixed: 1.1.2+dfsg-9
  patch: arm64.patch
  kind: char's sign
  note: >-
    The result of getopt is kept in a plain char, so where that is unsigned, the options never end
    and the program hangs. Named in the patch's description.
  fails: {arch: aarch64}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites:
      tests: {command: [fastq-join, forward.fq, reverse.fq, -o, joined.], timeout: 3}
  appended:
    bug.mk: |
      fastq-join: fastq-join.c fastq-lib.cpp ; $(CXX) $(CXXFLAGS) -std=gnu++98 -I. -x c++ $^ -o $@
    forward.fq: |
      @read
      AACCGGTTACGA
      +
      IIIIIIIIIIII
    reverse.fq: |
      @read
      GGGGTCGTAACC
      +
      IIIIIIIIIIII
  right_lines: ["fastq-join.c:38", "fastq-join.c:56"]

sfarklib-header-checksum:
  registry: debian
  package: sfarklib
  buggy: "2.24"
  fixed: 2.24-5
  patch: 03_fix_portability.patch
  kind: byte order
  note: >-
    The Makefile declares every machine little-endian, so a header's fields are never swapped and its
    checksum is refused. Named in the patch's description. The test's header asks for a later
    version, which a sound reader reports before it needs any data.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: command, command: make check_bug}
    native_deps: {debian: [zlib1g-dev]}
    suites: {tests: {command: [check_bug]}}
  appended:
    Makefile: |

      check_bug: check_bug.o $(OBJECTS) ; $(CXX) $(filter-out -shared,$(LDFLAGS)) $^ -o $@ -lz
    check_bug.cpp: |
      #include <assert.h>
      #include <stdio.h>
      #include <string.h>
      #include <zlib.h>
      #include "sfArkLib.h"

      void sfkl_msg(const char *text, int) { puts(text); }
      void sfkl_UpdateProgress(int) {}
      bool sfkl_GetLicenseAgreement(const char *, const char *) { return true; }
      void sfkl_DisplayNotes(const char *, const char *) {}

      int main() {
          unsigned char header[300] = {0};
          header[20] = 99;
          memcpy(header + 21, " 9.90sfArk", 10);
          header[31] = 4;
          memcpy(header + 42, "a.sf2", 6);
          unsigned long checksum = adler32(0, header, 48);
          for (int i = 0; i < 4; i++)
              header[16 + i] = checksum >> 8 * i;
          FILE *file = fopen("a.sfArk", "wb");
          fwrite(header, sizeof header, 1, file);
          fclose(file);
          assert(sfkl_Decode("a.sfArk", "a.sf2") == SFARKLIB_ERR_INCOMPATIBLE);
      }
  right_lines:
    - Makefile:6
    - Makefile:8
    - sfklCoding.cpp:213
    - sfklCoding.cpp:233
    - sfklCoding.cpp:847

unadf-swapped-block:
  registry: debian
  package: unadf
  buggy: 0.7.11a
  fixed: 0.7.11a-5+deb12u1
  patch: 64-bit-fixes
  kind: long
  note: >-
    Each 32-bit field of a disk block is swapped in place through an unsigned long, which overwrites
    the next field where long has 64 bits. Named in the patch's description.
  fails: {}
  passes: {bits: 32}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {command: [check_bug]}}
  appended:
    bug.mk: |
      TRIM = -ffunction-sections -Wl,--gc-sections
      check_bug: check_bug.c Lib/adf_raw.c ; $(CC) $(CFLAGS) $(TRIM) -ILib $^ -o $@
    Lib/defendian.h: |
      #define LITT_ENDIAN 1
    check_bug.c: |
      #include <assert.h>
      #include <stdint.h>
      #include "adf_raw.h"

      struct Env adfEnv;

      int main(void) {
          union {
              unsigned char bytes[1024];
              uint32_t fields[256];
          } block = {{0, 0, 0, 8, 0, 0, 3, 114, 0, 0, 0, 1}};
          swapEndian(block.bytes, SWBL_DATA);
          assert(block.fields[0] == 8 && block.fields[1] == 882 && block.fields[2] == 1);
      }
  right_lines: ["Lib/adf_raw.c:83"]

exifprobe-undeclared-strdup:
  registry: debian
  package: exifprobe
  buggy: 2.0.1+git20170416.3c2b769
  fixed: 2.0.1+git20170416.3c2b769-5
  patch: 001-Issue-15-Ensure-all-function-prototypes-are-availabl.patch
  kind: pointer width
  note: >-
    Strict C99 hides the declaration of strdup, so the copy of a directory's name is reached through a
    pointer that was cut to an int. Named in the patch's description.
  fails: {}
  passes: {bits: 32}
  settings:
    build: {system: command, command: make all image.tif}
    suites: {tests: {command: [exifprobe, image.tif]}}
  appended:
    # A TIFF file whose only entry is the image's width.
    Makefile: |

      image.tif: ; printf 'II*\0\10\0\0\0\1\0\0\1\3\0\1\0\0\0\1\0\0\0\0\0\0\0' > $@
  right_lines: ["misc.c:13", "misc.c:1314"]

libgringotts-compressed-length:
  registry: debian
  package: libgringotts
  buggy: 1.2.1
  fixed: 1:1.2.1-16
  patch: 01_fix_signedness_errors.patch
  kind: byte order
  note: >-
    bzip2 gets the address of a long as that of an unsigned int, and so sees a buffer of no length on
    a 64-bit big-endian machine. The patch's description names the cast.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    native_deps: {debian: [zlib1g-dev, libbz2-dev, libmcrypt-dev, libmhash-dev]}
    suites: {tests: {command: [check_bug]}}
  appended:
    bug.mk: |
      SOURCES = check_bug.c $(wildcard src/libgrg_*.c)
      check_bug: $(SOURCES) ; $(CC) $(CFLAGS) $(LDFLAGS) -I. -Isrc $^ -o $@ -lmcrypt -lmhash -lbz2 -lz -lm
    config.h: |
      #define LIBGRG_VERSION "1.2.1"
      #define LIBGRG_FILE_VERSION 3
      #define HAVE__DEV_RANDOM 1
    check_bug.c: |
      #include <assert.h>
      #include <string.h>
      #include "libgringotts.h"

      int main(void) {
          GRG_CTX context = grg_context_initialize(
              "BUG", GRG_AES, GRG_SHA1, GRG_BZIP, GRG_LVL_BEST, GRG_SEC_NORMAL);
          GRG_KEY key = grg_key_gen("a key", -1);
          void *sealed;
          unsigned char *text;
          long sealed_size, text_size;
          assert(grg_encrypt_mem(context, key, &sealed, &sealed_size, "portable", 8) == GRG_OK);
          assert(grg_decrypt_mem(context, key, sealed, sealed_size, &text, &text_size) == GRG_OK);
          assert(text_size == 8 && memcmp(text, "portable", 8) == 0);
      }
  right_lines:
    - src/libgrg_crypt.c:350
    - src/libgrg_crypt.c:351
    - src/libgrg_crypt.c:414
    - src/libgrg_crypt.c:415
    - src/libgrg_crypt.c:416

segemehl-whole-file:
  registry: debian
  package: segemehl
  buggy: 0.3.4
  fixed: 0.3.4-5
  patch: arm64.patch
  kind: char's sign
  note: >-
    The result of getc is kept in a plain char, so where that is unsigned, a file is read without end.
    Named in Debian's changelog of 0.3.4-5.
  fails: {arch: aarch64}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    suites: {tests: {command: [check_bug], timeout: 3}}
  appended:
    bug.mk: |
      SOURCES = check_bug.c libs/fileio.c libs/memory.c
      TRIM = -ffunction-sections -Wl,--gc-sections
      check_bug: $(SOURCES) ; $(CC) $(CFLAGS) $(TRIM) -Iinclude $^ -o $@
    bases.txt: |
      ACGT
    check_bug.c: |
      #include <assert.h>
      #include <stdio.h>
      #include <string.h>
      #include "fileio.h"

      int main(void) {
          size_t length;
          char *text = readfile(NULL, "bases.txt", &length);
          assert(length == 5 && strcmp(text, "ACGT\n") == 0);
      }
  right_lines: ["libs/fileio.c:552", "libs/fileio.c:566"]

sweed-last-sequence:
  registry: debian
  package: sweed
  buggy: 3.2.1+dfsg
  fixed: 3.2.1+dfsg-5
  patch: arm64.patch
  kind: char's sign
  note: >-
    The result of fgetc is kept in a plain char, so where that is unsigned, the end of the file is
    taken for an endless sequence, which overruns an array. Named in the patch's description.
  fails: {arch: aarch64}
  passes: {}
  settings:
    build: {system: command, command: make -f Makefile.gcc, cflags: [-fcommon]}
    suites:
      tests: {command: [SweeD, -name, bug, -input, sample.ms, -grid, "3", -length, "1000"]}
  appended:
    sample.ms: |
      ms 4 1 -s 5
      1 2 3

      //
      segsites: 5
      positions: 0.1000 0.3000 0.5000 0.7000 0.9000
      01001
      11010
      00110
      01100
  right_lines: ["SweeD_Input.c:1028", "SweeD_Input.c:3339", "SweeD_Input.c:3382"]

psutil-large-limit:
  registry: pypi
  package: psutil
  buggy: 5.7.0
  fixed: 5.7.2
  kind: long
  note: >-
    Nothing defines the macro that selects long long, so a 64-bit resource limit is returned through
    a long and loses its upper half at 32 bits. Named in the history of 5.7.1.
  fails: {bits: 32}
  passes: {}
  settings:
    build: {system: python}
    suites: {tests: {path: test_bug.py}}
  appended:
    test_bug.py: |
      import resource

      import psutil

      def test_large_file_size_limit():
          limits = (5 * 2**30, 6 * 2**30)
          resource.setrlimit(resource.RLIMIT_FSIZE, limits)
          assert psutil.Process().rlimit(psutil.RLIMIT_FSIZE) == limits
  right_lines:
    - psutil/_psutil_linux.c:162
    - psutil/_psutil_linux.c:168
    - psutil/_psutil_linux.c:169

zstandard-window-size:
  registry: pypi
  package: zstandard
  buggy: 0.11.1
  fixed: 0.12.0
  kind: varargs
  note: >-
    The largest window size is parsed as an unsigned int into a size_t, whose upper half it fills on a
    big-endian machine. Named in the news of 0.12.0.
  fails: {arch: s390x}
  passes: {}
  settings:
    build:
      system: python
      requires: ["setuptools<70", wheel]
      type: debug
      # The release assigns to Py_TYPE and Py_SIZE, which Python 3.11 has made functions.
      cflags: [-include, old_python.h]
    suites:
      tests: {path: tests/test_decompressor.py, args: [-k, test_max_window_size]}
  appended:
    old_python.h: |
      #define PY_SSIZE_T_CLEAN
      #include <Python.h>
      #undef Py_TYPE
      #define Py_TYPE(object) (((PyObject *)(object))->ob_type)
      #undef Py_SIZE
      #define Py_SIZE(object) (((PyVarObject *)(object))->ob_size)
  right_lines: ["c-ext/decompressor.c:71", "c-ext/decompressor.c:77"]

isal-unused-data:
  registry: pypi
  package: isal
  buggy: 1.7.1
  fixed: 1.7.2
  kind: byte order
  note: >-
    The bytes that follow a compressed stream are copied out of a 64-bit word from its lowest address,
    which is the wrong end on a big-endian machine. Named in the changelog of 1.7.2, which the sdist
    lacks.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: python}
    native_deps: {debian: [libisal-dev]}
    env: {PYTHON_ISAL_LINK_DYNAMIC: "1"}
    suites: {tests: {path: test_bug.py}}
  appended:
    test_bug.py: |
      import zlib

      from isal import isal_zlib

      def test_unused_data():
          stream = zlib.compress(b"portable" * 10, wbits=-15)
          decompressor = isal_zlib.decompressobj(wbits=-15)
          assert decompressor.decompress(stream + b"what follows") == b"portable" * 10
          assert decompressor.unused_data == b"what follows"
  right_lines: ["src/isal/isal_shared.h:210", "src/isal/isal_shared.h:211"]

bitstruct-half-float:
  registry: pypi
  package: bitstruct
  buggy: 8.22.0
  fixed: 8.22.1
  kind: byte order
  note: >-
    PY_BIG_ENDIAN is passed as the flag that asks for little-endian bytes, so a 16-bit float is packed
    in reverse on a big-endian machine. Named in openSUSE's changelog of 8.22.1; the sdist has none.
  fails: {arch: s390x}
  passes: {}
  settings:
    build: {system: python}
    suites: {tests: {path: "tests/test_c.py", args: [-k, "test_pack and not test_pack_"]}}
  right_lines: ["src/bitstruct/c.c:431", "src/bitstruct/c.c:433"]

cpl-misaligned-row:
  registry: debian
  package: cpl
  buggy: 7.2.3+ds
  fixed: 7.2.3+ds-1
  patch: Don-t-run-a-loop-which-may-cause-unaligned-access-SIGBUS.patch
  kind: alignment
  note: >-
    A mask's bytes are counted two words at a time from the start of each row, which faults on 32-bit
    Arm when the width is odd. Named in the patch's subject. The whole library builds slowly, so only
    the mask's file is compiled.
  fails: {arch: armhf}
  passes: {}
  settings:
    build: {system: command, command: make -f bug.mk}
    native_deps: {debian: [libcfitsio-dev]}
    suites: {tests: {command: [check_bug]}}
  appended:
    bug.mk: |
      TRIM = -ffunction-sections -Wl,--gc-sections
      FOLDERS = -I. -Icplcore -Ilibcext/cext
      check_bug: check_bug.c cplcore/cpl_mask.c
      	cd libcext && ./configure --host=$$($(CC) -dumpmachine)
      	$(CC) $(CFLAGS) $(TRIM) $(FOLDERS) -DSIZEOF_SIZE_T=__SIZEOF_SIZE_T__ $^ -o $@
    cplcore/cpl_func.h: |
      #include <cpl_macros.h>
      #define cpl_func __func__
    check_bug.c: |
      #include <assert.h>
      #include <stdlib.h>
      #include <string.h>
      #include "cpl_mask_defs.h"

      /* The library's handler of errors, which no valid call reaches. */
      cpl_error_code cpl_error_set_message_macro(
          const char *function, cpl_error_code code, const char *file, unsigned line,
          const char *text, ...) {
          abort();
      }

      int main(void) {
          cpl_mask mask = {.nx = 21, .ny = 3, .data = malloc(63)};
          memset(mask.data, CPL_BINARY_1, 63);
          assert(cpl_mask_count_window(&mask, 1, 1, 21, 3) == 63);
      }
  right_lines: ["cplcore/cpl_mask.c:1229", "cplcore/cpl_mask.c:1238", "cplcore/cpl_mask.c:1239"]

bsdiff4-data-length:
  registry: pypi
  package: bsdiff4
  buggy: 1.1.8
  fixed: 1.1.9
  kind: varargs
  note: >-
    The lengths of both inputs are parsed as Py_ssize_t into ints, which get the upper half on a 64-bit
    big-endian machine. Named in the changelog of 1.1.9, which the sdist lacks.
  fails: {arch: s390x}
  passes: {bits: 32}
  settings:
    build: {system: python}
    suites: {tests: {path: test_bug.py}}
  appended:
    test_bug.py: |
      from bsdiff4 import core

      def test_diff_covers_new_data():
          steps, differences, extra = core.diff(b"portable code", b"portable source code")
          assert len(differences) + len(extra) == 20
  right_lines:
    - bsdiff4/core.c:200
    - bsdiff4/core.c:204
    - bsdiff4/core.c:205
    - bsdiff4/core.c:206

multidict-version:
  registry: pypi
  package: multidict
  buggy: 7.0.0
  fixed: 7.1.0
  kind: long
  note: >-
    A 64-bit count of changes is converted to Python through an unsigned long, which holds only half
    of it on Windows. Named in the changes of 7.1.0. The project's own test needs a hook that 7.0.0
    lacks, so this one writes the count into the object instead of making four billion changes.
  fails: {os: windows}
  passes: {}
  settings:
    build: {system: python}
    suites: {tests: {path: test_bug.py, args: [-c, test_bug.ini]}}
  appended:
    test_bug.ini: |
      [pytest]
    test_bug.py: |
      import ctypes

      from multidict._multidict import MultiDict, getversion

      def test_large_version():
          mapping = MultiDict()
          for number in range(1234):
              mapping["key"] = number
          words = (ctypes.c_uint64 * (MultiDict.__basicsize__ // 8)).from_address(id(mapping))
          position = list(words).index(getversion(mapping))
          words[position] = 2**32 + 7
          assert getversion(mapping) == 2**32 + 7
  right_lines: ["multidict/_multidict.c:1836"]
