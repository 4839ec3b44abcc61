"""The options for each sanitizer: manycell's defaults, then the user's, then the required ones."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from manycell.axes import CUDA, GPU, SANITIZER, Cell
from manycell.axes.gpu import EMULATED
from manycell.axes.sanitizer import Sanitizers
from manycell.config.shapes import split_words
from manycell.instruments.sanitizers.files import REPORTS_LINK
from manycell.instruments.sanitizers.reports import VALGRIND_BEGIN, VALGRIND_END
from manycell.system.errors import StageError
from manycell.system.process.exit_relay import make_relay_prefix
from manycell.workspace.folders import CellFolders

ProcessKind = Literal["program", "python"]
"""What a sanitizer runs in. The names of its reports' files start with this."""

HALT_ON_ERROR = "halt_on_error=1"
"""Makes UBSan end the program at an error, for cases where its report cannot go to a file."""
_USUAL_OPTIONS = {
    # A test may ask for too much memory on purpose.
    "asan": "allocator_may_return_null=1:detect_stack_use_after_return=1",
    "ubsan": "print_stacktrace=1:print_summary=1:report_error_type=1",
    "tsan": "allocator_may_return_null=1:second_deadlock_stack=1",
}
_USUAL_VALGRIND_OPTIONS = (
    *("-q", "--vgdb=no", "--num-callers=30", "--fullpath-after=", "--track-origins=yes"),
    *("--show-leak-kinds=definite", "--errors-for-leak-kinds=definite", "--keep-debuginfo=yes"),
)
# The value of one option in a variable such as ASAN_OPTIONS.
_VALUE = r"""("[^"]+"|'[^']+'|[^\s:,]+)"""


def quote_path(path: Path) -> str:
    """Return a path as a value in the sanitizers' variables, which know no escapes."""
    quote = "'" if '"' in str(path) else '"'
    return f"{quote}{path}{quote}"


class SanitizerSettings(Struct, frozen=True, kw_only=True):
    """The sanitizers that see one suite, and all that their options depend on."""

    cell: Cell
    active: Sanitizers
    """The cell's own, and those that the project's flags have asked for."""
    program: Path | None
    """valgrind or compute-sanitizer."""
    folders: CellFolders
    env: Mapping[str, str]
    """The tests' variables, which have the user's options."""
    is_emulated: bool
    symbolizer: Path | None

    @property
    def reports_link(self) -> Path:
        """The link to the folder that gets the reports."""
        return self.folders.work / REPORTS_LINK

    @property
    def finds_leaks(self) -> bool:
        """Whether any of the sanitizers can look for leaks here."""
        return self.active.has_valgrind or ("asan" in self.active.names and not self.is_emulated)

    def list_variables(
        self, kind: ProcessKind, more_options: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        """Return variables such as ASAN_OPTIONS. `more_options` is keyed by sanitizer name."""
        variables = {}
        for name in self.active.compiled:
            variable = f"{name.upper()}_OPTIONS"
            options = [
                *self._list_overridable_options(name, kind),
                self._read_users_options(variable),
                more_options.get(name, "") if more_options else "",
                *self._list_required_options(name, kind),
            ]
            variables[variable] = ":".join(option for option in options if option)
        if "LSAN_OPTIONS" in self.env:
            variables["LSAN_OPTIONS"] = self._read_users_options("LSAN_OPTIONS")
        return variables

    def list_valgrind_words(self, kind: ProcessKind) -> list[str]:
        """Return the command that starts a process under valgrind, or [] without valgrind."""
        if not self.active.has_valgrind:
            return []
        return [
            str(self.program),
            *_USUAL_VALGRIND_OPTIONS,
            # Python asks for its leak checks itself.
            "--leak-check=full" if kind == "program" else "--leak-check=no",
            *self._read_users_words("VALGRIND_OPTS"),
            "--command-line-only=yes",
            f"--error-markers={VALGRIND_BEGIN},{VALGRIND_END}",
            f"--log-file={self._name_log_file(f'{kind}-valgrind')}",
        ]

    def list_gpu_tool_words(self) -> list[str]:
        """Return the command that starts a test under compute-sanitizer, if that is active."""
        tool = self.active.gpu_tool
        if not tool:
            return []
        words = [
            str(self.program),
            *("--tool", tool),
            *("--target-processes", "all"),
            *("--require-cuda-init", "no"),
            # Tests provoke errors of the API on purpose, and libraries probe with them.
            *("--report-api-errors", "no"),
            *("--print-limit", "0"),
            *self._read_users_words("COMPUTE_SANITIZER_OPTIONS"),
            *("--log-file", self._name_log_file("gpu")),
        ]
        return make_relay_prefix(words, note=self.reports_link / "gpu-relay")

    def _list_overridable_options(self, name: str, kind: ProcessKind) -> list[str]:
        options = []
        # Beside ASan, gcc's UBSan ignores `log_path`. reporting.c mends that, but only a cell whose
        # axis names UBSan has it.
        is_unmended = self.active.has_shadow_memory and "ubsan" not in self.cell[SANITIZER].names
        if name == "ubsan" and kind == "program" and is_unmended:
            options.append(HALT_ON_ERROR)
        if name == "tsan" and self.cell[GPU] == EMULATED:
            # A process would wait for a second at its exit if the emulator's timer still runs.
            options.append("atexit_sleep_ms=0")
        if self.symbolizer:
            options.append(f"external_symbolizer_path={quote_path(self.symbolizer)}")
        return [*options, _USUAL_OPTIONS[name]]

    def _list_required_options(self, name: str, kind: ProcessKind) -> list[str]:
        options = []
        if name == "asan" and self.cell[CUDA]:
            # CUDA maps memory where ASan would leave a gap.
            options.append("protect_shadow_gap=0")
        if name == "asan" and self.is_emulated:
            # QEMU has no ptrace.
            options.append("detect_leaks=0")
        log_path = quote_path(self.reports_link / f"{kind}-{name}")
        return [*options, "color=never", f"log_path={log_path}"]

    def _read_users_options(self, variable: str) -> str:
        """Return a variable without its `log_path`, and with its suppressions' full path."""

        def make_absolute(option: re.Match[str]) -> str:
            file = self._find_suppressions(variable, option[1].strip("'\""))
            return f"suppressions={quote_path(file)}"

        options = re.sub(rf"\blog_path={_VALUE}", "", self.env.get(variable, ""))
        return re.sub(f"suppressions={_VALUE}", make_absolute, options)

    def _read_users_words(self, variable: str) -> list[str]:
        """Return the words of a variable, with its suppressions' full paths."""
        try:
            given = split_words(self.env.get(variable, ""))
        except ValueError as error:
            raise StageError(f"{error}. Correct {variable}") from None
        words = []
        for word in given:
            option, equals, file = word.partition("=")
            if option == "--suppressions" and equals:
                words.append(f"{option}={self._find_suppressions(variable, file)}")
            else:
                words.append(word)
        return words

    def _find_suppressions(self, variable: str, name: str) -> Path:
        """Return the full path of a suppressions file, since tests run in several folders.

        `name` is relative to the matrix file's folder.
        """
        file = self.folders.users_project / name
        if not file.is_file():
            raise StageError(f"there is no {file}. Correct `suppressions` in {variable}")
        return file

    def _name_log_file(self, stem: str) -> str:
        """Return a path in which valgrind and compute-sanitizer replace %p by the process's id."""
        folder = str(self.reports_link).replace("%", "%%")
        return f"{folder}/{stem}.%p"
