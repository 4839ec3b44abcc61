"""Choosing clang-cl for a cell, and setting it up on Linux."""

import json
import os
from pathlib import Path

from msgspec.structs import replace

from manycell.axes.libc import Libc
from manycell.driver.installation import ToolCommand, Toolset
from manycell.driver.orders import LINKER_ROLE
from manycell.host import machine
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import Unavailable
from manycell.system.files import write_atomic
from manycell.toolchains import clang
from manycell.toolchains.base import CompilerRequest, Compilers, Toolchain, make_compilers
from manycell.toolchains.clang_cl.in_visual_studio import choose_installed_clang_cl
from manycell.toolchains.clang_cl.microsoft_sdk import locate_microsoft_sdk
from manycell.toolchains.clang_cl.sdk import Sdk, SdkSource
from manycell.toolchains.clang_cl.substitute import SubstituteSdk

_LLVM_BINUTILS = ("ar", "ranlib", "strip", "nm", "objcopy", "objdump", "addr2line", "dlltool")
_OPENMP_BUNDLE = Bundle(
    name="OpenMP for Windows",
    registry="conda",
    specs=("llvm-openmp",),
    platform="win-64",
    no_deps=("llvm-openmp",),
)


def choose_clang_cl(request: CompilerRequest, sdk_folder: Path | None, has_cxx: bool) -> Toolchain:
    """Return clang-cl for a cell. `sdk_folder` is the setting `windows_sdk`."""
    host = machine.detect_host()
    if request.fortran:
        raise Unavailable("there is no Fortran compiler for MSVC's ABI; exclude the cell")
    if host.os == "windows":
        return choose_installed_clang_cl(request)
    if host.os != "linux" or request.platform.arch != "x86":
        raise Unavailable(
            f"this host has no clang-cl for {request.platform}; run the cell on Windows"
        )

    sdk: SdkSource = SubstituteSdk(request.platform, has_cxx)
    if sdk_folder:
        sdk = locate_microsoft_sdk(sdk_folder, request.platform)
    version = request.choose_version_to_fetch(max(clang.DEFAULT_VERSION, sdk.oldest_clang))
    if int(version.partition(".")[0]) < sdk.oldest_clang:
        raise Unavailable(
            f"this cell's headers and libraries need clang-cl {sdk.oldest_clang} or later, and not "
            f"{version}; change the cell, or exclude it"
        )
    return ClangCl(version=version, sdk=sdk)


class ClangCl(Toolchain, frozen=True):
    """conda-forge's clang-cl, on a Linux host."""

    version: str
    sdk: SdkSource

    @property
    def _has_openmp(self) -> bool:
        return self.sdk.platform.conda == _OPENMP_BUNDLE.platform

    def list_bundles(self) -> list[Bundle]:
        bundles = [clang.make_clang_bundle(self.version, Libc()), *self.sdk.list_bundles()]
        return [*bundles, _OPENMP_BUNDLE] if self._has_openmp else bundles

    def fetch_llvm(self, provisioner: Provisioner) -> Path:
        """Return the folder with clang-cl and the other programs of LLVM."""
        return provisioner.fetch_bundle(clang.make_clang_bundle(self.version, Libc())) / "bin"

    def prepare(self, provisioner: Provisioner) -> Compilers:
        llvm = self.fetch_llvm(provisioner)
        sdk = self.sdk.prepare(llvm, provisioner)
        if self._has_openmp:
            sdk = sdk.with_package(provisioner.fetch_bundle(_OPENMP_BUNDLE) / "Library")
        toolset = Toolset(sdk.platform, "clang-cl", _list_commands(llvm, sdk, provisioner))
        return replace(
            make_compilers(toolset, "conda-forge", provisioner),
            libraries=sdk.dll_folders,
            ldflags=("/Brepro",),
            system_headers=sdk.header_folders,
            sdk_origin=sdk.origin,
            has_substitute_sdk=sdk.is_substitute,
        )


def _list_commands(llvm: Path, sdk: Sdk, provisioner: Provisioner) -> dict[str, ToolCommand]:
    compiler = ToolCommand(
        words=tuple(sdk.make_compiler_command(llvm)),
        family="clang",
        lacks_debug_runtime=sdk.lacks_debug_runtime,
    )
    overlay = _ensure_any_case_overlay(sdk, provisioner)
    commands = {
        "c": compiler,
        "cxx": compiler,
        LINKER_ROLE: ToolCommand((*sdk.make_linker_command(llvm), f"/vfsoverlay:{overlay}")),
        "llvm-lib": ToolCommand((llvm / "llvm-lib",)),
        "llvm-mt": ToolCommand((llvm / "llvm-mt",)),
        "llvm-rc": ToolCommand(
            (llvm / "llvm-rc",), {"INCLUDE": ";".join(map(str, sdk.header_folders))}
        ),
        "llvm-ml": ToolCommand((llvm / "llvm-ml", f"-m{sdk.platform.bits}")),
    }
    return commands | {role: ToolCommand((llvm / f"llvm-{role}",)) for role in _LLVM_BINUTILS}


def _ensure_any_case_overlay(sdk: Sdk, provisioner: Provisioner) -> Path:
    """Return a file with which lld-link finds the SDK's libraries in any letter case."""
    names_by_folder = {str(folder): sorted(os.listdir(folder)) for folder in sdk.library_folders}

    def write_overlay(overlay_folder: Path) -> None:
        roots = []
        for folder, names in names_by_folder.items():
            files = [
                {"name": name, "type": "file", "external-contents": f"{folder}/{name}"}
                for name in names
            ]
            roots.append({"name": folder, "type": "directory", "contents": files})
        overlay = {"version": 0, "case-sensitive": "false", "roots": roots}
        write_atomic(overlay_folder / "overlay.json", json.dumps(overlay, ensure_ascii=False))

    folder = provisioner.derive_folder("any-case", names_by_folder, write_overlay, version=1)
    return folder / "overlay.json"
