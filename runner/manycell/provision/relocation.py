"""Making Debian's libraries find one another where they lie, as conda-forge's do.

They were built for `/usr/lib`, and so have no run path. That of a program does not help, because
the loader uses a RUNPATH only for the libraries that the program itself names.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

from manycell.artifacts.headers import is_binary_for
from manycell.platforms.platform import Platform
from manycell.provision.debian import tree
from manycell.provision.provisioner import Provisioner
from manycell.system.files import link_or_copy
from manycell.system.folders import COMPLETION_MARKER
from manycell.system.keys import identify_file
from manycell.system.process import Launcher


def relocate_libraries(
    unpacked: Path, platform: Platform, system_folders: Sequence[Path], provisioner: Provisioner
) -> Path:
    """Return a copy of a tree whose libraries need no variable to find those that they need.

    `system_folders` have the target's C library and the like, unless those are the host's.
    """

    def fill_folder(folder: Path) -> None:
        root = folder / "root"
        shutil.copytree(unpacked, root, symlinks=True, copy_function=link_or_copy)
        folders = [*tree.list_library_folders(root, platform), *system_folders]
        for file in list(root.rglob("*.so*")):
            if not file.is_symlink() and is_binary_for(file, platform):
                # patchelf would write through the hard link.
                file.unlink()
                shutil.copy(unpacked / file.relative_to(root), file)
                _set_run_path(file, root, folders, provisioner.launcher)

    inputs = (identify_file(unpacked / COMPLETION_MARKER), system_folders)
    return provisioner.derive_folder("libraries", inputs, fill_folder, version=1) / "root"


def _set_run_path(library: Path, root: Path, folders: Sequence[Path], launcher: Launcher) -> None:
    """Move a library's own run path, if it has one, into the tree, and add `folders` to it."""
    entries = []
    for entry in tree.read_run_path(library, launcher):
        entries.append(f"{root}{entry}" if entry.startswith("/") else entry)
    entries += map(str, folders)
    tree.run_patchelf(["--set-rpath", ":".join(entries), library], launcher)
