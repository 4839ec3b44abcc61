"""Random histories of commits, edits, partial runs and merges, judged by a diary of what ran.

The diary is a plain list of facts about the made-up project. It uses nothing of manycell's.
"""

import random
from dataclasses import dataclass
from functools import cache

import pytest
from msgspec.structs import replace
from samples import cell, run, with_options

from manycell.analysis.earlier import subtract_newer_run
from manycell.analysis.merge import merge_runs
from manycell.model.history import condense_run
from manycell.model.results import Benchmark, Stage, Test
from manycell.model.status import update_cell_status
from manycell.report.contents import build_contents

CELLS = ("linux-64-gcc", "linux-32-gcc", "linux-64-clang")
MODULE = "t.py"
TESTS = ("t.py::a", "t.py::b", "t.py::late")
BENCHMARK = "speed.py::dot"
STEP_COUNT = 40
make_cell = cache(cell)


@dataclass(frozen=True)
class Code:
    bugs: frozenset = frozenset()
    """Each is a cell and what is broken in it: "build", the module, a test, or "warning"."""
    has_late_test: bool = False
    seconds: float = 1

    def judge(self, cell_id, only_test, is_strict):
        """Whether each thing that runs passes."""
        if (cell_id, "build") in self.bugs:
            return {"build": False}
        verdicts = {"build": True}
        if not only_test:
            verdicts[BENCHMARK] = True
        verdicts[MODULE] = (cell_id, MODULE) not in self.bugs
        if not verdicts[MODULE]:
            return verdicts
        for test in TESTS if self.has_late_test else TESTS[:2]:
            if only_test in (None, test):
                warns = is_strict and test == TESTS[0] and (cell_id, "warning") in self.bugs
                verdicts[test] = (cell_id, test) not in self.bugs and not warns
        return verdicts


@dataclass
class Entry:
    """One run, as the diary has it."""

    commit: str
    is_dirty: bool
    is_strict: bool
    is_whole: bool
    code: Code
    verdicts: dict
    """Whether it has passed, by cell and name."""

    @property
    def is_red(self):
        return not all(self.verdicts.values())


class World:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.commit_number = 0
        self.committed = Code()
        self.code = self.committed
        self.diary = []
        self.latest = {}
        """The number of the run that has the latest result, by cell and test."""
        self.history = []
        self.earlier = []

    def edit(self):
        code = self.code
        chance = self.dice.random()
        if chance < 0.15:
            self.code = Code(code.bugs, code.has_late_test, code.seconds * 2)
        elif chance < 0.25:
            self.code = Code(code.bugs | {(CELLS[0], TESTS[2])}, True, code.seconds)
        elif chance < 0.6 and code.bugs:
            self.code = Code(frozenset(), code.has_late_test, code.seconds)
        else:
            bug = (
                self.dice.choice(CELLS),
                self.dice.choice(["build", MODULE, "warning", *TESTS[:2]]),
            )
            self.code = Code(code.bugs ^ {bug}, code.has_late_test, code.seconds)

    def commit(self):
        self.commit_number += 1
        self.committed = self.code

    def take_step(self):
        """Change the project or run it. Return the reports' contents after a run."""
        action = self.dice.choice(
            [
                "edit",
                "edit",
                "commit",
                "commit",
                "revert",
                "all",
                "all",
                "cells",
                "test",
                "strict",
                "merge",
            ]
        )
        if action == "edit":
            self.edit()
        elif action == "commit":
            self.commit()
        elif action == "revert":
            self.code = self.committed
        else:
            return self.run(action)
        return None

    def run(self, action):
        is_whole = action not in ("cells", "test")
        cell_ids = CELLS if is_whole else self.dice.sample(CELLS, self.dice.randint(1, 2))
        only_test = self.dice.choice(TESTS[:2]) if action == "test" else None
        is_strict = action == "strict"
        verdicts = {cell_id: self.code.judge(cell_id, only_test, is_strict) for cell_id in cell_ids}
        entry = Entry(
            commit=f"c{self.commit_number}",
            is_dirty=self.code != self.committed,
            is_strict=is_strict,
            is_whole=is_whole,
            code=self.code,
            verdicts={(c, name): ok for c in cell_ids for name, ok in verdicts[c].items()},
        )
        self.note_latest(verdicts, only_test)

        results = [self.make_result(c, verdicts[c], only_test, is_strict) for c in cell_ids]
        started = f"2026-01-01T00:00:{len(self.diary):02}.000+00:00"
        fields = {"commit": entry.commit, "dirty": entry.is_dirty, "started": started}
        now = run(*results, has_all_cells=is_whole, **fields)
        if action == "merge":
            jobs = [run(result, has_all_cells=False, **fields) for result in results]
            now, _ = merge_runs(jobs, [])

        self.diary.append(entry)
        self.earlier = subtract_newer_run(self.earlier, now)
        contents = build_contents(now, list(self.history), self.earlier)
        self.history.append(condense_run(now))
        self.earlier = [now, *self.earlier]
        return contents

    def note_latest(self, verdicts_by_cell, only_test):
        for cell_id, verdicts in verdicts_by_cell.items():
            outdated = [*TESTS, MODULE, BENCHMARK] if only_test is None else []
            if MODULE in verdicts:
                outdated += [MODULE] if verdicts[MODULE] else TESTS
            for name in outdated:
                self.latest.pop((cell_id, name), None)
            for name in list_recorded_tests(verdicts):
                self.latest[cell_id, name] = len(self.diary)

    def make_result(self, cell_id, verdicts, only_test, is_strict):
        tests = [
            Test("s", name, "passed" if verdicts[name] else "failed", 0, "")
            for name in list_recorded_tests(verdicts)
        ]
        stages = [Stage("build", "failed", 1, "no")]
        if verdicts["build"]:
            status = "passed" if all(verdicts.values()) else "failed"
            stages = [Stage("build", "passed", 1), Stage("test:s", status, 1, kind="pytest")]
        timed = [Benchmark(BENCHMARK, self.code.seconds, "s")] if BENCHMARK in verdicts else []
        result = replace(make_cell(cell_id), tests=tests, stages=stages, benchmarks=timed)
        return with_options(
            update_cell_status(result),
            filters={"chosen": (only_test,)} if only_test else None,
            pytest_args=("-W", "error") if is_strict else (),
        )


def list_recorded_tests(verdicts):
    """A module has a record only if it cannot be imported."""
    return [
        name for name, ok in verdicts.items() if name != "build" and not (name == MODULE and ok)
    ]


def list_own_changes(contents, *kinds):
    return {
        (cell_id, change.name): change
        for change in contents.changes
        for cell_id in change.cells
        if change.kind in kinds and change.earlier is None
    }


def check_latest_results(world, contents):
    known = {}
    for known_cell in contents.known_cells:
        for part in known_cell.parts:
            for test in part.result.tests:
                assert (part.result.id, test.id) not in known
                known[part.result.id, test.id] = (part.run.started, test.outcome == "passed")
    assert known == {
        key: (world.history[number].started, world.diary[number].verdicts[key])
        for key, number in world.latest.items()
    }


def check_failures(world, contents):
    *before, now = world.diary
    listed = list_own_changes(contents, "newly failing", "newly broken")
    assert not any(now.verdicts[key] for key in listed)
    if before and before[-1].is_whole and not before[-1].is_red and now.is_red:
        assert listed

    for key in [key for key, has_passed in now.verdicts.items() if not has_passed]:
        passes = [n for n, entry in enumerate(before) if entry.verdicts.get(key)]
        if not passes:
            assert key not in listed or listed[key].since is None
            continue
        failed_at_other_commits = [
            entry
            for entry in before[passes[-1] + 1 :]
            if key in entry.verdicts and not entry.is_dirty and entry.commit != now.commit
        ]
        if not failed_at_other_commits:
            assert key in listed
        if any(entry.is_whole for entry in failed_at_other_commits) and key[1] != TESTS[2]:
            assert key not in listed
        if key in listed:
            named = before[listed[key].since]
            last_pass = before[passes[-1]]
            assert (named.commit, named.code) == (last_pass.commit, last_pass.code)
            has_other_options = key[1] != "build" and last_pass.is_strict != now.is_strict
            assert (listed[key].note == "with other options") == has_other_options


def check_fixes(world, contents):
    *before, now = world.diary
    listed = list_own_changes(contents, "fixed")
    for key, has_passed in now.verdicts.items():
        alike = [
            entry
            for entry in before
            if key in entry.verdicts and (key[1] == "build" or entry.is_strict == now.is_strict)
        ]
        # The late test may have been taken out and put back since it failed.
        if has_passed and alike and not alike[-1].verdicts[key] and key[1] != TESTS[2]:
            assert key in listed
        if key in listed:
            assert has_passed
            named = before[listed[key].since]
            last_failure = [entry for entry in alike if not entry.verdicts[key]][-1]
            assert named.code == last_failure.code != now.code


def check_slowdowns(world, contents):
    for change in contents.changes:
        if change.kind != "slower":
            continue
        first = world.diary[change.first]
        assert first.code.seconds > world.diary[change.since].code.seconds
        for cell_id in change.cells:
            timed = [entry for entry in world.diary if (cell_id, BENCHMARK) in entry.verdicts]
            if first.is_dirty:
                # Once the cell has timed a commit since, the step is that commit's.
                later = world.diary[change.first :]
                assert all(
                    entry.is_dirty for entry in later if any(entry is each for each in timed)
                )
                continue
            slow = [e for e in timed if not e.is_dirty and e.code.seconds >= first.code.seconds]
            assert slow[0].commit == first.commit


@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_the_reports_agree_with_a_diary_of_what_ran(first_seed):
    seen_kinds = set()
    for seed in range(first_seed, first_seed + 50):
        world = World(seed)
        for _ in range(STEP_COUNT):
            contents = world.take_step()
            if contents is None:
                continue
            print(f"seed {seed}, run {len(world.diary) - 1}")
            check_latest_results(world, contents)
            check_failures(world, contents)
            check_fixes(world, contents)
            check_slowdowns(world, contents)
            seen_kinds.update(change.kind for change in contents.changes)
    assert seen_kinds >= {"newly broken", "newly failing", "fixed", "slower"}


@pytest.mark.parametrize("seed", range(20))
def test_each_slow_commit_is_listed_whatever_ran_around_it(seed):
    world = World(seed)
    slow_commits = world.dice.sample(range(4, 12), 2)
    for number in range(1, 12):
        if number in slow_commits:
            world.code = Code(seconds=world.code.seconds * 2)
        for _ in range(world.dice.randint(0, 2)):
            world.run(world.dice.choice(["all", "cells", "test"]))
        world.commit()
        world.run(world.dice.choice(["all", "merge"]))
        contents = world.run(world.dice.choice(["all", "cells", "test"]))
        dated = {world.diary[change.first].commit: change.cells for change in contents.changes}
        if number in slow_commits:
            assert sorted(dated[f"c{number}"]) == sorted(CELLS)
        assert dated.keys() <= {f"c{slow}" for slow in slow_commits}
