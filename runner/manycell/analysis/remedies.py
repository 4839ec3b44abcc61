r"""Known errors, and what to do about each.

To add one, add a row: a pattern for the error's text, and one line of advice in which `\1` stands
for the pattern's first group. The first row that fits is used.
"""

import re
from collections.abc import Iterator

from manycell.model.results import BAD, Finding, Run

TABLE = [
    (
        r"unsupported (GNU|clang) version|unsupported Microsoft Visual Studio version",
        "This nvcc refuses the host compiler. Name an older one, or write the compiler without a "
        "version and manycell picks one that the toolkit accepts.",
    ),
    (
        r"Unsupported gpu architecture '\w+?_(\d+)|cannot compile for sm_(?:\d+)",
        "This CUDA toolkit has no such sm target. Set `cuda_architectures` for each toolkit in an "
        "override; `nvcc --list-gpu-code` lists its targets.",
    ),
    (
        r"no kernel image is available",
        "The library has no code for this GPU. Add its sm target to `cuda_architectures`.",
    ),
    (
        r"No CMAKE_CUDA_COMPILER could be found|CUDA_COMPILER:\s+NOTFOUND|nvcc: (No such|not)",
        "A cell without CUDA has no nvcc. Give it a `cuda` version, or guard the CUDA parts with "
        "check_language(CUDA).",
    ),
    (
        r"No CMAKE_Fortran_COMPILER could be found",
        "Set `build: {fortran: true}`, and the cell gets gfortran.",
    ),
    (
        r"[\w.+-]: (?:command )?not found|make\S*: [\w.+-]+: No such file|Program '.+' not found",
        "The build calls a tool that this host lacks. Install it, or commit what it generates.",
    ),
    (
        r"Exec format error|cannot execute binary file",
        "The build runs a program that it made for the target. Start it through the emulator: "
        "name its target in CMake's COMMAND, or put $MANYCELL_EMULATOR before it.",
    ),
    (
        r"is \d+-bit \w+ [\w-]+, and the cell is|wrong ELF class|WinError 193|file in wrong format"
        r"|is incompatible with",
        "A binary is for another width or processor than the cell. Remove a fixed -m32, -m64 or "
        "compiler from the build, or a prebuilt library.",
    ),
    (
        r"needs (\S+), which will not be found",
        r"Build \1 as part of the project, add it to `native_deps`, or link it statically.",
    ),
    (
        r"Could not find module|DLL load failed|cannot open shared object|STATUS_DLL_NOT_FOUND",
        "A library, or one that it needs, is not where the loader looks. Use cell.load(), and "
        "see the `binaries` in the results for what each needs.",
    ),
    (
        r"(?:no library exports |function '|: undefined symbol: )(\w+)",
        r"\1 is not exported. A DLL exports only what is marked __declspec(dllexport), once "
        'anything is; C++ also needs extern "C".',
    ),
    (
        r"undefined reference to .(?:pthread_\w+)",
        "Link with -pthread; in CMake, with Threads::Threads.",
    ),
    (
        r"undefined reference to .__atomic_\w+",
        "This processor has no such atomic instruction. Link with -latomic.",
    ),
    (
        r"(?:undefined reference to .|undefined symbol: |unresolved external symbol )([\w:@]+)",
        r"Nothing that is linked defines \1. Add its source or library; a DLL can leave no "
        "symbol undefined.",
    ),
    (
        r"(?:cannot find|unable to find library) -l(\S+?):?\s|Could NOT find \w+",
        "The cell's target lacks a library. Add its package to `native_deps`.",
    ),
    (
        r"(\w+intrin\.h|cpuid\.h|arm_neon\.h)'?:? (?:No such file|file not found)",
        r"\1 exists for one processor family only. Guard it with #if, and keep a portable path.",
    ),
    (
        r"fatal error: '?([\w/.+-]+)'?:? (?:No such file|file not found)",
        r"This platform has no \1. Guard it with #if, or add its package to `native_deps`.",
    ),
    (
        r"(?:unrecognized command.line option|unsupported option|unknown argument:?) .(-[\w=+-]+)",
        r"This compiler or processor has no \1. Give the flag only to some cells, in `overrides`.",
    ),
    (r"recompile with -fPIC", "Compile with -fPIC; in CMake, set POSITION_INDEPENDENT_CODE."),
    (r"__int128", "32-bit targets and MSVC have no __int128. Test for __SIZEOF_INT128__."),
    (
        r"SIGILL|STATUS_ILLEGAL_INSTRUCTION",
        "The code uses an instruction that this CPU lacks. Drop -march=native and -mavx, or "
        "choose such paths at run time.",
    ),
    (
        r"(?:bad|incomplete) escape \\",
        "A Windows path has backslashes. Pass it through re.escape() before it enters a pattern.",
    ),
    (
        r"Paths don't have the same drive|path is on mount",
        "On Windows two paths can be on different drives, with no common or relative path. "
        "Catch the ValueError.",
    ),
    (
        r"int too large to convert to C long",
        "A C long has 32 bits on Windows and on 32-bit systems. Use long long or int64_t.",
    ),
]
# For a cause alone, where the error's text says nothing.
FOR_CAUSES = {
    "where long is 32 bits": "Use int64_t or uint32_t where the width matters, and not long.",
    "where byte order is big-endian": "Read and write data byte by byte, in a fixed order.",
    "where char is unsigned": "Write `signed char` or int8_t where the sign matters.",
    "where fast math is on": "Fast math reorders sums and assumes away NaN. Build this code "
    "without -ffast-math.",
}
_CUT_POINTER = (
    "A pointer may be cut to 32 bits. With ctypes, declare restype and argtypes as c_void_p."
)


def advice_for(*texts: str) -> str | None:
    for text in texts:
        for pattern, advice in TABLE:
            if match := re.search(pattern, text):
                return advice.replace(r"\1", match[1] or "") if r"\1" in advice else advice
    return None


def find(run: Run, causes: list[Finding]) -> list[Finding]:
    found: dict[str, tuple[dict[str, None], dict[str, None]]] = {}
    for advice, cells, tests in _matches(run, causes):
        known_cells, known_tests = found.setdefault(advice, ({}, {}))
        known_cells |= dict.fromkeys(cells)
        known_tests |= dict.fromkeys(tests)
    return [
        Finding([*cells], [*tests], advice, "remedy") for advice, (cells, tests) in found.items()
    ]


def _matches(run: Run, causes: list[Finding]) -> Iterator[tuple[str, list[str], list[str]]]:
    crashed = set()
    for cell in run.cells:
        for stage in cell.stages:
            if stage.status == "failed" and (advice := advice_for(stage.message, stage.output)):
                yield advice, [cell.id], []
        for test in cell.tests:
            if test.outcome in BAD and (advice := advice_for(test.message)):
                yield advice, [cell.id], [test.id]
            if test.outcome == "crashed":
                crashed.add(test.id)
    for cause in causes:
        if advice := FOR_CAUSES.get(cause.message.removeprefix("fails exactly ")):
            yield advice, cause.cells, cause.tests
        elif "where pointers are 64 bits" in cause.message and crashed.intersection(cause.tests):
            yield _CUT_POINTER, cause.cells, [it for it in cause.tests if it in crashed]
