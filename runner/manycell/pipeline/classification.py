"""Giving a failure its kind: by its words, and then by what the project and the host have."""

import re
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from manycell.axes import COMPILER, LIBC, SANITIZER
from manycell.diagnosis.clang_cl import CLANG_CL_SYMPTOMS
from manycell.diagnosis.symptoms import StageOrTest, classify_record, classify_texts
from manycell.host import machine
from manycell.model.failures import Failure, FailureKind
from manycell.pipeline.plan import Plan

_HOST_HEADERS = Path("/usr/include")
_TEMPLATE_ENDINGS = (".in", ".cmake", ".cmake.in", ".meson")


class FailureClassifier:
    """Classifies the failures of one cell."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._stands_in_for_cl = plan.cell[COMPILER].stands_in_for_cl
        self._has_hosts_libc = (
            plan.cell.platform.system is machine.detect_host().system and not plan.cell[LIBC]
        )

    def classify(self, record: StageOrTest) -> StageOrTest:
        """Return a failed test or stage with its kind of failure."""
        record = classify_record(record)
        failure = record.failure
        if failure.kind is FailureKind.COMPILE_ERROR and self._stands_in_for_cl:
            failure = classify_texts(record.message, symptoms=CLANG_CL_SYMPTOMS, otherwise=failure)
        match failure.kind:
            case FailureKind.UNDEFINED_SYMBOL:
                failure = self._check_undefined_symbol(failure)
            case FailureKind.MISSING_HEADER:
                failure = self._check_missing_header(failure, record.output)
            case FailureKind.MISSING_TOOL:
                failure = self._check_missing_tool(failure)
        return replace(record, failure=failure)

    def _check_undefined_symbol(self, failure: Failure) -> Failure:
        if not self._has_hosts_libc and machine.has_glibc_function(failure.subject):
            return Failure(FailureKind.MISSING_FUNCTION, failure.subject)
        return failure

    def _check_missing_header(self, failure: Failure, output: str) -> Failure:
        """Tell a header of the project's own from one of the platform or of a library."""
        header = failure.subject
        if header == "Python.h" or (_HOST_HEADERS / header).exists():
            return failure
        own_file = self._find_own_file(header)
        if own_file:
            return Failure(FailureKind.UNSEARCHED_HEADER, own_file)
        has_template = any(self._find_own_file(header + ending) for ending in _TEMPLATE_ENDINGS)
        # The compiler quotes the line of source.
        if has_template or re.search(rf'include\s*"{re.escape(header)}"', output):
            return Failure(FailureKind.MISSING_FILE, header)
        return failure

    def _check_missing_tool(self, failure: Failure) -> Failure:
        """Keep a program from being called missing from a host or a project that has it."""
        program = failure.subject
        cell = self._plan.cell
        is_like_host = cell.platform == machine.detect_host() and not cell[LIBC]
        is_on_host = machine.find_host_program(program) is not None
        if program == "valgrind" and (is_on_host or not is_like_host or cell[SANITIZER]):
            return Failure(FailureKind.UNUSABLE_VALGRIND)
        if is_on_host or self._find_own_file(program):
            return Failure(FailureKind.NOT_ON_PATH, program)
        return failure

    def _find_own_file(self, name: str) -> str:
        """Return the user's name for a file of the project whose path ends so, or else ""."""
        folders = self._plan.folders
        parts = tuple(part for part in PurePosixPath(name).parts if part != "..")
        if not parts:
            return ""
        for candidate in folders.snapshot.names_by_base_name.get(parts[-1], []):
            if PurePosixPath(candidate).parts[-len(parts) :] == parts:
                return folders.format_path_for_user(folders.copy / candidate)
        return ""
