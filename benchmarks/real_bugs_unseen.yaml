# A second set of real portability bugs, from projects that real_bugs.yaml does not have. It was
# collected after the tracer had been tuned on that set. Run it with `real_bugs.py --bugs`.
#
# The labels are model-labelled: a model chose the bugs, wrote the notes, and took `right_lines`
# from each fix's diff and from the code, without reading the tracer or running `manycell explain`.
# The format and the rule for the right lines are those of real_bugs.yaml. The text under `appended`
# was written for this benchmark.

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
  right_lines: ["src/misc.c:49", "src/misc.c:53", "src/fasta.c:100", "src/fasta.c:178"]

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
