"""clang for Linux and Windows. One clang serves every target, given that target's libraries."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes.libc import Libc
from manycell.driver.installation import ToolCommand, Toolset
from manycell.host import apt_sources, machine
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher
from manycell.toolchains import gcc, installed, mingw, sysroot
from manycell.toolchains.base import (
    BINUTILS,
    CompilerRequest,
    Compilers,
    Toolchain,
    ask_for_library_path,
    find_prefixed_tools,
    make_compilers,
)

DEFAULT_VERSION = 19
"""The version that is fetched for a cell that names none."""
_LLVM_BINUTILS = ("ar", "ranlib", "strip", "nm", "objcopy", "addr2line")


def choose_clang(request: CompilerRequest) -> Toolchain:
    """Return the host's clang if it suits the request, or else conda-forge's."""
    host = machine.detect_host()
    without_fortran = replace(request, fortran=False)
    if host.os != "linux":
        compiler = installed.find_host_compiler(without_fortran)
        if compiler:
            return compiler
        raise Unavailable(f"this host has no clang for {request.platform.triple}; install MSYS2's")

    host_clang = installed.find_host_compiler(replace(without_fortran, platform=host))
    if host_clang and request.platform != host and not _can_cross_compile(host_clang, request):
        host_clang = None
    return Clang(request=request, host_clang=host_clang, gnu=_choose_gnu_toolchain(request))


def _can_cross_compile(host_clang: installed.HostCompiler, request: CompilerRequest) -> bool:
    """Return whether the host's clang has lld, and a version that fits the target's libraries."""
    linker = host_clang.info.path.resolve().with_name("ld.lld")
    if not linker.exists():
        return False
    if request.version or host_clang.info.major == DEFAULT_VERSION:
        return True
    return apt_sources.is_host_release(request.platform.release)


def _choose_gnu_toolchain(request: CompilerRequest) -> Toolchain | None:
    """Return the GNU toolchain that clang borrows from, if it needs one."""
    any_version = replace(request, version=None, newest_accepted=None)
    if request.platform.os == "windows":
        return mingw.choose_mingw(replace(any_version, family="mingw"))
    if request.fortran:
        return gcc.choose_gcc(replace(any_version, family="gcc"))
    return None


class _LibraryOptions(Struct, frozen=True):
    """The options with which clang finds another target's headers and libraries."""

    c: tuple[str, ...] = ()
    cxx: tuple[str, ...] = ()


class Clang(Toolchain, frozen=True):
    """clang on a Linux host, with what it borrows for the cell's target."""

    request: CompilerRequest
    host_clang: installed.HostCompiler | None
    """The installed clang to use. Without one, conda-forge's is fetched."""
    gnu: Toolchain | None
    """The toolchain that lends its Fortran compiler, and for Windows its headers and libraries."""

    @property
    def _is_cross(self) -> bool:
        return self.request.platform != machine.detect_host()

    @property
    def _needs_sysroot(self) -> bool:
        return self._is_cross and self.request.platform.os == "linux"

    def list_bundles(self) -> list[Bundle]:
        bundles = []
        if not self.host_clang:
            bundles.append(self._make_conda_bundle())
        if self.gnu:
            bundles += self.gnu.list_bundles()
        if self._needs_sysroot:
            bundles.append(sysroot.make_sysroot_bundle(self.request.platform))
        return bundles

    def _make_conda_bundle(self) -> Bundle:
        version = self.request.choose_version_to_fetch(DEFAULT_VERSION)
        return make_clang_bundle(version, self.request.libc)

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        commands = self._fetch_llvm_tools(provisioner)
        if not self.host_clang:
            commands = gcc.keep_plain_path(commands, provisioner)
        for_cmake = _list_archivers_for_cmake(commands)
        gnu = self.gnu.prepare(provisioner) if self.gnu else Compilers(tools={}, origin="")
        for role in ("fortran", *BINUTILS):
            # Only LLVM's own tools can read what clang makes with -flto.
            keeps_own = role in gcc.BINUTILS_THAT_READ_SYMBOLS and role in commands
            if role in gnu.tools and not keeps_own:
                commands[role] = gnu.commands[role]

        ldflags = gnu.ldflags
        if self._is_cross:
            library_options = self._fetch_target_libraries(gnu, provisioner)
            commands["c"] = self._add_target(commands["c"], library_options.c)
            commands["cxx"] = self._add_target(commands["cxx"], library_options.cxx)
        elif not self.host_clang:
            ldflags += gcc.list_conda_ldflags(provisioner.fetch_bundle(self._make_conda_bundle()))

        toolset = Toolset(platform=platform, family="clang", commands=commands)
        origin = "host" if self.host_clang else "conda-forge"
        compilers = make_compilers(toolset, origin, provisioner)
        return replace(compilers, libraries=gnu.libraries, ldflags=ldflags, cmake=for_cmake)

    def _fetch_llvm_tools(self, provisioner: Provisioner) -> dict[str, ToolCommand]:
        """Return clang, clang++ and the binary utilities beside them, by role."""
        if self.host_clang and self.host_clang.cxx:
            c = self.host_clang.info.path
            cxx = self.host_clang.cxx
        else:
            c = provisioner.fetch_bundle(self._make_conda_bundle()) / "bin/clang"
            cxx = c.with_name("clang++")
        llvm_folder = c.resolve().parent if self.host_clang else c.parent
        llvm_tools = find_prefixed_tools(llvm_folder, "llvm-")
        commands = {role: llvm_tools[role] for role in _LLVM_BINUTILS if role in llvm_tools}
        # conda-forge's clang has no plugin for GNU ld.
        needs_lld_for_lto = not self.host_clang
        commands["c"] = ToolCommand(words=(c,), needs_lld_for_lto=needs_lld_for_lto)
        commands["cxx"] = ToolCommand(words=(cxx,), needs_lld_for_lto=needs_lld_for_lto)
        return commands

    def _fetch_target_libraries(self, gnu: Compilers, provisioner: Provisioner) -> _LibraryOptions:
        """Return the options for MinGW's files, or for a sysroot, which is fetched first."""
        if self.request.platform.os == "windows":
            return _make_mingw_options(gnu.c)
        root = provisioner.fetch_bundle(sysroot.make_sysroot_bundle(self.request.platform))
        options = (f"--sysroot={root}", f"--gcc-toolchain={root}/usr")
        return _LibraryOptions(c=options, cxx=options)

    def _add_target(self, command: ToolCommand, library_options: tuple[str, ...]) -> ToolCommand:
        target = f"--target={self.request.platform.triple}"
        # A call that only compiles would warn of the options for the linker.
        return command.with_options(target, "-fuse-ld=lld", *library_options, "-Qunused-arguments")


def make_clang_bundle(version: str, libc: Libc) -> Bundle:
    """Return conda-forge's clang, with lld and the other tools of LLVM."""
    subdir = machine.detect_host().conda
    specs = [f"{name}={version}" for name in ("clang", "clangxx", "lld", "llvm-tools")]
    # Every CUDA toolkit from 12.0 on can read the headers of this libstdc++.
    specs += [f"{name}-devel_{subdir}=12" for name in ("libstdcxx", "libgcc")]
    specs += gcc.list_conda_sysroot_specs(libc)
    return Bundle(
        name=f"clang {version}",
        registry="conda",
        specs=tuple(specs),
        platform=subdir,
        post_unpack=_escape_folder_in_config_files,
    )


def _list_archivers_for_cmake(llvm_tools: dict[str, ToolCommand]) -> dict[str, str]:
    """Return the variables for link-time optimisation. CMake would take any llvm-ar from PATH."""
    variables = {}
    for role in ("ar", "ranlib"):
        if role in llvm_tools:
            for language in ("C", "CXX"):
                name = f"CMAKE_{language}_COMPILER_{role.upper()}"
                variables[name] = Path(llvm_tools[role].words[0]).as_posix()
    return variables


def _escape_folder_in_config_files(folder: Path, launcher: Launcher) -> None:
    """Escape the folder's path in clang's .cfg files, where clang would split it at a space."""
    escaped = re.sub(r"""([ '"\\])""", r"\\\1", str(folder))
    for file in folder.glob("bin/*.cfg"):
        if not file.is_symlink():
            text = file.read_text("utf-8")
            file.write_text(text.replace(str(folder), escaped), "utf-8")


def _make_mingw_options(mingw_gcc: Path) -> _LibraryOptions:
    """Return the options that point clang at the headers and libraries of a MinGW."""
    gcc_folder = _find_library_folder(mingw_gcc, "libgcc.a")
    root = _find_library_folder(mingw_gcc, "libkernel32.a").parent
    c_options = (f"--sysroot={root}", f"-L{gcc_folder}", f"-B{gcc_folder}", "-rtlib=libgcc")

    header_folders = [gcc_folder / "include/c++"]
    for config_header in gcc_folder.glob("include/c++/*/bits/c++config.h"):
        header_folders.append(config_header.parent.parent)
    includes = [f"-isystem{folder}" for folder in header_folders]
    cxx_options = (*c_options, "-stdlib=libstdc++", *includes, "-pthread")
    return _LibraryOptions(c=c_options, cxx=cxx_options)


def _find_library_folder(mingw_gcc: Path, name: str) -> Path:
    library = ask_for_library_path(mingw_gcc, name)
    if not library:
        raise StageError(f"{mingw_gcc} cannot find its {name}. Reinstall that MinGW")
    return library.resolve().parent
