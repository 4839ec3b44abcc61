"""A cell's PATH has its own nvcc or none, and no other program that would be wrong for it."""

import os
from functools import partial
from pathlib import Path

from manycell.driver.installation import is_driver_available
from manycell.host import machine
from manycell.provision.provisioner import Provisioner
from manycell.toolchains.cuda import Toolkit


def replace_nvcc(
    path: str, toolkit: Toolkit | None, provisioner: Provisioner
) -> tuple[str, list[str]]:
    """Return a PATH with no nvcc of another toolkit, and the folders that had one.

    The cell's own nvcc is among the driver's stubs. Where there are none, it is put first.
    """
    return provisioner.compute_once((path, toolkit), partial(_replace_nvcc, path, toolkit))


def _replace_nvcc(
    path: str, toolkit: Toolkit | None, provisioner: Provisioner
) -> tuple[str, list[str]]:
    nvcc = f"nvcc{machine.detect_host().system.exe_suffix}"
    with_nvcc = [
        folder for folder in path.split(os.pathsep) if os.path.isfile(os.path.join(folder, nvcc))
    ]
    if is_driver_available():
        return hiding("nvcc", path, provisioner), with_nvcc
    kept = [folder for folder in path.split(os.pathsep) if folder not in with_nvcc]
    if toolkit:
        kept.insert(0, str(toolkit.nvcc.parent))
    return os.pathsep.join(kept), with_nvcc


def hiding(name: str, path: str, provisioner: Provisioner) -> str:
    """A search path on which there is no such program."""
    kept = []
    for folder in path.split(os.pathsep):
        if os.path.isfile(os.path.join(folder, name)):
            kept.append(str(_without(name, Path(folder), provisioner)))
        else:
            kept.append(folder)
    return os.pathsep.join(kept)


def _without(program: str, folder: Path, provisioner: Provisioner) -> Path:
    """The folder may be /usr/bin, so it cannot simply leave PATH."""

    def make(links: Path) -> None:
        for name in set(os.listdir(folder)) - {program}:
            (links / name).symlink_to(folder.absolute() / name)

    return provisioner.derive_folder(
        "path", (program, folder, folder.stat().st_mtime_ns), make, version=1
    )
