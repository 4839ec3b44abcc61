"""From the matrix file and the command line to plans."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from manycell.axes import Cell
from manycell.builders import systems
from manycell.config.file import Matrix
from manycell.config.settings import BuildSystemName, Settings, SuiteSettings
from manycell.pipeline.options import CellOptions
from manycell.pipeline.plan import Plan
from manycell.provision import lock
from manycell.pyenv.requirements import Requirements
from manycell.suites import kinds
from manycell.suites.supervisor.settings_files import find_pytest_settings
from manycell.system.errors import UsageError, suggest_choice
from manycell.system.files import read_text
from manycell.workspace.request import build_copy_request
from manycell.workspace.root import ProjectScanner
from manycell.workspace.snapshot import FileList, Snapshot

_NO_BUILD = (
    "{} has no CMakeLists.txt, meson.build, configure.ac, Makefile or Python package, so nothing "
    "is built. Set `build: source`, or `build: {{system: none}}`."
)


def make(
    matrix: Matrix,
    cells: Sequence[Cell],
    options: CellOptions,
    warn: Callable[[str], None],
    scanner: ProjectScanner | None = None,
) -> list[Plan]:
    @cache
    def detect_system(source: str, files: FileList) -> tuple[BuildSystemName, str]:
        if (system := systems.detect(files.folder)) != "none":
            return system, source
        if len(inner := systems.elsewhere(files)) == 1:
            return systems.detect(inner[0]), os.path.relpath(inner[0], matrix.folder)
        warn(_NO_BUILD.format(files.folder))
        return system, source

    pins = lock.read_lock(lock.get_lock_file_path(matrix.path))
    plans = []
    scanner = scanner or ProjectScanner(matrix.folder, matrix.project.root, warn)
    # Without a path, pytest follows the project's own `testpaths`.
    folders = tuple(name for name in ("tests", "test") if (matrix.folder / name).is_dir())
    usual = {"tests": SuiteSettings(path=() if has_testpaths(matrix.folder) else folders)}
    for cell in cells:
        settings = matrix.resolve_settings(cell)
        build = settings.build
        suites = dict(settings.suites or usual)
        snapshot = take_snapshot(scanner, replace(settings, suites=suites), matrix.path)
        if options.wheels:
            build = replace(build, system="python", fortran=False)
        if not build.system and build.command:
            build = replace(build, system="command")
        elif not build.system:
            files = snapshot.list_files(matrix.folder / build.source)
            system, source = detect_system(build.source, files)
            build = replace(build, system=system, source=source)
        if build.fortran is None:
            files = snapshot.list_files(matrix.folder / build.source)
            build = replace(build, fortran=bool(build.fflags) or systems.has_fortran(files))
        for name, suite in suites.items():
            suites[name] = replace(suite, kind="command") if suite.command else suite
        settings = replace(settings, build=build, suites=suites)
        if build.asserts is None and not build.type and build.system != "python":
            # A wheel is built as it ships.
            build = replace(build, asserts=kinds.has_native_tests(settings) or None)
            settings = replace(settings, build=build)
        plans.append(Plan(cell, settings, str(matrix.path), options, snapshot, pins))
    known = sorted({name for plan in plans for name in plan.settings.suites})
    for name in (name for name in options.suites if name not in known):
        raise UsageError(
            f"--suite {name}: these cells have no such suite. {suggest_choice(name, known)}"
        )
    return plans


def take_snapshot(scanner: ProjectScanner, settings: Settings, matrix_file: Path) -> Snapshot:
    """Return the files that a cell with these settings gets a copy of."""
    folder = matrix_file.parent
    dependencies = Requirements(settings.deps, folder).list_paths()
    dependencies += Requirements(
        settings.build.requires, folder / settings.build.source
    ).list_paths()
    return scanner.take_snapshot(build_copy_request(settings, matrix_file, dependencies))


def has_testpaths(root: Path) -> bool:
    texts = map(read_text, find_pytest_settings(root))
    return any(re.search(r"(?m)^\s*[\w.]*testpaths\s*[=:]", text) for text in texts)
