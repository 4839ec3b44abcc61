"""The options with which a cell has run, as results.json stores them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

USUAL_SEED = 666

# Matches -k and -m, also with flags before them or the value behind them, as in "-xkheader".
_SHORT_FILTER = re.compile(r"-(?P<flags>[xvqsl]*)(?P<filter>[km])(?P<value>.*)", re.DOTALL)
_LONG_FILTERS_WITH_VALUE = ("--deselect", "--ignore", "--ignore-glob")
_FILTER_FLAGS = ("--lf", "--last-failed", "--sw", "--stepwise", "--sw-skip", "--stepwise-skip")
# These change only what pytest prints, or after how many failures it stops.
_HARMLESS_WITH_VALUE = ("-r", "--tb", "--color", "--durations", "--maxfail", "--show-capture")
_HARMLESS_FLAG = re.compile(r"-[xvqsl]+|-r\w+|--(verbose|quiet|exitfirst|showlocals|full-trace)")


class TestFilters(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The options that have left out some of a cell's tests."""

    # Otherwise pytest tries to collect this class wherever a unit test imports it.
    __test__ = False

    suites: tuple[str, ...] = ()
    """The names of `--suite`."""
    globs: tuple[str, ...] = ()
    """The globs of `--test`."""
    pytest_args: tuple[str, ...] = ()
    """pytest's own filters with their values, such as `-k header`."""
    chosen: tuple[str, ...] = ()
    """The ids, files and folders that were named after `--`, from the matrix file's folder."""

    @property
    def narrows_suites(self) -> bool:
        """Whether a suite that has run may have left out some of its tests."""
        return bool(self.globs or self.pytest_args or self.chosen)

    @property
    def is_empty(self) -> bool:
        """Whether no suite and no test was left out."""
        return not self.suites and not self.narrows_suites


class ClusterOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The options that have sent a cell to a cluster."""

    scheduler: str
    tls_ca_file: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    insecure: bool = False


class RecordedOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that it takes to run a cell again in the same way. Secrets in it are masked.

    Paths are absolute, or start from the folder in which the run was started.
    """

    cell_id: str = ""
    """The id that selects the cell on its host. A merge may give the cell's result another."""
    program: tuple[str, ...] = ("manycell", "run")
    """The words that start a run."""
    config: str | None = None
    """The matrix file, if `-c` has named one."""
    matrix_folder: str = "."
    """The folder of the matrix file."""
    reports: str | None = None
    seed: int = USUAL_SEED
    wheels: str | None = None
    device: str | None = None
    offline: bool = False
    strict: bool = False
    build_only: bool = False
    cluster: ClusterOptions | None = None
    pytest_args: tuple[str, ...] = ()
    """The words after `--` that are no filters, such as `-W error`."""
    filters: TestFilters = TestFilters()

    @property
    def runs_all_tests(self) -> bool:
        """Whether the cell was to run every test of every suite."""
        return self.filters.is_empty and not self.build_only


class Conditions(NamedTuple):
    """The options that can change a result. Results are comparable only if these are equal."""

    wheels: str | None = None
    device: str | None = None
    seed: int = USUAL_SEED
    pytest_args: tuple[str, ...] = ()


def extract_conditions(options: RecordedOptions) -> Conditions:
    """Return those of a cell's options that can change the result of a test."""
    pytest_args = []
    words = iter(options.pytest_args)
    for word in words:
        if word in _HARMLESS_WITH_VALUE:
            next(words, None)
            continue
        option_name = word.partition("=")[0]
        if option_name not in _HARMLESS_WITH_VALUE and not _HARMLESS_FLAG.fullmatch(word):
            pytest_args.append(word)
    return Conditions(
        wheels=options.wheels,
        device=options.device,
        seed=options.seed,
        pytest_args=tuple(pytest_args),
    )


class PytestOptionGroups(NamedTuple):
    """pytest's options with their values, by whether they leave out tests."""

    filters: tuple[str, ...]
    others: tuple[str, ...]


def separate_pytest_filters(pytest_args: Sequence[str]) -> PytestOptionGroups:
    """Tell the options that select tests, such as -k, from the rest of pytest's options."""
    filters = []
    others = []
    is_filter_value = False
    for word in pytest_args:
        short_filter = _SHORT_FILTER.fullmatch(word)
        if is_filter_value:
            filters.append(word)
            is_filter_value = False
        elif short_filter:
            if short_filter["flags"]:
                others.append(f"-{short_filter['flags']}")
            filters.append(f"-{short_filter['filter']}{short_filter['value']}")
            is_filter_value = not short_filter["value"]
        elif word in _FILTER_FLAGS or word.partition("=")[0] in _LONG_FILTERS_WITH_VALUE:
            filters.append(word)
            is_filter_value = word in _LONG_FILTERS_WITH_VALUE
        else:
            others.append(word)
    return PytestOptionGroups(filters=tuple(filters), others=tuple(others))
