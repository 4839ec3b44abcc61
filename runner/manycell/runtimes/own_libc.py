"""musl or an old glibc, on the host's processor. Programs name that library's own loader."""

import shutil
from pathlib import Path

from manycell.artifacts import elf
from manycell.axes.libc import Libc
from manycell.driver.orders import ProgramAdapter
from manycell.provision.debian import tree
from manycell.provision.provisioner import Provisioner
from manycell.runtimes.base import PreparedRuntime, Runtime, RuntimeSource
from manycell.runtimes.loader import Loader
from manycell.runtimes.python import PythonSupport, make_python_prefix
from manycell.system.errors import StageError
from manycell.toolchains import musl
from manycell.toolchains.base import Compilers, find_compiler_library


class OwnLibcLoader(Loader, frozen=True, kw_only=True):
    """The dynamic loader that belongs to the cell's C library."""

    file: Path

    def is_for_another_libc(self, program: Path) -> bool:
        interpreter = elf.read_interpreter(program)
        return bool(interpreter) and interpreter != str(self.file)


class OwnLibcPython(PythonSupport, frozen=True, kw_only=True):
    """The support for a Python of which a copy is made that names the cell's loader."""

    libc: Libc
    loader: Path

    def make_startable(self, python: Path, provisioner: Provisioner) -> Path:
        real_python = python.resolve()
        interpreter = elf.read_interpreter(real_python)
        if not interpreter:
            return python
        # A Python for musl stays as it is, unless it cannot start on this host.
        if self.libc.is_musl and Path(interpreter).exists():
            if "musl" not in Path(interpreter).name:
                raise StageError(f"{python} is no Python for musl. Correct `interpreter:`")
            return python

        def write_bound_copy(file: Path) -> None:
            shutil.copy(real_python, file)
            tree.set_loader(file, self.loader, [self.loader.parent], provisioner.launcher)

        return make_python_prefix(real_python, write_bound_copy, self.loader, provisioner)


class OwnLibcSource(RuntimeSource, frozen=True):
    """The source of the runtime for a `libc` cell, whose toolchain brings the C library."""

    libc: Libc

    @property
    def start_description(self) -> str:
        return f"the loader of {self.libc}, which they are linked with"

    def prepare(
        self, provisioner: Provisioner, work: Path, compilers: Compilers
    ) -> PreparedRuntime:
        if self.libc.is_musl:
            loader = musl.find_musl_loader(musl.fetch_musl_sysroot(provisioner, self.platform))
        else:
            loader = self._find_glibc_loader(compilers)
        # Without inheriting, a library that does not name this folder would get the host's libm.
        adapter = ProgramAdapter(
            loader=str(loader), run_paths=(str(loader.parent),), inherits_run_paths=True
        )
        runtime = Runtime(
            loader=OwnLibcLoader(
                platform=self.platform, system_folders=(loader.parent,), file=loader
            ),
            python=OwnLibcPython(libc=self.libc, loader=loader),
            libc=self.libc,
            adapter=adapter,
        )
        return PreparedRuntime(runtime=runtime)

    def _find_glibc_loader(self, compilers: Compilers) -> Path:
        """Return the dynamic loader beside the glibc that the compiler links with."""
        glibc = find_compiler_library(compilers.c, "libc.so.6", self.platform)
        loaders = list(glibc.parent.glob("ld-linux*")) if glibc else []
        if not loaders:
            raise StageError(f"{compilers.c} has no {self.libc}. Run `manycell clean --cache`")
        return loaders[0]
