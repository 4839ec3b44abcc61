"""pytest-xdist and pytest-benchmark cost a small suite a fifth of its time, needed or not."""

import re
from functools import lru_cache
from pathlib import Path

from manycell.suites.base import SuiteContext
from manycell.suites.supervisor.settings_files import pytest_settings
from manycell.system.files import read_text
from manycell.workspace.snapshot import FileList

_SIGNS = {
    "benchmark": r"benchmark",
    "xdist": r"xdist|worker_id|testrun_uid|pytest_\w*node"
    r"|--(numproc|dist|tx|max|loop)|[\s'\"=]-[ndf]",
}
_READ_BY_PYTEST = (".py", ".ini", ".toml", ".cfg")
MOST_FILES = 300


def options(run: SuiteContext) -> list[str]:
    """Only what nothing in the project mentions is left out. In doubt, everything loads."""
    words = " ".join(["", *run.suite.args, *run.pytest_args, run.env.get("PYTEST_ADDOPTS", "")])
    elsewhere = any(".." in path or Path(path).is_absolute() for path in run.suite.path)
    if run.has_deps or elsewhere or run.suite.workers or run.suite.kind == "benchmark":
        return []
    own = run.folders.snapshot.list_files(run.folders.users_project)
    if len(own.files) > MOST_FILES:
        return []
    files = [own.folder / name for name in own]
    # pytest also looks for its settings in the folders above.
    files += [file for folder in own.folder.parents for file in pytest_settings(folder)]
    read = [file for file in files if file.suffix in _READ_BY_PYTEST]
    used = _mentioned_in(words).union(*(_mentioned(file, own) for file in read))
    unused = [name for name in _SIGNS if name not in used]
    return [f"-pno:{name}" for name in unused + ["xdist.looponfail"] * ("xdist" in unused)]


def _mentioned_in(text: str) -> frozenset[str]:
    return frozenset(name for name, sign in _SIGNS.items() if re.search(sign, text))


@lru_cache(maxsize=4096)
def _mentioned(file: Path, run: FileList) -> frozenset[str]:
    """`run` is new in each run, so that the file is read once for all of its cells."""
    try:
        return _mentioned_in(read_text(file))
    except OSError:
        return frozenset(_SIGNS)
