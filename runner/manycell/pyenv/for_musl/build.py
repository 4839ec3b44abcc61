"""The steps that build CPython for musl.

Debian has the libraries that Python needs only for glibc. Their static forms are adapted to musl
and linked into the program, together with glue.c, which defines what musl lacks.
"""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from manycell.axes.libc import Libc
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.system.files import remove_path, write_atomic
from manycell.system.process import Launcher, query_program
from manycell.system.scripts import make_wrapper_script
from manycell.toolchains.base import Compilers

GLUE_SOURCE = Path(__file__).with_name("glue.c")
DEBIAN_LIBRARIES = (
    "libffi-dev",
    "zlib1g-dev",
    "libbz2-dev",
    "liblzma-dev",
    "libssl-dev",
    "libsqlite3-dev",
)
"""The packages of Debian that have the static libraries and their headers."""

_STATIC_LIBRARIES = (
    "libffi.a",
    "libz.a",
    "libbz2.a",
    "liblzma.a",
    "libssl.a",
    "libcrypto.a",
    "libsqlite3.a",
)
_CONFIGURE_OPTIONS = (
    "--disable-test-modules",
    "--without-ensurepip",
    "--without-static-libpython",
    "--without-system-libmpdec",
    "--without-readline",
    "--with-pkg-config=no",
    "--with-openssl=static",
    "MODULE_BUILDTYPE=static",
    "OPT=-O1",
    "CFLAGS_NODIST=-w",
)
_INSTALL_TARGETS = ("bininstall", "libinstall", "inclinstall", "libainstall")
_STEP_TIMEOUT_SECONDS = 3600

# CPython's Makefile cannot take a space in a path. So it sees only relative paths, and a stand-in
# for the prefix.
_COMPILER_SCRIPT = "./musl-cc"
_GLUE_OBJECT = "glue.o"
_STAND_IN_PREFIX = "/python"

_ANSWER_QUERIES = (
    'case $1 in --version|-v|-V|-dump*|-print-*) exec gcc "$@";; --print-m*) exit;; esac'
)
"""The line of the compiler script that deals with configure's questions, which must link nothing.

`--print-multiarch` gets no answer, since gcc's would name glibc.
"""
# A call of one of glibc's functions for large files, in the output of nm, such as "U open64".
_LARGE_FILE_CALL = re.compile(r"U ([a-z]+)64\b")
_RELOCATING_CODE = """
for _name, _text in build_time_vars.items():
    if str(_text).startswith({old_prefix!a}):
        build_time_vars[_name] = {new_prefix!a} + _text.removeprefix({old_prefix!a})
"""


class CPythonBuild(Struct, frozen=True, kw_only=True):
    """One build of CPython for musl, with all that it needs at hand."""

    source: Path
    """The folder with CPython's source code, which stays as it is."""
    libraries: Path
    """The folder in which Debian's libraries are unpacked."""
    prefix: Path
    """The empty folder into which Python is installed."""
    platform: Platform
    free_threaded: bool
    compilers: Compilers
    loader: Path
    """musl's dynamic loader, which is its C library too."""
    env: Mapping[str, str]
    launcher: Launcher

    @property
    def _work(self) -> Path:
        """The copy of the source code in which the build runs."""
        return self.prefix / "work"

    def build_and_install(self) -> None:
        """Build Python, and leave nothing but its installation in `prefix`."""
        shutil.copytree(self.source, self._work)
        self._write_compiler_script()
        self._adapt_libraries()
        self._run_step(_COMPILER_SCRIPT, "-O1", "-fPIC", "-c", GLUE_SOURCE)
        self._configure()
        self._run_step("make", "-s", f"-j{machine.count_cores()}")
        # configure leaves a module out if its library does not link.
        self._run_step("./python", "-c", "import bz2, ctypes, lzma, sqlite3, ssl, zlib")
        self._install()
        remove_path(self._work)
        self._relocate_sysconfig()

    def _run_step(self, *command: str | Path) -> None:
        what = f"building Python for musl ({Path(command[0]).name})"
        env = {**self.env, "CC": _COMPILER_SCRIPT}
        self.launcher.check_output(
            what, command, env=env, cwd=self._work, timeout=_STEP_TIMEOUT_SECONDS
        )

    def _write_compiler_script(self) -> None:
        """Write a compiler whose programs start on this host, and that has the static libraries."""
        loader_option = ["-Xlinker", f"--dynamic-linker={self.loader}"]
        rpath_option = ["-Xlinker", f"-rpath={self.loader.parent}"]
        options = [*loader_option, *rpath_option, "-Istatic/include", "-Lstatic"]
        script = make_wrapper_script([self.compilers.c, *options], before=_ANSWER_QUERIES)
        write_atomic(self._work / _COMPILER_SCRIPT, script, executable=True)

    def _adapt_libraries(self) -> None:
        """Copy Debian's static libraries and their headers into the folder `static`.

        musl has no second form of each function for large files, so a call of open64 becomes one
        of open, and so on.
        """
        static = self._work / "static"
        multiarch = self.platform.multiarch
        headers = self.libraries / "usr/include"
        shutil.copytree(headers, static / "include", dirs_exist_ok=True)
        shutil.copytree(headers / multiarch, static / "include", dirs_exist_ok=True)
        for name in _STATIC_LIBRARIES:
            library = self.libraries / "usr/lib" / multiarch / name
            undefined_symbols = query_program([self.compilers.tools["nm"], "-u", library]) or ""
            functions = set(_LARGE_FILE_CALL.findall(undefined_symbols))
            renames = [f"--redefine-sym={function}64={function}" for function in functions]
            self._run_step("objcopy", *renames, library, static / name)

    def _configure(self) -> None:
        triple = Libc("musl").adapt_triple(self.platform.triple)
        options = [f"--prefix={_STAND_IN_PREFIX}", f"--build={triple}", *_CONFIGURE_OPTIONS]
        if self.free_threaded:
            options.append("--disable-gil")
        self._run_step("./configure", *options, f"LIBS={_GLUE_OBJECT}")

    def _install(self) -> None:
        self._run_step("make", "-s", "DESTDIR=staged", *_INSTALL_TARGETS, "COMPILEALL_OPTS=-j0 -o0")
        staged = self._work / f"staged{_STAND_IN_PREFIX}"
        for entry in staged.iterdir():
            entry.rename(self.prefix / entry.name)

    def _relocate_sysconfig(self) -> None:
        """Correct what Python remembers of its build, with which setuptools builds extensions."""
        for module in self.prefix.glob("lib/python*/_sysconfigdata_*.py"):
            code = module.read_text("utf-8")
            code = code.replace(_COMPILER_SCRIPT, "cc").replace(_GLUE_OBJECT, "")
            code += _RELOCATING_CODE.format(
                old_prefix=_STAND_IN_PREFIX, new_prefix=str(self.prefix)
            )
            module.write_text(code, "utf-8")
