"""How one test's process is started, whatever kind of suite starts it."""

import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.model.results import Test
from manycell.suites import kinds
from manycell.suites.base import SuiteContext
from manycell.suites.pytest import Supervisor
from manycell.system.errors import StageError
from manycell.system.files import empty_folder, remove
from manycell.toolchains.variants import STARTS


class Start(Struct, frozen=True):
    program: Path
    arguments: list[str]
    env: dict[str, str]
    folder: Path


def run_tests(run: SuiteContext) -> list[Test]:
    tests: dict[str, Test] = {}
    ended = kinds.run_suite(
        replace(run, report=lambda new, _: tests.update({t.id: t for t in new}))
    )
    if ended.status == "failed" and ended.message and not tests:
        raise StageError(ended.message, ended.output)
    return list(tests.values())


def of(run: SuiteContext, test: Test) -> Start:
    """`run` is narrowed to that test."""
    if kinds.KINDS[run.suite.kind].is_pytest:
        assert run.venv
        run.start_afresh()
        arguments, env = Supervisor(run).for_a_debugger()
        return Start(run.venv.exe, arguments, env, run.folders.project)
    notes = empty_folder(run.folders.work / STARTS)
    try:
        run_tests(run)
        if not (stems := sorted(file.with_suffix("") for file in notes.glob("*.variables"))):
            raise StageError(
                f"{test.id} starts no program that the cell has linked. Start yours with "
                f"`manycell exec {run.cell.id} -- gdb --args PROGRAM`"
            )
        crashed = (stem for stem in stems if not stem.with_suffix(".ended").exists())
        return _read(next(crashed, stems[-1]))
    finally:
        remove(notes)


def _read(stem: Path) -> Start:
    def parts(ending: str) -> list[str]:
        return os.fsdecode(stem.with_suffix(ending).read_bytes()).split("\0")[:-1]

    program, folder = map(Path, parts(".place"))
    if gone := [path for path in (program, folder) if not path.exists()]:
        raise StageError(f"the test deletes {gone[0]}, so it cannot be started again. Let it stay")
    env = {name: value for name, _, value in (text.partition("=") for text in parts(".variables"))}
    return Start(program, parts(".words")[1:], env, folder)
