"""Mixing Debian's build of a package into a virtualenv."""

import pytest
from samples import write

from manycell.pyenv.from_debian import DebianPackage

DEBIANS_FILES = [
    "sky/__init__.py",
    "Sky-1.egg-info/PKG-INFO",
    "data/__init__.py",
    "data/gone.py",
    "data-1.dist-info/METADATA",
    "vendored.py",
    "vendored-1.egg-info",
    "space/debians/__init__.py",
]
DEBIANS_PLUGIN = {"pytest_sky-1.egg-info/entry_points.txt": "[pytest11]\nsky = pytest_sky"}


def read_files(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


@pytest.fixture
def package(tmp_path):
    folder = write(tmp_path / "debian", dict.fromkeys(DEBIANS_FILES, "debian") | DEBIANS_PLUGIN)
    return DebianPackage("sky", folder, ())


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / "site"
    folder.mkdir()
    return folder


def test_at_first_only_the_metadata_is_installed(package, site):
    package.install_metadata(site)
    assert list(read_files(site)) == ["Sky-1.egg-info/PKG-INFO"]


def test_debian_adds_only_what_pypi_did_not_give_and_no_plugin(package, site):
    package.install_metadata(site)
    from_pypi = ["data/__init__.py", "data-2.dist-info/METADATA", "space/a.py"]
    write(site, dict.fromkeys(from_pypi, "pypi"))
    package.install_modules(site)
    from_debian = [
        "sky/__init__.py",
        "Sky-1.egg-info/PKG-INFO",
        "vendored.py",
        "vendored-1.egg-info",
        "space/debians/__init__.py",
    ]
    expected = dict.fromkeys(from_pypi, "pypi") | dict.fromkeys(from_debian, "debian")
    assert read_files(site) == expected


def test_a_package_that_the_installer_replaced_is_there_once(package, site):
    package.install_metadata(site)
    write(site, {"sky.py": "pypi", "sky-2.dist-info/METADATA": "pypi"})
    package.install_modules(site)
    files_of_sky = {name for name in read_files(site) if name.lower().startswith("sky")}
    assert files_of_sky == {"sky.py", "sky-2.dist-info/METADATA"}


def test_what_came_with_a_package_can_stand_in_too(package, site):
    package.find_companion("data").install_metadata(site)
    assert list(read_files(site)) == ["data-1.dist-info/METADATA"]
    assert package.find_companion("absent") is None
