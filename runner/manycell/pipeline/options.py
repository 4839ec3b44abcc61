"""What the command line says about each cell of a run."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from manycell.model.results import Run
from manycell.system.errors import UsageError

USUAL_SEED = 666
# The options of pytest whose value may look like the path of a test.
_TAKES_A_PATH = re.compile(r"-[ckmop]|--(cov|deselect|ignore|basetemp|[\w-]*(dir|path|storage))")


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
        """The options that narrow the tests, as results.json stores them."""
        words = []
        for suite in self.suites:
            words += ["--suite", suite]
        for glob in self.tests:
            words += ["--test", glob]
        return [*words, *self.pytest_args, *self.chosen]


def read_stored_options(run: Run, matrix_folder: Path) -> CellOptions:
    """Return a stored run's options without its test filters."""
    words = run.selection
    while words[:1] in (["--suite"], ["--test"]):
        words = words[2:]
    rerun = run.cells[0].rerun
    wheels = rerun[rerun.index("--wheels") + 1] if "--wheels" in rerun else None
    pytest_args = split_pytest_args(words, matrix_folder).options
    return CellOptions(seed=run.seed, pytest_args=pytest_args, wheels=wheels)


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
        if not path:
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
    return None
