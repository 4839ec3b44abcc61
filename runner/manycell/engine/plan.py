"""All that running one cell needs to know. A plan can be sent to another machine."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from manycell.axes.cell import Cell
from manycell.build import systems
from manycell.config.file import Matrix
from manycell.config.settings import Build, Settings, Suite
from manycell.provision import lock
from manycell.provision.lock import Lock
from manycell.system.errors import UsageError, suggest

USUAL_SEED = 666
WORK = ".manycell"
_TAKES_A_PATH = re.compile(r"-[ckmop]|--(cov|deselect|ignore|basetemp|[\w-]*(dir|path|storage))")


class Options(Struct, frozen=True):
    seed: int = USUAL_SEED
    suites: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    chosen: tuple[str, ...] = ()
    """Tests named on the command line."""
    build_only: bool = False
    changed: bool = False
    offline: bool = False
    recreate_before: float = 0
    """With --recreate, when the run began."""
    device: str | None = None

    @property
    def selection(self) -> list[str]:
        suites = [word for name in self.suites for word in ("--suite", name)]
        return [*suites, *self.pytest_args, *self.chosen]


class Plan(Struct, frozen=True):
    cell: Cell
    settings: Settings
    matrix_file: str
    options: Options
    lock: Lock | None = None

    @property
    def id(self) -> str:
        return self.cell.id

    @property
    def root(self) -> Path:
        return Path(self.matrix_file).parent

    @property
    def work(self) -> Path:
        return self.root / WORK / "cells" / self.id

    @property
    def suites(self) -> dict[str, Suite]:
        """Those to run, with the benchmarks last: they wait for a quiet machine."""
        every, wanted = self.settings.suites.items(), self.options.suites
        kept = [(name, it) for name, it in every if it.enabled and (not wanted or name in wanted)]
        if self.options.chosen:
            kept = [(name, it) for name, it in kept if it.kind in ("pytest", "benchmark")]
        ordered = sorted(kept, key=lambda entry: entry[1].kind == "benchmark")
        return {} if self.options.build_only else dict(ordered)


def make(matrix: Matrix, cells: Sequence[Cell], options: Options) -> list[Plan]:
    pins, plans = lock.read(lock.path_for(matrix.path)), []
    usual = _usual_suites(matrix.root)
    detected: dict[object, tuple[Any, bool]] = {}
    for cell in cells:
        settings = matrix.settings(cell)
        build = settings.build
        if (
            key := (build.source, build.system, build.command, build.fortran, build.fflags)
        ) not in detected:
            detected[key] = _detect(build, matrix.root / build.source)
        build = replace(build, system=detected[key][0], fortran=detected[key][1])
        suites = settings.suites or usual
        suites = {
            name: replace(it, kind="command") if it.command else it for name, it in suites.items()
        }
        settings = replace(settings, build=build, suites=suites)
        plans.append(Plan(cell, settings, str(matrix.path), options, pins))
    known = {name for plan in plans for name in plan.settings.suites}
    for name in options.suites:
        if name not in known:
            raise UsageError(
                f"--suite {name}: these cells have no such suite. {suggest(name, sorted(known))}"
            )
    return plans


def _detect(build: Build, source: Path) -> tuple[str, bool]:
    if (system := systems.detect(build, source)) == "none" and not build.system:
        click.echo(
            f"warning: {source} has no CMakeLists.txt, meson.build, Makefile or Python package, so "
            "nothing is built. Set `build: source`, or `build: {system: none}`.",
            err=True,
        )
    return system, systems.needs_fortran(build, source)


def has_testpaths(root: Path) -> bool:
    names = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
    files = [root / name for name in names if (root / name).is_file()]
    return any(re.search(rb"(?m)^\s*[\w.]*testpaths\s*[=:]", file.read_bytes()) for file in files)


def _usual_suites(root: Path) -> dict[str, Suite]:
    """Without a path, pytest follows the project's own `testpaths`."""
    folders = tuple(name for name in ("tests", "test") if (root / name).is_dir())
    return {"tests": Suite(path=() if has_testpaths(root) else folders)}


def split_pytest_args(words: Sequence[str], root: Path) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """pytest's options, and the tests that are named: those narrow the suites, and add to none."""
    options, chosen = [], []
    for before, word in zip(["", *words], words, strict=False):
        file, colons, rest = word.partition("::")
        places = [place for place in (Path.cwd() / file, root / file) if os.path.exists(place)]
        is_test = file and places and (colons or file.endswith(".py") or places[0].is_dir())
        if re.search("[\ud800-\udfff]", word):
            raise UsageError(f"the argument {word!a} is not valid text. Type it again.")
        if word.startswith("-") or _TAKES_A_PATH.fullmatch(before) or not is_test:
            options.append(word)
        elif (name := Path(os.path.relpath(places[0].resolve(), root)).as_posix()) != ".":
            chosen.append(name + colons + rest)
    return tuple(options), tuple(chosen)
