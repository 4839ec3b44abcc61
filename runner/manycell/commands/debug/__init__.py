"""`manycell debug`: one test under gdb."""

import glob
import sys
import tempfile
import threading
from pathlib import Path

from msgspec.structs import replace

from manycell.artifacts import magic
from manycell.commands.debug import starts
from manycell.commands.debug.starts import Start
from manycell.commands.invocation import Invocation
from manycell.model.results import BAD, Test
from manycell.pipeline.plan import Options, made_work_root
from manycell.pipeline.prepare import Inspected
from manycell.pipeline.stages import StageContext
from manycell.pipeline.suites import suite_context
from manycell.report import terminal
from manycell.runtimes import gdb
from manycell.schedulers.single import opened
from manycell.suites import kinds
from manycell.suites.base import SuiteContext
from manycell.system.errors import Exit, StageError, Unavailable, UsageError
from manycell.system.files import write_atomic
from manycell.system.locks import hold_lock
from manycell.system.process import Launcher, environment, interact
from manycell.toolchains.variants import Variant

WITH_SYMBOLS = Variant(("-g",), notes_starts=True, purpose="debug")


def main(call: Invocation, cell: str, tests: tuple[str, ...]) -> int:
    if not tests:
        raise UsageError("name the test to debug with --test GLOB.")
    plan = call.plan_of(cell, Options(tests=tests))
    stop = threading.Event()
    suites = {name: replace(suite, workers=0, retries=0) for name, suite in plan.suites.items()}
    why_not = gdb.why_not(plan.cell.platform)
    variant = replace(WITH_SYMBOLS, notes_starts=not why_not, names_crashes=bool(why_not))
    plan = replace(plan.with_suites(suites), variant=variant)
    turn = made_work_root(plan.matrix_folder) / "locks" / f"debug-{plan.id}"
    call.console.note(f"Building {plan.id} with symbols")
    with hold_lock(turn, stop), opened(plan, stop, call.console) as (inspected, context):
        if not inspected.build.runtime:
            raise Unavailable(f"{plan.id}: {inspected.shortfall}")
        run, test = _chosen(inspected, context)
        shown = run.folders.with_users_paths
        call.console.note(f"{shown(test.id)}: {test.outcome}")
        if why_not:
            call.console.say(shown("\n".join(terminal.in_full(test))))
            call.console.note(f"{why_not}. `manycell explain {plan.id}` works for this cell.")
            return Exit.INCOMPLETE
        start = starts.of(replace(run, only=(glob.escape(shown(test.id)),)), test)
        return _under_gdb(inspected, run, start, list(call.rest))


def _chosen(cell: Inspected, context: StageContext) -> tuple[SuiteContext, Test]:
    """The first test that matches and fails, or else the first that matches."""
    found = []
    for name, suite in cell.plan.suites.items():
        if cell.venv or not kinds.needs_python(suite):
            run = suite_context(name, cell, context)
            found += [(run, test) for test in starts.run_tests(run) if run.selection.wants(test.id)]
    if not (found := [pair for pair in found if pair[1].outcome != "skipped"]):
        patterns = " or ".join(cell.plan.options.tests)
        raise UsageError(f"no test that runs in {cell.plan.id} matches {patterns}. Correct --test.")
    return min(found, key=lambda pair: (pair[1].outcome != "crashed", pair[1].outcome not in BAD))


def _under_gdb(cell: Inspected, run: SuiteContext, start: Start, words: list[str]) -> int:
    runtime = run.runtime
    debugger = gdb.choose(runtime.platform, run.provisioner)
    lines = gdb.with_sources({run.folders.copy: Path(run.folders.snapshot.top)})
    env = environment.for_cells() | environment.matching(["TERM", "COLORTERM"]) | debugger.env
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as temporary:
        script = Path(temporary, "commands")
        stub = Path(temporary, "stub")
        command = [*debugger.command, "-q", "-x", script, *gdb.with_users_words(words)]
        if not (remote := runtime.for_a_stub(start.program, stub)):
            write_atomic(script, "\n".join([*lines, *gdb.to_start(start.env, start.folder), ""]))
            command += ["--args", start.program, *start.arguments]
            return interact(
                command, env=env | {"SHELL": "/bin/sh"}, cwd=run.folders.project, view=runtime.view
            )
        loaded = remote.loaded
        if hidden := magic.read_launched_program(str(loaded)):
            write_atomic(loaded := Path(temporary, loaded.name), hidden)
        folders = [run.folders.lib, *cell.build.deps.libraries, *runtime.system_folders]
        write_atomic(
            script,
            "\n".join([*lines, *gdb.to_attach(runtime.platform, stub, remote.root, folders), ""]),
        )
        launcher = Launcher(tap=_show, view=runtime.view)
        argv = runtime.command([start.program, *start.arguments])
        with launcher.start(argv, env=start.env | remote.env, cwd=start.folder) as emulator:
            while not stub.exists():
                if emulator.wait():
                    raise StageError("QEMU did not wait for gdb", emulator.finish().output)
            return interact([*command, loaded], env=env, cwd=run.folders.project)


def _show(output: bytes) -> None:
    sys.stdout.buffer.write(output)
    sys.stdout.flush()
