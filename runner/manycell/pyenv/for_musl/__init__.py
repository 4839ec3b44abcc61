"""A Python for musl. No registry has one, so it is built once from Debian's source of CPython."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from manycell.axes.libc import Libc
from manycell.host import machine
from manycell.platforms.platform import NEWER_PYTHON, REFERENCE, Platform
from manycell.provision import debian as debian
from manycell.provision.bundle import Bundle
from manycell.provision.debian.bundles import SOURCE
from manycell.provision.debian.bundles import for_host as for_host
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.python_source import PythonSource
from manycell.system.errors import Unavailable
from manycell.system.files import remove, write_atomic
from manycell.system.keys import sha256
from manycell.system.process import environment, probe
from manycell.system.scripts import wrapper
from manycell.toolchains import musl

VERSION = NEWER_PYTHON
_GLUE = Path(__file__).with_name("glue.c")
# Debian builds these for glibc. They are linked into the program, with glue.c.
_PACKAGES = ("libffi", "zlib1g", "libbz2", "liblzma", "libssl", "libsqlite3")
_ARCHIVES = ("ffi", "z", "bz2", "lzma", "ssl", "crypto", "sqlite3")
_OPTIONS = """--disable-test-modules --without-ensurepip --without-static-libpython
--without-system-libmpdec --without-readline --with-pkg-config=no
--with-openssl=static MODULE_BUILDTYPE=static OPT=-O1 CFLAGS_NODIST=-w"""


class BuiltPython(PythonSource, frozen=True):
    platform: Platform = REFERENCE
    free_threaded: bool = False
    make: list[Bundle] = []

    @property
    def _toolchain(self) -> musl.ForMusl:
        return musl.plain(self.platform)

    @property
    def _libraries(self) -> Bundle:
        specs = tuple(f"{name}-dev" for name in _PACKAGES)
        platform = self.platform
        name = "Python's libraries"
        return Bundle(name, "debian", specs, platform.debian, REFERENCE.release, alone=specs)

    def bundles(self) -> list[Bundle]:
        return [*super().bundles(), self._libraries, *self._toolchain.bundles(), *self.make]

    def locate(self, provisioner: Provisioner) -> Path:
        inputs = list(map(provisioner.get, self.bundles())), self.free_threaded, sha256(_GLUE)
        folder = provisioner.derive(
            "musl-python", inputs, lambda to: self._build(to, provisioner), version=1
        )
        return folder / "bin" / f"python{VERSION}"

    def _build(self, prefix: Path, provisioner: Provisioner) -> None:
        assert self.bundle
        provisioner.warn(f"Python {VERSION} is being built for musl. That takes minutes, once.")
        work = prefix / "work"
        compilers = self._toolchain.prepare(provisioner)
        loader = musl.loader(musl.root(provisioner, self.platform))
        # CPython's Makefile cannot take a space in a path, so all that it sees is relative.
        shutil.copytree(next(provisioner.get(self.bundle).glob("Python-*")), work)
        linking = ["-Xlinker", f"--dynamic-linker={loader}", "-Xlinker", f"-rpath={loader.parent}"]
        asking = (
            'case $1 in --version|-v|-V|-dump*|-print-*) exec gcc "$@";; --print-m*) exit;; esac'
        )
        script = wrapper([compilers.c, *linking, "-Istatic/include", "-Lstatic"], before=asking)
        write_atomic(work / "musl-cc", script, executable=True)
        makes = [provisioner.get(bundle) / "bin" for bundle in self.make]
        env = compilers.added_to(environment.for_cells(), makes) | {"CC": "./musl-cc"}

        def run(*command: str | Path) -> str:
            what = f"building Python for musl ({Path(command[0]).name})"
            return provisioner.launcher.check(what, command, env=env, cwd=work, timeout=3600)

        self._adapt_libraries(provisioner.get(self._libraries), work, compilers.tools["nm"], run)
        options = [*_OPTIONS.split(), *["--disable-gil"] * self.free_threaded]
        triple = Libc("musl").in_triple(self.platform.triple)
        run("./configure", "--prefix=/python", f"--build={triple}", *options, "LIBS=glue.o")
        run("make", "-s", f"-j{machine.cores()}")
        # configure leaves a module out if its library does not link.
        run("./python", "-c", "import bz2, ctypes, lzma, sqlite3, ssl, zlib")
        parts = (f"{name}install" for name in ("bin", "lib", "incl", "liba"))
        run("make", "-s", "DESTDIR=staged", *parts, "COMPILEALL_OPTS=-j0 -o0")
        for part in (work / "staged/python").iterdir():
            part.rename(prefix / part.name)
        remove(work)
        _relocate(prefix)

    def _adapt_libraries(
        self, unpacked: Path, work: Path, nm: Path, run: Callable[..., str]
    ) -> None:
        """musl has no second form of each call for large files, such as open64."""
        static = work / "static"
        multiarch = self.platform.multiarch
        for headers in (unpacked / "usr/include", unpacked / "usr/include" / multiarch):
            shutil.copytree(headers, static / "include", dirs_exist_ok=True)
        for name in (f"lib{name}.a" for name in _ARCHIVES):
            archive = unpacked / "usr/lib" / multiarch / name
            calls = set(re.findall(r"U ([a-z]+)64\b", probe([nm, "-u", archive]) or ""))
            renamed = [f"--redefine-sym={call}64={call}" for call in calls]
            run("objcopy", *renamed, archive, static / name)
        run("./musl-cc", "-O1", "-fPIC", "-c", _GLUE)


def _relocate(prefix: Path) -> None:
    """setuptools builds extensions with what Python remembers of its own build."""
    for data in prefix.glob("lib/python*/_sysconfigdata_*.py"):
        text = data.read_text("utf-8").replace("./musl-cc", "cc").replace("glue.o", "")
        moved = (
            "\nfor _name, _text in build_time_vars.items():\n"
            "    if str(_text).startswith('/python'):\n"
            f"        build_time_vars[_name] = {str(prefix)!a} + _text[7:]\n"
        )
        data.write_text(text + moved, "utf-8")


def choose(platform: Platform, version: str | None, host_tools: bool) -> PythonSource:
    if version not in (None, VERSION, f"{VERSION}t"):
        raise Unavailable(
            f"the Python for musl is {VERSION} and not {version}; give one with `interpreter:`"
        )
    source = Bundle(
        f"Python {VERSION}'s source", "debian", (f"python{VERSION}",), SOURCE, musl.RELEASE
    )
    has_make = host_tools and machine.program("make")
    make = [] if has_make else [Bundle("make", "conda", ("make",), platform.conda)]
    return BuiltPython(None, source, (), platform, version == f"{VERSION}t", make)
