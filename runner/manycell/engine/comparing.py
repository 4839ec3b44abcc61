"""`manycell compare`: two versions of the same cell, measured in turns."""

import math
import random
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click
from msgspec.structs import replace

from manycell.analysis import regressions
from manycell.analysis.regressions import Comparison, Comparisons, Sample
from manycell.engine import doctor
from manycell.engine.lockstep import Partner
from manycell.engine.opening import opened
from manycell.engine.plan import WORK, Plan
from manycell.engine.workshop import Workshop
from manycell.host import gpus
from manycell.system import signals
from manycell.system.errors import StageError, Unavailable, UsageError
from manycell.system.files import ensure_folder, locked
from manycell.system.process import Launcher, environment, probe

SAMPLE_SECONDS = 0.0003
"""Short samples mostly escape the scheduler, so their median does."""
FIRST_ROUNDS, MOST_LOOKS = 40, 9
Row = tuple[list[Sample], list[Sample]]


def compare(plans: Sequence[Plan], revision: str, threshold: float, seconds: float) -> Comparisons:
    result = Comparisons()
    with signals.on_signals() as stop, locked(plans[0].root / WORK / "locks/compare", stop):
        old_root = _check_out(revision, plans[0].root, Launcher(stop))
        timed = [plan for it in plans if (plan := _timed(it, result))]
        for plan in timed:
            click.echo(f"{plan.id}: building both versions", err=True)
            old_plan = replace(plan, matrix_file=str(old_root / Path(plan.matrix_file).name))
            try:
                with opened(old_plan, stop) as old, opened(plan, stop) as new:
                    for suite in plan.suites if old.venv and new.venv else ():
                        share = len(timed) * len(plan.suites)
                        _Match(old, new, suite, result).play(threshold, seconds, share)
            except Unavailable as error:
                result.notes.append(str(error))
            except StageError as error:
                result.problems.append(f"{error}\n{error.output}".strip())
    return result


def _timed(plan: Plan, result: Comparisons) -> Plan | None:
    """The plan with only its benchmarks, if this host can time them."""
    suites = {name: it for name, it in plan.suites.items() if it.kind == "benchmark"}
    plan = replace(plan, settings=replace(plan.settings, suites=suites))
    outlook = doctor.examine(plan, None, Launcher())
    if suites and outlook.times:
        return plan
    why = next(iter(outlook.notes), "it is emulated") if suites else "it has no benchmark suite"
    result.notes.append(f"{plan.id} is not compared: {why}")
    return None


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

    folder = ensure_folder(root / WORK / "revision", commit, clone)
    return folder / "tree" / root.relative_to(Path(top).resolve())


class _Match:
    def __init__(self, old: Workshop, new: Workshop, suite: str, result: Comparisons) -> None:
        self._cell, self._result = new.plan.id, result
        usable = [] if new.recipe.no_gpu else gpus.usable()
        env = {"CUDA_VISIBLE_DEVICES": usable[0].uuid} if usable else {}
        self._only_wall = bool(usable) or not new.job.platform.system.has_fine_cpu_clock
        self._partners = Partner(old, suite, env), Partner(new, suite, env)
        self._order = random.Random(new.plan.options.seed)

    def play(self, threshold: float, seconds: float, share: int) -> None:
        """`share` is among how many matches the risk of a false alarm is divided."""
        old, new = self._partners
        with ExitStack() as running:
            for partner in self._partners:
                running.enter_context(partner.started()).advance()
            # Both go through their benchmarks in the order of the names.
            while name := min(filter(None, (old.benchmark, new.benchmark)), default=None):
                present = [it for it in self._partners if it.benchmark == name]
                if len(present) == 2:
                    self._measure(
                        name, threshold, seconds, share * max(new.collected, 1) * MOST_LOOKS
                    )
                else:
                    side = "the working tree" if new in present else "the revision"
                    self._result.notes.append(f"{self._cell} {name} is only in {side}")
                for partner in present:
                    partner.advance()
        self._result.notes += [f"{self._cell}, at the revision: {it}" for it in old.problems]
        self._result.problems += [f"{self._cell}: {it}" for it in new.problems]

    def _measure(self, name: str, threshold: float, seconds: float, questions: int) -> None:
        try:
            slower = max(min(it.measure(1).wall for _ in range(3)) for it in self._partners)
            calls = max(1, math.ceil(SAMPLE_SECONDS / max(slower, 1e-7)))
            samples: Row = [], []
            deadline = time.monotonic() + seconds
            for look in range(MOST_LOOKS):
                while len(samples[0]) < FIRST_ROUNDS << look and (
                    time.monotonic() < deadline or not samples[0]
                ):
                    for side in self._order.sample((0, 1), 2):
                        samples[side].append(self._partners[side].measure(calls))
                found = self._judge(name, samples, threshold, questions)
                if found.verdict != "inconclusive" or time.monotonic() > deadline:
                    break
        except EOFError:
            return
        self._result.comparisons.append(found)

    def _judge(self, name: str, samples: Row, threshold: float, questions: int) -> Comparison:
        cpu = not self._only_wall and all(map(regressions.uses_cpu_time, samples))
        old, new = ([max(it.thread if cpu else it.wall, 1e-9) for it in side] for side in samples)
        verdict = regressions.judge(
            [b / a for a, b in zip(old, new, strict=True)], threshold, questions
        )
        return Comparison(self._cell, name, *verdict, "cpu" if cpu else "wall", len(old))
