"""The choice of a cell's Python: from the matrix file, the host, Debian or conda-forge."""

import logging
import os
import struct
import sys
import sysconfig
from functools import cache
from pathlib import Path

from manycell.axes.libc import Libc
from manycell.config.settings import InterpreterSettings
from manycell.host import machine
from manycell.platforms.platform import DEFAULT_PYTHON, Platform
from manycell.provision.bundle import Bundle
from manycell.provision.layout import ensure_client_folder
from manycell.pyenv import for_musl, for_win32, headers
from manycell.pyenv.python_source import PythonSource
from manycell.system.errors import StageError, Unavailable
from manycell.toolchains import sysroot

PYTHON_VERSIONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15")
"""The versions of Python that `manycell init` chooses from."""

_USUAL_PLACES_IN_ARCHIVE = (
    "python.exe",
    "*/python.exe",
    "bin/python3",
    "*/bin/python3",
    "*/*/bin/python3",
)


def find_configured_python(
    interpreter: InterpreterSettings | None, root: Path
) -> PythonSource | None:
    """Return the Python that the setting `interpreter` names, or None if it names none.

    A relative path starts at `root`.
    """
    if not interpreter:
        return None
    if interpreter.archive:
        return _describe_archived_python(interpreter, root)
    if not interpreter.path:
        return None
    path = root / os.path.expanduser(interpreter.path)
    if path.exists():
        return PythonSource(path=path)
    # If it is not on PATH either, the error comes only when a cell needs this Python.
    return PythonSource(path=machine.find_host_program(interpreter.path) or path)


def _describe_archived_python(interpreter: InterpreterSettings, root: Path) -> PythonSource:
    # This brings in tarfile and the code for downloads, which few runs need.
    from manycell.provision import archive

    assert interpreter.archive
    if not interpreter.sha256:
        raise StageError("`interpreter: archive` needs a `sha256`. `sha256sum FILE` prints it")
    bundle = archive.create_archive_bundle(
        "interpreter", interpreter.archive, interpreter.sha256, root
    )
    globs = (interpreter.path,) if interpreter.path else _USUAL_PLACES_IN_ARCHIVE
    return PythonSource(bundle=bundle, globs=globs)


def choose_default_python(
    platform: Platform,
    version: str | None,
    host_tools: bool,
    libc: Libc,
    for_fetched_compiler: bool = False,
) -> PythonSource:
    """Return the Python for a platform that is cheapest to get, or raise Unavailable.

    With no `version`, any will do. `host_tools` says whether the host may be searched for one.
    An installed Python is taken only if the cell's compiler can use its headers.
    """
    if libc.is_musl:
        return for_musl.choose_musl_python(platform, version, host_tools)
    if libc:
        # The cell asks for an old glibc, which the host's Python may not run on.
        return _describe_conda_python(platform, version or DEFAULT_PYTHON, libc)
    host = machine.detect_host()
    if platform.system is not host.system and not _can_fetch_python(platform.bits):
        # Only Wine runs another system's programs.
        version = for_win32.choose_win32_version(platform, version)
        for_host = choose_default_python(host, version, host_tools, libc)
        return for_win32.Win32Python(platform=platform, version=version, for_host=for_host)
    if platform.debian and platform != host:
        return PythonSource(
            bundle=sysroot.make_sysroot_bundle(platform), globs=("usr/bin/python3",)
        )
    if platform.system is host.system:
        if _is_own_python_suitable(version, platform.bits):
            has_headers = headers.has_own_python_headers(for_fetched_compiler)
            if has_headers or not _can_fetch_python(platform.bits):
                return PythonSource(path=_locate_own_python())
            # The cell's version must not depend on whether the host has the headers.
            version = _get_own_version()
        if host_tools:
            installed = _discover_python(version, platform.bits, for_fetched_compiler)
            if installed:
                return PythonSource(path=installed)
    if not _can_fetch_python(platform.bits):
        raise Unavailable(
            f"no registry has a 32-bit Python for {platform.os}. Download the 32-bit embeddable "
            "package from python.org, and add an override with `interpreter: {archive: FILE.zip, "
            "sha256: ...}`"
        )
    return _describe_conda_python(platform, version or DEFAULT_PYTHON, libc)


def _can_fetch_python(bits: int) -> bool:
    """Return whether conda-forge has Pythons of this width."""
    return bits == 64


def _describe_conda_python(platform: Platform, version: str, libc: Libc) -> PythonSource:
    number = version.removesuffix("t")
    spec = f"python={number}"
    if version.endswith("t"):
        # A free-threaded Python is chosen by its build string, as in "python=3.13.*=*_cp313t".
        abi_tag = "cp" + version.replace(".", "")
        spec += f".*=*_{abi_tag}"
    bundle = Bundle(
        name=f"Python {version} ({platform.os})",
        registry="conda",
        specs=(spec, *libc.conda_specs),
        platform=platform.conda,
    )
    return PythonSource(bundle=bundle, globs=("python.exe", f"bin/python{version}"))


def _get_own_version() -> str:
    """Return the version of the Python that runs manycell, as the axis `python` spells it."""
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"{version}t" if sysconfig.get_config_var("Py_GIL_DISABLED") else version


def _is_own_python_suitable(version: str | None, bits: int) -> bool:
    """Return whether the Python that runs manycell has this version and width."""
    own_bits = 8 * struct.calcsize("P")
    if version and version != _get_own_version():
        return False
    return bits == own_bits


def _locate_own_python() -> Path:
    """Return the Python that runs manycell, outside any virtualenv."""
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()


@cache
def _discover_python(version: str | None, bits: int, for_fetched_compiler: bool) -> Path | None:
    """Search the host for an installed CPython of this version and width.

    One without its headers counts only if none can be fetched instead.
    """
    from python_discovery import DiskCache, PythonInfo, get_interpreter

    logging.getLogger("python_discovery").setLevel(logging.CRITICAL)
    known_pythons = DiskCache(ensure_client_folder(machine.get_cache_folder(), "virtualenv"))

    def will_do(found: PythonInfo) -> bool:
        if not _can_fetch_python(bits):
            return True
        return headers.has_headers(found.system_include, for_fetched_compiler)

    interpreter = get_interpreter(
        f"cpython{version or '3'}-{bits}",
        cache=known_pythons,
        predicate=will_do,
    )
    if not interpreter or not interpreter.system_executable:
        return None
    return Path(interpreter.system_executable).resolve()
