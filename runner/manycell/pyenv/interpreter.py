"""The target's Python: what it is, and how to make an empty virtualenv of it."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from manycell.provision.layout import client_folder
from manycell.provision.provisioner import Provisioner
from manycell.runtimes.base import Runtime
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import write_atomic
from manycell.system.keys import identity

_QUESTION = """
import importlib.util, json, os, struct, sys, sysconfig
try:
    import ctypes
    malloc = ctypes.CDLL(None).malloc
    malloc.restype = ctypes.c_void_p
    low = malloc(4000) < 2**32
except Exception:
    low = False
try:
    glibc = [int(part) for part in os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")[:2]]
except Exception:
    glibc = []
with open(sys.argv[1], "w") as file:
    json.dump({
        "version": "%d.%d.%d" % sys.version_info[:3], "bits": 8 * struct.calcsize("P"),
        "glibc": glibc, "low_heap": low, "has_venv": bool(importlib.util.find_spec("venv")),
        "free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    }, file)
"""


class PythonTraits(msgspec.Struct, frozen=True):
    version: str
    bits: int
    low_heap: bool
    """Whether malloc answers below 4 GB, as in a Python that is not position-independent."""
    has_venv: bool
    glibc: tuple[int, ...] = ()
    free_threaded: bool = False

    @property
    def minor(self) -> str:
        return self.version.rpartition(".")[0]

    @property
    def name(self) -> str:
        """As the axis spells it."""
        return self.minor + "t" * self.free_threaded


class Python(Struct, frozen=True):
    exe: Path
    traits: PythonTraits
    runtime: Runtime

    @property
    def runs_on_host(self) -> bool:
        """Whether the host's tools can start it like any program."""
        return len(self.runtime.command([self.exe])) == 1

    @property
    def libraries(self) -> list[Path]:
        """A conda Python on Windows finds ffi and OpenSSL only through PATH."""
        system = self.runtime.platform.system
        folder = self.exe.parent / system.conda_prefix / "bin"
        return [folder] if system.library_variable == "PATH" and folder.is_dir() else []

    @property
    def _is_embeddable(self) -> bool:
        return self.runtime.platform.system.embeddable_python and not self.traits.has_venv

    def in_venv(self, venv: Path) -> Path:
        usual = self.runtime.platform.system.venv_python
        return venv / (self.exe.name if self._is_embeddable else usual)

    def site_packages(self, venv: Path) -> Path:
        return venv / self.runtime.platform.system.site_packages.format(version=self.traits.name)

    def create_venv(self, venv: Path, provisioner: Provisioner, env: Mapping[str, str]) -> None:
        if self._is_embeddable:
            self._copy_embedded(venv)
        else:
            self._make_venv(venv, provisioner, env)
        if self.runtime.python_fix:
            write_atomic(self.site_packages(venv) / "manycell-fix.pth", self.runtime.python_fix)

    def _make_venv(self, venv: Path, provisioner: Provisioner, env: Mapping[str, str]) -> None:
        # virtualenv would start the real executable, which the host cannot; and it has given up
        # the oldest Pythons.
        if self.runtime.emulator or int(self.traits.minor[2:]) < 10:
            code = f"{self.runtime.python_fix}\nimport venv; venv.main()"
            arguments = ["-c", code, "--without-pip", self.runtime.path(venv)]
            command = self.runtime.command([self.exe, *arguments])
        else:
            command = [sys.executable, "-m", "virtualenv", "--no-seed", "--activators="]
            command += [
                "--app-data",
                client_folder(provisioner.store.cache, "virtualenv"),
                "-p",
                self.exe,
                venv,
            ]
        provisioner.launcher.check("making a virtualenv", command, env=env, cwd=venv.parent)
        with (venv / "pyvenv.cfg").open("a") as settings:
            # Tells uv to write scripts that still work in a copy of the folder.
            settings.write("relocatable = true\n")

    def _copy_embedded(self, venv: Path) -> None:
        """python.org's embeddable package has no venv, and its ._pth file hides packages."""
        shutil.copytree(self.exe.parent, venv, dirs_exist_ok=True)
        for file in venv.glob("*._pth"):
            file.unlink()
        self.site_packages(venv).mkdir(parents=True, exist_ok=True)


def examine(
    exe: Path,
    runtime: Runtime,
    provisioner: Provisioner,
    env: Mapping[str, str],
    version: str | None,
) -> Python:
    """Ask the interpreter what it is, once, and check that against the cell."""
    exe = runtime.interpreter(exe, provisioner)

    def ask(folder: Path) -> None:
        write_atomic(script := folder / "question.py", _QUESTION)
        arguments = [runtime.path(script), runtime.path(folder / "traits.json")]
        command = runtime.command([exe, *arguments])
        output = provisioner.launcher.check(f"starting {exe}", command, env=env, cwd=folder)
        if not (folder / "traits.json").exists():
            raise StageError(f"{exe} does not behave like Python. Correct `interpreter:`", output)

    folder = provisioner.derive("traits", (identity(exe), _QUESTION), ask, version=1)
    traits = msgspec.json.decode((folder / "traits.json").read_bytes(), type=PythonTraits)
    if traits.bits != runtime.platform.bits:
        raise StageError(f"{exe} is a {traits.bits}-bit Python. Correct `interpreter:`")
    if version not in (None, traits.name):
        raise Unavailable(
            f"the Python to be had for {runtime.platform} is {traits.name} and not {version}; "
            "give one with `interpreter:`"
        )
    return Python(exe, traits, runtime)
