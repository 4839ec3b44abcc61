"""The types for the headers and libraries that clang-cl builds with on Linux."""

from abc import abstractmethod
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner

DEFAULT_MSVC_VERSION = "19.44"
"""The version of cl that clang-cl stands for, which is that of Visual Studio 2022 17.14."""
OLDEST_CLANG = 18
"""Before this version, lld-link cannot write DWARF beside a PDB file."""


def spell_msvc_triple(platform: Platform) -> str:
    """Return clang's name for a platform with MSVC's ABI."""
    return f"{platform.processor}-pc-windows-msvc"


class Sdk(Struct, frozen=True):
    """The headers and libraries of Windows, of the C runtime and of C++ for one platform."""

    platform: Platform
    origin: str
    """Where they are from, in words."""
    header_folders: tuple[Path, ...]
    library_folders: tuple[Path, ...] = ()
    dll_folders: tuple[Path, ...] = ()
    cxx_header_folder: Path | None = None
    """The headers of a C++ library that must come before the compiler's own, as libc++'s must."""
    msvc_version: str = DEFAULT_MSVC_VERSION
    lacks_debug_runtime: bool = False
    is_substitute: bool = False

    def with_package(self, prefix: Path) -> "Sdk":
        """Return the SDK with the `include`, `lib` and `bin` of one more package."""
        return replace(
            self,
            header_folders=(*self.header_folders, prefix / "include"),
            library_folders=(*self.library_folders, prefix / "lib"),
            dll_folders=(*self.dll_folders, prefix / "bin"),
        )

    def make_compiler_command(self, llvm: Path) -> list[str | Path]:
        """Return how to start the clang-cl in the folder `llvm` with these headers."""
        command: list[str | Path] = [
            llvm / "clang-cl",
            # conda-forge's configuration is for Linux.
            "--no-default-config",
            f"--target={spell_msvc_triple(self.platform)}",
            f"-fms-compatibility-version={self.msvc_version}",
        ]
        if self.platform.bits == 32:
            # There a stack can be walked only by its frame pointers.
            command.append("/Oy-")
        if self.cxx_header_folder:
            command += ["-Xclang", "-cxx-isystem", "-Xclang", self.cxx_header_folder]
        return command + [f"-imsvc{folder}" for folder in self.header_folders]

    def make_assembler_command(self, llvm: Path) -> list[str | Path]:
        """Return how to start clang on assembly that is written for MinGW."""
        return [llvm / "clang", "--no-default-config", f"--target={self.platform.triple}", "-c"]

    def make_linker_command(self, llvm: Path) -> list[str | Path]:
        """Return how to start the lld-link in the folder `llvm` with these libraries."""
        # The libraries from mingw-w64 have no tables for /safeseh.
        command: list[str | Path] = [llvm / "lld-link", "/safeseh:no"]
        if self.platform.bits == 32:
            # If Wine's debugger finds a PDB file there, it repeats a stack's first frame forever.
            command.append("/pdbaltpath:unread-by-wine.pdb")
        return command + [f"/libpath:{folder}" for folder in self.library_folders]


class SdkSource(Struct, frozen=True):
    """An SDK that has been chosen for a cell, and not yet fetched or made."""

    platform: Platform

    @property
    def oldest_clang(self) -> int:
        """The oldest major version of clang that can use it."""
        return OLDEST_CLANG

    def list_bundles(self) -> list[Bundle]:
        """Return what `prepare` will fetch."""
        return []

    @abstractmethod
    def prepare(self, llvm: Path, provisioner: Provisioner) -> Sdk:
        """Return the SDK. `llvm` is the folder with the programs that may be needed to make it."""
