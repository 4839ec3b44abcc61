"""Recognising the kind of a failure by the words in which other programs report it.

The same words can mean something else from another program. So each program has its own table,
which applies only to what that program has printed.
"""

import re
from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from manycell.builders.diagnostics.patterns import RECOVERY, SHELL, find_first_error
from manycell.model.failures import UNCLASSIFIED, Failure, FailureKind
from manycell.model.results import Stage, Test

StageOrTest = TypeVar("StageOrTest", Stage, Test)
"""The record of a stage or of a test, for a function that returns the type that it is given."""

Symptoms = Mapping[FailureKind, str]
"""A regular expression for each kind. What it captures is the failure's subject.

The first kind whose pattern is found wins, so a special kind comes before a general one. A "."
before a name stands for a quotation mark, which differs between tools and locales.
"""


def _join_alternatives(*patterns: str) -> str:
    """Return a regular expression that matches what any of the given ones does."""
    return "|".join(patterns)


def _match_exception(types: str, text: str = "") -> str:
    """Return a regular expression for a Python exception of one of these types, with this text."""
    return rf"(?:^|: )(?:\w+\.)*(?:{types}): .*{text}"


def _match_shell(program: str, complaint: str) -> str:
    """Return a regular expression for what a shell, make or `env` says of a program."""
    speaker = rf"(?:{SHELL}|\S*\b(?:env|g?make(?:\[\d+\])?))"
    return rf"(?:^|: ){speaker}: (?:exec: )?\W?(?<![\w./]){program}\W?: (?:{complaint})"


_NOT_FOUND = r"(?:command )?not found|No such file or directory"

COMPILER_SYMPTOMS: Symptoms = {
    FailureKind.HOST_COMPILER_REFUSED: r"unsupported (?:GNU|clang|Microsoft Visual Studio) version",
    FailureKind.GLIBC_TOO_NEW: r"mathcalls\.h\S* (?:error: )?exception\s+specification",
    FailureKind.UNKNOWN_SM: r"Unsupported gpu architecture '\w+?_(\d+)",
    FailureKind.UNDECLARED: _join_alternatives(
        r"(?:implicit declaration of|call to undeclared(?: library)?) function .(\w+)",
        r"use of undeclared identifier .(\w+)",
        r"\W(\w+)\W (?:undeclared|was not declared in this scope)",
    ),
    FailureKind.FOREIGN_HEADER: (
        r"\b(\w+intrin\.h|cpuid\.h|arm_neon\.h)'?:? (?:No such file|file not found)"
    ),
    # Example: a.c:1: sys/mman.h: No such file or directory
    FailureKind.MISSING_HEADER: (
        r":\d+: (?:Cannot open include file: )?'?([\w/.+-]+)'?:? (?:No such file|file not found)"
    ),
    FailureKind.MISSING_FILE: _join_alternatives(
        r"(?:^|failed: )([^:]+): No such file or directory", r"no such file or directory: '(.+)'"
    ),
    FailureKind.UNKNOWN_FLAG: (
        r"(?:unrecognized command.line option|unsupported option|unknown argument:?) .(-[\w=+-]+)"
    ),
    FailureKind.NO_INT128: _join_alternatives(
        r"__u?int128.* not supported",
        r"(?:unknown type name|expected).*__u?int128",
    ),
    FailureKind.WRONG_WIDTH: _join_alternatives(
        r"of different size",
        r"smaller integer type",
        r"loses precision",
        r"width of type",
        r"static.assert.*sizeof",
        r"overflow in conversion",
        r"due to limited range",
    ),
}

LINKER_SYMPTOMS: Symptoms = {
    FailureKind.WRONG_PLATFORM: r"file in wrong format|is incompatible with",
    # Example: undefined reference to `__imp_WSAStartup'
    FailureKind.UNDEFINED_SOCKET: (
        r"undefined (?:reference to .|symbol: )(?:__imp_+|__declspec\S+ _?)"
        r"(WSA\w+|socket|closesocket|connect|bind|select"
        r"|[hn]to[hn][sl]|inet_\w+|get(?:addr|host)\w+)\b"
    ),
    FailureKind.UNDEFINED_PTHREAD: (
        r"undefined (?:reference to (?:symbol )?.|symbol: )(pthread_\w+)"
    ),
    FailureKind.UNDEFINED_ATOMIC: (
        r"undefined (?:reference to (?:symbol )?.|symbol: )(__atomic_\w+)"
    ),
    FailureKind.UNDEFINED_SYMBOL: (
        r"(?:[Uu]ndefined reference to (?:symbol )?.|undefined symbol: "
        r"|unresolved external symbol )"
        # MSVC's ABI has the type before a name in C++, as in `class A __cdecl make(void)`.
        r"(?:.*? __(?:cdecl|thiscall|stdcall) |__declspec\(dllimport\) )?([\w:@]+)"
    ),
    # Example: ld: cannot find -lasan
    FailureKind.NO_SANITIZER_LIBRARY: (
        r"cannot (?:find|open) (?:-l|\S*lib(?:clang_rt\.)?)([a-z]+san)"
    ),
    FailureKind.MISSING_LIBRARY: _join_alternatives(
        r"(?:cannot find|unable to find library) -l([^\s:]+)", r"could not open '([^/]+)\.lib'"
    ),
    FailureKind.MISSING_FILE: r"cannot (?:find|open) (.+): No such file or directory",
    FailureKind.NOT_PIC: r"recompile with -fPIC",
}

BUILD_SYSTEM_SYMPTOMS: Symptoms = {
    FailureKind.NO_NVCC: r"No CMAKE_CUDA_COMPILER could be found|CUDA_COMPILER:\s+NOTFOUND",
    FailureKind.NO_FORTRAN: r"No CMAKE_Fortran_COMPILER could be found",
    FailureKind.MISSING_TOOL: _join_alternatives(
        r"Program '(.+)' not found",
        r"Could NOT find (?!Python)(\w+) \(missing: \w+_EXECUTABLE",
    ),
    FailureKind.MISSING_LIBRARY: _join_alternatives(
        r"Could NOT find (\w+)\b(?!: Found unsuitable)",
        r'By not providing "Find(.+?)\.cmake"',
        r'Could not find a package configuration file provided by "(.+?)"',
        r"required packages? (?:was|were) not found: (?:- |')([\w.+-]+)",
        r"""(?:Dependency|library) ["'](.+?)["'] not found""",
        r'links to:? (?:target ")?(CUDA::\w+)',
    ),
    FailureKind.MISSING_FILE: r"Cannot find source file: (.+)|File (.+) does not exist",
}

CUDA_SYMPTOMS: Symptoms = {
    FailureKind.NO_KERNEL_IMAGE: r"no kernel image is available",
    FailureKind.PTX_TOO_NEW: _join_alternatives(
        r"PTX was compiled with an unsupported toolchain",
        r"UnsupportedPtxVersion",
        r"UNSUPPORTED_PTX_VERSION",
    ),
    FailureKind.DEVICE_FAULT: r"the GPU's work ended in error (\d+)",
}
"""The words of CUDA, which a test may pass on in any form."""

HOST_SYMPTOMS: Symptoms = {
    # The texts and the names of CUDA's errors 34, 35 and 100, the loader's words, and PyTorch's.
    FailureKind.NO_GPU: _join_alternatives(
        r"CUDA driver is a stub library",
        r"CUDA driver version is insufficient",
        r"no CUDA-capable device",
        r"cudaError(?:StubLibrary|InsufficientDriver|NoDevice)",
        r"CUDA_ERROR_(?:STUB_LIBRARY|NO_DEVICE)",
        r"libcuda\.so(?:\.1)?: cannot open shared object",
        r"Found no NVIDIA driver",
    ),
    FailureKind.NOT_IN_WINE: r"wine: (?:Call from \w+ to u|U)nimplemented function ([\w.]+)",
    # TSan's words, from its oldest to its newest.
    FailureKind.RANDOM_ADDRESSES: _join_alternatives(
        r"Sanitizer: unexpected memory mapping",
        r"Sanitizer: CHECK failed: .*ADDR_NO_RANDOMIZE",
        r"Sanitizer: .*unable to disable ASLR",
    ),
}
"""The faults of the host that explain a test's failure, wherever in its output they stand."""

START_SYMPTOMS: Symptoms = {
    FailureKind.FOREIGN_PROGRAM: _join_alternatives(
        r": (?:Exec format error|cannot execute binary file)",
        _match_exception("OSError", "Exec format error"),
    ),
    FailureKind.NOT_STARTED: _join_alternatives(
        # Example: sh: 1: ./generate: not found
        _match_shell(r"([\w.+-]*/[^\s:]*\w)", f"{_NOT_FOUND}|cannot execute: required"),
        r"qemu.*Could not open '(.+)'",
        r"manycell: (?:QEMU|valgrind) could not be started",
        r"wine: (?:cannot find|failed to open) L?(\S+)",
    ),
}
"""The words of a shell, the kernel or an emulator for a program that did not start."""

_LOADING_ERRORS = "OSError|ImportError|FileNotFoundError"

PROGRAM_SYMPTOMS: Symptoms = {
    **START_SYMPTOMS,
    FailureKind.NO_NVCC: _match_shell("nvcc", _NOT_FOUND),
    FailureKind.MISSING_TOOL: _match_shell(r"(\w[\w.+-]*)", _NOT_FOUND),
    # make's and Ninja's own words.
    FailureKind.MISSING_FILE: _join_alternatives(
        r"No rule to make target .(.+)., needed by",
        r"ninja: error: '(.+)', needed by .* missing",
    ),
    FailureKind.WRONG_PLATFORM: _join_alternatives(
        r": wrong ELF class: ELFCLASS", _match_exception(_LOADING_ERRORS, "WinError 193")
    ),
    FailureKind.LOAD_FAILED: _join_alternatives(
        r": cannot open shared object file",
        _match_exception(_LOADING_ERRORS, "(?:Could not find module|DLL load failed)"),
        r"\ASTATUS_DLL_NOT_FOUND",
    ),
    # These are the errors of ctypes, on Windows and elsewhere.
    FailureKind.NOT_EXPORTED: _join_alternatives(
        _match_exception("AttributeError", r"function '(\w+)' not found"),
        _match_exception("AttributeError", r": undefined symbol: (\w+)"),
    ),
    FailureKind.UNDEFINED_SYMBOL: (
        _match_exception(f"{_LOADING_ERRORS}|symbol lookup error", r": undefined symbol: (\w+)")
    ),
    FailureKind.ILLEGAL_INSTRUCTION: _join_alternatives(
        r"\A(SIGILL|STATUS_ILLEGAL_INSTRUCTION)",
        r"\Apytest crashed [\w ]+: (SIGILL)\b",
    ),
    FailureKind.PATH_IN_PATTERN: (
        _match_exception(r"re\.error|PatternError", r"(?:bad|incomplete) escape \\")
    ),
    FailureKind.OTHER_DRIVE: (
        _match_exception("ValueError", "(?:Paths don't have the same drive|path is on mount)")
    ),
    FailureKind.LONG_OVERFLOW: (
        _match_exception("OverflowError", "int too large to convert to C long$")
    ),
    FailureKind.ENVIRONMENT: _join_alternatives(
        # As perror() prints them.
        r": (?:No such file or directory|Permission denied|Function not implemented"
        r"|Operation not (?:permitted|supported))$",
        _match_exception("OSError", r"\[(?:WinError \d+|Errno (?:1|38|95))\]"),
        _match_exception("AttributeError", "module '"),
        _match_exception(
            r"(?:ModuleNotFound|Import|FileNotFound|Permission|NotImplemented|Connection\w*)Error"
        ),
    ),
}
"""The words of all other programs. Each pattern has the form by which its program is known."""

_SYMPTOMS_BY_GENERAL_KIND = {
    FailureKind.COMPILE_ERROR: COMPILER_SYMPTOMS,
    FailureKind.LINK_ERROR: LINKER_SYMPTOMS,
    FailureKind.CONFIGURE_ERROR: BUILD_SYSTEM_SYMPTOMS,
    FailureKind.OTHER: PROGRAM_SYMPTOMS,
    FailureKind.CRASH: PROGRAM_SYMPTOMS,
}
"""The kinds that say only which program has failed, each with that program's table."""

_RECOVERY_LINE = re.compile(rf"(?im)^.*(?:warning|skip|{RECOVERY}).*")
"""A line with which a test says that it goes on without something."""
# What such a message quotes is a value that the test has compared, and no program's complaint.
_COMPARISON = re.compile(r"AssertionError: |assert ")


def classify_record(record: StageOrTest) -> StageOrTest:
    """Return a failed test or stage with the kind of failure that its texts show.

    A record that already has a specific kind keeps it, since manycell has found that out itself.
    """
    if isinstance(record, Test):
        return replace(record, failure=_classify_test(record))
    return replace(record, failure=_classify_stage(record))


def _classify_test(test: Test) -> Failure:
    kind = test.failure.kind
    if kind in _SYMPTOMS_BY_GENERAL_KIND or kind is FailureKind.NOT_STARTED:
        output = _RECOVERY_LINE.sub("", test.output)
        host_fault = classify_texts(test.message, output, symptoms=HOST_SYMPTOMS)
        if host_fault != UNCLASSIFIED:
            return host_fault
    return _classify_message(test.message, test.failure)


def _classify_stage(stage: Stage) -> Failure:
    failure = _classify_message(stage.message, stage.failure)
    if failure.kind is not FailureKind.OTHER:
        return failure
    # The message has left out which program speaks, or has only named the step.
    error = find_first_error(stage.output)
    if not error:
        return failure
    if error.kind is FailureKind.OTHER:
        return _classify_message(stage.output.split("\n")[error.line_index].strip(), failure)
    return classify_texts(error.headline, symptoms=_SYMPTOMS_BY_GENERAL_KIND[error.kind])


def _classify_message(message: str, known: Failure) -> Failure:
    """Return the failure that a message shows, given what is known of it already."""
    symptoms = _SYMPTOMS_BY_GENERAL_KIND.get(known.kind)
    if not symptoms:
        return known
    of_cuda = classify_texts(message, symptoms={**HOST_SYMPTOMS, **CUDA_SYMPTOMS})
    if of_cuda != UNCLASSIFIED:
        return of_cuda
    if _COMPARISON.match(message):
        return known
    return classify_texts(message.partition("\n")[0], symptoms=symptoms, otherwise=known)


def classify_texts(*texts: str, symptoms: Symptoms, otherwise: Failure = UNCLASSIFIED) -> Failure:
    """Return the failure that the first text with a symptom shows, or else `otherwise`."""
    for text in texts:
        for kind, pattern in symptoms.items():
            match = re.search(pattern, text)
            if match:
                return Failure(kind=kind, subject=_get_captured_text(match))
    return otherwise


def _get_captured_text(match: re.Match[str]) -> str:
    """Return the text of whichever group has taken part in a match, or "" if none has."""
    for text in match.groups():
        if text:
            return text
    return ""
