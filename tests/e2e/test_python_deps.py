"""The setting `deps`: Python packages from PyPI, from Debian and from source."""

import zipfile

import pytest
from harness import Project
from snippets import FOUR_TARGETS


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
def test_numpy_comes_from_debian_where_pypi_has_no_wheel(tmp_path):
    test = "import numpy\ndef test_lapack(): assert numpy.linalg.inv([[2.0]]) == 0.5"
    project = Project(tmp_path, FOUR_TARGETS + "deps: [numpy]", {"test_a.py": test})
    ran = project.run()
    assert list(ran.statuses.values()) == ["passed"] * 4, ran
    matrix = "matrix: {bits: 32, python: [default, 3.13]}\ndeps: [numpy>=2]"
    ran = project.write({"matrix.yaml": matrix}).run()
    assert ran.statuses == {"linux-32-gcc": "failed", "linux-32-gcc-py3.13": "passed"}, ran
    reason = ran.cells["linux-32-gcc"]["reason"]
    assert "no fitting wheel of numpy for linux-i686" in reason and "`python: 3.13`" in reason


@pytest.mark.bits32
def test_a_build_that_fails_with_debians_numpy_says_that_it_is_too_old(tmp_path):
    files = {
        "pyproject.toml": "[build-system]\nrequires = ['setuptools', 'numpy>=2']",
        "setup.py": "from setuptools import *\nsetup(name='a', ext_modules=[Extension('a', ['a.c'])])",
        "a.c": "#error this needs NumPy 2",
    }
    reason = Project(tmp_path, "matrix: {bits: 32}", files).run().cell["reason"]
    assert "no fitting wheel of numpy" in reason and "a.c:1" in reason


@pytest.mark.bits32
def test_a_package_is_built_where_debians_is_too_old(tmp_path):
    test = """
        import importlib.metadata, markupsafe._speedups
        def test_version():
            assert [each.version for each in importlib.metadata.distributions(name="markupsafe")] == ["3.0.3"]
    """
    matrix = "matrix: {bits: 32}\ndeps: [markupsafe==3.0.3]"
    ran = Project(tmp_path, matrix, {"test_a.py": test}).run()
    assert ran.outcomes() == {"test_version": "passed"}, ran


@pytest.mark.wine
def test_a_wheel_built_with_rust_loads_under_wine(tmp_path):
    test = "import rpds\ndef test_hashing(): assert rpds.HashTrieMap({1: 2})[1] == 2"
    ran = Project(tmp_path, "matrix: {os: windows}\ndeps: [rpds-py]", {"test_a.py": test}).run()
    assert ran.outcomes() == {"test_hashing": "passed"}, ran


def test_a_local_dependency_follows_its_sources(tmp_path):
    files = {
        "h/setup.py": "from setuptools import setup; setup(name='h', py_modules=['helper'])",
        "h/helper.py": "V = 1",
    }
    project = Project(
        tmp_path,
        "deps: [./h]",
        files | {"tests/test_a.py": "import helper\ndef test_a(): assert helper.V == 1"},
    )
    assert project.run().code == 0
    ran = project.write({"h/helper.py": "V = 22"}).run()
    assert (ran.code, ran.tests()["test_a"]["message"].partition("\n")[0]) == (
        1,
        "assert 22 == 1",
    ), ran


def test_one_cells_changes_to_its_packages_reach_no_other(tmp_path):
    test = """
        import iniconfig
        def test_spoils():
            with open(iniconfig.__file__, "r+") as file:
                assert "# spoiled" not in file.read()
                file.write("# spoiled")
        """
    assert Project(tmp_path, "matrix: {n: [1, 2]}", {"test_a.py": test}).run("-j1").code == 0


def test_recreate_installs_the_newest_packages_anew(tmp_path):
    def publish(version, value):
        with zipfile.ZipFile(
            tmp_path / f"wheels/manycell_own-{version}-py3-none-any.whl", "w"
        ) as wheel:
            info = f"manycell_own-{version}.dist-info"
            wheel.writestr("own.py", f"VALUE = {value}")
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: manycell_own\nVersion: {version}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{info}/RECORD", "")

    def recreated():
        run = project.run("--recreate", MANYCELL_CACHE=tmp_path / "cache", **index)
        return run.tests()["test_value"]["output"].strip()

    (tmp_path / "wheels").mkdir()
    index = {"UV_FIND_LINKS": (tmp_path / "wheels").as_uri()}
    test = {"test_a.py": "import own\ndef test_value(): print(own.VALUE)"}
    project = Project(tmp_path / "project", "build: {system: none}\ndeps: [manycell_own]", test)
    publish(1, 1)
    assert recreated() == "1"
    next(tmp_path.glob("cache/derived/*/venv/lib/*/*/own.py")).write_text("VALUE = 7")
    assert recreated() == "1"
    publish(1, 22)
    assert recreated() == "22"
    publish(2, 3)
    assert recreated() == "3"
    next(tmp_path.glob("wheels/*-2-*")).unlink()
    assert recreated() == "22"
