"""Recognising the kind of a failure by the words in which other programs report it."""

import re
from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from manycell.model.failures import UNCLASSIFIED, Failure, FailureKind
from manycell.model.results import Stage, Test

StageOrTest = TypeVar("StageOrTest", Stage, Test)
"""The record of a stage or of a test, for a function that returns the type that it is given."""


def _join_alternatives(*patterns: str) -> str:
    """Return a regular expression that matches what any of the given ones does."""
    return "|".join(patterns)


# The first kind whose pattern is found wins, so a special kind comes before a general one. The
# text that a pattern captures is the failure's subject. A "." before a name stands for a quotation
# mark, which differs between tools and locales.
SYMPTOM_PATTERNS = {
    FailureKind.HOST_COMPILER_REFUSED: r"unsupported (?:GNU|clang|Microsoft Visual Studio) version",
    FailureKind.GLIBC_TOO_NEW: r"mathcalls\.h\S* (?:error: )?exception\s+specification",
    FailureKind.UNKNOWN_SM: r"Unsupported gpu architecture '\w+?_(\d+)",
    FailureKind.NO_KERNEL_IMAGE: r"no kernel image is available",
    FailureKind.PTX_TOO_NEW: _join_alternatives(
        r"PTX was compiled with an unsupported toolchain",
        r"UnsupportedPtxVersion",
        r"UNSUPPORTED_PTX_VERSION",
    ),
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
    # TSan's words, from its oldest to its newest.
    FailureKind.RANDOM_ADDRESSES: _join_alternatives(
        r"Sanitizer: unexpected memory mapping",
        r"Sanitizer: CHECK failed: .*ADDR_NO_RANDOMIZE",
        r"Sanitizer: .*unable to disable ASLR",
    ),
    FailureKind.DEVICE_FAULT: r"the GPU's work ended in error (\d+)",
    FailureKind.NO_NVCC: _join_alternatives(
        r"No CMAKE_CUDA_COMPILER could be found",
        r"CUDA_COMPILER:\s+NOTFOUND",
        r"nvcc: (?:No such|not)",
    ),
    FailureKind.NO_FORTRAN: r"No CMAKE_Fortran_COMPILER could be found",
    FailureKind.NOT_STARTED: _join_alternatives(
        # Example: sh: 1: ./generate: not found
        r"(?:sh|make\S*): (?:(?:line )?\d+: )?(\S*/\S+): "
        r"(?:not found|No such file|cannot execute: required)",
        r"qemu.*Could not open '(.+)'",
        r"manycell: (?:QEMU|valgrind) could not be started",
        r"wine: (?:cannot find|failed to open) L?(\S+)",
    ),
    FailureKind.MISSING_TOOL: _join_alternatives(
        # Example: flex: command not found
        r"(?<![\w.+-])([\w.+-]+): (?:command )?not found",
        r"make\S*: ([\w.+-]+): No such file",
        r"Program '(.+)' not found",
    ),
    FailureKind.FOREIGN_PROGRAM: _join_alternatives(
        r"Exec format error",
        r"cannot execute binary file",
    ),
    FailureKind.WRONG_PLATFORM: _join_alternatives(
        r"wrong ELF class",
        r"WinError 193",
        r"file in wrong format",
        r"is incompatible with",
    ),
    FailureKind.LOAD_FAILED: _join_alternatives(
        r"Could not find module",
        r"DLL load failed",
        r"cannot open shared object",
        r"STATUS_DLL_NOT_FOUND",
    ),
    # These are the errors of ctypes, on Windows and elsewhere.
    FailureKind.NOT_EXPORTED: _join_alternatives(
        r"function '(\w+)' not found",
        r"AttributeError: .*: undefined symbol: (\w+)",
    ),
    FailureKind.UNDECLARED: _join_alternatives(
        r"(?:implicit declaration of|call to undeclared(?: library)?) function .(\w+)",
        r"use of undeclared identifier .(\w+)",
        r"\W(\w+)\W (?:undeclared|was not declared in this scope)",
    ),
    # Example: undefined reference to `__imp_WSAStartup'
    FailureKind.UNDEFINED_SOCKET: (
        r"undefined (?:reference to .|symbol: )(?:__imp_+|__declspec\S+ _?)"
        r"(WSA\w+|socket|closesocket|connect|bind|select"
        r"|[hn]to[hn][sl]|inet_\w+|get(?:addr|host)\w+)\b"
    ),
    FailureKind.UNDEFINED_PTHREAD: r"undefined reference to (?:symbol )?.(pthread_\w+)",
    FailureKind.UNDEFINED_ATOMIC: r"undefined reference to (?:symbol )?.(__atomic_\w+)",
    FailureKind.UNDEFINED_SYMBOL: (
        r"(?:undefined reference to (?:symbol )?.|undefined symbol: |unresolved external symbol )"
        r"([\w:@]+)"
    ),
    # Example: ld: cannot find -lasan
    FailureKind.NO_SANITIZER_LIBRARY: (
        r"cannot (?:find|open) (?:-l|\S*lib(?:clang_rt\.)?)([a-z]+san)"
    ),
    FailureKind.MISSING_LIBRARY: _join_alternatives(
        r"(?:cannot find|unable to find library) -l(\S+?):?\s",
        r"Could NOT find (\w+)",
    ),
    FailureKind.FOREIGN_HEADER: (
        r"\b(\w+intrin\.h|cpuid\.h|arm_neon\.h)'?:? (?:No such file|file not found)"
    ),
    # Example: fatal error: sys/mman.h: No such file or directory
    FailureKind.MISSING_HEADER: (
        r"(?:fatal error|failed: .+:\d+): (?:Cannot open include file: )?"
        r"'?([\w/.+-]+)'?:? (?:No such file|file not found)"
    ),
    FailureKind.UNKNOWN_FLAG: (
        r"(?:unrecognized command.line option|unsupported option|unknown argument:?) .(-[\w=+-]+)"
    ),
    FailureKind.NOT_PIC: r"recompile with -fPIC",
    FailureKind.NO_INT128: _join_alternatives(
        r"__u?int128.* not supported",
        r"(?:unknown type name|expected).*__u?int128",
    ),
    FailureKind.ILLEGAL_INSTRUCTION: _join_alternatives(
        r"\A(SIGILL|STATUS_ILLEGAL_INSTRUCTION)",
        r": (SIGILL)\b",
    ),
    FailureKind.PATH_IN_PATTERN: r"(?:bad|incomplete) escape \\",
    FailureKind.OTHER_DRIVE: _join_alternatives(
        r"Paths don't have the same drive",
        r"path is on mount",
    ),
    FailureKind.LONG_OVERFLOW: r"int too large to convert to C long",
    FailureKind.WRONG_WIDTH: _join_alternatives(
        r"of different size",
        r"smaller integer type",
        r"loses precision",
        r"width of type",
        r"static.assert.*sizeof",
        r"overflow in conversion",
        r"due to limited range",
    ),
    FailureKind.ENVIRONMENT: _join_alternatives(
        r"No such file or directory",
        r"Permission denied",
        r"Function not implemented",
        r"Operation not (?:permitted|supported)",
        r"AttributeError: module ",
        r"\[WinError \d",
        r"\b(?:ModuleNotFound|Import|FileNotFound|Permission|NotImplemented|Connection\w*)Error\b",
    ),
}

_GENERAL_KINDS = (
    FailureKind.OTHER,
    FailureKind.CRASH,
    FailureKind.COMPILE_ERROR,
    FailureKind.LINK_ERROR,
    FailureKind.CONFIGURE_ERROR,
)
"""The kinds that say so little that a symptom may replace them."""

HOST_SYMPTOMS = {
    kind: SYMPTOM_PATTERNS[kind] for kind in (FailureKind.NO_GPU, FailureKind.RANDOM_ADDRESSES)
}
"""The faults of the host that explain a test's failure, wherever in its output they stand."""
_RECOVERY_LINE = re.compile(r"(?im)^.*(?:warning|skip|fall(?:ing|s)?[ -]?back).*")
"""A line with which a test says that it goes on without something."""

# These lines of a build's output can have the words of a symptom, and are not what has failed.
_HARMLESS_LINE = re.compile(
    _join_alternatives(
        r"^-- .*",  # CMake's progress
        r"^checking .*",  # configure's progress
        r"^ *\d* \|.*",  # source that a compiler quotes
        r"^ *(?:.*: )?(?i:warning|note):.*",
    ),
    re.MULTILINE,
)


def classify_record(record: StageOrTest) -> StageOrTest:
    """Return a failed test or stage with the kind of failure that its texts show.

    A record that already has a specific kind keeps it, since manycell has found that out itself.
    """
    kind = record.failure.kind
    if isinstance(record, Test) and kind in (*_GENERAL_KINDS, FailureKind.NOT_STARTED):
        output = _RECOVERY_LINE.sub("", record.output)
        host_fault = classify_texts(record.message, output, symptoms=HOST_SYMPTOMS)
        if host_fault != UNCLASSIFIED:
            return replace(record, failure=host_fault)
    if kind not in _GENERAL_KINDS:
        return record
    texts = [record.message]
    # For these two kinds, the message is the first error. The later ones in the output are other
    # problems, or follow from the first.
    is_first_error_known = kind in (FailureKind.COMPILE_ERROR, FailureKind.LINK_ERROR)
    if isinstance(record, Stage) and not is_first_error_known:
        texts.append(_HARMLESS_LINE.sub("", record.output))
    failure = classify_texts(*texts, otherwise=record.failure)
    return replace(record, failure=failure)


def classify_texts(
    *texts: str,
    otherwise: Failure = UNCLASSIFIED,
    symptoms: Mapping[FailureKind, str] = SYMPTOM_PATTERNS,
) -> Failure:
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
