"""The installed patchelf, on the programs that most of its versions break."""

import shutil
import subprocess
from pathlib import Path

import pytest

from manycell.artifacts import elf
from manycell.provision.debian import tree
from manycell.system.process import Launcher


@pytest.mark.parametrize("name", ["gcc", "cc1"])
def test_a_compiler_still_starts_with_another_loader(tmp_path, name):
    path = subprocess.check_output(["gcc", f"-print-prog-name={name}"], text=True).strip()
    program = Path(shutil.copy(shutil.which(path), tmp_path))
    # A longer path does not fit where the old one was, so patchelf has to move sections.
    loader = tmp_path / "a-loader-with-a-longer-path.so"
    loader.symlink_to(elf.read_interpreter(program))
    tree.set_loader(program, loader, [tmp_path / "lib", tmp_path / "usr/lib"], Launcher())

    assert elf.read_interpreter(program) == str(loader)
    subprocess.run([program, "--version"], stdin=subprocess.DEVNULL, cwd=tmp_path, check=True)
