"""Building CPython for 32-bit Windows with clang-cl, in the layout of python.org's installer."""

import re
import shutil
from pathlib import Path

from msgspec import Struct

from manycell.provision.provisioner import Provisioner
from manycell.pyenv.for_win32 import libffi, projects
from manycell.system.files import remove_path, write_atomic
from manycell.system.process import Argv
from manycell.toolchains.batch import run_batch, run_build_step
from manycell.toolchains.clang_cl.sdk import Sdk

_COPIED_FOLDERS = (
    "Include",
    "Modules",
    "Objects",
    "Parser",
    "PC",
    "PCbuild",
    "Programs",
    "Python",
    "Tools",
)
_UNWANTED_PACKAGES = ("test", "idlelib", "tkinter", "turtledemo", "__pycache__")
_EXTENSIONS = (
    *("_asyncio", "_ctypes", "_decimal", "_elementtree", "_multiprocessing", "_overlapped"),
    *("_queue", "_socket", "_uuid", "_zoneinfo", "pyexpat", "select", "unicodedata"),
)
_SYSTEM_LIBRARIES = (
    *("advapi32", "bcrypt", "iphlpapi", "ole32", "oleaut32", "pathcch", "rpcrt4", "shell32"),
    *("user32", "uuid", "version", "ws2_32"),
)
_GETPATH_FLAGS = (
    *("/DPREFIX=NULL", "/DEXEC_PREFIX=NULL", "/DVERSION=NULL"),
    *('/DPYDEBUGEXT=""', '/DPLATLIBDIR="DLLs"', "/I."),
)
_MIXED_CASE_HEADERS = ("ProcessSnapshot.h", "Rpc.h", "Unknwn.h")
_PATCHES = {
    "Modules/_tracemalloc.c": rb"#pragma pack\(push, 4\)",
    "PC/pyconfig.h": rb"(?<=#define _Py_STRINGIZE1\(X\) _Py_STRINGIZE2 )## ",
}
"""A pattern for what only cl accepts, and is deleted, by the file."""


class _PythonBinary(Struct, frozen=True):
    """A program or a DLL to build."""

    project: str
    """The name of its project in PCbuild."""
    output: str
    """Its path in the installation."""
    flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()


class Win32PythonBuild(Struct, frozen=True):
    """One build, with the folders of the three projects' sources."""

    version: str
    python_source: Path
    zlib_source: Path
    libffi_source: Path
    llvm: Path
    sdk: Sdk
    host_python: Path
    prefix: Path
    provisioner: Provisioner

    @property
    def _name(self) -> str:
        return f"Python {self.version} for 32-bit Windows"

    @property
    def _dll_name(self) -> str:
        return f"python{self.version.replace('.', '')}"

    @property
    def _tree(self) -> Path:
        """The folder with a copy of the sources, and the objects."""
        return self.prefix / "build"

    def build_and_install(self) -> None:
        """Leave the Python in `prefix`, and nothing else."""
        self._copy_sources()
        self._freeze_modules()
        ffi_flags = libffi.write_headers(self.libffi_source, self._tree / "ffi")
        binaries = self._list_binaries(ffi_flags)

        commands = [self._make_byte_code_command(), self._make_assembly_command(ffi_flags)]
        for binary in binaries:
            commands += self._list_compilations(binary)
        run_batch(self._name, commands, self._tree, self.provisioner)
        for binary in binaries:
            self._run(self._make_link_command(binary))

        shutil.copytree(self._tree / "Include", self.prefix / "include")
        shutil.copy(self._tree / "PC/pyconfig.h", self.prefix / "include")
        # `venv` wants a launcher for pythonw.exe too, and has other names for both from 3.13 on.
        launcher = self.prefix / "Lib/venv/scripts/nt/python.exe"
        for name in ("pythonw.exe", "venvlauncher.exe", "venvwlauncher.exe"):
            shutil.copy(launcher, launcher.with_name(name))
        shutil.copy(self.prefix / "python.exe", self.prefix / "pythonw.exe")
        remove_path(self._tree)

    def _run(self, command: Argv) -> None:
        run_build_step(self._name, command, self._tree, self.provisioner)

    def _copy_sources(self) -> None:
        source = self.python_source
        for name in _COPIED_FOLDERS:
            shutil.copytree(source / name, self._tree / name)
        (self._tree / "Lib").symlink_to(source / "Lib")
        library = self.prefix / "Lib"
        shutil.copytree(source / "Lib", library, ignore=shutil.ignore_patterns(*_UNWANTED_PACKAGES))
        # Many projects' tests use this part of Python's own.
        shutil.copytree(source / "Lib/test/support", library / "test/support")
        for name in ("DLLs", "libs"):
            (self.prefix / name).mkdir()

        for template in self._tree.glob("PC/pyconfig.h.in"):
            template.rename(template.with_suffix(""))
        for name, pattern in _PATCHES.items():
            file = self._tree / name
            file.write_bytes(re.sub(pattern, b"", file.read_bytes()))
        for name in _MIXED_CASE_HEADERS:
            write_atomic(self._tree / "PC" / name, f"#include <{name.lower()}>\n")
        # cl lets a prototype be the first to name a structure.
        write_atomic(self._tree / "PC/first.h", "struct timeval;\n")

    def _freeze_modules(self) -> None:
        headers = {}
        for module in projects.list_frozen_modules(self._tree / "PCbuild/_freeze_module.vcxproj"):
            header = f"Python/frozen_modules/{module.name}.h"
            freezer: Argv = [self.host_python, "-I", "Programs/_freeze_module.py"]
            self._run([*freezer, module.name, module.source, header])
            headers[module.name] = header
        # Before 3.13, most of those modules also become objects in C.
        deep_freezer = self._tree / "Tools/scripts/deepfreeze.py"
        if deep_freezer.exists():
            modules = [f"{file}:{name}" for name, file in headers.items() if name != "getpath"]
            output = "Python/deepfreeze/deepfreeze.c"
            self._run([self.host_python, deep_freezer, *modules, "-o", output])

    def _list_binaries(self, ffi_flags: list[str]) -> list[_PythonBinary]:
        """Return the binaries in the order in which to link them."""
        core_flags = (
            *("/DPy_BUILD_CORE", "/DPy_BUILD_CORE_BUILTIN", "/DPy_ENABLE_SHARED", "/D_USRDLL"),
            *(f'/DMS_DLL_ID="{self.version}-32"', '/DPY3_DLLNAME=L"python3"', '/DVPATH="..\\\\.."'),
            *("/D_Py_HAVE_ZLIB", f"/I{self.zlib_source}", "/IPython", "/IModules/_hacl/include"),
        )
        with_manifest = ("/manifest:embed", "/manifestinput:PC/python.manifest", "/manifestuac:no")
        binaries = [
            _PythonBinary("pythoncore", f"{self._dll_name}.dll", core_flags),
            _PythonBinary("python3dll", "python3.dll", (f'/DPYTHON_DLL_NAME="{self._dll_name}"',)),
            _PythonBinary(
                "python",
                "python.exe",
                ("/DPy_BUILD_CORE",),
                (*with_manifest, "/stack:2000000", f"{self._dll_name}.lib"),
            ),
            _PythonBinary(
                "venvlauncher",
                "Lib/venv/scripts/nt/python.exe",
                ("/D_CONSOLE", "/DVENV_REDIRECT", '/DEXENAME=L"python.exe"', "/DUNICODE"),
            ),
        ]
        xml_flags = ("/IModules/expat", "/DXML_STATIC")
        flags_by_extension = {
            "_ctypes": (*ffi_flags, "/DUSING_MALLOC_CLOSURE_DOT_C=1"),
            "_decimal": ("/DCONFIG_32", "/DANSI", "/IModules/_decimal/libmpdec"),
            "_elementtree": xml_flags,
            "pyexpat": xml_flags,
        }
        for name in _EXTENSIONS:
            binaries.append(
                _PythonBinary(name, f"DLLs/{name}.pyd", flags_by_extension.get(name, ()))
            )
        return binaries

    def _list_compilations(self, binary: _PythonBinary) -> list[Argv]:
        folders = {"zlibDir": self.zlib_source, "mpdecimalDir": self._tree / "Modules/_decimal"}
        sources = projects.list_sources(self._tree / f"PCbuild/{binary.project}.vcxproj", folders)
        if binary.project == "_ctypes":
            sources += [self.libffi_source / name for name in libffi.C_SOURCES]
        objects = self._tree / "objects" / binary.project
        objects.mkdir(parents=True, exist_ok=True)
        compiler = [
            *self.sdk.make_compiler_command(self.llvm),
            *("/c", "/O2", "/MD", "/GS-", "/w", "/utf-8", "/DNDEBUG", "/DWIN32", *binary.flags),
            *("/IInclude", "/IInclude/internal", "/IInclude/internal/mimalloc", "/IPC"),
            "/FIfirst.h",
        ]
        commands: list[Argv] = []
        for number, source in enumerate(sources):
            more_flags = _GETPATH_FLAGS if source.name == "getpath.c" else ()
            commands.append([*compiler, *more_flags, f"/Fo{objects}/{number}.obj", "--", source])
        return commands

    def _make_assembly_command(self, ffi_flags: list[str]) -> Argv:
        source = self.libffi_source / libffi.ASSEMBLY_SOURCE
        assembler = self.sdk.make_assembler_command(self.llvm)
        return [*assembler, *ffi_flags, source, "-o", "objects/_ctypes/assembly.obj"]

    def _make_byte_code_command(self) -> Argv:
        return [
            self.host_python,
            "-I",
            "-m",
            "compileall",
            "-q",
            "-x",
            "tests",
            self.prefix / "Lib",
        ]

    def _make_link_command(self, binary: _PythonBinary) -> Argv:
        output = self.prefix / binary.output
        command = [
            *self.sdk.make_linker_command(self.llvm),
            *sorted((self._tree / "objects" / binary.project).iterdir()),
            *(f"{name}.lib" for name in _SYSTEM_LIBRARIES),
            *(f"/libpath:{self.prefix}/libs", f"/out:{output}", *binary.link_flags),
        ]
        if output.suffix != ".exe":
            command += ["/dll", f"/implib:{self.prefix}/libs/{output.stem}.lib"]
        return command
