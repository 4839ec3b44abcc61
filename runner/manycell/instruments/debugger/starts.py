"""Finding out how one test's process is started, whatever kind of suite starts it."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.instruments.debugger.instrument import START_NOTES
from manycell.model.results import Benchmark, Test
from manycell.suites.context import SuiteContext
from manycell.suites.kinds import get_kind
from manycell.suites.loop import run_suite
from manycell.suites.pytest import PytestHarness
from manycell.system.errors import StageError
from manycell.system.files import make_empty_folder, remove_path


class ProgramStart(Struct, frozen=True):
    """All that it takes to start a test's process again."""

    program: Path
    arguments: list[str]
    env: dict[str, str]
    folder: Path


def collect_results(context: SuiteContext) -> list[Test]:
    """Run a suite, and return the last record of each test."""
    results: dict[str, Test] = {}

    def keep(tests: list[Test], benchmarks: Sequence[Benchmark] = ()) -> None:
        results.update({test.id: test for test in tests})

    conclusion = run_suite(replace(context, report=keep))
    if conclusion.status == "failed" and conclusion.message and not results:
        raise StageError(conclusion.message, conclusion.output)
    return list(results.values())


def find_start(context: SuiteContext, test: Test) -> ProgramStart:
    """Return how a test's process starts. `context` is narrowed to that test."""
    testbed = context.testbed
    if get_kind(context.suite).is_pytest:
        assert testbed.venv
        context.restore_files()
        arguments, env = PytestHarness(context).prepare_attended_start()
        return ProgramStart(testbed.venv.exe, arguments, env, testbed.folders.project)

    notes = make_empty_folder(testbed.folders.work / START_NOTES)
    try:
        collect_results(context)
        stems = sorted(file.with_suffix("") for file in notes.glob("*.variables"))
        if not stems:
            raise StageError(
                f"{test.id} starts no program that the cell has linked. Start yours with "
                f"`manycell exec {context.cell.id} -- gdb --args PROGRAM`"
            )
        # Of several programs, take the first that has crashed, or else the last.
        crashed = [stem for stem in stems if not stem.with_suffix(".ended").exists()]
        return _read_notes(crashed[0] if crashed else stems[-1])
    finally:
        remove_path(notes)


def _read_notes(stem: Path) -> ProgramStart:
    """Return the start that starts.c has noted in the files with this stem."""
    program, folder = map(Path, _read_fields(stem.with_suffix(".place")))
    for path in (program, folder):
        if not path.exists():
            raise StageError(f"the test deletes {path}, so it cannot be started again. Let it stay")
    env = {}
    for entry in _read_fields(stem.with_suffix(".variables")):
        name, _, value = entry.partition("=")
        env[name] = value
    arguments = _read_fields(stem.with_suffix(".words"))[1:]
    return ProgramStart(program, arguments, env, folder)


def _read_fields(file: Path) -> list[str]:
    return os.fsdecode(file.read_bytes()).split("\0")[:-1]
