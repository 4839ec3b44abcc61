"""The outcomes and timings of earlier runs, kept as one small file for each in reports/history."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from manycell.model.options import Conditions, RecordedOptions, extract_conditions
from manycell.model.results import (
    OUTCOME_LETTERS,
    CellResult,
    CellStatus,
    KernelUsage,
    Run,
    TestKey,
)
from manycell.system.files import write_atomic
from manycell.system.keys import compute_key

NO_RECORD_LETTER = " "
"""The letter in `PastCell.outcomes` for a test of which the cell has no record."""

_FORMAT = 1
# Example: run-20260102T030405678-0a1b2c3d.json. Other files in the folder are the user's.
_FILE_NAME = re.compile(r"run-\d{8}T\d{9}-[0-9a-f]{8}\.json")
_DATE_DIGITS = len("YYYYMMDD")
_DATE_AND_TIME_DIGITS = len("YYYYMMDDhhmmssmmm")
_CELLS_HASH_LENGTH = 8
_INPUTS_HASH_LENGTH = 16


class PastCell(Struct, frozen=True):
    """What the history keeps of a `CellResult`."""

    id: str
    """The cell's id."""
    axes: dict[str, str]
    """The cell's value on each axis, by which it is recognised in a later run."""
    status: CellStatus
    """How the cell has ended."""
    machine: str
    """A description of the computer that has run the cell."""
    runtime: str | None
    """What has run the cell's programs, such as "native" or "qemu"."""
    outcomes: str
    """The letter of the outcome of each test in `PastRun.tests`, in that order."""
    timings: dict[str, float]
    """Only in older files: the median seconds of each benchmark by its id, of whichever suite."""
    asserts: bool | None = None
    """Whether the build has left NDEBUG undefined, or None if that was not recorded."""
    stages: dict[str, bool] | None = None
    """Whether each stage that ended has worked, by its name. Older files have None."""
    suite_timings: dict[str, dict[str, float]] = {}
    """The median seconds of each benchmark that the run has measured, by its suite and its id."""
    suite_instructions: dict[str, dict[str, float]] = {}
    """The instructions of each benchmark that the run has counted, by its suite and its id."""
    conditions: dict[str, str] | None = None
    """A key for the options that could change a stage's results, by the name of the stage.

    A stage with the usual options has no entry. Older files have None.
    """
    runs_all_tests: bool = True
    """Whether the cell was to run every test of every suite."""
    cached: bool = False
    """Whether the outcomes are those of an earlier pass."""
    allow_failure: bool = False
    """Whether the matrix file let the cell fail."""
    kernels: dict[str, tuple[int, int, int]] = {}
    """The `figures` of each CUDA kernel, by its `name_kernel_key`."""

    @property
    def known_stages(self) -> dict[str, bool]:
        """Whether each stage has worked. An older file tells only whether the cell was built."""
        if self.stages:
            return self.stages
        has_test_records = bool(self.outcomes.strip())
        if has_test_records or self.status in ("passed", "partial", "built"):
            return {"build": True, "inspect": True}
        return {}


class PastRun(Struct, frozen=True):
    """What the history keeps of a `Run`: the content of one file."""

    format: int
    """The version of this structure."""
    started: str
    """When the run began, in UTC and in ISO 8601."""
    tests: list[TestKey]
    """The suite and the id of each test that any of the cells has recorded."""
    cells: list[PastCell]
    """The cells, in the order of `Run.cells`."""
    commit: str | None = None
    """The hash of the project's git commit, if there is one."""
    commit_title: str = ""
    """The first line of that commit's message."""
    dirty: bool = False
    """Whether the project had uncommitted changes."""
    inputs: str = ""
    """A hash of what else can change a result: the seed, the options and the untracked files."""
    has_all_cells: bool = True
    """Whether the run has left out no cell of the matrix."""
    files_key: str = ""
    """A hash that changes when any of the project's files is written, or empty if unknown."""

    @property
    def clean_commit(self) -> str | None:
        """The commit, if the run has tested exactly that, without uncommitted changes."""
        if self.dirty:
            return None
        return self.commit


def condense_run(run: Run) -> PastRun:
    """Return what the history keeps of a run."""
    test_keys = _list_test_keys(run)
    return PastRun(
        format=_FORMAT,
        started=run.started,
        tests=test_keys,
        cells=[condense_cell(result, run, test_keys) for result in run.cells],
        commit=run.commit,
        commit_title=run.commit_title,
        dirty=run.dirty,
        inputs=compute_inputs_key(run.seed, run.selection, run.untracked),
        has_all_cells=run.has_all_cells,
        files_key=run.files_key,
    )


def compute_inputs_key(seed: int, selection: list[str], untracked: str) -> str:
    """Return the value of `PastRun.inputs` for a run with these fields."""
    return compute_key(seed, selection, untracked)[:_INPUTS_HASH_LENGTH]


def _list_test_keys(run: Run) -> list[TestKey]:
    """Return each test of a run once, in the order in which the cells have them."""
    test_keys = []
    for result in run.cells:
        test_keys += [(test.suite, test.id) for test in result.tests]
    return list(dict.fromkeys(test_keys))


def condense_cell(result: CellResult, run: Run, test_keys: list[TestKey]) -> PastCell:
    """Return what the history keeps of a cell, with a letter for each of the run's tests."""
    letter_by_test = {(test.suite, test.id): OUTCOME_LETTERS[test.outcome] for test in result.tests}
    outcomes = "".join(letter_by_test.get(test_key, NO_RECORD_LETTER) for test_key in test_keys)
    timings: dict[str, dict[str, float]] = {}
    counts: dict[str, dict[str, float]] = {}
    # The timings of a cached cell were measured by an earlier run.
    if not result.cached:
        for benchmark in result.benchmarks:
            if benchmark.median_seconds is not None:
                timings.setdefault(benchmark.suite, {})[benchmark.id] = benchmark.median_seconds
            if benchmark.instructions is not None:
                counts.setdefault(benchmark.suite, {})[benchmark.id] = benchmark.instructions
    return PastCell(
        id=result.id,
        axes=result.axes,
        status=result.status,
        machine=result.machine,
        runtime=result.runtime,
        outcomes=outcomes,
        timings={},
        asserts=result.asserts,
        stages=summarise_stages(result),
        suite_timings=timings,
        suite_instructions=counts,
        conditions=summarise_conditions(result, run),
        runs_all_tests=result.options.runs_all_tests,
        cached=result.cached,
        allow_failure=result.allow_failure,
        kernels={name_kernel_key(kernel): kernel.figures for kernel in result.kernels},
    )


def name_kernel_key(kernel: KernelUsage) -> str:
    """Return a short key for a kernel and its target, since a template's name can take pages."""
    return compute_key(kernel.name, kernel.sm)[:_INPUTS_HASH_LENGTH]


def summarise_conditions(result: CellResult, run: Run) -> dict[str, str]:
    """Return a key for each stage that has run with unusual options, which is equal if they are."""
    options_by_stage: dict[str, set[RecordedOptions]] = defaultdict(set)
    for stage in result.stages:
        options_by_stage[stage.name].add(stage.options or result.options)
    # In a merge, a suite's tests can come from jobs with different options.
    for suite, options in {(test.suite, test.options) for test in result.tests}:
        options_by_stage[f"test:{suite}"].add(options or result.options)

    keys = {}
    for stage_name, all_options in options_by_stage.items():
        conditions = {_select_conditions(options, stage_name, run) for options in all_options}
        if conditions != {Conditions()}:
            key = compute_key(sorted(compute_key(each) for each in conditions))
            keys[stage_name] = key[:_INPUTS_HASH_LENGTH]
    return keys


def _select_conditions(options: RecordedOptions, stage_name: str, run: Run) -> Conditions:
    """Return those of a cell's options that can change the results of one stage."""
    conditions = extract_conditions(options)
    if not stage_name.startswith("test:"):
        return Conditions(wheels=conditions.wheels, device=conditions.device)
    if stage_name.removeprefix("test:") in run.ignored_by:
        return conditions._replace(pytest_args=())
    return conditions


def summarise_stages(result: CellResult) -> dict[str, bool]:
    """Return, for each stage that ran to its end, whether it has worked, whatever its tests did."""
    has_worked = {}
    for stage in result.stages:
        if stage.status not in ("skipped", "interrupted"):
            has_worked[stage.name] = not stage.has_own_failure
    return has_worked


class History:
    """The folder `history` in a reports folder."""

    def __init__(self, reports: Path) -> None:
        self._folder = reports / "history"

    def read_other_runs(self, run: Run) -> Iterator[PastRun]:
        """Yield the stored runs other than this one, oldest first.

        A file that is damaged, or has the format of a later release, is skipped.
        """
        own_file = self._name_file(run)
        for file in self._list_files():
            if file == own_file:
                continue
            try:
                past_run = msgspec.json.decode(file.read_bytes(), type=PastRun)
            except (OSError, msgspec.DecodeError):
                continue
            if past_run.format <= _FORMAT:
                yield past_run

    def add_run(self, run: Run, past: PastRun, keep: int) -> None:
        """Store `past`, the condensed form of a run, and delete all but the `keep` newest runs."""
        if keep:
            write_atomic(self._name_file(run), msgspec.json.encode(past))
        newest_first = self._list_files()[::-1]
        for file in newest_first[keep:]:
            file.unlink()

    def _list_files(self) -> list[Path]:
        """Return the files of the stored runs, oldest first."""
        files = self._folder.glob("*.json")
        return sorted(file for file in files if _FILE_NAME.fullmatch(file.name))

    def _name_file(self, run: Run) -> Path:
        """Return the path of a run's file. The names sort by the time of the start.

        The same run always gets the same name, so it is stored once however often it is reported.
        """
        digits = re.sub(r"\D", "", run.started).ljust(_DATE_AND_TIME_DIGITS, "0")
        date = digits[:_DATE_DIGITS]
        time = digits[_DATE_DIGITS:_DATE_AND_TIME_DIGITS]
        cell_ids = [result.id for result in run.cells]
        cells_hash = compute_key(cell_ids)[:_CELLS_HASH_LENGTH]
        return self._folder / f"run-{date}T{time}-{cells_hash}.json"
