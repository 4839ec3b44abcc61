"""Which tests there are, what they are called, and which of them this process is to run."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pytest

from .imports import import_in_namespace
from .journal import REAL, Journal

_NOT_FOR_PYTEST = (".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hpp", ".f", ".f90", ".yaml")


def failure(report: Any, root: str) -> dict[str, Any]:
    """What a report says went wrong."""
    text = report.longreprtext
    crash = getattr(report.longrepr, "reprcrash", None)
    marked = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
    message = crash.message if crash else (marked or text.splitlines() or [""])[-1]
    entries = getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", [])
    spots = filter(None, [*(getattr(entry, "reprfileloc", None) for entry in entries), crash])
    place = None
    # The innermost line that is the project's own. A test may have replaced anything in `os.path`.
    for spot in spots:
        with suppress(Exception):
            path = relative(os.path.join(root, str(spot.path)), root)
            place = (
                (path, spot.lineno)
                if path[0] != "." and REAL.access(f"{root}/{path}", 0)
                else place
            )
    return {"message": message[:2000], "details": _shorten(text), "place": place}


def _shorten(text: str, half: int = 16000) -> str:
    return text if len(text) <= 2 * half else f"{text[:half]}\n[...]\n{text[-half:]}"


def skip_reason(report: Any) -> str:
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return str(reason).replace("Skipped: ", "", 1)


def relative(path: str, root: str) -> str:
    """The same in every cell, wherever pytest's own root folder is."""
    inside_venv = path.replace("\\", "/").partition("/site-packages/")[2]
    try:
        return inside_venv or Path(os.path.relpath(path, root)).as_posix()
    except ValueError:
        return Path(path).as_posix()


def _escape(text: str) -> str:
    """Return text as pytest writes it into an id, but for its backslashes."""
    return text.encode("ascii", "backslashreplace").decode()


def _covers(name: str, patterns: list[str]) -> bool:
    """As in suites/selection.py, which the plugin cannot import."""
    parts = name.split("::") if patterns else []
    names = ["::".join(parts[: n + 1]) for n in range(len(parts))]
    return any(each == glob or fnmatchcase(each, glob) for each in names for glob in patterns)


class Collection:
    def __init__(self, orders: dict[str, Any], journal: Journal) -> None:
        self._orders = orders
        self._journal = journal
        self._deselected = 0
        self._files: dict[Path, str] = {}
        self.names: dict[pytest.Item, str] = {}

    def _name(self, node: Any) -> str:
        _, colons, rest = node.nodeid.partition("::")
        # A parameter may be a path, and its test must have the same id in every cell.
        for copy, original in self._orders["users_spellings"].items() if "[" in rest else ():
            rest = rest.replace(_escape(copy), _escape(original))
        if node.path not in self._files:
            self._files[node.path] = relative(str(node.path), self._orders["root"])
        return f"{self._files[node.path]}{colons}{rest}"

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Pass over the sources that lie beside the folders to collect.

        pytest would ask whether each is a folder. Wine reads a file's start to answer that, and
        `--changed` would then take the file for one that a test has opened.
        """
        if collection_path.suffix not in _NOT_FOR_PYTEST:
            return None
        return not any(map(self._session.isinitpath, collection_path.parents)) or None

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_leave_out(self, collector: pytest.Collector) -> Any:
        is_session = isinstance(collector, pytest.Session)
        if not is_session and self._name(collector) in self._orders["broken"]:
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        skipped, why = self._orders["skip"]
        # Such a file may not even import here.
        if isinstance(collector, pytest.File) and self._name(collector) in skipped:
            return pytest.CollectReport(collector.nodeid, "skipped", ("", 0, why), [])
        return None

    @pytest.hookimpl(specname="pytest_make_collect_report")
    def pytest_import_early(self, collector: pytest.Collector) -> None:
        goes_by_name = collector.config.getoption("importmode") != "importlib"
        if type(collector) is pytest.Module and goes_by_name:
            # pytest then imports it itself, and reports what goes wrong.
            with suppress(Exception, pytest.skip.Exception, pytest.fail.Exception):
                import_in_namespace(str(collector.path))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Iterator[None]:
        name = "" if isinstance(collector, pytest.Session) else self._name(collector)
        start = self._journal.position()
        self._journal.write("collecting", id=name, at=start)
        result: Any = yield
        report = result.get_result()
        spans = [start, self._journal.position()]
        if report.failed:
            problem = failure(report, self._orders["root"])
            self._journal.write("ended", id=name or ".", outcome="error", spans=spans, **problem)
        elif report.skipped:
            self._journal.write("ended", id=name, outcome="skipped", message=skip_reason(report))
        self._journal.write("scanned")

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected += len(items)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Iterator[None]:
        yield
        uses: Counter[str] = Counter()
        for item in items:
            name = self._name(item)
            uses[name] += 1
            self.names[item] = name if uses[name] == 1 else f"{name} ({uses[name]})"
        self._rename(items)
        only = self._orders["only"] and set(self._orders["only"])
        kept = [item for item in items if self.names[item] in only] if only else self._chosen(items)
        self._deselected += len(items) - len(kept)
        items[:] = sorted(kept, key=self.names.__getitem__) if self._orders["lockstep"] else kept
        skipped, why = self._orders["skip"]
        for item in items:
            if _covers(self.names[item], skipped):
                item.add_marker(pytest.mark.skip(reason=why), append=False)
            if self._orders["no_gpu"] and item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason=self._orders["no_gpu"]), append=False)

    def _rename(self, items: list[pytest.Item]) -> None:
        """Ids from a clock or a UUID differ in each process, and then only their places tell."""
        earlier = defaultdict(list)
        now = defaultdict(list)
        for name in self._orders["earlier"] or ():
            earlier[name.partition("[")[0]].append(name)
        for item in items if earlier else ():
            now[self.names[item].partition("[")[0]].append(item)
        for function, cases in now.items():
            known = {self.names[item] for item in cases}.intersection(earlier[function])
            gone = [name for name in earlier[function] if name not in known]
            new = [item for item in cases if self.names[item] not in known]
            self.names.update(zip(new, gone) if len(new) == len(gone) else ())

    def _chosen(self, items: list[pytest.Item]) -> list[pytest.Item]:
        starts = tuple(name + end for name in self._orders["chosen"] for end in ("/", "::", "["))
        items = [item for item in items if not starts or f"{self.names[item]}/".startswith(starts)]
        globs = self._orders["tests"]
        return [item for item in items if not globs or _covers(self.names[item], globs)]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._journal.write(
            "collected",
            ids=[self.names.setdefault(item, self._name(item)) for item in session.items],
            deselected=self._deselected,
            maxfail=session.config.getoption("maxfail") or 0,
        )
