"""Reading what Wine prints of a crash. The samples follow the format strings in Wine 8's DLLs."""

import pytest
from samples import write

from manycell.runtimes.crashes import CodeAddress
from manycell.runtimes.wine.crashes import WineCrashSupport

PLACE = "at address 0000000140001564 (thread 0024), starting debugger..."
REPORT = """\
Unhandled exception: page fault on write access to 0x0000000000000000 in 64-bit code (0x000002a1c41390).
Stack dump:
0x0000000021fd90:  0000000140001564 0000000000000000
Backtrace:
=>0 0x000002a1c41390 in my lib (+0x1390) (0x0000000021fdc0)
  1 0x00000140001564 in check (+0x1564) (0x0000000021fdf0)
  2 0x0000007b627e49 BaseThreadInitThunk+0x9() in kernel32 (0000000000000000)
  10 0x00000140020001 (0000000000000000)
0x000002a1c41390 my lib+0x1390: movl\t$0x1,(%rax)
Modules:
Module\tAddress\t\t\t\t\tDebug info\tName (3 modules)
PE\t        7b600000-        7b795000\tExport          kernel32
PE\t       140000000-       140020000\tDwarf-4         check
PE\t       2a1c40000-       2a1c5f000\tExport          my lib
"""


@pytest.mark.parametrize(
    ("event", "crash"),
    [
        ("page fault on write access to 0000000000000000", "STATUS_ACCESS_VIOLATION (0xC0000005)"),
        ("illegal instruction", "STATUS_ILLEGAL_INSTRUCTION (0xC000001D)"),
        ("stack overflow", "STATUS_STACK_OVERFLOW (0xC00000FD)"),
        ("division by zero", "division by zero"),
        ("exception 0xe06d7363 in thread 24", "status 0xE06D7363"),
    ],
)
def test_an_unhandled_exception_is_named_whatever_the_exit_code(event, crash):
    output = f"ok 1\nwine: Unhandled {event} {PLACE}\n"
    assert WineCrashSupport().find_crash(output, 0) == crash


@pytest.mark.parametrize(
    ("output", "exit_code", "crash"),
    [
        ("\nabnormal program termination\n", 3, "SIGABRT"),
        ("Assertion failed: n > 0, file a.c, line 3\n", None, "SIGABRT"),
        ("Assertion failed: n > 0, file a.c, line 3\n", 0, None),
        ("1 test failed\n", 1, None),
    ],
)
def test_an_abort_counts_unless_the_program_succeeded(output, exit_code, crash):
    assert WineCrashSupport().find_crash(output, exit_code) == crash


def test_a_backtrace_gives_the_offsets_in_the_projects_binaries(tmp_path):
    write(tmp_path, {"check.exe": "", "check.c": "", "lib/My Lib.dll": ""})
    assert WineCrashSupport().read_printed_stack(REPORT, [tmp_path]) == [
        CodeAddress(tmp_path / "lib/My Lib.dll", 0x1390),
        CodeAddress(tmp_path / "check.exe", 0x1563),
    ]


def test_the_real_program_is_preferred_to_libtools_wrapper(tmp_path):
    write(tmp_path, {"a/.libs/check.exe": "", "b/check.exe": ""})
    addresses = WineCrashSupport().read_printed_stack(REPORT, [tmp_path / "a", tmp_path / "b"])
    assert addresses == [CodeAddress(tmp_path / "a/.libs/check.exe", 0x1563)]


def test_only_the_last_backtrace_is_read(tmp_path):
    write(tmp_path, {"check.exe": ""})
    output = REPORT + REPORT.replace("1564", "1777")
    addresses = WineCrashSupport().read_printed_stack(output, [tmp_path])
    assert addresses == [CodeAddress(tmp_path / "check.exe", 0x1776)]


def test_a_backtrace_without_its_modules_gives_nothing(tmp_path):
    write(tmp_path, {"check.exe": ""})
    truncated = REPORT.partition("Modules:")[0]
    assert WineCrashSupport().read_printed_stack(truncated, [tmp_path]) == []
