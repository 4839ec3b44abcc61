"""The words by which other programs report a known kind of failure."""

import re
from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from manycell.model.failures import UNCLASSIFIED, Failure, Kind
from manycell.model.results import Stage, Test

Failed = TypeVar("Failed", Stage, Test)
_GENERAL = Kind.OTHER, Kind.CRASH, Kind.COMPILE_ERROR, Kind.LINK_ERROR, Kind.CONFIGURE_ERROR
# The first that fits is used. A pattern's group is the failure's subject.
SYMPTOMS = {
    Kind.HOST_COMPILER_REFUSED: r"unsupported (?:GNU|clang|Microsoft Visual Studio) version",
    Kind.GLIBC_TOO_NEW: r"mathcalls\.h\S* (?:error: )?exception\s+specification",
    Kind.UNKNOWN_SM: r"Unsupported gpu architecture '\w+?_(\d+)",
    Kind.NO_KERNEL_IMAGE: r"no kernel image is available",
    Kind.PTX_TOO_NEW: r"PTX was compiled with an unsupported toolchain|UnsupportedPtxVersion"
    r"|UNSUPPORTED_PTX_VERSION",
    Kind.DEVICE_FAULT: r"the GPU's work ended in error (\d+)",
    Kind.NO_NVCC: r"No CMAKE_CUDA_COMPILER could be found|CUDA_COMPILER:\s+NOTFOUND"
    r"|nvcc: (?:No such|not)",
    Kind.NO_FORTRAN: r"No CMAKE_Fortran_COMPILER could be found",
    Kind.NOT_STARTED: r"(?:sh|make\S*): (?:(?:line )?\d+: )?(\S*/\S+): "
    r"(?:not found|No such file|cannot execute: required)|qemu.*Could not open '(.+)'"
    r"|manycell: (?:QEMU|valgrind) could not be started"
    r"|wine: (?:cannot find|failed to open) L?(\S+)",
    Kind.MISSING_TOOL: r"(?<![\w.+-])([\w.+-]+): (?:command )?not found"
    r"|make\S*: ([\w.+-]+): No such file|Program '(.+)' not found",
    Kind.FOREIGN_PROGRAM: r"Exec format error|cannot execute binary file",
    Kind.WRONG_PLATFORM: r"wrong ELF class|WinError 193|file in wrong format|is incompatible with",
    Kind.LOAD_FAILED: r"Could not find module|DLL load failed|cannot open shared object"
    r"|STATUS_DLL_NOT_FOUND",
    Kind.NOT_EXPORTED: r"function '(\w+)' not found|AttributeError: .*: undefined symbol: (\w+)",
    Kind.UNDECLARED: r"(?:implicit declaration of|call to undeclared(?: library)?) function .(\w+)"
    r"|use of undeclared identifier .(\w+)|.(\w+). (?:undeclared|was not declared in this scope)",
    Kind.UNDEFINED_SOCKET: r"undefined (?:reference to .|symbol: )(?:__imp_+|__declspec\S+ _?)"
    r"(WSA\w+|socket|closesocket|connect|bind|select|[hn]to[hn][sl]|inet_\w+|get(?:addr|host)\w+)\b",
    Kind.UNDEFINED_PTHREAD: r"undefined reference to .(pthread_\w+)",
    Kind.UNDEFINED_ATOMIC: r"undefined reference to .(__atomic_\w+)",
    Kind.UNDEFINED_SYMBOL: r"(?:undefined reference to .|undefined symbol: "
    r"|unresolved external symbol )([\w:@]+)",
    Kind.NO_SANITIZER_LIBRARY: r"cannot (?:find|open) (?:-l|\S*lib(?:clang_rt\.)?)([a-z]+san)",
    Kind.MISSING_LIBRARY: r"(?:cannot find|unable to find library) -l(\S+?):?\s"
    r"|Could NOT find (\w+)",
    Kind.FOREIGN_HEADER: r"(\w+intrin\.h|cpuid\.h|arm_neon\.h)'?:? (?:No such file|file not found)",
    Kind.MISSING_HEADER: r"(?:fatal error|failed: .+:\d+): (?:Cannot open include file: )?"
    r"'?([\w/.+-]+)'?:? (?:No such file|file not found)",
    Kind.UNKNOWN_FLAG: r"(?:unrecognized command.line option|unsupported option"
    r"|unknown argument:?) .(-[\w=+-]+)",
    Kind.NOT_PIC: r"recompile with -fPIC",
    Kind.NO_INT128: r"__u?int128.* not supported|(?:unknown type name|expected).*__u?int128",
    Kind.ILLEGAL_INSTRUCTION: r"\A(SIGILL|STATUS_ILLEGAL_INSTRUCTION)|: (SIGILL)\b",
    Kind.PATH_IN_PATTERN: r"(?:bad|incomplete) escape \\",
    Kind.OTHER_DRIVE: r"Paths don't have the same drive|path is on mount",
    Kind.LONG_OVERFLOW: r"int too large to convert to C long",
    Kind.WRONG_WIDTH: r"of different size|smaller integer type|loses precision|width of type"
    r"|static.assert.*sizeof|overflow in conversion|due to limited range",
    Kind.ENVIRONMENT: r"No such file or directory|Permission denied|Function not implemented"
    r"|Operation not (?:permitted|supported)|AttributeError: module |\[WinError \d"
    r"|\b(?:ModuleNotFound|Import|FileNotFound|Permission|NotImplemented|Connection\w*)Error\b",
}
# Progress, warnings and quoted source lines have the same words, and are not what failed.
_HARMLESS = re.compile(r"(?m)^(?:-- |checking | *\d* \|| *(?:.*: )?(?i:warning|note):).*")


def classified(record: Failed) -> Failed:
    """A failed test or stage with its kind. What manycell found out itself is not reconsidered."""
    if record.failure.kind not in _GENERAL:
        return record
    texts = [record.message]
    if isinstance(record, Stage):
        # A compiler's later errors are other problems, or follow from the first.
        is_whole = record.failure.kind in (Kind.COMPILE_ERROR, Kind.LINK_ERROR)
        texts += [] if is_whole else [_HARMLESS.sub("", record.output)]
    return replace(record, failure=classify(*texts, otherwise=record.failure))


def classify(
    *texts: str, otherwise: Failure = UNCLASSIFIED, symptoms: Mapping[Kind, str] = SYMPTOMS
) -> Failure:
    """By the first of the texts that shows a symptom."""
    for text in texts:
        for kind, pattern in symptoms.items():
            if match := re.search(pattern, text):
                return Failure(kind, next(filter(None, match.groups()), ""))
    return otherwise
