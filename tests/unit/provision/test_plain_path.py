"""A cache whose path has a space or another character that scripts do not quote."""

import os
import subprocess

import pytest

from manycell.provision import plain_path
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system.files import write_atomic
from manycell.system.process import Launcher


@pytest.fixture(autouse=True)
def links(tmp_path, monkeypatch):
    """The folder that the links go into."""
    monkeypatch.setattr(plain_path, "_SHARED_FOLDER", tmp_path)
    return tmp_path / f"manycell-{os.getuid()}"


def write_careless_tool(folder):
    """Write a script that names its own folder without quotes, as Autoconf's do."""
    write_atomic(folder / "data", "found")
    write_atomic(folder / "tool", f"#!/bin/sh\ncat {folder}/data\n", executable=True)


@pytest.mark.parametrize("name", ["my cache", "it's", "cache(1)", "R&D"])
def test_a_tool_that_does_not_quote_its_own_path_works(tmp_path, links, name):
    def run_tool():
        provisioner = Provisioner(Store(tmp_path / name), Launcher())
        folder = provisioner.derive_folder("tool", None, write_careless_tool, version=1)
        return subprocess.check_output([folder / "tool"], text=True)

    assert run_tool() == "found"
    assert len(list((tmp_path / name).glob("derived/*/tool"))) == 1
    # A restart of the machine empties /tmp.
    (link,) = links.iterdir()
    link.unlink()
    assert run_tool() == "found"


def test_a_plain_path_gets_no_link(tmp_path, links):
    assert Store(tmp_path / "café-1.0").cache == tmp_path / "café-1.0"
    assert not links.exists()


def test_a_folder_that_others_can_change_is_not_used(tmp_path, links):
    links.mkdir()
    links.chmod(0o777)
    assert Store(tmp_path / "my cache").cache == tmp_path / "my cache"
