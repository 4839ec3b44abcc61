"""Where a cell's Python comes from: the matrix file, the host, Debian or conda-forge."""

import os
import sys
import sysconfig
from functools import cache
from pathlib import Path

from manycell.axes.libc import Libc
from manycell.config.settings import Interpreter
from manycell.host import machine
from manycell.platforms.platform import USUAL_PYTHON, Platform
from manycell.provision.bundle import Bundle
from manycell.provision.layout import client_folder
from manycell.pyenv.python_source import PythonSource
from manycell.system.errors import StageError, Unavailable
from manycell.toolchains import sysroot

VERSIONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15")
"""Those that `init` chooses from."""
_IN_ARCHIVE = ("python.exe", "*/python.exe", "bin/python3", "*/bin/python3", "*/*/bin/python3")


def given(interpreter: Interpreter | None, root: Path) -> PythonSource | None:
    if interpreter and interpreter.archive:
        if not interpreter.sha256:
            raise StageError("`interpreter: archive` needs a `sha256`. `sha256sum FILE` prints it")
        from manycell.provision import archive

        bundle = archive.bundle("interpreter", interpreter.archive, interpreter.sha256, root)
        return PythonSource(None, bundle, (interpreter.path,) if interpreter.path else _IN_ARCHIVE)
    if interpreter and interpreter.path:
        path = root / os.path.expanduser(interpreter.path)
        return PythonSource(path if path.exists() else machine.program(interpreter.path) or path)
    return None


def usual(platform: Platform, version: str | None, host_tools: bool, libc: Libc) -> PythonSource:
    """The cheapest to get. Unavailable if no registry has one."""
    if libc.is_musl:
        from manycell.pyenv import for_musl

        return for_musl.choose(platform, version, host_tools)
    if libc:
        return _from_conda(platform, version or USUAL_PYTHON, libc)
    if platform.debian and platform != machine.host():
        return PythonSource(bundle=sysroot.bundle(platform), globs=("usr/bin/python3",))
    if platform.system is machine.host().system:
        flag = "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
        own = "{}.{}".format(*sys.version_info) + flag, 64 if sys.maxsize > 2**32 else 32
        if (version or own[0], platform.bits) == own:
            return PythonSource(_own())
        if host_tools and (found := _installed(version, platform.bits)):
            return PythonSource(found)
    if platform.bits == 32:
        raise Unavailable(
            f"no registry has a 32-bit Python for {platform.os}. Download the 32-bit embeddable "
            "package from python.org, and add an override with `interpreter: {archive: FILE.zip, "
            "sha256: ...}`"
        )
    return _from_conda(platform, version or USUAL_PYTHON, libc)


def _from_conda(platform: Platform, version: str, libc: Libc) -> PythonSource:
    name = f"Python {version} ({platform.os})"
    globs = ("python.exe", f"bin/python{version}")
    number = version.removesuffix("t")
    spec = f"python={number}" + f".*=*_cp{version.replace('.', '')}" * (number != version)
    return PythonSource(None, Bundle(name, "conda", (spec, *libc.for_conda), platform.conda), globs)


@cache
def _installed(version: str | None, bits: int) -> Path | None:
    import logging

    from python_discovery import DiskCache, get_interpreter

    logging.getLogger("python_discovery").setLevel(logging.CRITICAL)
    known = DiskCache(client_folder(machine.cache_folder(), "virtualenv"))
    found = get_interpreter(f"cpython{version or 3}-{bits}", cache=known)
    return Path(found.system_executable).resolve() if found and found.system_executable else None


@cache
def _own() -> Path:
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()
