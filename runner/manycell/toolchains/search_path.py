"""A cell's PATH has its own nvcc or none, and no other program that would be wrong for it."""

import os
from functools import partial
from pathlib import Path

from manycell.host import machine
from manycell.provision.provisioner import Provisioner
from manycell.system.scripts import wrapper
from manycell.toolchains.base import Compilers
from manycell.toolchains.cuda import Toolkit


def with_nvcc(
    path: str, compilers: Compilers, toolkit: Toolkit | None, provisioner: Provisioner
) -> tuple[str, list[str]]:
    """PATH with this cell's nvcc or with none; and the folders that it had to replace."""
    own = toolkit and (toolkit, compilers.tools["cxx"])
    return provisioner.once((path, own), partial(_with_nvcc, path, compilers, toolkit))


def _with_nvcc(
    path: str, compilers: Compilers, toolkit: Toolkit | None, provisioner: Provisioner
) -> tuple[str, list[str]]:
    folders = path.split(os.pathsep)
    nvcc = f"nvcc{machine.host().system.exe_suffix}"
    hidden = [folder for folder in folders if os.path.isfile(os.path.join(folder, nvcc))]
    if os.name == "nt":
        kept = [folder for folder in folders if folder not in hidden]
        return os.pathsep.join([*([str(toolkit.nvcc.parent)] if toolkit else []), *kept]), hidden
    copies = {folder: str(_without("nvcc", Path(folder), provisioner)) for folder in hidden}
    kept = [copies.get(folder, folder) for folder in folders]
    if toolkit:
        script = wrapper([toolkit.nvcc], {"NVCC_CCBIN": str(compilers.tools["cxx"])})
        kept.insert(0, str(provisioner.scripts("nvcc", {"nvcc": script})))
    return os.pathsep.join(kept), hidden


def hiding(name: str, path: str, provisioner: Provisioner) -> str:
    """A search path on which there is no such program."""
    folders = map(Path, path.split(os.pathsep))
    kept = (
        _without(name, each, provisioner) if (each / name).is_file() else each for each in folders
    )
    return os.pathsep.join(map(str, kept))


def _without(program: str, folder: Path, provisioner: Provisioner) -> Path:
    """The folder may be /usr/bin, so it cannot simply leave PATH."""

    def make(links: Path) -> None:
        for name in set(os.listdir(folder)) - {program}:
            (links / name).symlink_to(folder.absolute() / name)

    return provisioner.derive("path", (program, folder, folder.stat().st_mtime_ns), make, version=1)
