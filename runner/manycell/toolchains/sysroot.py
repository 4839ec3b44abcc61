"""A small Debian for another processor or width: its C and C++ libraries, and its Python."""

import shutil
from pathlib import Path

from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.system.process import Launcher

# `g++` is asked for only to get the headers and libraries of Debian's usual gcc version.
SPECS = ("python3", "libpython3-dev", "g++", "libgfortran5")
UNUSED = (
    *("gcc", "gcc-[0-9]*", "g++*", "cpp*", "*binutils*", "libctf*", "libgprofng*", "libcc1-*"),
    *("libisl*", "libmpfr*", "libmpc*", "lib?san*", "libubsan*", "libhwasan*", "dpkg", "tar"),
)


def bundle(platform: Platform) -> Bundle:
    name = f"Debian {platform.debian}"
    return Bundle(name, "debian", SPECS, platform.debian, without=UNUSED, finish=_finish)


def _finish(root: Path, launcher: Launcher) -> None:
    _relocate_python(root)
    # With -m32 -fopenmp the host's gcc would link its own 64-bit ones. ld accepts an empty file.
    for name in ("crtoffloadbegin.o", "crtoffloadend.o"):
        (gcc_folder(root) / name).touch()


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
