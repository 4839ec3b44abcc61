"""Taking programs off a cell's PATH that would be wrong for it, such as another toolkit's nvcc."""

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
    nvcc_name = f"nvcc{machine.detect_host().system.exe_suffix}"
    folders = path.split(os.pathsep)
    with_nvcc = [folder for folder in folders if _has_program(folder, nvcc_name)]
    if is_driver_available():
        return hide_program("nvcc", path, provisioner), with_nvcc
    kept = [folder for folder in folders if folder not in with_nvcc]
    if toolkit:
        kept.insert(0, str(toolkit.nvcc.parent))
    return os.pathsep.join(kept), with_nvcc


def hide_program(name: str, path: str, provisioner: Provisioner) -> str:
    """Return a PATH that has all the programs of `path` except those of one name."""
    folders = []
    for folder in path.split(os.pathsep):
        if _has_program(folder, name):
            # The folder may be /usr/bin, so it cannot simply be left out.
            folders.append(str(_mirror_folder_without(name, Path(folder), provisioner)))
        else:
            folders.append(folder)
    return os.pathsep.join(folders)


def _has_program(folder: str, name: str) -> bool:
    return os.path.isfile(os.path.join(folder, name))


def _mirror_folder_without(program: str, folder: Path, provisioner: Provisioner) -> Path:
    """Return a folder of the cache with links to all entries of `folder` but one."""

    def make_links(mirror: Path) -> None:
        for name in os.listdir(folder):
            if name != program:
                (mirror / name).symlink_to(folder.absolute() / name)

    inputs = (program, folder, folder.stat().st_mtime_ns)
    return provisioner.derive_folder("path", inputs, make_links, version=1)
