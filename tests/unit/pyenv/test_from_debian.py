import pytest

from manycell.pyenv.from_debian import DebianPackage


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


@pytest.fixture
def package(tmp_path):
    names = """sky/__init__.py Sky-1.egg-info/PKG-INFO data/__init__.py data/gone.py
    data-1.dist-info/METADATA vendored.py vendored-1.egg-info space/debians/__init__.py"""
    plugin = {"pytest_sky-1.egg-info/entry_points.txt": "[pytest11]\nsky = pytest_sky"}
    fill(tmp_path / "debian", dict.fromkeys(names.split(), "debian") | plugin)
    (tmp_path / "site").mkdir()
    return DebianPackage("sky", tmp_path / "debian", ())


def test_debian_adds_only_what_pypi_did_not_give_and_no_plugin(package, tmp_path):
    package.announce(site := tmp_path / "site")
    assert list(contents(site)) == ["Sky-1.egg-info/PKG-INFO"]
    newer = dict.fromkeys(["data/__init__.py", "data-2.dist-info/METADATA", "space/a.py"], "pypi")
    fill(site, newer)
    package.complete(site)
    added = "sky/__init__.py Sky-1.egg-info/PKG-INFO vendored.py vendored-1.egg-info space/debians/__init__.py"
    assert contents(site) == newer | dict.fromkeys(added.split(), "debian")


def test_a_package_that_the_installer_replaced_is_there_once(package, tmp_path):
    package.announce(site := tmp_path / "site")
    fill(site, {"sky.py": "pypi", "sky-2.dist-info/METADATA": "pypi"})
    package.complete(site)
    assert {name for name in contents(site) if name.lower().startswith("sky")} == {
        "sky.py",
        "sky-2.dist-info/METADATA",
    }


def test_what_came_with_a_package_can_stand_in_too(package, tmp_path):
    package.brings("data").announce(site := tmp_path / "site")
    assert list(contents(site)) == ["data-1.dist-info/METADATA"]
    assert package.brings("absent") is None
