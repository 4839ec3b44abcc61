"""Making libraries under the names of MSVC's and of the Windows SDK's."""

import re
from pathlib import Path

from msgspec import Struct

from manycell.artifacts import binaries
from manycell.provision.provisioner import Provisioner
from manycell.system.files import link_or_copy, remove_path, write_atomic
from manycell.system.process import Argv
from manycell.toolchains.batch import run_batch, run_build_step
from manycell.toolchains.clang_cl.sdk import Sdk
from manycell.toolchains.clang_cl.substitute import names

RELEASE_RUNTIMES = ("msvcrt.lib", "libcmt.lib")
"""The libraries that /MD and /MT ask for. Here they are the same."""
DEBUG_RUNTIMES = ("msvcrtd.lib", "libcmtd.lib")
"""Those of /MDd and /MTd."""

_SOURCES = Path(__file__).with_name("crt")
_DEBUG_SOURCES = Path(__file__).with_name("debug_crt")
_DEBUG_DLL = "debug_crt"
_REPLACEMENT_PREFIX = "debug_"
_MINGW_ONLY = re.compile("|".join(names.MINGW_ONLY_LIBRARIES.split()))
_ENTRY_POINTS = {
    "main": ("/DWIDE=0", "/DWINDOWED=0"),
    "wmain": ("/DWIDE=1", "/DWINDOWED=0"),
    "WinMain": ("/DWIDE=0", "/DWINDOWED=1"),
    "wWinMain": ("/DWIDE=1", "/DWINDOWED=1"),
}
# With builtins, clang would turn the body of `sinf` into a call of `sinf`.
_FLAGS = ("/c", "/O1", "/Zl", "/GS-", "/Gy", "/w", "-fno-builtin")
_EMPTY_NAMES = (
    *("ucrt", "ucrtd", "libucrt", "libucrtd", "oldnames", "legacy_stdio_definitions"),
    *("vcruntime", "vcruntimed", "libvcruntime", "libvcruntimed"),
)
"""Libraries that a build may name, and whose contents are in the ones above."""
_DELAY_LOADER_PARTS = ("delayimp", "delay-n", "delay-f")
_DLLTOOL_MACHINES = {32: "i386", 64: "i386:x86-64"}


class LibraryBuild(Struct, frozen=True):
    """What the libraries for one width are made of."""

    sdk: Sdk
    llvm: Path
    mingw_libraries: Path
    microsoft_dlls: Path

    @property
    def _name(self) -> str:
        return f"the C library for clang-cl ({self.sdk.platform.bits}-bit)"

    def fill_folder(self, provisioner: Provisioner, folder: Path) -> None:
        """Put all the libraries into a folder."""
        for library in self.mingw_libraries.glob("lib*.a"):
            name = library.stem.removeprefix("lib")
            if not _MINGW_ONLY.fullmatch(name):
                link_or_copy(library, folder / f"{name.lower()}.lib")
        self._hide_exception_handler(folder / "kernel32.lib", provisioner)

        scratch = folder / "scratch"
        scratch.mkdir()
        exports = self._list_exports()
        run_batch(self._name, self._list_compilations(), scratch, provisioner)
        objects = sorted(scratch.glob("*.obj"))
        self._make_runtime(RELEASE_RUNTIMES, objects, exports, scratch, provisioner)
        debug_dll = self._build_debug_dll(scratch, provisioner)
        debug_exports = _divert_exports(exports, _read_exports(debug_dll))
        self._make_runtime(DEBUG_RUNTIMES, objects, debug_exports, scratch, provisioner)
        self._make_delay_loader(scratch, provisioner)
        for name in _EMPTY_NAMES:
            write_atomic(folder / f"{name}.lib", "!<arch>\n")
        remove_path(scratch)

    def _make_runtime(
        self,
        file_names: tuple[str, str],
        objects: list[Path],
        exports: dict[str, list[str]],
        scratch: Path,
        provisioner: Provisioner,
    ) -> None:
        """Write one library under two names, into the folder above `scratch`."""
        commands = [self._prepare_import_library(dll, exports[dll], scratch) for dll in exports]
        run_batch(self._name, commands, scratch, provisioner)
        first, second = (scratch.parent / name for name in file_names)
        parts = [*(file.name for file in objects), *(f"{dll}.lib" for dll in exports)]
        archiver: Argv = [self.llvm / "llvm-lib", f"/out:{first}", *parts]
        run_build_step(self._name, archiver, scratch, provisioner)
        link_or_copy(first, second)

    def _build_debug_dll(self, scratch: Path, provisioner: Provisioner) -> Path:
        sources = sorted(_DEBUG_SOURCES.glob("*.c"))
        compiler = [*self.sdk.make_compiler_command(self.llvm), *_FLAGS]
        run_batch(self._name, [[*compiler, "--", file] for file in sources], scratch, provisioner)
        dll = scratch.parent / f"{_DEBUG_DLL}.dll"
        linker: Argv = [
            *self.sdk.make_linker_command(self.llvm),
            *("/dll", "/noimplib", "/Brepro", f"/out:{dll}", "/libpath:..", RELEASE_RUNTIMES[0]),
            *(f"{file.stem}.obj" for file in sources),
        ]
        run_build_step(self._name, linker, scratch, provisioner)
        return dll

    def _make_delay_loader(self, scratch: Path, provisioner: Provisioner) -> None:
        """Fill the library for /DELAYLOAD. mingw-w64 has its contents in another one."""
        bits = self.sdk.platform.bits
        members = [f"lib{bits}_libmingwex_a-{part}.o" for part in _DELAY_LOADER_PARTS]
        library = scratch.parent / "delayimp.lib"
        library.unlink()
        commands: list[Argv] = [
            [self.llvm / "llvm-ar", "x", self.mingw_libraries / "libmingwex.a", *members],
            [self.llvm / "llvm-lib", f"/out:{library}", *members],
        ]
        for command in commands:
            run_build_step(self._name, command, scratch, provisioner)

    def _hide_exception_handler(self, library: Path, provisioner: Provisioner) -> None:
        """Leave `__except` to vcruntime140. With Wine's handler, GetExceptionCode() gives 0."""
        library.unlink()
        original = self.mingw_libraries / f"lib{library.stem}.a"
        renaming = "--redefine-sym=__C_specific_handler=__hidden_C_specific_handler"
        command: Argv = [self.llvm / "llvm-objcopy", renaming, original, library]
        run_build_step(self._name, command, library.parent, provisioner)

    def _list_compilations(self) -> list[Argv]:
        compiler = [*self.sdk.make_compiler_command(self.llvm), *_FLAGS]
        program_source = _SOURCES / "start_program.c"
        commands: list[Argv] = []
        for main, macros in _ENTRY_POINTS.items():
            options = [f"/DMAIN={main}", f"/DENTRY={main}CRTStartup", f"/Fo{main}.obj"]
            commands.append([*compiler, *macros, *options, "--", program_source])
        for source in sorted(_SOURCES.glob("*.c")):
            if source != program_source:
                commands.append([*compiler, "--", source])
        return commands

    def _list_exports(self) -> dict[str, list[str]]:
        """Return what each DLL is to give. An entry `a=b` is the name `a` for the export `b`."""
        vcruntime = _read_exports(self.microsoft_dlls / "vcruntime140.dll")
        ucrt = _read_exports(self.microsoft_dlls / "ucrtbase.dll")
        # The UCRT has older copies of many of vcruntime's, with their own record of exceptions.
        ucrt = [name for name in ucrt if name not in vcruntime]
        ucrt += [f"{name}=_{name}" for name in names.OLD_NAMES.split()]
        ucrt += [f"{name}l={name}" for name in names.DOUBLE_FUNCTIONS.split()]
        ucrt += names.WITH_UNUSED_LOCALE.split() + names.OTHER_ALIASES.split()
        if self.sdk.platform.bits == 64:
            return {
                "ucrtbase": ucrt,
                "vcruntime140": vcruntime + names.VCRUNTIME_AT_64_BITS.split(),
                "ntdll": names.NTDLL_AT_64_BITS.split(),
            }
        return {
            "ucrtbase": _adapt_to_32_bits(ucrt, names.UCRT_AT_32_BITS),
            "vcruntime140": _adapt_to_32_bits(vcruntime, names.VCRUNTIME_AT_32_BITS),
            "ntdll": names.NTDLL_AT_32_BITS.split(),
        }

    def _prepare_import_library(self, dll: str, exports: list[str], folder: Path) -> Argv:
        """Write a DLL's .def file, and return the command that makes its library in that folder."""
        lines = [f"LIBRARY {dll}.dll", "EXPORTS"]
        lines += [entry.replace("=", " == ") for entry in exports]
        write_atomic(folder / f"{dll}.def", "\n".join(lines) + "\n")
        machine = _DLLTOOL_MACHINES[self.sdk.platform.bits]
        options = ["-m", machine, "--kill-at", "-d", f"{dll}.def", "-l", f"{dll}.lib"]
        return [self.llvm / "llvm-dlltool", *options]


def _read_exports(dll: Path) -> list[str]:
    described = binaries.describe_binary(dll)
    assert described
    # The names with `_o_` are for Windows itself.
    return [name for name in described.exports if not name.startswith("_o_")]


def _divert_exports(exports: dict[str, list[str]], own_names: list[str]) -> dict[str, list[str]]:
    """Return what each DLL gives a debug build, where manycell's own replaces parts of the UCRT."""
    kept = []
    diverted = [name for name in own_names if not name.startswith(_REPLACEMENT_PREFIX)]
    for entry in exports["ucrtbase"]:
        name, _, export = entry.partition("=")
        replacement = _REPLACEMENT_PREFIX + (export or name)
        if replacement in own_names:
            diverted.append(f"{name}={replacement}")
        else:
            kept.append(entry)
    return exports | {"ucrtbase": kept, _DEBUG_DLL: diverted}


def _adapt_to_32_bits(exports: list[str], more_exports: str) -> list[str]:
    lacking = names.ONLY_AT_64_BITS.split()
    return [name for name in exports if name not in lacking] + more_exports.split()
