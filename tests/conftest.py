import os
import socket
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

END_TO_END = Path(__file__).parent / "e2e"
END_TO_END_SECONDS = 900
"""The time limit of an end-to-end test, which may be the first to fetch its toolchains."""


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run the slow end-to-end tests too")
    parser.addoption("--slow", action="store_true", help="run only the slow end-to-end tests")


def pytest_xdist_auto_num_workers():
    """Start one worker more than there are cores, since many tests wait for timeouts or downloads."""
    return os.cpu_count() + 1


def pytest_collection_modifyitems(config, items):
    """Give the end-to-end tests their time limit, and leave out the slow ones unless asked."""
    slow = []
    for item in items:
        if item.path.is_relative_to(END_TO_END):
            if not item.get_closest_marker("timeout"):
                item.add_marker(pytest.mark.timeout(END_TO_END_SECONDS))
            if not item.get_closest_marker("quick"):
                slow.append(item)

    if config.option.slow:
        config.hook.pytest_deselected(items=[item for item in items if item not in slow])
        items[:] = slow
        return
    has_paths = config.args_source is config.ArgsSource.ARGS
    if config.option.all or has_paths or config.option.markexpr or config.option.keyword:
        return
    config.hook.pytest_deselected(items=slow)
    items[:] = [item for item in items if item not in slow]


@pytest.fixture(autouse=True)
def spare_children_from_coverage(request, monkeypatch):
    """Extend pytest-cov's marker `no_cover` to manycell's processes.

    Measuring adds half a second to each start. So the marker is for tests whose lines are reached
    by other tests too, or run where nothing measures them, as the driver's and the plugin's do.
    """
    if request.node.get_closest_marker("no_cover"):
        monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)


@pytest.fixture(scope="session")
def junit_schema():
    import xmlschema

    file = Path(__file__).parents[2] / "shared/junit-10.xsd"
    if not file.exists() and not os.environ.get("CI"):
        pytest.skip("Jenkins's junit-10.xsd is not in ../shared")
    return xmlschema.XMLSchema(file)


@pytest.fixture
def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
