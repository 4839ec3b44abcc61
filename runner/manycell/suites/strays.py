"""Binaries that a suite took from the project's folder, where a build for the host left them."""

import filecmp
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from manycell.model.results import Conclusion
from manycell.suites.base import SuiteContext
from manycell.system import trees
from manycell.system.failures import Failure, Kind


def judge(run: SuiteContext, used: Iterable[Path], *, are_programs: bool) -> Conclusion | None:
    """One that stands in for a binary of the cell fails the suite. Another may be a mere tool."""
    folders = run.folders
    for file in sorted(set(used)):
        with suppress(OSError):
            name, own = run.shown(str(file)), folders.lib / file.name
            place = (folders.root / name).resolve()
            is_the_projects = place.is_relative_to(folders.root.resolve())
            if not is_the_projects or place.is_relative_to(folders.work.parents[1].resolve()):
                continue
            # The library folder is made in each run, so a newer file is the suite's own work.
            if not trees.is_compiled(file) or file.stat().st_mtime >= folders.lib.stat().st_mtime:
                continue
            name = place.relative_to(folders.root.resolve()).as_posix()
            if own.exists() and not filecmp.cmp(file, own, shallow=False):
                message = (
                    f"'{run.name}' used the project's {name}, and not the one that the cell built"
                )
                return Conclusion("failed", message, failure=Failure(Kind.NOT_THE_CELLS, name))
            if are_programs and not own.exists():
                run.provisioner.warn(f"'{run.name}' runs {name}, which no cell has built.")
    return None
