"""Fixtures for the tests of manycell.pyenv. None of them reaches a registry."""

import zipfile

import pytest

from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system.process import Launcher


@pytest.fixture
def provisioner(tmp_path):
    return Provisioner(Store(tmp_path / "cache", offline=True), Launcher())


@pytest.fixture
def make_wheel(tmp_path):
    """Return a function that writes a wheel into the folder `wheels`, and returns its path."""

    def make_wheel(name, version="1", metadata="", files=None, record=""):
        info = f"{name}-{version}.dist-info"
        members = {
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            **(files or {}),
        }
        members[f"{info}/RECORD"] = record or "".join(
            f"{member},,{len(text)}\n" for member, text in members.items()
        )
        wheel = tmp_path / "wheels" / f"{name}-{version}-py3-none-any.whl"
        wheel.parent.mkdir(exist_ok=True)
        with zipfile.ZipFile(wheel, "w") as archive:
            for member, text in members.items():
                archive.writestr(member, text)
        return wheel

    return make_wheel
