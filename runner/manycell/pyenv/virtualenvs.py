"""Virtualenvs. Each set of packages is installed once in the cache, and copied into each cell."""

import os
import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.host import machine
from manycell.provision.layout import client_folder
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.interpreter import Python
from manycell.pyenv.requirements import Requirements
from manycell.system.files import SCANNING, write_atomic
from manycell.system.folders import STAMP, ensure_folder
from manycell.system.keys import describe_status, digest, identity
from manycell.system.process import Argv, environment

if TYPE_CHECKING:
    from manycell.pyenv.installer import Installer

_AS_MADE = ".manycell-as-made"


class VenvContents(msgspec.Struct, frozen=True):
    packages: list[str]
    libraries: list[str]
    instance: str
    """Tells apart two installations of the same requirements."""
    compiler: str = ""
    """The key of the one that built packages from source. Empty if there was no need."""
    shortfall: str = ""
    """Which packages are older than was asked for, and why."""


class Venv(Struct, frozen=True):
    python: Python
    folder: Path
    contents: VenvContents

    @property
    def exe(self) -> Path:
        return self.python.in_venv(self.folder)

    @property
    def site_packages(self) -> Path:
        return self.python.site_packages(self.folder)

    def command(self, *arguments: str) -> list[str | Path]:
        return self.python.runtime.command([self.exe, *arguments])

    def activate(self, env: Mapping[str, str]) -> dict[str, str]:
        runtime = self.python.runtime
        active = dict(env)
        runtime.add_libraries(active, [*map(Path, self.contents.libraries), *self.python.libraries])
        if self.python.runs_on_host:
            environment.prepend(active, "PATH", [self.exe.parent])
        else:
            runtime.add_libraries(active, [self.exe.parent])
        return active | {"VIRTUAL_ENV": runtime.path(self.folder)}


class Virtualenvs(Struct, frozen=True):
    python: Python
    provisioner: Provisioner
    env: Mapping[str, str]
    """What starts the target's programs. Nothing of one cell's settings may be in it."""
    build_env: Mapping[str, str]
    compiler: str
    """Changes with the compilers in `build_env`."""
    locked: Mapping[str, list[str]]
    renew_before: float = 0
    """A copy in the cache that is older than this time is installed again."""

    def request(self, wanted: Requirements) -> str:
        """How the lock knows these packages."""
        runtime = self.python.runtime
        target = f"{runtime.platform} {runtime.libc}" if runtime.libc else runtime.platform
        return f"{target} python{self.python.traits.name} {wanted.key}"

    def installer(self, venv: Path, root: Path) -> "Installer":
        from manycell.pyenv.installer import Installer

        return Installer(self.python, venv, self.provisioner, root, self.build_env)

    def shared(
        self, wanted: Requirements, finish: Callable[[Venv], object] | None = None, key: str = ""
    ) -> Venv:
        """The cache's own copy. `finish` can add to it, and `key` changes with what it adds."""
        for_all = self._shared(wanted, finish, key, "")
        if for_all.contents.compiler in ("", self.compiler):
            return for_all
        return self._shared(wanted, finish, key, self.compiler)

    def _shared(
        self, wanted: Requirements, finish: Callable[[Venv], object] | None, key: str, compiler: str
    ) -> Venv:
        """With `compiler`, for that one alone."""
        pins = self.locked.get(self.request(wanted))
        env = dict(self.build_env)
        if compiler:
            # uv keeps what it has built, whichever compiler did that.
            uv_cache = client_folder(self.provisioner.store.cache, "uv")
            env["UV_CACHE_DIR"] = str(uv_cache / f"with-{compiler}")

        def make(folder: Path) -> None:
            # In a local folder, setuptools would keep the objects of another cell.
            write_atomic(folder / "setuptools.cfg", "[build]\nforce = 1\n[build_ext]\nforce = 1\n")
            env["DIST_EXTRA_CONFIG"] = str(folder / "setuptools.cfg")
            installer = replace(self.installer(folder / "venv", wanted.folder), build_env=env)
            self.python.create_venv(folder / "venv", self.provisioner, self.env)
            if pins:
                write_atomic(folder / "locked.txt", "\n".join(pins))
                installer.uv("installing matrix.lock's packages", "install", _pinned(folder))
            arguments = [*wanted.arguments(folder), *self._refreshing]
            done = installer.install(arguments, any_version=wanted.for_building)
            packages = installer.installed()
            libraries = list(map(str, done.libraries))
            instance = digest(identity(folder / "requirements.txt"))
            contents = VenvContents(
                packages, libraries, instance, self._builder(installer, compiler), done.shortfall
            )
            if finish:
                finish(Venv(self.python, folder / "venv", contents))
            write_atomic(folder / "contents.json", msgspec.json.encode(contents))

        asked = wanted.key, wanted.local_stamp, wanted.for_building
        inputs = (identity(self.python.exe), *asked, pins, key, compiler)
        folder = self.provisioner.derive(
            "packages", inputs, make, version=1, made_after=self.renew_before
        )
        return Venv(self.python, folder / "venv", _contents(folder))

    @property
    def _refreshing(self) -> list[str]:
        """uv would go by the index and the wheels as it last saw them."""
        return ["--refresh"] if self.renew_before and not self.provisioner.store.offline else []

    def _builder(self, installer: "Installer", compiler: str) -> str:
        if not (built := installer.built_from_source()):
            return ""
        from packaging.utils import canonicalize_name

        log = self.provisioner.launcher.log.text()
        now = set(map(canonicalize_name, re.findall(r"(?m)^ *Built ([\w.-]+)", log)))
        return self.compiler if compiler or now >= built else "another"

    def copy(
        self, shared: Venv, to: Path, inputs: object, finish: Callable[[Venv], object]
    ) -> Venv:
        """A cell's own copy: whatever its tests do to it reaches no other cell or later run."""
        venv = Venv(self.python, to, shared.contents)

        def make(_: Path) -> None:
            with self.provisioner.reading(shared.folder.parent):
                self._copy_tree(shared.folder, to)
            finish(venv)
            write_atomic(to / _AS_MADE, _stamp_venv(to))

        with suppress(FileNotFoundError):
            if (to / _AS_MADE).read_text() != _stamp_venv(to):
                (to / STAMP).unlink()
        ensure_folder(to, digest(shared.contents.instance, to, inputs, _AS_MADE), make)
        return venv

    def _copy_tree(self, source: Path, to: Path) -> None:
        if cp := machine.fast_copier():
            command: Argv = [cp, "-RPp", f"{source}/.", to]
            self.provisioner.launcher.check("copying the virtualenv", command, env=self.env, cwd=to)
        else:
            shutil.copytree(source, to, symlinks=True, dirs_exist_ok=True)

    def hashes(self, shared: Venv) -> list[str]:
        """The installed versions as requirement lines, each with the hashes of its files."""
        import tempfile

        with tempfile.TemporaryDirectory(dir=self.provisioner.store.cache) as folder:
            wanted = Path(folder, "wanted.in")
            answer = Path(folder, "answer.txt")
            wanted.write_text("\n".join(shared.contents.packages))
            options = ["-q", "--no-deps", "--generate-hashes", "--no-header", "--no-annotate"]
            installer = self.installer(shared.folder, Path(folder))
            installer.uv("looking up hashes", "compile", [*options, wanted, "-o", answer])
            lines = answer.read_text().replace("\\\n", " ").splitlines()
        return [" ".join(line.split()) for line in lines if "==" in line]


def _stamp_venv(venv: Path) -> str:
    """Return a hash that changes when a test changes a package. Byte code may come and go."""
    stamps = []
    with SCANNING:
        # The top folder has no package, and it has manycell's own notes.
        for folder, folders, files in os.walk(venv):
            folders[:] = sorted(name for name in folders if name != "__pycache__")
            for name in sorted(files) if folder != str(venv) else ():
                stamps.append((name, describe_status(os.lstat(os.path.join(folder, name)))))
    return digest(stamps)


def _contents(folder: Path) -> VenvContents:
    return msgspec.json.decode((folder / "contents.json").read_bytes(), type=VenvContents)


def _pinned(folder: Path) -> Argv:
    return ["--no-deps", "--require-hashes", "-r", folder / "locked.txt"]
