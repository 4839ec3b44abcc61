"""What each sanitizer is told, with the user's own options between ours."""

import re
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from msgspec import Struct

from manycell.axes import CUDA, SANITIZER, Cell
from manycell.axes.sanitizer import Sanitizers
from manycell.config.shapes import split_words
from manycell.runtimes.sanitized import REPORTS, SanitizerTools, quoted_option
from manycell.suites.sanitizers.reports import BEGIN, END
from manycell.system.errors import StageError
from manycell.workspace.folders import CellFolders

_USUAL = {
    # A test may ask for too much memory on purpose.
    "asan": "allocator_may_return_null=1:detect_stack_use_after_return=1",
    "ubsan": "print_stacktrace=1:print_summary=1:report_error_type=1",
    "tsan": "allocator_may_return_null=1:second_deadlock_stack=1",
}
HALTING = "halt_on_error=1"
"""For a UBSan whose reports cannot be had in a file."""
_VALUE = r"""("[^"]+"|'[^']+'|[^\s:,]+)"""
_FOR_VALGRIND = """-q --vgdb=no --num-callers=30 --fullpath-after= --track-origins=yes
--show-leak-kinds=definite --errors-for-leak-kinds=definite --keep-debuginfo=yes"""


class SanitizerSettings(Struct, frozen=True):
    cell: Cell
    active: Sanitizers
    """Also those that the project's own flags have asked for."""
    tools: SanitizerTools
    folders: CellFolders
    env: Mapping[str, str]
    is_emulated: bool
    symbolizer: Path | None

    @property
    def _reports(self) -> Path:
        return self.folders.work / REPORTS

    @property
    def _has_second_of_its_own(self) -> bool:
        """Beside ASan, gcc's UBSan ignores `log_path`. Only a sanitizer's cell mends that."""
        return self.active.has_shadow_memory and "ubsan" not in self.cell[SANITIZER].names

    @property
    def finds_leaks(self) -> bool:
        return self.active.valgrind or ("asan" in self.active.names and not self.is_emulated)

    def variables(self, who: str, more: Mapping[str, str] = MappingProxyType({})) -> dict[str, str]:
        """`who` starts the names of the reports' files."""
        variables = {}
        for name in self.active.compiled:
            parts = [
                _USUAL[name],
                self._users(variable := f"{name.upper()}_OPTIONS"),
                more.get(name),
            ]
            if self.symbolizer:
                parts.insert(0, f"external_symbolizer_path={quoted_option(self.symbolizer)}")
            if name == "ubsan" and who == "program" and self._has_second_of_its_own:
                parts.insert(0, HALTING)
            if name == "asan":
                # CUDA maps memory where ASan would leave a gap, and QEMU has no ptrace.
                parts += ["protect_shadow_gap=0"] * bool(self.cell[CUDA])
                parts += ["detect_leaks=0"] * self.is_emulated
            parts += ["color=never", f"log_path={quoted_option(self._reports / f'{who}-{name}')}"]
            variables[variable] = ":".join(filter(None, parts))
        if "LSAN_OPTIONS" in self.env:
            variables["LSAN_OPTIONS"] = self._users("LSAN_OPTIONS")
        return variables

    def _users(self, variable: str) -> str:
        """Tests run in several folders, so a file is looked for beside the matrix file."""

        def absolute(found: re.Match[str]) -> str:
            file = self._file(variable, found[1].strip("'\""))
            return f"suppressions={quoted_option(file)}"

        text = re.sub(rf"\blog_path={_VALUE}", "", self.env.get(variable, ""))
        return re.sub(f"suppressions={_VALUE}", absolute, text)

    def _file(self, variable: str, name: str) -> Path:
        if not (file := self.folders.users_project / name).is_file():
            raise StageError(f"there is no {file}. Correct `suppressions` in {variable}")
        return file

    def _words(self, variable: str) -> list[str]:
        try:
            words = split_words(self.env.get(variable, ""))
        except ValueError as error:
            raise StageError(f"{error}. Correct {variable}") from None
        files = [word.partition("=") if word[:15] == "--suppressions=" else None for word in words]
        return [
            f"--suppressions={self._file(variable, file[2])}" if file else word
            for word, file in zip(words, files, strict=True)
        ]

    def _log(self, name: str) -> str:
        return f"{str(self._reports).replace('%', '%%')}/{name}.%p"

    def valgrind(self, who: str, *, leaks_at_exit: bool) -> list[str]:
        """Empty in any other cell."""
        if not self.active.valgrind:
            return []
        return [
            str(self.tools.program),
            *_FOR_VALGRIND.split(),
            f"--leak-check={'full' if leaks_at_exit else 'no'}",
            *self._words("VALGRIND_OPTS"),
            *("--command-line-only=yes", f"--error-markers={BEGIN},{END}"),
            f"--log-file={self._log(f'{who}-valgrind')}",
        ]

    @property
    def gpu_prefix(self) -> list[str]:
        """Tests provoke errors of the API on purpose, and libraries probe with them."""
        if not (tool := self.cell[SANITIZER].gpu_tool):
            return []
        return [
            *(str(self.tools.program), "--tool", tool, "--target-processes", "all"),
            *("--require-cuda-init", "no", "--report-api-errors", "no", "--print-limit", "0"),
            *self._words("COMPUTE_SANITIZER_OPTIONS"),
            *("--log-file", self._log("gpu")),
        ]
