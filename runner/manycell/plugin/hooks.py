"""The module that `pytest -p` loads. It sets up the other parts of the plugin.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pytest

from . import protocol
from .cell import CellFixture
from .collection import CollectionPlugin
from .gil import watch_gil
from .imports import ByteCodeRedirector, is_inside
from .journal import PLUGIN_NAME, Journal
from .new_reports import NewReportsPlugin
from .outcomes import OutcomePlugin

_WORKER_EXIT_SECONDS = 5

# All this happens on import, and not in a hook, since a conftest.py can crash too.
with open(os.environ[protocol.ORDERS_VARIABLE], encoding="utf-8") as _file:
    ORDERS = protocol.Orders(**json.load(_file))
JOURNAL = Journal(ORDERS)
BYTE_CODE = ByteCodeRedirector(ORDERS.copy, ORDERS.work)
CELL = CellFixture(ORDERS.axes)
watch_gil(lambda module: JOURNAL.write(protocol.GilEnabled(module)))
if os.name == "nt" and "WINELOADER" in os.environ:
    # Wine needs TMPDIR to be a Unix path, and tempfile would prefer that to Windows' own TEMP.
    os.environ.pop("TMPDIR", None)


@pytest.fixture(scope="session")
def cell() -> CellFixture:
    """The matrix cell that this test runs in."""
    return CELL


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Keep pytest from loading a conftest.py of the user's folders, which lie above the copy."""
    options = early_config.known_args_namespace
    if not is_inside(os.path.abspath(options.confcutdir or "."), ORDERS.work):
        options.confcutdir = ORDERS.copy


def pytest_runtest_setup() -> None:
    """Let a test find `sys.pycache_prefix` as it would be without this plugin."""
    BYTE_CODE.redirect(False)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Iterator[None]:
    """Set other plugins' options.

    Set here, they beat a project's addopts, and do no harm where a plugin is turned off.
    """
    option = config.option
    option.maxworkerrestart = "0"
    option.benchmark_disable = not ORDERS.measures
    option.benchmark_enable = ORDERS.measures
    option.benchmark_storage = os.path.join(ORDERS.work, "benchmarks")
    if not ORDERS.measures:
        option.benchmark_only = False
    if ORDERS.is_serial:
        option.numprocesses = 0
        option.dist = "no"
        option.tx = []
    if hasattr(option, "hypothesis_seed") and option.hypothesis_seed is None:
        option.hypothesis_seed = os.environ["MANYCELL_SEED"]
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    """Register the `gpu` marker and the parts of the plugin."""
    config.addinivalue_line("markers", "gpu: needs an NVIDIA GPU, and a cell with CUDA")
    collection = CollectionPlugin(ORDERS, JOURNAL)
    outcomes = OutcomePlugin(ORDERS, JOURNAL, collection.ids, CELL)
    config.pluginmanager.register(JOURNAL, PLUGIN_NAME)
    config.pluginmanager.register(collection, "manycell-collection")
    config.pluginmanager.register(outcomes, "manycell-outcomes")
    if ORDERS.report_folders:
        new_reports = NewReportsPlugin(ORDERS.report_folders, JOURNAL)
        config.pluginmanager.register(new_reports, "manycell-new-reports")
    # pytest takes faulthandler over at its start, and turns it off at its end.
    config.add_cleanup(JOURNAL.watch_for_crashes)


@pytest.hookimpl(trylast=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    """Take faulthandler back from pytest, and keep file names out of the tests' output."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        reporter.showfspath = False
    JOURNAL.watch_for_crashes()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Iterator[None]:
    """Hold benchmarks back until the machine is quiet."""
    if ORDERS.awaits_turn and session.items:
        JOURNAL.await_turn()
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> Iterator[None]:
    """Note the exit status once all other plugins have had their say on it."""
    yield
    JOURNAL.finish(int(session.exitstatus))


@pytest.hookimpl(hookwrapper=True)
def pytest_report_to_serializable(report: Any) -> Iterator[None]:
    """Escape lone surrogates in a failure, which would end the xdist worker that sends it."""
    call: Any = yield
    if report.failed and call.get_result():
        call.force_result(_escape_surrogates(call.get_result()))


def _escape_surrogates(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escape_surrogates(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_escape_surrogates, value))
    if isinstance(value, str):
        return value.encode("utf-8", "backslashreplace").decode()
    return value


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any, error: object) -> None:
    """Pass on a dead worker's exit code, which only xdist's controller can learn."""
    channel = getattr(node.gateway, "_io", None)
    process = getattr(channel, "popen", None)
    if error and process:
        with suppress(Exception):
            exit_code = process.wait(_WORKER_EXIT_SECONDS)
            JOURNAL.write(protocol.WorkerDied(node.gateway.id, exit_code))


@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_generate_machine_info() -> dict[str, str]:
    """Skip pytest-benchmark's slow survey of the machine, which the results describe anyway."""
    return {"node": os.environ["MANYCELL_ID"]}
