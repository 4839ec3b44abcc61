# Portability bugs that other projects have released and then fixed. real_bugs.py runs them, and its
# class Bug describes the keys.
#
# The labels are model-labelled: a model chose the bugs, wrote the notes, and took `right_lines`
# from each fix's diff, without reading the tracer or running `manycell explain`. The right lines
# are those of the buggy release that the fix changes for the tested bug, or before which it inserts
# code. Where it changes only a declaration, a type, a macro or an `#if`, the first statement whose
# value goes wrong in the test is right too.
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
  right_lines: ["bitarray/_bitarray.c:230", "bitarray/_bitarray.c:252"]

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
