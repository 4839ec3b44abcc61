"""A small Debian for another processor or width: its C and C++ libraries, and its Python."""

import os
import shutil
from functools import partial
from pathlib import Path

from manycell.artifacts.headers import is_binary_for
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.system.process import Launcher

# `g++` is asked for only to get the headers and libraries of Debian's usual gcc version.
SPECS = ("python3", "libpython3-dev", "g++", "libgfortran5")
UNUSED = (
    *("gcc", "gcc-[0-9]*", "g++*", "cpp*", "*binutils*", "libctf*", "libgprofng*", "libcc1-*"),
    *("libisl*", "libmpfr*", "libmpc*", "lib?san*", "libubsan*", "libhwasan*", "dpkg", "tar"),
)
BASICS = "basics"
"""A folder with the libraries of C and its compiler alone, which no project builds itself."""
_BASICS = (
    *("m", "mvec", "dl", "rt", "pthread", "util", "resolv", "anl", "crypt"),
    *("gcc_s", "stdc++", "gfortran", "quadmath", "gomp", "atomic"),
)


def bundle(platform: Platform) -> Bundle:
    name = f"Debian {platform.debian}"
    return Bundle(
        name,
        "debian",
        SPECS,
        platform.debian,
        platform.release,
        excluded=UNUSED,
        post_unpack=partial(_finish, platform),
        revision=3,
    )


def _finish(platform: Platform, root: Path, launcher: Launcher) -> None:
    _relocate_python(root)
    _prepare_libraries(root, platform, launcher)
    # With -m32 -fopenmp the host's gcc would link its own 64-bit ones. ld accepts an empty file.
    for name in ("crtoffloadbegin.o", "crtoffloadend.o"):
        (gcc_folder(root) / name).touch()


def _prepare_libraries(root: Path, platform: Platform, launcher: Launcher) -> None:
    folders = tree.list_library_folders(root, platform)
    files = {file.name: file for folder in folders for file in folder.glob("lib*.so.*")}
    stems = {name: name.partition(".")[0].removeprefix("lib") for name in files}
    # A program that starts with no emulator does not take this folder for the root.
    real = [file for name, file in files.items() if not file.is_symlink() and stems[name] != "c"]
    tree.bind_libraries(
        [file for file in real if is_binary_for(file, platform)], root, platform, launcher
    )
    (root / BASICS).mkdir()
    for name, file in files.items():
        # After one miss in the first folder, a 32-bit loader under QEMU 7 takes it for absent.
        for folder in [folders[0], *[root / BASICS] * (stems[name] in _BASICS)]:
            if not os.path.lexists(folder / name):
                (folder / name).symlink_to(os.path.relpath(file, folder))


def _relocate_python(root: Path) -> None:
    """Extensions would otherwise be compiled, without a word, against the host's headers."""
    for config in root.glob("usr/include/*/python3*/pyconfig.h"):
        shutil.copy(config, root / "usr/include" / config.parent.name)
    moved = (
        "\nfor _name in 'INCLUDEPY CONFINCLUDEPY INCLUDEDIR LIBPL'.split():\n"
        f"    build_time_vars[_name] = {str(root)!a} + build_time_vars[_name]\n"
        "build_time_vars.update(LIBPC='', LIBDIR=build_time_vars['LIBPL'])\n"
    )
    for data in root.glob("usr/lib/python3*/_sysconfigdata_*.py"):
        if not data.is_symlink():
            data.write_text(data.read_text("utf-8") + moved, "utf-8")


def gcc_folder(root: Path) -> Path:
    """Holds libgcc and the start files. It is named after gcc's major version."""
    return max(root.glob("usr/lib/gcc/*/*/crtbegin.o")).parent
