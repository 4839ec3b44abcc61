"""Which tests there are, what they are called, and which of them this process is to run."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from . import protocol
from .globs import covers_id
from .imports import import_in_namespace
from .journal import Journal
from .pytest_reports import name_file, read_skip_reason, record_failure

_NOT_FOR_PYTEST = (".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hpp", ".f", ".f90", ".yaml")


class CollectionPlugin:
    """The hooks that name and choose the tests, and tell the journal how collection goes."""

    def __init__(self, orders: protocol.Orders, journal: Journal) -> None:
        self._orders = orders
        self._journal = journal
        self._deselected = 0
        self._file_names: dict[Path, str] = {}
        self.ids: dict[pytest.Item, str] = {}
        """The id that each test has in manycell's results."""

    def _make_id(self, node: Any) -> str:
        """Return an id for a test or a collector that is the same in every cell."""
        _, separator, rest = node.nodeid.partition("::")
        if "[" in rest:
            # A parameter may be a path into the cell's copy.
            for copy, original in self._orders.users_spellings.items():
                rest = rest.replace(_escape_like_pytest(copy), _escape_like_pytest(original))
        if node.path not in self._file_names:
            self._file_names[node.path] = name_file(str(node.path), self._orders.project)
        return f"{self._file_names[node.path]}{separator}{rest}"

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """Remember the session, which knows the paths to collect."""
        self._session = session

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Pass over the sources that lie beside the folders to collect.

        pytest would ask whether each is a folder. Wine reads a file's start to answer that, and
        `--changed` would then take the file for one that a test has opened.
        """
        if collection_path.suffix not in _NOT_FOR_PYTEST:
            return None
        if any(map(self._session.isinitpath, collection_path.parents)):
            return None
        return True

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_leave_out(self, collector: pytest.Collector) -> Any:
        """Do not import a module that has crashed before, that `skip` names, or is not chosen."""
        if isinstance(collector, pytest.Session):
            return None
        collector_id = self._make_id(collector)
        if collector_id in self._orders.broken:
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        # A module that cannot be imported must not fail a run of the tests in another.
        is_module = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_module and not self._may_have_chosen_test(collector_id):
            self._deselected += 1
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        # A skipped file may not even be importable in this cell.
        if isinstance(collector, pytest.File) and collector_id in self._orders.skip_globs:
            reason = ("", 0, self._orders.skip_reason)
            return pytest.CollectReport(collector.nodeid, "skipped", reason, [])
        return None

    def _may_have_chosen_test(self, file_id: str) -> bool:
        """Return whether a file is, or lies in, what the words after `--` have named."""
        paths = [name.partition("::")[0] for name in self._orders.chosen]
        return not paths or any(f"{file_id}/".startswith(f"{path}/") for path in paths)

    @pytest.hookimpl(specname="pytest_make_collect_report")
    def pytest_import_early(self, collector: pytest.Collector) -> None:
        """Import a test module that lies in a namespace package under its full name."""
        goes_by_name = collector.config.getoption("importmode") != "importlib"
        if type(collector) is pytest.Module and goes_by_name:
            # pytest then imports it itself, and reports what goes wrong.
            with suppress(Exception, pytest.skip.Exception, pytest.fail.Exception):
                import_in_namespace(str(collector.path))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Iterator[None]:
        """Write an event around each collector, and a result for one that fails or skips."""
        collector_id = "" if isinstance(collector, pytest.Session) else self._make_id(collector)
        output_start = self._journal.get_output_size()
        self._journal.write(protocol.CollectorStarted(collector_id, output_start))
        call: Any = yield
        report = call.get_result()
        if report.failed:
            result = protocol.TestEnded(collector_id or ".", "error")
            result.output_spans.append((output_start, self._journal.get_output_size()))
            record_failure(result, report, self._orders.project)
            self._journal.write(result)
        elif report.skipped:
            reason = read_skip_reason(report)
            self._journal.write(protocol.TestEnded(collector_id, "skipped", message=reason))
        self._journal.write(protocol.CollectorEnded())

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        """Count the tests that -k, -m and their like leave out."""
        self._deselected += len(items)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Iterator[None]:
        """After all other plugins, give the tests ids, and deselect or skip them as ordered."""
        yield
        self._assign_ids(items)
        self._restore_earlier_ids(items)
        kept = self._choose(items)
        self._deselected += len(items) - len(kept)
        if self._orders.lockstep_port:
            # `manycell compare` needs the old and the new version to run their benchmarks in one
            # order.
            kept.sort(key=self.ids.__getitem__)
        items[:] = kept
        for item in items:
            if covers_id(self.ids[item], self._orders.gpu_globs):
                item.add_marker(pytest.mark.gpu)
            if covers_id(self.ids[item], self._orders.skip_globs):
                item.add_marker(pytest.mark.skip(reason=self._orders.skip_reason), append=False)
            if self._orders.no_gpu and item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason=self._orders.no_gpu), append=False)

    def _assign_ids(self, items: list[pytest.Item]) -> None:
        uses: Counter[str] = Counter()
        for item in items:
            test_id = self._make_id(item)
            uses[test_id] += 1
            self.ids[item] = test_id if uses[test_id] == 1 else f"{test_id} ({uses[test_id]})"

    def _restore_earlier_ids(self, items: list[pytest.Item]) -> None:
        """Give tests the ids that they had on the first start.

        Parameters from a clock or a UUID differ in each process. Then only a case's place among
        those of its function tells which it is.
        """
        if not self._orders.earlier_ids:
            return
        earlier_by_function = defaultdict(list)
        for test_id in self._orders.earlier_ids:
            earlier_by_function[test_id.partition("[")[0]].append(test_id)
        cases_by_function = defaultdict(list)
        for item in items:
            cases_by_function[self.ids[item].partition("[")[0]].append(item)
        for function, cases in cases_by_function.items():
            earlier = earlier_by_function[function]
            unchanged = {self.ids[item] for item in cases}.intersection(earlier)
            gone = [test_id for test_id in earlier if test_id not in unchanged]
            new = [item for item in cases if self.ids[item] not in unchanged]
            if len(new) == len(gone):
                self.ids.update(zip(new, gone))

    def _choose(self, items: list[pytest.Item]) -> list[pytest.Item]:
        """Return the tests that this process is to run."""
        if self._orders.only_ids:
            only_ids = set(self._orders.only_ids)
            return [item for item in items if self.ids[item] in only_ids]
        kept = list(items)
        if self._orders.chosen:
            starts = tuple(name + end for name in self._orders.chosen for end in ("/", "::", "["))
            kept = [item for item in kept if f"{self.ids[item]}/".startswith(starts)]
        if self._orders.test_globs:
            kept = [item for item in kept if covers_id(self.ids[item], self._orders.test_globs)]
        return kept

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Tell the supervisor which tests it must get a result for."""
        ids = [self.ids.setdefault(item, self._make_id(item)) for item in session.items]
        maxfail = session.config.getoption("maxfail") or 0
        self._journal.write(protocol.TestsCollected(ids, self._deselected, maxfail))


def _escape_like_pytest(text: str) -> str:
    """Return text with non-ASCII characters escaped as in pytest's ids. Backslashes stay single."""
    return text.encode("ascii", "backslashreplace").decode()
