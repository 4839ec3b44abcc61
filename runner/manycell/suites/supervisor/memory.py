"""What pytest and Python remember of a cell's earlier runs, where it could change a verdict."""

from contextlib import suppress
from pathlib import Path

from manycell.suites.base import SuiteContext
from manycell.system.files import remove, survey


def pytest_cache(run: SuiteContext) -> Path:
    return run.folders.work / "pytest-cache" / run.name


def forget(run: SuiteContext) -> None:
    # With `--lf` or `--sw` in a project's addopts, a whole run would leave tests out.
    if not run.pytest_args:
        remove(pytest_cache(run))
    # Python trusts byte code while its source has the same size, and time to the second.
    folder = run.folders.work / "pycache"
    for name, status in survey(folder).items():
        file = Path(run.folders.project.anchor, name)
        source = file.with_name(f"{file.name.partition('.')[0]}.py")
        with suppress(OSError):
            if name.endswith(".pyc") and source.stat().st_ctime_ns >= status.st_mtime_ns:
                remove(folder / name)
