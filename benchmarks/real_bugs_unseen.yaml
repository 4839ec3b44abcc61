# A held-out set of portability bugs, from projects that real_bugs.yaml does not have. The format and
# the labelling rule are those of real_bugs.yaml. Run it with `real_bugs.py FOLDER --bugs FILE`.
#
# The labels are model-labelled: a model took the bugs in the order that it found them, wrote the
# notes and the tests under `appended`, and took `right_lines` from each fix's diff, without reading
# the tracer or running `manycell explain`. Where a fix changes only a declaration, a type, a macro,
# an `#if` or a condition that guards the faulty code, the first statement whose value goes wrong in
# the test is right too. Every line of such a statement is listed.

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
