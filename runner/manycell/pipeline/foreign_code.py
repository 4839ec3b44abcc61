"""Failing a cell whose tests would use code that was compiled past its driver.

Such "foreign" code has neither the cell's compiler nor its flags. It is known by the stamp that
`driver.bypass` gives it, or else through `provenance`. A program for the host may be a generator,
so that fails the cell only if a suite runs it or makes it. A binary that does not show where its
code is from makes a suite `partial`.
"""

import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from manycell.artifacts import elf, magic
from manycell.artifacts.headers import is_binary_for, is_loadable_binary
from manycell.builders.base import BuildOutput
from manycell.driver import bypass
from manycell.driver.command_line import FORTRAN_ENDINGS
from manycell.host import machine
from manycell.host.compilers import is_same_compiler
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import Conclusion
from manycell.pipeline.products import Provisioned
from manycell.pipeline.provenance import (
    UNKNOWN_COMPILER,
    ForeignCode,
    Provenance,
    UnknownCode,
    needs_driver,
)
from manycell.system.files import read_text, write_atomic
from manycell.system.keys import FileStamp, stamp_file
from manycell.system.words import abbreviate_list

_CANNOT_EXECUTE = 126
_MESSAGE_ENDING = "without the cell's compiler and flags"
_UNKNOWN_CODE = (
    "the cell's compiler has not linked {}, whose code may lack that compiler or its flags; "
    "link with `$CC`, or copy a ready-made binary with `cp -p`"
)

_Findings = dict[Path, ForeignCode | UnknownCode]


class ForeignCodeFinder:
    """Looks for foreign code in binaries, as of what the cell's logs say so far."""

    def __init__(self, provisioned: Provisioned) -> None:
        self.provenance = Provenance(provisioned)
        self.compilations = bypass.read_log(provisioned.build.folders.build_tree)
        self._compilers = sorted({compilation.compiler for compilation in self.compilations})
        self._commands = provisioned.build.compilers.commands
        self.is_bypass_harmless = (
            bool(self.compilations)
            and not needs_driver(provisioned)
            and all(map(self._is_by_own_compiler, self.compilations))
        )
        """Whether the paths have led to the cell's own compilers, which need no flags."""

    def find_code_in(self, binary: Path) -> ForeignCode | UnknownCode | None:
        """Return the foreign or unknown code in a program or a library, if it has any."""
        source = bypass.read_stamp(binary) if magic.is_compiled(binary) else None
        if source is None:
            return self.provenance.find_code_in(binary)
        if self.is_bypass_harmless:
            return None
        compilers = " or ".join(self._compilers) or "a compiler that is named by its path"
        return ForeignCode(binary.name, os.path.basename(source) or "code", compilers)

    def _is_by_own_compiler(self, compilation: bypass.Compilation) -> bool:
        role = "fortran" if compilation.source.endswith(FORTRAN_ENDINGS) else "c"
        own = self._commands.get(role)
        return own is not None and is_same_compiler(Path(compilation.compiler), Path(own.words[0]))


def check_built_binaries(provisioned: Provisioned, output: BuildOutput) -> dict[str, Failure]:
    """Return a message for each file of a build that has foreign code, and is no generator."""
    if not provisioned.recipe.system.compiles or not _can_tell_foreign_code(provisioned):
        return {}
    finder = ForeignCodeFinder(provisioned)
    checked = output.files
    if not output.wheel:
        checked = [
            file for file in checked if not (magic.is_archive(file) or _is_host_program(file))
        ]
    found = [code for code in map(finder.find_code_in, checked) if isinstance(code, ForeignCode)]
    found = found or finder.provenance.list_linked_code()
    if found:
        return {_describe_code(code): _make_failure(code.compiler) for code in found}

    if finder.is_bypass_harmless:
        return {}
    others = finder.provenance.name_other_compilers(output.files)
    if others:
        return {f"the binaries were made by {others}, {_MESSAGE_ENDING}": _make_failure(others)}
    return {}


class ForeignCodeGuard:
    """Finds out whether each suite runs or makes a binary whose code has bypassed the driver.

    It reads the build's files only as it is made. Later, `--changed` would take them for the tests'
    inputs.
    """

    def __init__(self, provisioned: Provisioned) -> None:
        self._provisioned = provisioned
        self._folders = provisioned.build.folders
        self._started_log = self._folders.work / "bypassed-programs"
        finder = ForeignCodeFinder(provisioned)
        self._earlier_compilations = len(finder.compilations)
        self._earlier_link_log_length = finder.provenance.log_length
        self._built = self._examine_binaries(finder, self._folders.walk_generated_files())
        self._programs = [
            (file, code)
            for file, code in self._built.items()
            if isinstance(code, ForeignCode) and _is_host_program(file)
        ]
        """The host programs with foreign code. The log has the number of each that has started."""
        self._earlier_files: dict[Path, FileStamp] = {}

    def prepare_files(self) -> None:
        """Replace each foreign host program with a script that notes its start, and fails."""
        self._started_log.unlink(missing_ok=True)
        for number, (file, code) in enumerate(self._programs):
            # A temporary file of the build is gone by now.
            if file.exists():
                self._replace_program(file, number, code)
        self._earlier_files = self._stamp_files()

    def conclude(self) -> Conclusion | None:
        """Return the suite's failure if it has used foreign code, or `partial` if it may have."""
        finder = ForeignCodeFinder(self._provisioned)
        new_files = self._list_new_files()
        made = self._examine_binaries(finder, new_files)
        kept = {file: code for file, code in self._built.items() if file not in new_files}
        return self._find_failure(finder, made) or self._find_doubt(kept | made)

    def _find_failure(self, finder: ForeignCodeFinder, made: _Findings) -> Conclusion | None:
        found = self._list_started_programs() + self._list_new_code(finder, made)
        problems = {_describe_code(code): code.compiler for code in found}
        if not finder.is_bypass_harmless:
            # The binary that has such a source may be gone by now.
            for compiler, source in finder.compilations[self._earlier_compilations :]:
                if source in self._folders.snapshot.names_by_base_name:
                    problems[f"{compiler} has compiled {source}, {_MESSAGE_ENDING}"] = compiler
        if not problems:
            return None
        message, compiler = next(iter(problems.items()))
        return Conclusion("failed", message, "\n".join(problems), failure=_make_failure(compiler))

    def _find_doubt(self, findings: _Findings) -> Conclusion | None:
        # No compiler of the cell has had a part in a ready-made wheel.
        if not self._provisioned.recipe.system.compiles:
            return None
        names = [
            code.file for code in self._drop_temporary(findings) if isinstance(code, UnknownCode)
        ]
        if not names:
            return None
        return Conclusion("partial", _UNKNOWN_CODE.format(abbreviate_list(sorted(set(names)), 3)))

    def _list_started_programs(self) -> list[ForeignCode]:
        if not self._started_log.exists():
            return []
        numbers = read_text(self._started_log).split()
        return [self._programs[int(number)][1] for number in numbers]

    def _list_new_files(self) -> list[Path]:
        return [
            file
            for file, file_stamp in self._stamp_files().items()
            if self._earlier_files.get(file) != file_stamp
        ]

    def _list_new_code(self, finder: ForeignCodeFinder, made: _Findings) -> list[ForeignCode]:
        found = [code for code in self._drop_temporary(made) if isinstance(code, ForeignCode)]
        found = found or finder.provenance.list_linked_code(self._earlier_link_log_length)
        # If the project is a compiler, its tests use what it makes of their sources.
        return [code for code in found if code.compiler != UNKNOWN_COMPILER]

    def _drop_temporary(self, findings: _Findings) -> list[ForeignCode | UnknownCode]:
        """Return the findings but for temporary binaries, which may be a JIT's or a tool's."""
        return [
            code for file, code in findings.items() if not file.is_relative_to(self._folders.tmp)
        ]

    def _stamp_files(self) -> dict[Path, FileStamp]:
        file_stamps = {}
        for file in self._folders.walk_generated_files():
            # It may be a link that leads nowhere.
            with suppress(OSError):
                file_stamps[file] = stamp_file(file)
        return file_stamps

    def _examine_binaries(self, finder: ForeignCodeFinder, files: Iterable[Path]) -> _Findings:
        if not _can_tell_foreign_code(self._provisioned):
            return {}
        # Looking for a stamp means reading each binary whole.
        find_code_in = (
            finder.find_code_in if finder.compilations else finder.provenance.find_code_in
        )
        found = {}
        for file in filter(is_loadable_binary, files):
            # A process that a test has left may still be deleting its files.
            with suppress(FileNotFoundError):
                code = find_code_in(file)
                if code:
                    found[file] = code
        return found

    def _replace_program(self, file: Path, number: int, code: ForeignCode) -> None:
        lines = [
            "#!/bin/sh",
            f"echo {number} >> {shlex.quote(str(self._started_log))}",
            f"echo {shlex.quote(_describe_code(code))} >&2",
            f"exit {_CANNOT_EXECUTE}",
        ]
        status = file.stat()
        write_atomic(file, "\n".join(lines) + "\n", executable=True)
        # With another time, make would build the program again, or what it has generated.
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def _can_tell_foreign_code(provisioned: Provisioned) -> bool:
    """Return whether a cell has a driver, and no instrument that compiles in its place."""
    has_other_compiler = any(effects.has_own_compiler for effects in provisioned.recipe.effects)
    return bool(provisioned.build.compilers.toolset) and not has_other_compiler


def _is_host_program(file: Path) -> bool:
    if not is_binary_for(file, machine.detect_host()):
        return False
    if magic.is_elf(file):
        return elf.read_interpreter(file) is not None
    return not file.suffix


def _describe_code(code: ForeignCode) -> str:
    return f"{code.file} has {code.source} as {code.compiler} compiled it, {_MESSAGE_ENDING}"


def _make_failure(compiler: str) -> Failure:
    return Failure(FailureKind.WRONG_COMPILER, compiler)
