"""Telling a project's faults in a clang-cl cell from the ways in which that cell is not MSVC."""

import re
from collections.abc import Container

from manycell.builders.diagnostics.patterns import find_first_error
from manycell.diagnosis.symptoms import Symptoms
from manycell.model.failures import FailureKind
from manycell.model.results import Stage, Test

_UNKNOWN_FLAG = r"unknown argument ignored in clang-cl|invalid value '\w+' in '/EH'"
CLANG_CL_SYMPTOMS: Symptoms = {
    FailureKind.INTRINSIC_WITHOUT_ARCH: r"(?:requires|needs) target feature '?([\w.]+)",
    FailureKind.ACCEPTED_BY_CL: (
        rf"{_UNKNOWN_FLAG}|\[-W(?:int-conversion|incompatible-function-pointer-types|implicit-int)\]"
    ),
    FailureKind.UNDECLARED: r"unknown type name '(\w+)'",
}
"""The words of the compiler that mean something special there."""

_MICROSOFTS_HEADERS = (
    # ATL, MFC, the libraries for concurrency, and C++/WinRT.
    r"atl(?:base|coll|com|comcli|conv|def|file|image|path|safe|str|time|types|win)\.h",
    r"afx(?:cmn|dlgs|ext|mt|res|templ|win)?\.h",
    r"(?:agents|amp|concrt|ppl|ppltasks|concurrent_(?:queue|vector|unordered_(?:map|set)))\.h",
    r"winrt/[\w.]+|safeint\.h|CppUnitTest\.h",
    # The inner headers of the C runtime and of the STL.
    r"(?:vcruntime|yvals)(?:_[a-z]+)?\.h|corecrt_[a-z_]+\.h|isa_availability\.h",
    r"x(?:memory|utility|stddef|string)",
    # Parts of C and C++.
    r"threads\.h|tgmath\.h|omp\.h|stacktrace|spanstream|generator|stdfloat",
    r"experimental/(?:coroutine|filesystem|generator)",
)
_MICROSOFTS_LIBRARIES = (
    r"(?:atls|comsuppw?|concrt|libcpmt|msvcprt|libomp|vcomp)d?\.lib|clang_rt\.[\w.-]+",
    r"(?:w?setargv|binmode|commode|legacy_stdio_float_rounding)\.obj",
)
_MISSING_HEADER = re.compile(rf"'((?i:{'|'.join(_MICROSOFTS_HEADERS)}))' file not found")
_MISSING_LIBRARY = re.compile(rf"could not open '((?i:{'|'.join(_MICROSOFTS_LIBRARIES)}))'")
_MISSING_DEBUG_FUNCTION = re.compile(
    r"undeclared \w+ '(_Crt(?:IsMemoryBlock|ReportBlockType|DoForAllClientObjects"
    r"|[GS]etDumpClient|[GS]etCheckCount))'"
)
# Microsoft's headers define more variants of printf and scanf than mingw-w64's.
_MISSING_FUNCTION = re.compile(r"undeclared \w+ '(_\w*(?:printf|scanf)(?:_[cps])?_[lp])'")
# The private names of Microsoft's STL look like `_Myfile`.
_MISSING_STL_MEMBER = re.compile(r"no \w+ named '(_[A-Z][a-z]\w*)' in .*'std\b")
_LACKS = (
    _MISSING_HEADER,
    _MISSING_LIBRARY,
    _MISSING_DEBUG_FUNCTION,
    _MISSING_FUNCTION,
    _MISSING_STL_MEMBER,
)

_STANDARD_CXX_HEADER = re.compile(r"[a-z_]+")
_LIBCXX_NAMESPACE = "std::__1::"
_NO_CXX_ADVICE = (
    "A clang-cl cell has the C++ library only if the project has a file in C++. For generated or "
    "fetched C++, set `build: {cxx: true}`."
)
_OTHER_STL_ADVICE = (
    "Nothing that is linked defines {subject}. If it is in a ready-made library, that is built for "
    "Microsoft's STL, and this cell has libc++; set `windows_sdk`, or build the library here."
)
_UNDECLARED_FUNCTION_ADVICE = (
    "No header declares {subject} here. cl would only warn, and take it to return an int. Include "
    "the header that declares it, or guard its use with #if where Windows lacks it."
)
_MANIFEST_ADVICE = (
    "This CMake adds a .manifest file in a way that only Microsoft's mt.exe knows. Install a newer "
    "one, or set MANYCELL_HOST_TOOLS=0, and manycell fetches one."
)
_MIXED_RUNTIMES_ADVICE = (
    "Microsoft's linker refuses this too. Build every part with the same one of /MD, /MDd, /MT and "
    "/MTd. In CMake that is CMAKE_MSVC_RUNTIME_LIBRARY, and in Meson b_vscrt."
)
_UNKNOWN_FLAG_ADVICE = (
    "cl would at most warn of this flag, and only clang-cl refuses it. In CMake, clang-cl has the "
    'compiler id "Clang", so test for MSVC before that.'
)


def find_lack_of_substitute_sdk(output: str, own_file_names: Container[str]) -> str | None:
    """Return what a failed build has missed, if only Microsoft's headers and libraries have it."""
    error = find_first_error(output)
    if not error:
        return None
    for pattern in _LACKS:
        match = pattern.search(error.text)
        if match and match[1].rpartition("/")[2] not in own_file_names:
            return match[1]
    return None


def find_clang_cl_remedy(record: Stage | Test) -> str | None:
    """Return the advice for a failure, where a clang-cl cell needs other advice than the rest."""
    if "llvm-mt: error" in record.message:
        return _MANIFEST_ADVICE
    if "mismatch detected for 'RuntimeLibrary'" in record.message:
        return _MIXED_RUNTIMES_ADVICE
    subject = record.failure.subject
    match record.failure.kind:
        case FailureKind.MISSING_HEADER if _STANDARD_CXX_HEADER.fullmatch(subject):
            return _NO_CXX_ADVICE
        case FailureKind.UNDEFINED_SYMBOL if _LIBCXX_NAMESPACE in record.message:
            return _OTHER_STL_ADVICE.format(subject=subject)
        case FailureKind.UNDECLARED if "call to undeclared function" in record.message:
            return _UNDECLARED_FUNCTION_ADVICE.format(subject=subject)
        case FailureKind.ACCEPTED_BY_CL if re.search(_UNKNOWN_FLAG, record.message):
            return _UNKNOWN_FLAG_ADVICE
    return None
