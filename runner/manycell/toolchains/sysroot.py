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

# `g++` is asked for only to get the headers and libraries of Debian's default gcc version.
_PACKAGES = ("python3", "libpython3-dev", "g++", "libgfortran5")
EXCLUDED_PACKAGES = (
    "gcc",
    "gcc-[0-9]*",
    "g++*",
    "cpp*",
    "*binutils*",
    "libctf*",
    "libgprofng*",
    "libcc1-*",
    "libisl*",
    "libmpfr*",
    "libmpc*",
    "lib?san*",
    "libubsan*",
    "libhwasan*",
    "dpkg",
    "tar",
)
"""Globs of the packages that come as dependencies and are left out, such as the compiler itself."""
BASIC_LIBRARIES_FOLDER = "basics"
"""A folder with the libraries of C and its compiler alone, which no project builds itself."""
_GLIBC_LIBRARIES = ("m", "mvec", "dl", "rt", "pthread", "util", "resolv", "anl", "crypt")
_GCC_LIBRARIES = ("gcc_s", "stdc++", "gfortran", "quadmath", "gomp", "atomic")


def make_sysroot_bundle(platform: Platform) -> Bundle:
    """Return the bundle that unpacks to a platform's sysroot."""
    return Bundle(
        name=f"Debian {platform.debian}",
        registry="debian",
        specs=_PACKAGES,
        platform=platform.debian,
        release=platform.release,
        excluded=EXCLUDED_PACKAGES,
        post_unpack=partial(_finish_sysroot, platform),
        revision=3,
    )


def find_gcc_folder(root: Path) -> Path:
    """Return the folder with libgcc and the start files, whose name is gcc's major version."""
    return max(root.glob("usr/lib/gcc/*/*/crtbegin.o")).parent


def _finish_sysroot(platform: Platform, root: Path, launcher: Launcher) -> None:
    """Make the unpacked packages work from a folder that is not `/`."""
    _relocate_python(root)
    folders = tree.list_library_folders(root, platform)
    libraries = _list_shared_libraries(folders)
    _bind_libraries(libraries, root, platform, launcher)

    basics = root / BASIC_LIBRARIES_FOLDER
    basics.mkdir()
    for library in libraries:
        # After one miss in the first folder, a 32-bit loader under QEMU 7 takes it for absent.
        _link_into_folder(library, folders[0])
        if _get_link_name(library) in _GLIBC_LIBRARIES + _GCC_LIBRARIES:
            _link_into_folder(library, basics)

    # With -m32 -fopenmp the host's gcc would link its own 64-bit ones. ld accepts an empty file.
    for name in ("crtoffloadbegin.o", "crtoffloadend.o"):
        (find_gcc_folder(root) / name).touch()


def _list_shared_libraries(folders: tuple[Path, ...]) -> list[Path]:
    """Return the shared libraries in these folders. Of two with one name, the later one counts."""
    by_name = {}
    for folder in folders:
        for file in folder.glob("lib*.so.*"):
            by_name[file.name] = file
    return list(by_name.values())


def _get_link_name(library: Path) -> str:
    """Return a library's name as it follows -l, such as "m" for libm.so.6."""
    return library.name.partition(".")[0].removeprefix("lib")


def _bind_libraries(
    libraries: list[Path], root: Path, platform: Platform, launcher: Launcher
) -> None:
    """Make the libraries, other than libc, find each other in the sysroot.

    A program that starts with no emulator does not take the sysroot for the root.
    """
    to_bind = []
    for library in libraries:
        if library.is_symlink() or _get_link_name(library) == "c":
            continue
        if is_binary_for(library, platform):
            to_bind.append(library)
    tree.bind_libraries(to_bind, root, platform, launcher)


def _link_into_folder(file: Path, folder: Path) -> None:
    link = folder / file.name
    if not os.path.lexists(link):
        link.symlink_to(os.path.relpath(file, folder))


def _relocate_python(root: Path) -> None:
    """Make the sysroot's Python name its own headers and libraries, and not those in /usr.

    Extensions would otherwise be compiled, without any warning, against the host's headers.
    """
    for config_header in root.glob("usr/include/*/python3*/pyconfig.h"):
        shutil.copy(config_header, root / "usr/include" / config_header.parent.name)
    relocation_code = (
        "\nfor _name in 'INCLUDEPY CONFINCLUDEPY INCLUDEDIR LIBPL'.split():\n"
        f"    build_time_vars[_name] = {str(root)!a} + build_time_vars[_name]\n"
        "build_time_vars.update(LIBPC='', LIBDIR=build_time_vars['LIBPL'])\n"
    )
    for module in root.glob("usr/lib/python3*/_sysconfigdata_*.py"):
        if not module.is_symlink():
            module.write_text(module.read_text("utf-8") + relocation_code, "utf-8")
