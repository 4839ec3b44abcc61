"""Telling the files of a project's benchmarks from those of the code that they measure."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from manycell.config.settings import SuiteSettings
from manycell.pipeline.plan import Plan
from manycell.suites.kinds import get_kind
from manycell.system import trees
from manycell.workspace import file_kinds
from manycell.workspace.snapshot import FileList

# Matches a path through "bench/", "benchmarks/" or "tests/perf/".
_IN_BENCHMARK_FOLDER = re.compile(r"(?i)(tests?/)?(bench(es|marks?|marking)?|perf|performance)/")
_PYTEST_FILE = re.compile(r"(test_.*|.*_test|bench.*)\.py")
_DEFINES_MAIN = re.compile(r"\bmain\s*\(")
_USES_FIXTURE = re.compile(r"\bbenchmark\b")


def list_benchmark_files(plan: Plan) -> set[Path]:
    """Return the working tree's files that define a cell's benchmarks."""
    top = Path(plan.snapshot.top)
    files = plan.snapshot.list_files(top)
    found = set()
    for suite in plan.suites.values():
        if get_kind(suite).is_pytest:
            found.update(_list_pytest_files(suite, plan, files))
        else:
            found.update(_list_program_files(suite, plan, files))
    return found


def list_build_scripts(plan: Plan) -> set[Path]:
    """Return the working tree's files that tell the build what to make."""
    top = Path(plan.snapshot.top)
    return {top / name for name in plan.snapshot.files if file_kinds.is_build_script(name)}


def _list_pytest_files(suite: SuiteSettings, plan: Plan, files: FileList) -> set[Path]:
    """Return a suite's test modules and each conftest.py above them, with their folder's data."""
    places = [
        Path(os.path.normpath(plan.matrix_folder / name))
        for path in suite.path
        for name in trees.expand_glob(path.partition("::")[0], plan.matrix_folder)
    ]
    found = set()
    for name in files:
        file = files.folder / name
        if not any(map(file.is_relative_to, places or [plan.matrix_folder])):
            continue
        is_module = _PYTEST_FILE.fullmatch(file.name) and _USES_FIXTURE.search(
            files.read_text(name)
        )
        is_helper = _is_in_benchmark_folder(file, plan) and not file_kinds.is_source(name)
        if file in places or is_module or (is_helper and not file_kinds.is_build_script(name)):
            found.add(file)
    conftests = {folder / "conftest.py" for file in found for folder in file.parents}
    return found | conftests.intersection(files.folder / name for name in files)


def _list_program_files(suite: SuiteSettings, plan: Plan, files: FileList) -> set[Path]:
    """Return the sources of a suite's program, unless the project has no others."""
    found = set(_find_program_files(suite, plan, files))
    sources = {files.folder / name for name in files if file_kinds.is_source(name)}
    # Without other sources, the code to measure is in the benchmark's own.
    return found if sources - found else set()


def _find_program_files(suite: SuiteSettings, plan: Plan, files: FileList) -> Iterator[Path]:
    program_name = PurePosixPath(suite.command[0]).stem
    for name in files:
        file = files.folder / name
        text = files.read_text(name) if file_kinds.is_translation_unit(name) else ""
        is_main = file.stem == program_name and _DEFINES_MAIN.search(text)
        if is_main or file_kinds.defines_benchmarks(text) or _is_in_benchmark_folder(file, plan):
            yield file


def _is_in_benchmark_folder(file: Path, plan: Plan) -> bool:
    for folder in (plan.matrix_folder, plan.matrix_folder / plan.settings.build.source):
        name = Path(os.path.relpath(file, folder)).as_posix()
        if _IN_BENCHMARK_FOLDER.match(name):
            return True
    return False
