import pytest

from manycell.instruments.sanitizers import reports

ASAN = """
==7==ERROR: AddressSanitizer: attempting double-free on 0x602000000010 in thread T0:
    #0 0x7f31 in __interceptor_free ../../src/libsanitizer/asan_malloc_linux.cpp:52
    #1 0x55d2 in Pool<int>::drop(int*, char const*) /a project/src/pool.cc:12:5
"""
UBSAN = """
src/pack.c:9:14: runtime error: shift exponent 40 is too large for 32-bit type 'int'
    #0 0x7f31 in pack src/pack.c:9
SUMMARY: UndefinedBehaviorSanitizer: invalid-shift-exponent src/pack.c:9:14 in
"""
TSAN = """
WARNING: ThreadSanitizer: data race (pid=7)
  Write of size 4 at 0x55d2 by thread T2:
    #0 bump /src/count.c:3 (libdemo.so+0x1220)
"""
VALGRIND = """
==7== manycell-begin
==7== 1,024 bytes in 1 blocks are definitely lost in loss record 1 of 1
==7==    at 0x48417B4: malloc (in /usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so)
==7==    by 0x10915E: make (/src/make.c:4)
==7== manycell-end
"""
RACECHECK = """
========= COMPUTE-SANITIZER
========= Error: Race reported between Write access at sum(int *)+0x50 in k.cu:7
=========     and Read access at sum(int *)+0x90 in k.cu:8 [4 hazards]
=========
========= RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings)
"""
INITCHECK = """
========= Uninitialized __global__ memory read of size 4 bytes
=========     at add(int *)+0x70 in k.cu:3
=========     by thread (0,0,0) in block (0,0,0)
"""
SYNCCHECK = """
========= Barrier error detected. Divergent thread(s) in block.
=========     at 0xf0 in k.cu:9:wait(int *)
=========     by thread (31,0,0) in block (0,0,0)
"""


@pytest.mark.parametrize(
    ("text", "name", "kind", "frame"),
    [
        (
            ASAN,
            "",
            "double-free",
            ("Pool<int>::drop(int*, char const*)", "/a project/src/pool.cc", 12),
        ),
        (UBSAN, "", "invalid-shift-exponent", ("pack", "src/pack.c", 9)),
        (TSAN, "", "data race", ("bump", "/src/count.c", 3)),
        (VALGRIND, "valgrind", "leak", ("make", "/src/make.c", 4)),
        (RACECHECK, "gpu", "Race reported", ("sum(int *)", "k.cu", 8)),
        (INITCHECK, "gpu", "Uninitialized __global__ memory read", ("add(int *)", "k.cu", 3)),
        (SYNCCHECK, "gpu", "Barrier error detected", ("wait(int *)", "k.cu", 9)),
    ],
)
def test_a_report_has_its_kind_and_its_frames(text, name, kind, frame):
    (report,) = reports.parse_reports(text, name)
    assert (report.kind, report.stacks[0][-1][:3]) == (kind, frame)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("==7==LeakSanitizer has encountered a fatal error.", ""),
        ("FATAL: ThreadSanitizer: unexpected memory mapping", ""),
        ("valgrind:  Fatal error at startup", "valgrind"),
        ("========= Error: No attachable process found. compute-sanitizer timed-out.", "gpu"),
    ],
)
def test_a_tool_that_could_not_work_is_no_clean_result(text, name):
    assert [report.kind for report in reports.parse_reports(text, name)] == [reports.TROUBLE]


# As compute-sanitizer 2025.2 and 2026.1 write it on a host without a driver.
WITHOUT_CUDA_CALL = """
========= COMPUTE-SANITIZER
========= Error: process didn't terminate successfully
=========     The application may have hit an error when dereferencing Unified Memory from the host.
========= Target application terminated before first instrumented API call
"""


def test_a_program_without_a_cuda_call_is_neither_an_error_nor_checked():
    assert list(reports.parse_reports(WITHOUT_CUDA_CALL, "gpu.7")) == []
    assert not reports.has_seen_cuda_call(WITHOUT_CUDA_CALL.encode())
    assert reports.has_seen_cuda_call(RACECHECK.encode())
