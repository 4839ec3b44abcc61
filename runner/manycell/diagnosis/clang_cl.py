"""Telling a project's faults in a clang-cl cell from the ways in which that cell is not MSVC."""

import re
from collections.abc import Container

from manycell.builders.diagnostics.patterns import find_first_error
from manycell.diagnosis.symptoms import Symptoms
from manycell.model.failures import FailureKind

CLANG_CL_SYMPTOMS: Symptoms = {
    FailureKind.INTRINSIC_WITHOUT_ARCH: r"(?:requires|needs) target feature '?([\w.]+)",
    FailureKind.ACCEPTED_BY_CL: (
        r"unknown argument ignored in clang-cl|invalid value '\w+' in '/EH'"
        r"|\[-W(?:int-conversion|incompatible-function-pointer-types|implicit-int)\]"
    ),
    FailureKind.UNDECLARED: r"unknown type name '(\w+)'",
}
"""The words of the compiler that mean something special there."""

_MICROSOFTS_HEADERS = (
    # ATL, MFC, the libraries for concurrency, and C++/WinRT.
    r"(?:atl|afx|ppl|concrt|concurrent_|amp|agents)\w*\.h|winrt/[\w.]+|safeint\.h|CppUnitTest\.h",
    # The inner headers of the C runtime and of the STL.
    r"(?:vcruntime|corecrt_|yvals)\w*\.h|isa_availability\.h|x(?:memory|utility|stddef|string)",
    # Parts of C and C++.
    r"threads\.h|tgmath\.h|omp\.h|stacktrace|spanstream|generator|stdfloat|experimental/\w+",
)
_MISSING_HEADER = re.compile(rf"'((?i:{'|'.join(_MICROSOFTS_HEADERS)}))' file not found")
_MISSING_LIBRARY = re.compile(
    r"could not open '((?i:atls|comsupp|concrt|libcpmt|msvcprt|libomp|vcomp|mfc|clang_rt)[\w.-]*)'"
)
# Microsoft's headers define more variants of printf and scanf than mingw-w64's.
_MISSING_FUNCTION = re.compile(r"undeclared \w+ '(_\w*(?:printf|scanf)(?:_[cps])?_[lp])'")


def find_lack_of_substitute_sdk(output: str, own_file_names: Container[str]) -> str | None:
    """Return what a failed build has missed, if only Microsoft's headers and libraries have it."""
    error = find_first_error(output)
    if not error:
        return None
    for pattern in (_MISSING_HEADER, _MISSING_LIBRARY, _MISSING_FUNCTION):
        match = pattern.search(error.text)
        if match and match[1].rpartition("/")[2] not in own_file_names:
            return match[1]
    return None
