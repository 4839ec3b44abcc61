import pytest
from samples import LINUX, plan_in

from manycell.host import machine
from manycell.pipeline import downloads
from manycell.pipeline.forecast import forecast_cell
from manycell.provision.bundle import Bundle, Package
from manycell.provision.store import ResolvedBundle, Store
from manycell.system.errors import Unavailable

pytestmark = pytest.mark.skipif(
    machine.detect_host() != LINUX, reason="the cells are native on linux-64"
)


@pytest.mark.parametrize(
    ("matrix", "reach", "notes"),
    [
        ("build: {system: none}", "full", []),
        (
            "build: {command: [no-such-builder]}",
            "broken",
            ["the build calls no-such-builder, which is not on PATH; install it"],
        ),
        (
            "suites: {a: ['absent.py::test', '*.py']}",
            "broken",
            ["there is no absent.py::test; correct the `path` of 'a'"],
        ),
    ],
)
def test_what_a_cell_will_miss_is_foreseen(tmp_path, matrix, reach, notes):
    cell_forecast = forecast_cell(plan_in(tmp_path, matrix))
    assert (cell_forecast.reach, cell_forecast.notes) == (reach, notes)
    assert cell_forecast.runtime_name == "native"


def test_a_cell_whose_compiler_no_registry_has_is_skipped(tmp_path, monkeypatch):
    def refuse(store, bundle, launcher):
        raise Unavailable("no such package")

    monkeypatch.setenv("MANYCELL_HOST_TOOLS", "0")
    monkeypatch.setattr(Store, "resolve", refuse)
    cell_forecast = forecast_cell(plan_in(tmp_path), Store(tmp_path / "cache"))
    assert cell_forecast.reach == "skipped"
    assert cell_forecast.notes[0] == "no such package"


@pytest.mark.parametrize(("system", "reach"), [("none", "partial"), ("python", "skipped")])
def test_a_python_that_debian_lacks_is_foreseen_once(tmp_path, monkeypatch, system, reach):
    def resolve(store, bundle, launcher):
        return ResolvedBundle(bundle, [Package("python3", "3.13.5-1", "python3.deb", "", 1)])

    monkeypatch.setattr(Store, "resolve", resolve)
    (tmp_path / "setup.py").touch()
    matrix = f"matrix: {{arch: s390x, python: '3.11'}}\nbuild: {{system: {system}}}"
    cell_forecast = forecast_cell(plan_in(tmp_path, matrix), Store(tmp_path / "cache"))
    assert cell_forecast.reach == reach
    assert cell_forecast.notes == ["Debian has Python 3.13.5-1, not 3.11; set `interpreter:`"]


def resolve_by_hand(name, sizes):
    packages = [Package(file, "1", file, "", size) for file, size in sizes.items()]
    return ResolvedBundle(Bundle(name, "conda", (name,), "linux-64"), packages)


def test_a_package_that_two_bundles_share_is_downloaded_once(tmp_path):
    resolved = [
        resolve_by_hand("gcc", {"gcc": 200_000_000, "libc": 30_000_000}),
        resolve_by_hand("make", {"make": 2_000_000, "libc": 30_000_000}),
        resolve_by_hand("libc", {"libc": 30_000_000}),
        resolve_by_hand("ninja", {"ninja": 0}),
    ]
    description = downloads.describe_downloads(resolved, Store(tmp_path))
    assert description == "232 MB: gcc (230 MB), make (2 MB), ninja (size unknown)"
    assert downloads.describe_downloads([], Store(tmp_path)) is None
