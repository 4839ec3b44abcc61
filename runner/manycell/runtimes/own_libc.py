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
from manycell.toolchains.base import Compilers, own_file


class OwnLibcLoader(Loader, frozen=True, kw_only=True):
    file: Path

    def is_for_another_libc(self, program: Path) -> bool:
        return elf.read_interpreter(program) not in (None, "", str(self.file))


class OwnLibcPython(PythonSupport, frozen=True, kw_only=True):
    libc: Libc
    loader: Path

    def make_startable(self, python: Path, provisioner: Provisioner) -> Path:
        """A Python for musl stays as it is, unless it cannot start on this host."""
        found = elf.read_interpreter(real := python.resolve())
        if not found or (self.libc.is_musl and Path(found).exists()):
            if found and "musl" not in Path(found).name:
                raise StageError(f"{python} is no Python for musl. Correct `interpreter:`")
            return python

        def write(file: Path) -> None:
            shutil.copy(real, file)
            tree.set_loader(file, self.loader, [self.loader.parent], provisioner.launcher)

        return make_python_prefix(real, write, self.loader, provisioner)


class OwnLibc(RuntimeSource, frozen=True):
    libc: Libc

    @property
    def start(self) -> str:
        return f"the loader of {self.libc}, which they are linked with"

    def prepare(
        self, provisioner: Provisioner, work: Path, compilers: Compilers
    ) -> PreparedRuntime:
        if self.libc.is_musl:
            loader = musl.loader(musl.root(provisioner, self.platform))
        else:
            library = own_file(compilers.c, "libc.so.6", self.platform)
            if not (library and (loader := next(library.parent.glob("ld-linux*"), Path())).name):
                raise StageError(f"{compilers.c} has no {self.libc}. Run `manycell clean --cache`")
        # The loader would take the host's libm for a library that does not name this folder.
        search = (str(loader.parent),)
        adapter = ProgramAdapter(loader=str(loader), run_paths=search, inherits_run_paths=True)
        runtime = Runtime(
            loader=OwnLibcLoader(self.platform, (loader.parent,), file=loader),
            python=OwnLibcPython(libc=self.libc, loader=loader),
            libc=self.libc,
            adapter=adapter,
        )
        return PreparedRuntime(runtime)
