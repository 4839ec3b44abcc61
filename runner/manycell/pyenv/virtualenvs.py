"""Virtualenvs. Each set of packages is installed once in the cache, and copied into each cell."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.host import machine
from manycell.provision.layout import ensure_client_folder
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.interpreter import Python
from manycell.pyenv.requirements import REQUIREMENTS_FILE, Requirements
from manycell.system.files import SCAN_LOCK, write_atomic
from manycell.system.folders import COMPLETION_MARKER, ensure_folder
from manycell.system.keys import compute_key, format_stamp, identify_file
from manycell.system.process import Argv, environment

if TYPE_CHECKING:
    from manycell.pyenv.installer import Installer

_VENV_FOLDER = "venv"
_CONTENTS_FILE = "contents.json"
_PRISTINE_STAMP_FILE = ".manycell-as-made"
"""The file in a cell's virtualenv that holds the stamp from before any test ran."""
_UNKNOWN_COMPILER = "another"
"""The compiler's key for packages that uv had built earlier, and took from its own cache."""
_ALWAYS_REBUILD_CONFIG = "[build]\nforce = 1\n[build_ext]\nforce = 1\n"


class VenvContents(Struct, frozen=True):
    """The record of what was installed in a virtualenv, which the cache keeps beside it."""

    packages: list[str]
    """The packages from an index, each as `name==version`."""
    libraries: list[str]
    """The folders with the shared libraries that Debian's packages need."""
    instance: str
    """A key that tells apart two installations of the same requirements."""
    compiler: str = ""
    """The key of the compiler that built packages from source. Empty if there was no need."""
    shortfall: str = ""
    """A message on which packages are older than was asked for, and why. Empty if none is."""


class Venv(Struct, frozen=True):
    """A virtualenv with its packages installed."""

    python: Python
    folder: Path
    contents: VenvContents

    @property
    def exe(self) -> Path:
        """The virtualenv's own Python."""
        return self.python.get_venv_exe(self.folder)

    @property
    def site_packages(self) -> Path:
        """The folder of its packages."""
        return self.python.get_site_packages(self.folder)

    def make_command(self, *arguments: str) -> list[str | Path]:
        """Return the command that runs the virtualenv's Python, under an emulator if need be."""
        return self.python.runtime.make_command([self.exe, *arguments])

    def make_direct_start(self, *arguments: str) -> tuple[list[str | Path], dict[str, str]]:
        """Return a command and its variables, with which Python is the process that is started.

        Under Wine, the virtualenv's own program would only start the real one.
        """
        is_copy_of_python = self.exe.parent == self.folder
        if self.python.runs_on_host or is_copy_of_python:
            return self.make_command(*arguments), {}
        runtime = self.python.runtime
        variables = {"__PYVENV_LAUNCHER__": runtime.spell_path(self.exe)}
        return runtime.make_command([self.python.exe, *arguments]), variables

    def activate(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return a copy of `env` in which programs find the virtualenv and its libraries."""
        runtime = self.python.runtime
        active_env = dict(env)
        package_libraries = [Path(folder) for folder in self.contents.libraries]
        runtime.loader.add_folders(active_env, package_libraries + self.python.library_folders)
        if self.python.runs_on_host:
            environment.prepend_to_search_path(active_env, "PATH", [self.exe.parent])
        else:
            # Under Wine, the search path for libraries is also the one for programs.
            runtime.loader.add_folders(active_env, [self.exe.parent])
        active_env["VIRTUAL_ENV"] = runtime.spell_path(self.folder)
        return active_env


class VenvFactory(Struct, frozen=True):
    """The maker of virtualenvs for one cell's Python."""

    python: Python
    provisioner: Provisioner
    env: Mapping[str, str]
    """The variables that start the target's programs. None may come from one cell's settings."""
    build_env: Mapping[str, str]
    """The variables for compiling the packages that have no wheel."""
    compiler: str
    """A key that changes with the compilers in `build_env`."""
    locked: Mapping[str, list[str]]
    """The lock's pinned requirement lines, for each set of packages that it has."""
    renew_before: float = 0
    """The time before which a virtualenv in the cache counts as stale, and is installed again."""

    def make_lock_key(self, wanted: Requirements) -> str:
        """Return the key under which the lock has these requirements for this Python."""
        runtime = self.python.runtime
        target = str(runtime.platform)
        if runtime.libc:
            target += f" {runtime.libc}"
        return f"{target} python{self.python.traits.axis_value} {wanted.key}"

    def make_installer(self, venv: Path, root: Path) -> "Installer":
        """Return an installer for a virtualenv, which runs uv in the folder `root`."""
        # This brings in `packaging`, which a run does not need if the cache has its virtualenvs.
        from manycell.pyenv.installer import Installer

        return Installer(self.python, venv, self.provisioner, root, self.build_env)

    def ensure_shared(
        self, wanted: Requirements, finish: Callable[[Venv], object] | None = None, key: str = ""
    ) -> Venv:
        """Return the cache's virtualenv with these packages, after installing them if need be.

        `finish` can add to a new virtualenv, and `key` must change with what it adds.
        """
        for_all_compilers = self._ensure_cached(wanted, finish, key, is_for_one_compiler=False)
        built_by = for_all_compilers.contents.compiler
        if not built_by or built_by == self.compiler:
            return for_all_compilers
        return self._ensure_cached(wanted, finish, key, is_for_one_compiler=True)

    def _ensure_cached(
        self,
        wanted: Requirements,
        finish: Callable[[Venv], object] | None,
        key: str,
        *,
        is_for_one_compiler: bool,
    ) -> Venv:
        """Return a virtualenv in the cache, for cells of any compiler or of this one alone."""
        pins = self.locked.get(self.make_lock_key(wanted))

        def fill_folder(folder: Path) -> None:
            venv = self._install(folder, wanted, pins, is_for_one_compiler=is_for_one_compiler)
            if finish:
                finish(venv)
            write_atomic(folder / _CONTENTS_FILE, msgspec.json.encode(venv.contents))

        inputs = (
            identify_file(self.python.exe),
            wanted.key,
            wanted.local_stamp,
            wanted.for_building,
            pins,
            key,
            self.compiler if is_for_one_compiler else "",
        )
        cached = self.provisioner.derive_folder(
            "packages", inputs, fill_folder, version=1, made_after=self.renew_before
        )
        contents = msgspec.json.decode((cached / _CONTENTS_FILE).read_bytes(), type=VenvContents)
        return Venv(self.python, cached / _VENV_FOLDER, contents)

    def _install(
        self,
        folder: Path,
        wanted: Requirements,
        pins: list[str] | None,
        *,
        is_for_one_compiler: bool,
    ) -> Venv:
        """Create a virtualenv below a folder of the cache, and install the packages into it."""
        venv_folder = folder / _VENV_FOLDER
        build_env = self._prepare_build_env(folder, is_for_one_compiler=is_for_one_compiler)
        installer = replace(self.make_installer(venv_folder, wanted.folder), build_env=build_env)
        self.python.create_venv(venv_folder, self.provisioner, self.env)

        arguments = wanted.write_uv_arguments(folder)
        if self.renew_before and not self.provisioner.store.offline:
            # uv would go by the index and the wheels as it last saw them.
            arguments.append("--refresh")
        with installer.guard_cache(self._get_uv_cache(is_for_one_compiler=is_for_one_compiler)):
            if pins:
                _install_pins(installer, pins, folder / "locked.txt")
            installation = installer.install(arguments, any_version=wanted.for_building)

        contents = VenvContents(
            packages=installer.list_index_packages(),
            libraries=[str(library_folder) for library_folder in installation.libraries],
            # That file was written just now, so its time differs from that of any earlier one.
            instance=compute_key(identify_file(folder / REQUIREMENTS_FILE)),
            compiler=self._identify_compiler(installer, is_for_one_compiler=is_for_one_compiler),
            shortfall=installation.shortfall,
        )
        return Venv(self.python, venv_folder, contents)

    def _prepare_build_env(self, folder: Path, *, is_for_one_compiler: bool) -> dict[str, str]:
        """Return `build_env` with what keeps a build from reusing another compiler's output."""
        env = dict(self.build_env)
        env["UV_CACHE_DIR"] = str(self._get_uv_cache(is_for_one_compiler=is_for_one_compiler))
        # In a local folder, setuptools would keep the objects of another cell.
        setuptools_config = folder / "setuptools.cfg"
        write_atomic(setuptools_config, _ALWAYS_REBUILD_CONFIG)
        env["DIST_EXTRA_CONFIG"] = str(setuptools_config)
        return env

    def _get_uv_cache(self, *, is_for_one_compiler: bool) -> Path:
        uv_cache = ensure_client_folder(self.provisioner.store.cache, "uv")
        # uv keeps what it has built, whichever compiler did that. For a Python that it cannot
        # start, it is not given the cell's compiler.
        if is_for_one_compiler and self.python.runs_on_host:
            return uv_cache / f"with-{self.compiler}"
        return uv_cache

    def _identify_compiler(self, installer: "Installer", *, is_for_one_compiler: bool) -> str:
        """Return the key of the compiler that built the installed packages, or "" if none did."""
        from_source = installer.list_packages_from_source()
        if not from_source:
            return ""
        if is_for_one_compiler or from_source <= installer.list_packages_built_just_now():
            return self.compiler
        return _UNKNOWN_COMPILER

    def ensure_copy(
        self, shared: Venv, to: Path, inputs: object, finish: Callable[[Venv], object]
    ) -> Venv:
        """Return a cell's own copy of a virtualenv, which is made again if a test has changed it.

        So whatever the tests do to it reaches no other cell or later run. `finish` can add to a
        new copy, and `inputs` must change with what it adds.
        """
        venv = Venv(self.python, to, shared.contents)
        pristine_stamp = to / _PRISTINE_STAMP_FILE

        def fill_folder(folder: Path) -> None:
            with self.provisioner.lock_folder(shared.folder.parent):
                self._copy_tree(shared.folder, folder)
            finish(venv)
            write_atomic(pristine_stamp, _stamp_venv(folder))

        with suppress(FileNotFoundError):
            if pristine_stamp.read_text() != _stamp_venv(to):
                (to / COMPLETION_MARKER).unlink()
        key = compute_key(shared.contents.instance, to, inputs, _PRISTINE_STAMP_FILE)
        ensure_folder(to, key, fill_folder)
        return venv

    def _copy_tree(self, source: Path, target: Path) -> None:
        copier = machine.find_gnu_cp()
        if not copier:
            shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
            return
        # These options copy recursively, and keep links, modes and times.
        command: Argv = [copier, "-RPp", f"{source}/.", target]
        self.provisioner.launcher.check_output(
            "copying the virtualenv", command, env=self.env, cwd=target
        )

    def pin_with_hashes(self, shared: Venv) -> list[str]:
        """Return a virtualenv's packages as pinned requirement lines, with their files' hashes."""
        with tempfile.TemporaryDirectory(dir=self.provisioner.store.cache) as folder:
            input_file = Path(folder, "wanted.in")
            output_file = Path(folder, "answer.txt")
            input_file.write_text("\n".join(shared.contents.packages))
            options = ["-q", "--no-deps", "--generate-hashes", "--no-header", "--no-annotate"]
            installer = self.make_installer(shared.folder, Path(folder))
            installer.run_uv(
                "looking up hashes", "compile", [*options, input_file, "-o", output_file]
            )
            compiled = output_file.read_text()
        # uv puts each hash on a continuation line of its own.
        lines = compiled.replace("\\\n", " ").splitlines()
        return [" ".join(line.split()) for line in lines if "==" in line]


def _install_pins(installer: "Installer", pins: list[str], file: Path) -> None:
    """Install exactly the lock's packages, whose lines are written to `file` for that."""
    write_atomic(file, "\n".join(pins))
    arguments: Argv = ["--no-deps", "--require-hashes", "-r", file]
    installer.run_uv("installing matrix.lock's packages", "install", arguments)


def _stamp_venv(venv: Path) -> str:
    """Return a hash that changes when a test changes a package. Byte code may come and go."""
    stamps = []
    with SCAN_LOCK:
        for folder, subfolders, files in os.walk(venv):
            subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
            # The top folder has no package, and it has manycell's own notes.
            if folder == str(venv):
                continue
            for name in sorted(files):
                status = os.lstat(os.path.join(folder, name))
                stamps.append((name, format_stamp(status)))
    return compute_key(stamps)
