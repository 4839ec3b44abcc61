"""Reading a crash and its stack out of what Wine prints."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from manycell.runtimes.crashes import CodeAddress, CrashSupport
from manycell.runtimes.loader import Loader
from manycell.runtimes.wine.installation import DEBUGGER_VARIABLE
from manycell.system import trees
from manycell.system.process import exits

# The status with which Windows would end the program, by Wine's words for the exception.
_STATUS_BY_FAULT = {
    "page fault": 0xC0000005,
    "illegal instruction": 0xC000001D,
    "stack overflow": 0xC00000FD,
}
# Matches one of those faults, or else the words up to " at address", or else the rest of the line.
_UNHANDLED_EXCEPTION = re.compile(rf"wine: Unhandled ({'|'.join(_STATUS_BY_FAULT)}|.+?(?= at)|.+)")
_STATUS = re.compile(r"exception (0x[\da-f]{8})")
# The UCRT ends a process in this way, at which no debugger starts.
_STATUS_OF_FAIL_FAST = 0xC0000409
_FAIL_FAST = re.compile(rf"err:seh:\w+ Unhandled exception code {_STATUS_OF_FAIL_FAST:x}")
_ABORT_MESSAGE = re.compile(r"abnormal program termination|Assertion failed: |HEAP CORRUPTION")
# Matches a line of winedbg's such as "=>0 0x00000140001564 in check".
_FRAME_LINE = re.compile(r"(?m)^(?:=>|  ) ?\d+ 0x([\da-f]+) ")
# Matches a line of winedbg's such as "PE  140000000-  140020000  Dwarf-4  check".
_MODULE_LINE = re.compile(r"(?m)^PE\s+([\da-f]+)- *([\da-f]+)\s+\S+\s+(\S.*?)\s*$")


class WineCrashSupport(CrashSupport, frozen=True):
    """The support for crashes under Wine, whose own debugger prints the stack."""

    def find_crash(self, output: str, exit_code: int | None = None) -> str | None:
        # Wine's exit code keeps too little of the status, but its message says what happened.
        unhandled = _UNHANDLED_EXCEPTION.search(output)
        if unhandled:
            exception = unhandled[1]
            if exception in _STATUS_BY_FAULT:
                return exits.describe_exit_code(_STATUS_BY_FAULT[exception])
            status = _STATUS.match(exception)
            return exits.describe_exit_code(int(status[1], 16)) if status else exception
        if exit_code != 0 and _ABORT_MESSAGE.search(output):
            return "SIGABRT"
        if exit_code != 0 and _FAIL_FAST.search(output):
            return exits.describe_exit_code(_STATUS_OF_FAIL_FAST)
        return None

    def enable_stacks(
        self,
        env: Mapping[str, str],
        loader: Loader,
        build_helper: Callable[[], Path | None],
        notes: Path,
    ) -> dict[str, str]:
        return {**env, DEBUGGER_VARIABLE: "1"}

    def read_printed_stack(self, output: str, folders: Sequence[Path]) -> list[CodeAddress]:
        _, _, last_report = output.rpartition("Backtrace:")
        backtrace, _, module_table = last_report.partition("Modules:")
        if not module_table:
            return []
        modules = _read_own_modules(module_table, folders)
        addresses = []
        for depth, hex_address in enumerate(_FRAME_LINE.findall(backtrace)):
            # A call's return address may belong to the next line already.
            address = int(hex_address, 16) - min(depth, 1)
            for module in modules:
                if module.start <= address < module.end:
                    addresses.append(CodeAddress(binary=module.file, offset=address - module.start))
        return addresses


class _LoadedPeFile(Struct, frozen=True):
    """A program or a DLL, and the addresses at which it was loaded."""

    file: Path
    start: int
    end: int


def _read_own_modules(module_table: str, folders: Sequence[Path]) -> list[_LoadedPeFile]:
    """Return the modules in winedbg's table whose files are below these folders."""
    binaries = _index_binaries(folders)
    modules = []
    for start, end, name in _MODULE_LINE.findall(module_table):
        file = binaries.get(name.lower())
        if file:
            modules.append(_LoadedPeFile(file=file, start=int(start, 16), end=int(end, 16)))
    return modules


def _index_binaries(folders: Sequence[Path]) -> dict[str, Path]:
    """Return the programs and DLLs below these folders, by their stems in lower case."""
    binaries = []
    for folder in folders:
        binaries += [file for file in trees.walk_files(folder) if file.suffix in (".exe", ".dll")]
    # libtool's program of the same name only starts the real one in .libs, so that one must win.
    binaries.sort(key=lambda file: ".libs" in file.parts)
    return {file.stem.lower(): file for file in binaries}
