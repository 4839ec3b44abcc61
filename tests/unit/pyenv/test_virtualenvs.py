"""Real virtualenvs of the Python that runs the tests, with packages from a local folder."""

import os
import platform
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace
from samples import write

from manycell.host import machine
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.pyenv import interpreter
from manycell.pyenv.requirements import Requirements
from manycell.pyenv.virtualenvs import VenvFactory
from manycell.runtimes.base import make_native_runtime
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import remove_path, write_atomic
from manycell.system.process import Launcher

COPYING_PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
COPYING_BACKEND = """
    import os, shutil
    def build_wheel(folder, *arguments, **options):
        return os.path.basename(shutil.copy({wheel!r}, folder))
    """


def examine(provisioner, exe=sys.executable, version=None):
    return interpreter.examine_python(
        Path(exe), make_native_runtime(machine.detect_host()), provisioner, {}, version
    )


@pytest.fixture
def virtualenvs(provisioner, make_wheel, monkeypatch):
    wheel = make_wheel("tiny", files={"tiny.py": "ANSWER = 42"})
    monkeypatch.setenv("UV_FIND_LINKS", str(wheel.parent))
    return VenvFactory(examine(provisioner), provisioner, {}, {}, "first-compiler", {})


def test_a_python_tells_what_it_is(provisioner):
    traits = examine(provisioner).traits
    assert traits.version == platform.python_version()
    assert traits.bits == machine.detect_host().bits
    assert traits.has_venv
    assert ".".join(map(str, traits.glibc)) == platform.libc_ver()[1]


def test_a_python_of_another_version_is_unavailable(provisioner):
    with pytest.raises(Unavailable, match=r"and not 3\.1; give one with `interpreter:`"):
        examine(provisioner, version="3.1")


def test_a_program_that_is_no_python_is_refused(provisioner, tmp_path):
    write_atomic(tmp_path / "other", "#!/bin/sh\n", executable=True)
    with pytest.raises(StageError, match="does not behave like Python"):
        examine(provisioner, exe=tmp_path / "other")


def test_packages_are_installed_once_and_a_changed_copy_is_made_again(virtualenvs, tmp_path):
    requirements = Requirements(("tiny",), tmp_path)
    finished = []
    shared = virtualenvs.ensure_shared(requirements, finished.append)
    assert shared.contents.packages == ["tiny==1"]
    assert virtualenvs.ensure_shared(requirements, finished.append) == shared
    assert finished == [shared]

    copies = []
    copy = virtualenvs.ensure_copy(shared, tmp_path / "copy", None, copies.append)
    write(copy.site_packages, {"__pycache__/tiny.pyc": ""})
    virtualenvs.ensure_copy(shared, tmp_path / "copy", None, copies.append)
    assert copies == [copy]

    write(copy.site_packages, {"tiny.py": "changed by a test"})
    virtualenvs.ensure_copy(shared, tmp_path / "copy", None, copies.append)
    assert (copy.site_packages / "tiny.py").read_text() == "ANSWER = 42"


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("tiny.py", remove_path),
        ("tiny.py", lambda file: os.truncate(file, 3)),
        ("tiny-1.dist-info/RECORD", lambda file: os.truncate(file, 0)),
        ("tiny-1.dist-info", remove_path),
    ],
)
def test_a_package_is_not_installed_from_a_damaged_copy_in_uvs_cache(
    virtualenvs, tmp_path, pattern, damage
):
    requirements = Requirements(("tiny",), tmp_path)
    first = virtualenvs.ensure_shared(requirements)
    (in_uv_cache,) = (tmp_path / "cache/uv").glob(f"archive-*/*/{pattern}")
    damage(in_uv_cache)
    damage(first.site_packages / pattern)

    next_run = Provisioner(Store(tmp_path / "cache", offline=True), Launcher())
    second = replace(virtualenvs, provisioner=next_run).ensure_shared(requirements)
    assert (second.site_packages / "tiny.py").read_text() == "ANSWER = 42"
    assert second.contents.packages == ["tiny==1"]


def install_in_new_run(virtualenvs, tmp_path, requirement):
    """Install a package with the cache of the earlier runs. Return its text and the warnings."""
    warnings = []
    store = Store(tmp_path / "cache", offline=True)
    next_run = replace(
        virtualenvs, provisioner=Provisioner(store, Launcher(), warn=warnings.append)
    )
    venv = next_run.ensure_shared(Requirements((requirement,), tmp_path))
    return (venv.site_packages / "tiny.py").read_text(), warnings


def test_an_intact_package_stays_in_uvs_cache(virtualenvs, tmp_path):
    install_in_new_run(virtualenvs, tmp_path, "tiny")
    (in_uv_cache,) = (tmp_path / "cache/uv").glob("archive-*/*/tiny.py")
    before = in_uv_cache.stat()
    install_in_new_run(virtualenvs, tmp_path, "tiny>=1")
    assert in_uv_cache.stat().st_ctime_ns == before.st_ctime_ns


def test_a_damaged_copy_that_uv_has_no_link_to_is_removed_too(virtualenvs, tmp_path):
    install_in_new_run(virtualenvs, tmp_path, "tiny")
    (in_uv_cache,) = (tmp_path / "cache/uv").glob("archive-*/*/tiny.py")
    os.truncate(in_uv_cache, 3)
    # A later uv has another number in the name of this folder.
    (links,) = (tmp_path / "cache/uv").glob("wheels-v*")
    links.rename(links.with_name("wheels-v1"))

    text, (warning,) = install_in_new_run(virtualenvs, tmp_path, "tiny>=1")
    assert text == "ANSWER = 42"
    assert "tiny.py has 3 of 11 bytes" in warning
    assert install_in_new_run(virtualenvs, tmp_path, "tiny<2") == ("ANSWER = 42", [])


def test_a_wheel_that_came_with_a_wrong_record_is_not_damaged(virtualenvs, make_wheel, tmp_path):
    make_wheel("tiny", "2", files={"tiny.py": "ANSWER = 43"}, record="tiny.py,,300\ngone.pyc,,\n")
    install_in_new_run(virtualenvs, tmp_path, "tiny")
    assert install_in_new_run(virtualenvs, tmp_path, "tiny>=1") == ("ANSWER = 43", [])

    (in_uv_cache,) = (tmp_path / "cache/uv").glob("archive-*/*/tiny.py")
    os.truncate(in_uv_cache, 3)
    text, (warning,) = install_in_new_run(virtualenvs, tmp_path, "tiny>=2")
    assert text == "ANSWER = 43"
    assert "tiny.py has 3 of 300 bytes" in warning


def test_what_one_compiler_has_built_is_not_shared_with_another(virtualenvs, make_wheel, tmp_path):
    backend = COPYING_BACKEND.format(wheel=str(make_wheel("built")))
    write(tmp_path / "built", {"pyproject.toml": COPYING_PYPROJECT, "backend.py": backend})
    requirements = Requirements(("./built",), tmp_path)
    first = virtualenvs.ensure_shared(requirements)
    second = replace(virtualenvs, compiler="second-compiler").ensure_shared(requirements)
    assert first.contents.compiler == "first-compiler"
    assert second.contents.compiler == "second-compiler"
    assert first.folder != second.folder
