"""Failing a cell whose tests would use code that was compiled past its driver.

Such code has neither the cell's compiler nor its flags. `driver.bypass` gives it a stamp. A program
for the host may be a generator, so that fails the cell only if a suite runs it or makes it.
"""

import os
import shlex
from pathlib import Path

from manycell.artifacts import elf, magic
from manycell.artifacts.headers import is_binary_for, walk_loadable_binaries
from manycell.axes import SANITIZER
from manycell.builders.base import BuildOutput
from manycell.driver import bypass
from manycell.host import machine
from manycell.host.compilers import is_same_compiler
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import Conclusion
from manycell.pipeline.products import Provisioned
from manycell.system.files import read_text, write_atomic
from manycell.system.keys import FileIdentity, identify_file

_CANNOT_EXECUTE = 126
_MESSAGE_ENDING = "without the cell's compiler and flags"


def check_built_binaries(provisioned: Provisioned, output: BuildOutput) -> dict[str, Failure]:
    """Return a message for each stamped binary of a build that cannot be a generator."""
    if not provisioned.recipe.system.compiles or _is_bypass_harmless(provisioned):
        return {}
    problems = {}
    for file in output.files:
        is_archive = magic.read_start(file).startswith(magic.ARCHIVE)
        if not output.wheel and (is_archive or _is_host_program(file)):
            continue
        if _has_stamp(file):
            problems[_describe_file(file, provisioned)] = _make_failure(provisioned)
    return problems


class BypassGuard:
    """Finds out whether one suite runs or makes a binary whose code has bypassed the driver."""

    def __init__(self, provisioned: Provisioned) -> None:
        self._provisioned = provisioned
        self._folders = provisioned.build.folders
        self._started_log = self._folders.work / "bypassed-programs"
        self._earlier_binaries: dict[Path, FileIdentity] = {}
        """The stamped binaries that were there before the suite, other than host programs."""
        self._earlier_log_length = 0

    def prepare_files(self) -> None:
        """Replace each stamped host program with a script that notes its start, and fails."""
        self._started_log.unlink(missing_ok=True)
        self._earlier_log_length = len(bypass.read_log(self._folders.build_tree))
        for file in self._find_stamped_binaries():
            if _is_host_program(file):
                self._replace_program(file)
            else:
                self._earlier_binaries[file] = identify_file(file)

    def conclude(self) -> Conclusion | None:
        """Return the suite's failure, if it has used code that has bypassed the driver."""
        if _is_bypass_harmless(self._provisioned):
            return None
        messages = []
        if self._started_log.exists():
            messages += read_text(self._started_log).splitlines()
        for file in self._find_stamped_binaries():
            is_new = self._earlier_binaries.get(file) != identify_file(file)
            # A temporary binary may be another tool's, such as a JIT's.
            if is_new and not file.is_relative_to(self._folders.tmp):
                messages.append(_describe_file(file, self._provisioned))
        messages += self._describe_new_compilations()
        if not messages:
            return None
        output = "\n".join(dict.fromkeys(messages))
        return Conclusion("failed", messages[0], output, failure=_make_failure(self._provisioned))

    def _find_stamped_binaries(self) -> list[Path]:
        folders = self._folders
        has_log = bool(bypass.read_log(folders.build_tree))
        if not has_log or _is_bypass_harmless(self._provisioned):
            return []
        tops = (folders.copy_area, folders.build_tree, folders.lib, folders.tmp)
        return list(filter(_has_stamp, walk_loadable_binaries(tops)))

    def _describe_new_compilations(self) -> list[str]:
        """Return a message for each of the project's sources, whose binary may be gone by now."""
        messages = []
        log = bypass.read_log(self._folders.build_tree)
        for compiler, source in log[self._earlier_log_length :]:
            if source in self._folders.snapshot.names_by_base_name:
                messages.append(f"{compiler} has compiled {source}, {_MESSAGE_ENDING}")
        return messages

    def _replace_program(self, file: Path) -> None:
        message = shlex.quote(_describe_file(file, self._provisioned))
        log = shlex.quote(str(self._started_log))
        script = f"#!/bin/sh\necho {message} >> {log}\necho {message} >&2\nexit {_CANNOT_EXECUTE}\n"
        status = file.stat()
        write_atomic(file, script, executable=True)
        # With another time, make would build the program again, or what it has generated.
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def _has_stamp(file: Path) -> bool:
    return magic.is_compiled(file) and bypass.read_stamp(file) is not None


def _is_host_program(file: Path) -> bool:
    if not is_binary_for(file, machine.detect_host()):
        return False
    if magic.is_elf(file):
        return elf.read_interpreter(file) is not None
    return not file.suffix


def _is_bypass_harmless(provisioned: Provisioned) -> bool:
    """Return whether the paths have led to the cell's own compilers, which need no flags."""
    build = provisioned.build
    compilers = build.compilers
    has_flags = compilers.flags_key or provisioned.plan.cell[SANITIZER]
    if has_flags or build.needs_own_libraries:
        return False
    paths = _list_compilers(provisioned)
    own_compiler = compilers.commands["c"].words[0]
    return bool(paths) and all(is_same_compiler(Path(path), Path(own_compiler)) for path in paths)


def _list_compilers(provisioned: Provisioned) -> list[str]:
    log = bypass.read_log(provisioned.build.folders.build_tree)
    return sorted({compilation.compiler for compilation in log})


def _name_compilers(provisioned: Provisioned) -> str:
    return " or ".join(_list_compilers(provisioned)) or "a compiler that is named by its path"


def _describe_file(file: Path, provisioned: Provisioned) -> str:
    source = os.path.basename(bypass.read_stamp(file) or "") or "code"
    compilers = _name_compilers(provisioned)
    return f"{file.name} has {source} as {compilers} compiled it, {_MESSAGE_ENDING}"


def _make_failure(provisioned: Provisioned) -> Failure:
    return Failure(FailureKind.WRONG_COMPILER, _name_compilers(provisioned))
