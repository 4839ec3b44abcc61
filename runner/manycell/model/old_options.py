"""Recovering the options of the runs that manycell 0.1.0 and 0.2.0 have stored.

Those releases stored options only as words, in the run's `selection` and in each cell's `rerun`.
"""

from msgspec.structs import replace

from manycell.model.options import RecordedOptions, TestFilters, separate_pytest_filters
from manycell.model.results import CellResult, Run

_NOX_PROGRAM = ("nox", "-s", "matrix", "--")


def recover_options(run: Run) -> Run:
    """Return a stored run in which each cell has its `options`."""
    if not any(_lacks_options(result) for result in run.cells):
        return run
    run_options = _parse_selection(run)
    results = []
    for result in run.cells:
        if _lacks_options(result):
            result = replace(result, options=_parse_rerun(result, run_options))
        results.append(result)
    return replace(run, cells=results)


def _lacks_options(result: CellResult) -> bool:
    # A cell that is missing from a merge has never had a command.
    return bool(result.rerun) and not result.options.cell_id


def _parse_selection(run: Run) -> RecordedOptions:
    """Return the options that all cells of a run have in common."""
    values: dict[str, list[str]] = {"--suite": [], "--test": []}
    words = list(run.selection)
    while len(words) > 1 and words[0] in values:
        values[words[0]].append(words[1])
        words = words[2:]

    # The tests that were named after `--` come last.
    chosen: list[str] = []
    while words and not _ends_with_filter(words) and _names_tests(words[-1], run):
        chosen.insert(0, words.pop())

    groups = separate_pytest_filters(words)
    filters = TestFilters(
        suites=tuple(values["--suite"]),
        globs=tuple(values["--test"]),
        pytest_args=groups.filters,
        chosen=tuple(chosen),
    )
    return RecordedOptions(
        seed=run.seed,
        strict=run.strict,
        build_only=run.build_only,
        pytest_args=groups.others,
        filters=filters,
    )


def _ends_with_filter(words: list[str]) -> bool:
    """Return whether the last of some words is one of pytest's filters, or the value of one."""
    return separate_pytest_filters(words).filters != separate_pytest_filters(words[:-1]).filters


def _names_tests(word: str, run: Run) -> bool:
    """Return whether a word is the id of a test, or a file or folder with some of a run's tests."""
    if word.startswith("-"):
        return False
    if word.partition("::")[0].endswith(".py"):
        return True
    starts = (f"{word}/", f"{word}::")
    return any(test.id.startswith(starts) for result in run.cells for test in result.tests)


def _parse_rerun(result: CellResult, run_options: RecordedOptions) -> RecordedOptions:
    """Return a cell's options, from a command like `manycell run -c FILE ID --seed 1`."""
    program = run_options.program
    if result.rerun[0] == _NOX_PROGRAM[0]:
        program = _NOX_PROGRAM

    cell_id = result.id
    values = {}
    words = iter(result.rerun[len(program) :])
    for word in words:
        if word in ("-c", "--wheels", "--seed"):
            values[word] = next(words, "")
        else:
            cell_id = word

    # The jobs of a merge may have had different seeds.
    seed_text = values.get("--seed", "")
    return replace(
        run_options,
        cell_id=cell_id,
        program=program,
        config=values.get("-c"),
        wheels=values.get("--wheels"),
        seed=int(seed_text) if seed_text.isdecimal() else run_options.seed,
    )
