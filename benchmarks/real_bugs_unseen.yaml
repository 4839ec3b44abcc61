# A held-out set of portability bugs, from projects that real_bugs.yaml lacks. It has that file's format
# and labelling rule. Run it with `real_bugs.py FOLDER --bugs benchmarks/real_bugs_unseen.yaml`.
#
# The labels are model-labelled: a model chose the bugs, wrote the notes, and took `right_lines` from
# each fix's diff, without reading the tracer or running `manycell explain`.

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
