"""Suites that are one program, which may write a JUnit file."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from manycell.build.job import Job
from manycell.model.results import BAD, Conclusion, Outcome, Test
from manycell.pyenv.virtualenvs import Venv
from manycell.runtimes.base import Runtime
from manycell.suites.base import HIGH_MALLOC, SuiteRun, after_retry
from manycell.suites.junit import read_junit
from manycell.system.errors import StageError
from manycell.system.process import exits
from manycell.system.process.output import shorten

PYTHONS = (("python",), ("python3",), ("pytest",))
JUNIT_WORD = "{junit}"


def in_cell(
    words: Sequence[str], job: Job, runtime: Runtime, venv: Venv | None, env: Mapping[str, str]
) -> list[str | Path]:
    """A command whose program is the cell's Python, something that it built, or the host's."""
    name, *arguments = words
    if (name,) in PYTHONS:
        if not venv:
            raise StageError(f"this cell has no Python, so it cannot run {name}")
        return venv.command(*(["-m", name] if name == "pytest" else []), *arguments)
    folders = [job.lib, job.tree, *([job.root] if os.sep in name or "/" in name else [])]
    files = [
        folder / f"{name}{end}"
        for folder in folders
        for end in (job.platform.system.exe_suffix, "")
    ]
    found = next((file for file in files if file.is_file()), None) or shutil.which(
        name, path=env["PATH"]
    )
    if not found and runtime.emulator and job.platform.os == "windows":
        return [runtime.emulator, *words]
    if not found:
        raise StageError(f"{name}: not found among the built programs, nor on PATH")
    return runtime.command([Path(found), *arguments])


def run_suite(run: SuiteRun) -> Conclusion:
    if not run.suite.command:
        return Conclusion("failed", f"the suite '{run.name}' has no `command`. Add one")
    tests = _execute(run)
    for number in range(2, run.suite.retries + 2):
        if bad := [name for name, test in tests.items() if test.outcome in BAD]:
            again = _execute(run)
            clean = not any(test.outcome in BAD for test in again.values())
            # The record of the command itself exists only where it failed.
            whole = Test(run.name, run.name, "passed" if clean else "failed", 0, "")
            tests |= {it: after_retry(tests[it], again.get(it, whole), number) for it in bad}
            tests |= {
                name: it for name, it in again.items() if it.outcome in BAD and name not in bad
            }
    run.report(list(tests.values()), [])
    return run.all_skipped(tests.values()) or Conclusion()


def _execute(run: SuiteRun) -> dict[str, Test]:
    own = run.folder / "junit.xml"
    words = [
        it.replace(JUNIT_WORD, run.runtime.path(own))
        for it in (*run.suite.command, *run.suite.args)
    ]
    expected = run.suite.junit or any(
        JUNIT_WORD in it for it in (*run.suite.command, *run.suite.args)
    )
    junit = run.job.root / run.suite.junit if run.suite.junit else own
    env = (run.venv.activate(run.env) if run.venv else run.env) | {
        "MANYCELL_JUNIT": run.runtime.path(junit)
    }
    env |= HIGH_MALLOC if run.high_addresses else {}
    command = in_cell(words, run.job, run.runtime, run.venv, env)
    # Cells share the project's folder, so they take turns at a file in it.
    with run.job.supplies.reading(run.job.work.parent / "junit" if run.suite.junit else own):
        junit.unlink(missing_ok=True)
        done = run.launcher.run(command, env=env, cwd=run.job.root, timeout=run.timeout)
        written = junit.exists()
        tests = {it.id: it for it in read_junit(junit, run.name)} if written else {}
    outcome: Outcome = "passed" if done.ok else "failed"
    message = "" if done.ok else done.how
    if done.limit or exits.crash_name(done.code) or "wine: Unhandled" in done.output:
        outcome = "timeout" if done.limit else "crashed"
    elif done.ok and not tests and (expected or written):
        outcome, message = "error", "it wrote no JUnit file with a test in it"
    explained = outcome == "failed" and any(test.outcome in BAD for test in tests.values())
    if not tests or (outcome != "passed" and not explained):
        output = shorten(done.output, 1 << 15)
        tests[run.name] = Test(run.name, run.name, outcome, done.seconds, message, output=output)
    return tests
