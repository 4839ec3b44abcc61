"""A cell's Python interpreter: what it is, and how to make an empty virtualenv of it."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from manycell.provision.layout import ensure_client_folder
from manycell.provision.provisioner import Provisioner
from manycell.runtimes.base import Runtime
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import write_atomic
from manycell.system.keys import identify_file
from manycell.system.process import Argv

_OLDEST_FOR_VIRTUALENV = (3, 10)
"""The oldest Python that we leave to virtualenv, which has given up older ones."""

_TRAITS_FILE = "traits.json"
_TRAITS_SCRIPT = """
import importlib.util, json, os, struct, sys, sysconfig

def has_low_heap():
    try:
        import ctypes
        malloc = ctypes.CDLL(None).malloc
        malloc.restype = ctypes.c_void_p
        return malloc(4000) < 2**32
    except Exception:
        return False

def read_glibc_version():
    try:
        version = os.confstr("CS_GNU_LIBC_VERSION").split()[1]
        return [int(part) for part in version.split(".")[:2]]
    except Exception:
        return []

traits = {
    "version": "%d.%d.%d" % sys.version_info[:3],
    "bits": 8 * struct.calcsize("P"),
    "low_heap": has_low_heap(),
    "has_venv": bool(importlib.util.find_spec("venv")),
    "glibc": read_glibc_version(),
    "free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
}
with open(sys.argv[1], "w") as file:
    json.dump(traits, file)
"""
"""The script with which a cell's Python writes the fields of PythonTraits to a file."""


class PythonTraits(Struct, frozen=True):
    """The facts that a Python reports about itself."""

    version: str
    """The whole version, such as "3.13.2"."""
    bits: int
    low_heap: bool
    """Whether malloc answers below 4 GB, as in a Python that is not position-independent."""
    has_venv: bool
    """Whether its standard library has the module `venv`."""
    glibc: tuple[int, ...] = ()
    """The major and minor version of the glibc that it runs on, if any."""
    free_threaded: bool = False

    @property
    def minor_version(self) -> str:
        """The version without its last part, such as "3.13"."""
        return self.version.rpartition(".")[0]

    @property
    def axis_value(self) -> str:
        """The version as the axis `python` spells it, such as "3.13" or "3.13t"."""
        return f"{self.minor_version}t" if self.free_threaded else self.minor_version


class Python(Struct, frozen=True):
    """A cell's Python, together with the runtime that starts it."""

    exe: Path
    traits: PythonTraits
    runtime: Runtime

    @property
    def runs_on_host(self) -> bool:
        """Whether the host's tools can start it like any program, with no emulator in front."""
        return self.runtime.make_command([self.exe]) == [self.exe]

    @property
    def library_folders(self) -> list[Path]:
        """The folders that it needs on the search path for libraries.

        A conda Python on Windows finds ffi and OpenSSL only through PATH.
        """
        system = self.runtime.platform.system
        folder = self.exe.parent / system.conda_prefix / "bin"
        if system.library_path_variable == "PATH" and folder.is_dir():
            return [folder]
        return []

    @property
    def _is_embeddable(self) -> bool:
        """Whether this is python.org's embeddable package, which has no module `venv`."""
        return self.runtime.platform.system.has_embeddable_python and not self.traits.has_venv

    def get_venv_exe(self, venv: Path) -> Path:
        """Return the path of the executable in a virtualenv of this Python."""
        if self._is_embeddable:
            return venv / self.exe.name
        return venv / self.runtime.platform.system.venv_python

    def get_site_packages(self, venv: Path) -> Path:
        """Return the folder for packages in a virtualenv of this Python."""
        return venv / self.runtime.platform.system.site_packages.format(
            version=self.traits.axis_value
        )

    def create_venv(self, venv: Path, provisioner: Provisioner, env: Mapping[str, str]) -> None:
        """Create a virtualenv of this Python that has no packages, and not even pip."""
        if self._is_embeddable:
            self._copy_embeddable_package(venv)
        else:
            command = self._choose_venv_command(venv, provisioner)
            provisioner.launcher.check_output(
                "making a virtualenv", command, env=env, cwd=venv.parent
            )
            with (venv / "pyvenv.cfg").open("a") as settings:
                # This tells uv to write scripts that still work in a copy of the folder.
                settings.write("relocatable = true\n")
        if self.runtime.python.startup_fix:
            write_atomic(
                self.get_site_packages(venv) / "manycell-fix.pth", self.runtime.python.startup_fix
            )

    def _choose_venv_command(self, venv: Path, provisioner: Provisioner) -> Argv:
        """Return a command of virtualenv, or of this Python's own `venv` where that cannot work."""
        version = tuple(int(part) for part in self.traits.minor_version.split("."))
        # virtualenv would start the real executable, which the host cannot if it needs an emulator.
        if self.runtime.emulator or version < _OLDEST_FOR_VIRTUALENV:
            code = f"{self.runtime.python.startup_fix}\nimport venv; venv.main()"
            arguments = ["-c", code, "--without-pip", self.runtime.spell_path(venv)]
            return self.runtime.make_command([self.exe, *arguments])
        app_data = ensure_client_folder(provisioner.store.cache, "virtualenv")
        options: Argv = ["--no-seed", "--activators=", "--app-data", app_data, "-p", self.exe]
        return [sys.executable, "-m", "virtualenv", *options, venv]

    def _copy_embeddable_package(self, venv: Path) -> None:
        """Make a copy of the whole Python, to serve in the place of a virtualenv."""
        shutil.copytree(self.exe.parent, venv, dirs_exist_ok=True)
        # Such a file fixes sys.path, and would hide the installed packages.
        for file in venv.glob("*._pth"):
            file.unlink()
        self.get_site_packages(venv).mkdir(parents=True, exist_ok=True)


def examine_python(
    exe: Path,
    runtime: Runtime,
    provisioner: Provisioner,
    env: Mapping[str, str],
    version: str | None,
) -> Python:
    """Ask an interpreter what it is, and check that it has the cell's width and version.

    Raise Unavailable if the cell names a `version`, and the interpreter has another.
    """
    usable_exe = runtime.python.make_startable(exe, provisioner)
    traits = _query_traits(usable_exe, runtime, provisioner, env)
    if traits.bits != runtime.platform.bits:
        raise StageError(f"{usable_exe} is a {traits.bits}-bit Python. Correct `interpreter:`")
    if version is not None and version != traits.axis_value:
        raise Unavailable(
            f"the Python to be had for {runtime.platform} is {traits.axis_value} and not "
            f"{version}; give one with `interpreter:`"
        )
    return Python(usable_exe, traits, runtime)


def _query_traits(
    exe: Path, runtime: Runtime, provisioner: Provisioner, env: Mapping[str, str]
) -> PythonTraits:
    """Return an interpreter's traits from the cache, or else run it to find them out."""

    def run_script(folder: Path) -> None:
        script = folder / "question.py"
        answer = folder / _TRAITS_FILE
        write_atomic(script, _TRAITS_SCRIPT)
        command = runtime.make_command(
            [exe, runtime.spell_path(script), runtime.spell_path(answer)]
        )
        output = provisioner.launcher.check_output(f"starting {exe}", command, env=env, cwd=folder)
        if not answer.exists():
            raise StageError(f"{exe} does not behave like Python. Correct `interpreter:`", output)

    inputs = (identify_file(exe), _TRAITS_SCRIPT)
    cached = provisioner.derive_folder("traits", inputs, run_script, version=1)
    return msgspec.json.decode((cached / _TRAITS_FILE).read_bytes(), type=PythonTraits)
