"""Making the programs and libraries in a tree of unpacked Debian packages work where they lie.

They were built to be installed at `/`. To bind a file to a tree is to patch it so that it uses
the tree's dynamic loader and libraries, and not the host's.
"""

import os
import shutil
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from manycell.artifacts import elf
from manycell.artifacts.headers import is_binary_for
from manycell.platforms.platform import Platform
from manycell.system.errors import StageError
from manycell.system.process import Argv, Launcher


def list_library_folders(root: Path, platform: Platform) -> tuple[Path, ...]:
    """Return the folders of a tree that hold libraries."""
    usr_lib = root / "usr/lib" / platform.multiarch
    folders = [
        root / "lib" / platform.multiarch,
        usr_lib,
        # A real installation would link BLAS and LAPACK from these folders into the one above.
        *sorted(usr_lib.glob("openblas-*")),
        usr_lib / "blas",
        usr_lib / "lapack",
    ]
    return tuple(folder for folder in folders if folder.is_dir())


def find_loader(root: Path, platform: Platform) -> Path:
    """Return a tree's own dynamic loader, such as ld-linux-x86-64.so.2."""
    for folder in list_library_folders(root, platform):
        for file in folder.glob("ld*.so.[0-9]"):
            return file
    raise StageError(f"{root} has no dynamic loader. Run `manycell clean --cache`")


def build_tree_environment(root: Path, platform: Platform) -> dict[str, str]:
    """Return the environment variables that a program needs once it is bound to a tree.

    Without them, the tree's C library would load the host's modules for other text encodings.
    """
    gconv_folder = root / "usr/lib" / platform.multiarch / "gconv"
    if not gconv_folder.is_dir():
        return {}
    return {"GCONV_PATH": str(gconv_folder)}


def bind_programs(root: Path, platform: Platform, launcher: Launcher) -> None:
    """Bind every program in a tree to that tree, so that the host's glibc does not matter.

    LD_LIBRARY_PATH would not do, because it also reaches the host's programs that these start.
    """
    for folder, _subfolders, names in os.walk(root):
        for name in names:
            file = Path(folder, name)
            if _is_dynamic_program(file, platform):
                bind_program(file, root, platform, launcher)


def _is_dynamic_program(file: Path, platform: Platform) -> bool:
    if file.is_symlink() or not is_binary_for(file, platform):
        return False
    return bool(elf.read_interpreter(file))


def bind_program(program: Path, root: Path, platform: Platform, launcher: Launcher) -> None:
    """Make one program use the dynamic loader and the libraries of a tree."""
    relative_folders = [
        f"$ORIGIN/{os.path.relpath(folder, program.parent)}"
        for folder in list_library_folders(root, platform)
    ]
    set_loader(program, find_loader(root, platform), relative_folders, launcher)


def set_loader(program: Path, to: Path, folders: Sequence[str | Path], launcher: Launcher) -> None:
    """Make a program use the dynamic loader `to`, and look for its libraries in `folders`.

    Of the program's old search path, only the entries relative to the program itself are kept.
    """
    entries = [entry for entry in read_run_path(program, launcher) if entry.startswith("$ORIGIN")]
    entries += map(str, folders)
    # --force-rpath writes an RPATH, which unlike a RUNPATH also serves the libraries of libraries.
    run_patchelf(
        ["--set-interpreter", to, "--force-rpath", "--set-rpath", ":".join(entries), program],
        launcher,
    )


def bind_libraries(
    files: Sequence[Path], root: Path, platform: Platform, launcher: Launcher
) -> None:
    """Make some libraries find their own dependencies in a tree, whichever program loads them."""
    rpath = ":".join(map(str, list_library_folders(root, platform)))
    run_patchelf(["--set-rpath", rpath, *files], launcher)


def read_run_path(file: Path, launcher: Launcher) -> list[str]:
    """Return the entries of a binary's RUNPATH or RPATH."""
    text = run_patchelf(["--print-rpath", file], launcher).strip()
    return [entry for entry in text.split(":") if entry]


def run_patchelf(arguments: Argv, launcher: Launcher) -> str:
    """Run patchelf and return its output. The last argument is a file to read or to change."""
    description = f"preparing {Path(arguments[-1]).name}"
    # A new launcher has neither the cell's log nor the cell's view of the machine.
    plain_launcher = Launcher(launcher.stop)
    return plain_launcher.check_output(
        description, [_find_patchelf(), *arguments], env={}, cwd=Path("/")
    )


def _find_patchelf() -> str:
    """Return the patchelf that was installed with manycell, whose folder need not be on PATH."""
    folders = [
        sysconfig.get_path("scripts", sysconfig.get_default_scheme()),
        sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")),
    ]
    return shutil.which("patchelf", path=os.pathsep.join(folders)) or "patchelf"
