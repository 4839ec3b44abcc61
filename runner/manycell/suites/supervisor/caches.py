"""What pytest and Python remember of a cell's earlier runs, where it could change a verdict."""

from contextlib import suppress
from pathlib import Path

from manycell.suites.context import SuiteContext
from manycell.system.files import remove_path, stat_tree


def get_pytest_cache(context: SuiteContext) -> Path:
    """Return the folder that a suite's pytest has for `--lf` and its like."""
    return context.testbed.folders.work / "pytest-cache" / context.name


def forget_earlier_runs(context: SuiteContext) -> None:
    """Delete what would make this run differ from a first one."""
    # With `--lf` or `--sw` in a project's addopts, a whole run would leave tests out.
    if not context.pytest.arguments:
        remove_path(get_pytest_cache(context))
    _delete_outdated_byte_code(context.testbed.folders.work / "pycache")


def _delete_outdated_byte_code(prefix: Path) -> None:
    """Delete byte code that is older than its source. Python goes by size and whole seconds."""
    for name, status in stat_tree(prefix).items():
        if not name.endswith(".pyc"):
            continue
        # Below the prefix lies the source's whole path.
        mirrored = Path(prefix.anchor, name)
        source = mirrored.with_name(f"{mirrored.name.partition('.')[0]}.py")
        with suppress(OSError):
            if source.stat().st_ctime_ns >= status.st_mtime_ns:
                remove_path(prefix / name)
