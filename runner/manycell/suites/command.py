"""Suites that are one program, which may write a JUnit file."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from manycell.model.failures import DiagnosedError, Failure, Kind
from manycell.model.results import Conclusion, Test
from manycell.suites import endings, native_stacks
from manycell.suites.base import PYTHONS, SuiteContext, failed, with_retries
from manycell.suites.selection import SKIPPED
from manycell.system.errors import StageError
from manycell.system.process import environment
from manycell.workspace.request import MAKE_PROGRAMS

if TYPE_CHECKING:
    from manycell.suites.junit import JunitFile

JUNIT_WORD = "{junit}"


def in_cell(words: Sequence[str], run: SuiteContext, folder: Path, path: str) -> list[str | Path]:
    """Return a command that is to start in `folder`, with its program found.

    That is the cell's Python, something that the cell has built, or a program of the host's.
    """
    name, *arguments = words
    folders = run.folders
    runtime = run.runtime
    venv = run.venv
    if (name,) in PYTHONS:
        if not venv:
            raise StageError(f"this cell has no Python, so it cannot run {name}")
        return venv.command(*(["-m", name] if name == "pytest" else []), *arguments)
    places = [folders.lib, folders.tree, *([folder] if os.path.dirname(name) else [])]
    endings = runtime.platform.system.exe_suffix, ""
    files = [place / f"{name}{ending}" for place in places for ending in endings]
    if found := next(filter(Path.is_file, files), None) or environment.find_program(name, path):
        return runtime.command([found, *arguments])
    if runtime.emulator and runtime.has_own_programs:
        return [runtime.emulator, *words]
    message = f"{name}: not found among the built programs, nor on PATH"
    raise DiagnosedError(message, Failure(Kind.MISSING_TOOL, name))


def run_suite(run: SuiteContext) -> Conclusion:
    if not run.suite.command:
        return Conclusion("failed", f"the suite '{run.name}' has no `command`. Add one")
    selection = run.selection
    (folder, env) = place(run)
    if selection.skips(run.name):
        run.report(skipped := [Test(run.name, run.name, "skipped", 0, SKIPPED)], [])
        return run.all_skipped(skipped) or Conclusion()
    if not selection.wants(run.name) and not _writes_junit(run):
        return Conclusion()
    env = env | _for_googletest(run)

    def again(bad: list[str]) -> dict[str, Test]:
        tests = _execute(run, folder, env)
        if run.name in bad and not failed(tests):
            # Beside a JUnit file, the command has a record of its own only where it failed.
            tests.setdefault(run.name, Test(run.name, run.name, "passed", 0, ""))
        return tests

    tests = with_retries(_execute(run, folder, env), run.suite.retries, again)
    run.report(list(tests.values()), [])
    native_stacks.name_crashes(
        run, tests, env, lambda test, env: _execute(run, folder, env).get(test.id, test).output
    )
    return run.all_skipped(tests.values()) or Conclusion()


def _writes_junit(run: SuiteContext) -> bool:
    words = *run.suite.command, *run.suite.args
    return bool(run.suite.junit) or any(JUNIT_WORD in word for word in words)


def _for_googletest(run: SuiteContext) -> dict[str, str]:
    """Other programs run whole, and their records are sorted out afterwards."""
    if not any(word.startswith("--gtest_output") for word in (*run.suite.command, *run.suite.args)):
        return {}

    def spelt(patterns: Sequence[str]) -> list[str]:
        names = [pattern.replace("::", ".") for pattern in patterns]
        is_plain = not any(re.search(r"[-:[]", name) for name in names)
        return [each for name in names for each in (name, f"{name}.*")] if is_plain else []

    only = spelt(() if run.selection.wants(run.name) else run.only)
    skip = spelt(run.suite.skip)
    return {"GTEST_FILTER": f"{':'.join(only) or '*'}-{':'.join(skip)}"} if only or skip else {}


def _execute(run: SuiteContext, folder: Path, env: dict[str, str]) -> dict[str, Test]:
    own = run.folder / "junit.xml"
    given = list(map(run.folders.with_copied_paths, (*run.suite.command, *run.suite.args)))
    junit = folder / run.folders.with_copied_paths(run.suite.junit) if run.suite.junit else own
    words = in_cell(given, run, folder, env["PATH"])
    spelt: Callable[[Path], str] = run.runtime.path
    if not run.runtime.is_emulated(words):
        env = run.for_scripts(env)
        spelt = os.fspath
    env = env | {"MANYCELL_JUNIT": spelt(junit)} | run.native_malloc
    command = [*run.prefix, *(str(word).replace(JUNIT_WORD, spelt(own)) for word in words)]
    # Cells take turns at a file that lies outside their own folders.
    is_shared = not Path(os.path.normpath(junit)).is_relative_to(run.folders.work)
    with run.provisioner.reading(run.folders.work.parent / "junit") if is_shared else nullcontext():
        junit.unlink(missing_ok=True)
        done = run.launcher.run(command, env=env, cwd=folder, timeout=run.timeout)
        written = _read(junit, run.name)
    tests = {test.id: test for test in written.tests} if written else {}
    whole = endings.of_program(run, run.name, done)
    is_narrowed = not run.selection.wants(run.name)
    wanted = {
        name: test for name, test in tests.items() if run.selection.wants(name) or not is_narrowed
    }
    if whole.outcome not in ("timeout", "crashed") and written and written.damage:
        how = "" if done.ok else f"{done.how}, and "
        whole = replace(whole, outcome="error", message=how + written.damage)
    elif whole.outcome == "passed" and (tests or (written and is_narrowed)):
        return wanted
    elif whole.outcome == "passed" and (written or _writes_junit(run)):
        whole = replace(whole, outcome="error", message="it wrote no JUnit file with a test in it")
    elif whole.outcome in ("failed", "error") and failed(tests):
        return wanted
    # A test or a group of the file may have the suite's name.
    name = run.name if run.name not in tests else f"{run.name} (the command)"
    return wanted | {name: replace(whole, id=name)}


def place(run: SuiteContext) -> tuple[Path, dict[str, str]]:
    """Return the folder in which the suite's command starts, and its variables."""
    env = run.venv.activate(run.env) if run.venv else run.env
    if run.make_variables is None or run.suite.command[0] not in MAKE_PROGRAMS:
        return run.folders.project, env
    folder = run.folders.source if run.suite.kind == "make" else run.folders.project
    out = os.path.relpath(run.folders.tree / "out", folder)
    return folder, env | run.make_variables | {"MANYCELL_OUT": out}


def _read(junit: Path, suite: str) -> "JunitFile | None":
    if not junit.exists():
        return None
    from manycell.suites.junit import read_junit

    return read_junit(junit, suite)
