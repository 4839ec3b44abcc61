"""What `pytest -p` loads. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import gc
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pytest

from . import gil
from .cell import CellFixture
from .collection import Collection
from .imports import ByteCodeElsewhere, is_inside
from .journal import Journal
from .outcomes import Outcomes

gc.freeze()
gc.enable()
with open(os.environ["MANYCELL_ORDERS"], encoding="utf-8") as _file:
    ORDERS: dict[str, Any] = json.load(_file)
# Now, and not in a hook: a conftest.py can crash too.
JOURNAL = Journal(ORDERS)
BYTE_CODE = ByteCodeElsewhere(ORDERS["copy"], ORDERS["work"])
CELL = CellFixture(ORDERS["axes"])
gil.watch(lambda module: JOURNAL.write("gil", module=module))
if os.name == "nt" and "WINELOADER" in os.environ:
    # Wine needs it to be a Unix path, which tempfile would prefer to Windows' own TEMP.
    os.environ.pop("TMPDIR", None)


@pytest.fixture(scope="session")
def cell() -> CellFixture:
    """The matrix cell that this test runs in."""
    return CELL


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """The user's folder lies above the copy. With a package further up, its conftest would load."""
    options = early_config.known_args_namespace
    if not is_inside(os.path.abspath(options.confcutdir or "."), ORDERS["work"]):
        options.confcutdir = ORDERS["copy"]


def pytest_runtest_setup() -> None:
    BYTE_CODE.redirect(False)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Iterator[None]:
    """Set here, these beat a project's addopts, and do no harm where a plugin is turned off."""
    option = config.option
    measure = ORDERS["measure"]
    option.maxworkerrestart = "0"
    option.benchmark_disable = not measure
    option.benchmark_enable = measure
    option.benchmark_storage = os.path.join(ORDERS["work"], "benchmarks")
    if ORDERS["serial"]:
        option.numprocesses = 0
        option.dist = "no"
        option.tx = []
    if not measure:
        option.benchmark_only = False
    if getattr(option, "hypothesis_seed", "absent") is None:
        option.hypothesis_seed = os.environ["MANYCELL_SEED"]
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "gpu: needs an NVIDIA GPU, and a cell with CUDA")
    # pytest ends with several full collections, and what it has imported holds no garbage.
    gc.freeze()
    collection = Collection(ORDERS, JOURNAL)
    config.pluginmanager.register(collection, "manycell-collection")
    config.pluginmanager.register(Outcomes(ORDERS, JOURNAL, collection, CELL), "manycell-outcomes")
    if ORDERS["reports"]:
        from .reports import Reports

        config.pluginmanager.register(Reports(ORDERS, JOURNAL), "manycell-reports")
    # pytest takes faulthandler over at its start, and turns it off at its end.
    config.add_cleanup(JOURNAL.watch_for_crashes)


@pytest.hookimpl(trylast=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    if reporter := session.config.pluginmanager.get_plugin("terminalreporter"):
        # A file's name would be printed as part of its first test's output.
        reporter.showfspath = False
    JOURNAL.watch_for_crashes()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Iterator[None]:
    if ORDERS["waits"] and session.items:
        JOURNAL.await_turn()
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> Iterator[None]:
    yield
    JOURNAL.finish(int(session.exitstatus))


@pytest.hookimpl(hookwrapper=True)
def pytest_report_to_serializable(report: Any) -> Iterator[None]:
    """A lone surrogate in a failure's text would end the xdist worker that sends it."""
    result: Any = yield
    if report.failed and result.get_result():
        result.force_result(_encodable(result.get_result()))


def _encodable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _encodable(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_encodable, value))
    return value.encode("utf-8", "backslashreplace").decode() if isinstance(value, str) else value


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any, error: object) -> None:
    """Only xdist's controller can learn how a worker ended."""
    process = getattr(getattr(node.gateway, "_io", None), "popen", None)
    if error and process:
        with suppress(Exception):
            JOURNAL.write("down", id=node.gateway.id, status=process.wait(5))


@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_generate_machine_info() -> dict[str, str]:
    """Its own answer takes a second, and the results describe the machine anyway."""
    return {"node": os.environ["MANYCELL_ID"]}
