"""`manycell compare`: two versions of the same cell, measured in turns."""

import math
import random
import time
from collections.abc import Sequence
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec.structs import replace

from manycell.analysis import regressions
from manycell.analysis.regressions import Comparison, Comparisons, Sample
from manycell.artifacts.code_hash import code_hash
from manycell.ci import github
from manycell.commands.invocation import Invocation
from manycell.pipeline.forecast import forecast
from manycell.pipeline.plan import USUAL_SEED, Options, Plan, made_work_root
from manycell.pipeline.planner import split_pytest_args
from manycell.pipeline.prepare import Inspected
from manycell.pipeline.stages import Share, StageContext
from manycell.pipeline.suites import suite_context
from manycell.report import comparisons
from manycell.schedulers.single import opened
from manycell.suites.base import SuiteContext
from manycell.suites.kinds import KINDS
from manycell.suites.lockstep import LockstepSuite
from manycell.system import signals
from manycell.system.errors import Exit, StageError, Unavailable, UsageError
from manycell.system.files import ensure_folder
from manycell.system.locks import locked
from manycell.system.process import Launcher, environment, probe

SAMPLE_SECONDS = 0.0003
"""Short samples mostly escape the scheduler, so their median does."""
FIRST_ROUNDS, MOST_LOOKS = 40, 9
Samples = tuple[list[Sample], list[Sample]]


def main(
    call: Invocation,
    revision: str,
    selectors: Sequence[str],
    threshold: float,
    max_seconds: float,
    suites: tuple[str, ...],
    as_json: bool,
    strict: bool,
) -> Exit:
    matrix, result, console = call.matrix(), Comparisons(), call.console
    options = Options(USUAL_SEED, suites, *split_pytest_args(call.rest, matrix.root))
    plans = call.plans(matrix, selectors, options)
    with signals.on_signals() as stop, locked(made_work_root(matrix.root) / "locks/compare", stop):
        old_file = _check_out(revision, matrix.root, Launcher(stop)) / matrix.path.name
        timed = [kept for plan in plans if (kept := _timed(plan, result))]
        for plan in timed:
            console.note(f"{plan.id}: building both versions")
            versions = replace(plan, matrix_file=str(old_file)), plan
            try:
                with ExitStack() as held:
                    old, new = (
                        held.enter_context(opened(side, stop, console)) for side in versions
                    )
                    if (code := _machine_code(new[0])) and code == _machine_code(old[0]):
                        result.identical.append(plan.id)
                    for suite in plan.suites if old[0].venv and new[0].venv else ():
                        match = _Match([_context(suite, *old), _context(suite, *new)], result)
                        match.play(threshold / 100, max_seconds, len(timed) * len(plan.suites))
            except Unavailable as error:
                result.notes.append(str(error))
            except StageError as error:
                result.problems.append(f"{error}\n{error.output}".strip())
    if as_json:
        # JSON's own escape keeps GitHub's older form of command, `##[`, out of the line.
        console.say(msgspec.json.encode(result).decode().replace("##[", "#\\u0023["))
    else:
        with github.commands_stopped():
            console.say("\n".join(comparisons.lines(result, revision)))
    return result.exit_code(strict=strict)


def _timed(plan: Plan, result: Comparisons) -> Plan | None:
    """The plan with only its benchmarks, if this host can time them."""
    suites = {name: suite for name, suite in plan.suites.items() if KINDS[suite.kind].timed}
    if (cell := forecast(plan := plan.with_suites(suites))).times and suites:
        return plan
    why = (
        next(iter(cell.notes), "it is emulated or has a sanitizer")
        if suites
        else "it has no benchmark suite"
    )
    result.notes.append(f"{plan.id} is not compared: {why}")
    return None


def _machine_code(cell: Inspected) -> dict[str, object]:
    """Of the libraries, if there are any. A test program names the folder that it was built in."""
    programs = {each.name for each in cell.binaries if each.kind == "executable"}
    libraries = [file for file in cell.output.files if file.name not in programs]
    return {file.name: code_hash(file) for file in libraries or cell.output.files}


def _context(suite: str, cell: Inspected, context: StageContext) -> SuiteContext:
    gpu = next(iter(cell.recipe.gpus), None)
    return suite_context(suite, cell, replace(context, share=Share(1, gpu)))


def _check_out(revision: str, root: Path, launcher: Launcher) -> Path:
    """The matrix's folder in a clone at that revision. The user's repository is only read."""
    if not (top := probe(["git", "-C", root, "rev-parse", "--show-toplevel"])):
        raise UsageError(
            f"{root} is in no git repository, so there is no revision to compare with."
        )
    ask = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"]
    if not (commit := probe(["git", "-C", root, *ask])):
        raise UsageError(f"git knows no revision '{revision}'. Name a branch, a tag or a commit.")

    def clone(folder: Path) -> None:
        for words in (
            ["clone", "-q", "--shared", "-n", top, "tree"],
            ["-C", "tree", "checkout", "-q", commit],
        ):
            launcher.check("checking out", ["git", *words], env=environment.for_cells(), cwd=folder)

    folder = ensure_folder(made_work_root(root) / "revision", commit, clone)
    return folder / "tree" / root.relative_to(Path(top).resolve())


class _Match:
    def __init__(self, versions: list[SuiteContext], result: Comparisons) -> None:
        new = versions[1]
        self._cell, self._result, self._order = new.cell.id, result, random.Random(USUAL_SEED)
        self._only_wall = not (new.no_gpu and new.runtime.platform.system.has_fine_cpu_clock)
        self._sides = list(map(LockstepSuite, versions))

    def play(self, threshold: float, seconds: float, share: int) -> None:
        """`share` is among how many matches the risk of a false alarm is divided."""
        old, new = self._sides
        with ExitStack() as running:
            for side in self._sides:
                running.enter_context(side.started()).advance()
            # Both go through their benchmarks in the order of the names.
            while name := min(filter(None, (old.benchmark, new.benchmark)), default=None):
                present = [side for side in self._sides if side.benchmark == name]
                if len(present) == 2:
                    questions = share * max(new.collected, 1) * MOST_LOOKS
                    self._measure(name, threshold, seconds, questions)
                else:
                    where = "the working tree" if new in present else "the revision"
                    self._result.notes.append(f"{self._cell} {name} is only in {where}")
                for side in present:
                    side.advance()
        for problem in old.problems:
            self._result.notes.append(f"{self._cell}, at the revision: {problem}")
        self._result.problems += [f"{self._cell}: {problem}" for problem in new.problems]

    def _measure(self, name: str, threshold: float, seconds: float, questions: int) -> None:
        try:
            slower = max(min(side.measure(1)[0] for _ in range(3)) for side in self._sides)
            calls = max(1, math.ceil(SAMPLE_SECONDS / max(slower, 1e-7)))
            samples: Samples = [], []
            deadline = time.monotonic() + seconds
            for look in range(MOST_LOOKS):
                wanted = FIRST_ROUNDS << look
                while len(samples[0]) < wanted and (time.monotonic() < deadline or not samples[0]):
                    for side in self._order.sample((0, 1), 2):
                        samples[side].append(Sample(*self._sides[side].measure(calls)))
                found = self._judge(name, samples, threshold, questions)
                if found.verdict != "inconclusive" or time.monotonic() > deadline:
                    break
        except EOFError:
            return
        self._result.comparisons.append(found)

    def _judge(self, name: str, samples: Samples, threshold: float, questions: int) -> Comparison:
        cpu = not self._only_wall and all(map(regressions.uses_cpu_time, samples))
        clock = attrgetter("thread" if cpu else "wall")
        old, new = ([max(clock(sample), 1e-9) for sample in side] for side in samples)
        ratios = [after / before for before, after in zip(old, new, strict=True)]
        verdict = regressions.judge(ratios, threshold, questions)
        return Comparison(self._cell, name, *verdict, "cpu" if cpu else "wall", len(old))
