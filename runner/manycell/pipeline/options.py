"""What the command line says about each cell of a run."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from manycell.model.options import USUAL_SEED, RecordedOptions
from manycell.pipeline import conftest_options
from manycell.system.errors import UsageError

# The options of pytest whose value may look like the path of a test.
_TAKES_A_PATH = re.compile(
    r"-[xvqsl]*[ckmop]|--(cov|deselect|ignore|basetemp|[\w-]*(dir|path|storage))"
)
# Matches what a masked secret has become, such as "[$API_TOKEN]".
_SECRET_PLACEHOLDER = re.compile(r"\[\$(\w+)\]")


class CellOptions(Struct, frozen=True, kw_only=True):
    """The command-line options that affect how a cell runs."""

    seed: int = USUAL_SEED
    suites: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    chosen: tuple[str, ...] = ()
    """The tests that are named after `--`."""
    tests: tuple[str, ...] = ()
    """The globs of `--test`."""
    wheels: str | None = None
    """A folder of ready-made wheels, relative to the matrix file."""
    build_only: bool = False
    changed: bool = False
    offline: bool = False
    recreate_before: float = 0
    """With --recreate, the time at which the run began."""
    device: str | None = None
    locking: bool = False
    """Whether the lock is being made, and so is bound to be out of date."""

    @property
    def selection(self) -> list[str]:
        """The filters and the words after `--`, as results.json shows them to people."""
        words = []
        for suite in self.suites:
            words += ["--suite", suite]
        for glob in self.tests:
            words += ["--test", glob]
        return [*words, *self.pytest_args, *self.chosen]


def restore_cell_options(recorded: RecordedOptions) -> CellOptions:
    """Return the options with which a cell has run, without its test filters."""
    return CellOptions(
        seed=recorded.seed,
        pytest_args=tuple(_restore_secrets(word) for word in recorded.pytest_args),
        wheels=recorded.wheels,
        # A worker's GPU is none of this machine's.
        device=None if recorded.cluster else recorded.device,
    )


def _restore_secrets(word: str) -> str:
    """Return a stored word with each variable's value in the place of its placeholder."""
    return _SECRET_PLACEHOLDER.sub(lambda match: os.environ.get(match[1], match[0]), word)


class PytestWords(NamedTuple):
    """The arguments after `--`, split into pytest's options and the tests that they name."""

    options: tuple[str, ...]
    tests: tuple[str, ...]
    """Ids, files and folders, from the matrix file's folder. They narrow the suites' own paths."""


def split_pytest_args(words: Sequence[str], matrix_folder: Path) -> PytestWords:
    """Tell the tests that are named among pytest's arguments from its options."""
    options = []
    tests = []
    for previous, word in zip(["", *words], words, strict=False):
        if re.search("[\ud800-\udfff]", word):
            raise UsageError(f"the argument {word!a} is not valid text. Type it again.")
        is_option = word.startswith("-") or _TAKES_A_PATH.fullmatch(previous)
        path = None if is_option else _find_test_path(word, matrix_folder)
        if not path or conftest_options.takes_value(previous, matrix_folder):
            options.append(word)
            continue
        name = Path(os.path.relpath(path.resolve(), matrix_folder)).as_posix()
        if name != ".":
            _, separator, rest = word.partition("::")
            tests.append(name + separator + rest)
    return PytestWords(tuple(options), tuple(tests))


def _find_test_path(word: str, matrix_folder: Path) -> Path | None:
    """Return the module or the folder that a word names, from here or from the matrix file."""
    name, separator, _ = word.partition("::")
    if not name:
        return None
    for path in (Path.cwd() / name, matrix_folder / name):
        if os.path.exists(path):
            return path if separator or name.endswith(".py") or path.is_dir() else None
    # The build may write this module, and then only the cells have it.
    if separator and name.endswith(".py"):
        return Path.cwd() / name
    return None
