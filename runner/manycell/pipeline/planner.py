"""Making each cell's plan from the matrix file and the command line.

This is where the settings that the file leaves open get their values, such as the build system.
"""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from manycell.axes import Cell
from manycell.builders import systems
from manycell.config.file import Matrix
from manycell.config.settings import BuildSettings, BuildSystemName, Settings, SuiteSettings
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

_NO_BUILD_WARNING = (
    "{} has no CMakeLists.txt, meson.build, configure.ac, Makefile or Python package, so nothing "
    "is built. Set `build: source`, or `build: {{system: none}}`."
)
_TESTPATHS_SETTING = re.compile(r"(?m)^\s*[\w.]*testpaths\s*[=:]")


def make_plans(
    matrix: Matrix,
    cells: Sequence[Cell],
    options: CellOptions,
    warn: Callable[[str], None],
    scanner: ProjectScanner | None = None,
) -> list[Plan]:
    """Return a plan for each of some cells. Pass a scanner to reuse what it has seen."""
    project_lock = lock.read_lock(lock.get_lock_file_path(matrix.path))
    scanner = scanner or ProjectScanner(matrix.folder, matrix.project.root, warn)
    detector = _BuildDetector(matrix.folder, warn)
    default_suites = _make_default_suites(matrix.folder)

    plans = []
    for cell in cells:
        settings = matrix.resolve_settings(cell)
        if not settings.suites:
            settings = replace(settings, suites=default_suites)
        snapshot = take_snapshot(scanner, settings, matrix.path)

        build = settings.build
        if options.wheels:
            build = replace(build, system="python", fortran=False)
        settings = replace(settings, build=detector.complete_build_settings(build, snapshot))
        settings = _set_command_suite_kinds(settings)
        settings = _set_default_asserts(settings)
        plan = Plan(
            cell=cell,
            settings=settings,
            matrix_file=str(matrix.path),
            options=options,
            snapshot=snapshot,
            lock=project_lock,
        )
        plans.append(plan)
    _check_suite_names(options.suites, plans)
    return plans


class _DetectedBuild(NamedTuple):
    """The values for `build: system` and `build: source`."""

    system: BuildSystemName
    source: str


class _BuildDetector:
    """The detection of a project's build system and languages, which the cells share."""

    def __init__(self, matrix_folder: Path, warn: Callable[[str], None]) -> None:
        self._matrix_folder = matrix_folder
        self._warn = warn
        self._detected: dict[tuple[str, FileList], _DetectedBuild] = {}
        """The results so far, so that a warning comes once and not for each cell."""

    def complete_build_settings(self, build: BuildSettings, snapshot: Snapshot) -> BuildSettings:
        """Return the settings with a value for `system` and for `fortran`."""
        if not build.system and build.command:
            build = replace(build, system="command")
        elif not build.system:
            files = snapshot.list_files(self._matrix_folder / build.source)
            key = (build.source, files)
            if key not in self._detected:
                self._detected[key] = self._detect_build(build.source, files)
            detected = self._detected[key]
            build = replace(build, system=detected.system, source=detected.source)

        if build.fortran is None:
            files = snapshot.list_files(self._matrix_folder / build.source)
            build = replace(build, fortran=bool(build.fflags) or systems.has_fortran(files))
        return build

    def _detect_build(self, source: str, files: FileList) -> _DetectedBuild:
        """Return the build in the source folder, or else that of its only subproject."""
        system = systems.detect_build_system(files.folder)
        if system != "none":
            return _DetectedBuild(system=system, source=source)
        subprojects = systems.find_subprojects(files)
        if len(subprojects) == 1:
            folder = subprojects[0]
            return _DetectedBuild(
                system=systems.detect_build_system(folder),
                source=os.path.relpath(folder, self._matrix_folder),
            )
        self._warn(_NO_BUILD_WARNING.format(files.folder))
        return _DetectedBuild(system="none", source=source)


def _make_default_suites(matrix_folder: Path) -> dict[str, SuiteSettings]:
    """Return the one pytest suite that a cell has if the matrix file gives it none."""
    if has_testpaths(matrix_folder):
        # Without a path, pytest follows the project's own `testpaths`.
        return {"tests": SuiteSettings(path=())}
    folders = [name for name in ("tests", "test") if (matrix_folder / name).is_dir()]
    return {"tests": SuiteSettings(path=tuple(folders))}


def _set_command_suite_kinds(settings: Settings) -> Settings:
    """Return the settings with the kind `command` for each test suite that has a command."""
    suites = {}
    for name, suite in settings.suites.items():
        is_benchmark = kinds.get_kind(suite).timed
        if not is_benchmark and (suite.limits or suite.count):
            raise UsageError(
                f"the suite '{name}' has `limits` or `count`, and measures nothing. "
                "Give it `kind: benchmark`."
            )
        is_test_command = suite.command and not is_benchmark
        suites[name] = replace(suite, kind="command") if is_test_command else suite
    return replace(settings, suites=suites)


def _set_default_asserts(settings: Settings) -> Settings:
    """Return the settings with `asserts` on, if native tests may need it and nothing decides it."""
    build = settings.build
    if build.asserts is not None or build.type:
        return settings
    # A wheel is built as it ships.
    if build.system == "python" or not kinds.has_native_tests(settings):
        return settings
    return replace(settings, build=replace(build, asserts=True))


def _check_suite_names(wanted_names: Sequence[str], plans: Sequence[Plan]) -> None:
    """Raise UsageError if `--suite` names a suite that none of the cells has."""
    known_names: set[str] = set()
    for plan in plans:
        known_names.update(plan.settings.suites)
    for name in wanted_names:
        if name not in known_names:
            suggestion = suggest_choice(name, sorted(known_names))
            raise UsageError(f"--suite {name}: these cells have no such suite. {suggestion}")


def take_snapshot(scanner: ProjectScanner, settings: Settings, matrix_file: Path) -> Snapshot:
    """Return the files that a cell with these settings gets a copy of."""
    matrix_folder = matrix_file.parent
    test_requirements = Requirements(lines=settings.deps, folder=matrix_folder)
    build_requirements = Requirements(
        lines=settings.build.requires, folder=matrix_folder / settings.build.source
    )
    required_paths = [*test_requirements.list_paths(), *build_requirements.list_paths()]
    return scanner.take_snapshot(build_copy_request(settings, matrix_file, required_paths))


def has_testpaths(root: Path) -> bool:
    """Return whether a project's own settings tell pytest where its tests are."""
    return any(_TESTPATHS_SETTING.search(read_text(file)) for file in find_pytest_settings(root))
