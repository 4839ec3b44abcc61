"""CUDA toolkits: an installed one of the right version, or else conda-forge's or PyPI's."""

import os
import re
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes.cuda import find_newest_accepted_glibc
from manycell.host import machine
from manycell.host.compilers import detect_glibc_header_version
from manycell.model.failures import DiagnosedError, Failure, FailureKind
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher, query_program
from manycell.toolchains import cuda_stubs

_ROOT_VARIABLES = ("CUDA_ROOT", "CUDA_PATH", "CUDA_HOME")
_LIBRARY_FOLDER_GLOBS = ("targets/*/lib", "lib64", "lib/x64", "bin/x64")
_HEADER_FOLDER_GLOBS = ("targets/*/include", "include")
_FIRST_MAJOR_WITH_NVCC_ON_PYPI = 13


class Toolkit(Struct, frozen=True):
    """A CUDA toolkit that is ready to use."""

    nvcc: Path
    version: str
    """The version as nvcc reports it, such as 12.9.86."""
    origin: str
    """Where it is from: "host", "conda-forge" or "PyPI"."""
    stubs_prefix: Path | None = None
    """The folder with `lib/stubs` and `include`, if the driver's stubs were fetched for it."""

    @property
    def root(self) -> Path:
        """The folder that holds `bin`."""
        return self.nvcc.parent.parent

    @property
    def libraries(self) -> tuple[Path, ...]:
        """The folders with the toolkit's libraries."""
        folders = []
        for pattern in _LIBRARY_FOLDER_GLOBS:
            folders += sorted(self.root.glob(pattern))
        if os.name == "nt":
            # The DLLs lie beside the programs.
            folders.append(self.nvcc.parent)
        return tuple(folders)

    @property
    def stub_folders(self) -> tuple[Path, ...]:
        """The folders with the libraries that stand for NVIDIA's driver in a link."""
        folders = [folder / "stubs" for folder in self.libraries]
        if self.stubs_prefix:
            folders.append(self.stubs_prefix / "lib/stubs")
        return tuple(folder for folder in folders if folder.is_dir())

    @property
    def headers(self) -> Path:
        """The folder with the toolkit's headers."""
        for pattern in _HEADER_FOLDER_GLOBS:
            for header in sorted(self.root.glob(f"{pattern}/cuda_runtime.h")):
                return header.parent.resolve()
        raise Unavailable(
            f"the CUDA toolkit in {self.root} has no folder of headers; set `cuda_root`"
        )

    def is_release(self, release: str) -> bool:
        """Return whether this is a release such as "12.9", at any patch level."""
        return self.version.startswith(f"{release}.")

    @staticmethod
    def list_architecture_flags(wanted: tuple[str, ...]) -> list[str]:
        """Return the flags that CMake makes of `cuda_architectures`, for other build systems."""
        flags = []
        for architecture in wanted:
            number, _, kind = architecture.partition("-")
            if not number[0].isdigit():
                # This is a word such as `native` or `all-major`.
                flags.append(f"-arch={architecture}")
                continue
            if kind != "virtual":
                flags.append(f"-gencode=arch=compute_{number},code=sm_{number}")
            if kind != "real":
                flags.append(f"-gencode=arch=compute_{number},code=compute_{number}")
        return flags

    def check_architectures(self, wanted: tuple[str, ...]) -> None:
        """Raise an error if nvcc says that it cannot compile for one of `cuda_architectures`."""
        listing = query_program([self.nvcc, "--list-gpu-code"]) or ""
        supported = sorted(re.findall(r"sm_(\d+)", listing), key=int)
        if not supported:
            return
        for architecture in wanted:
            number = re.match(r"\d+", architecture)
            if number and number[0] not in supported:
                raise DiagnosedError(
                    f"CUDA {self.version} cannot compile for sm_{number[0]}. In "
                    f"`cuda_architectures`, choose from: {', '.join(supported)}",
                    failure=Failure(FailureKind.UNKNOWN_SM, number[0]),
                )


class ToolkitSource(Struct, frozen=True):
    """A CUDA toolkit that has been chosen for a cell, and not yet fetched."""

    version: str
    """The release that the cell names, such as 12.9."""
    installed: Toolkit | None = None
    """The host's toolkit of that release, if one was found."""
    root: Path | None = None
    """The matrix file's `cuda_root`. Its nvcc may be the project's, so only a build starts it."""
    fetches_stubs: bool = False

    def list_bundles(self) -> list[Bundle]:
        """Return what `prepare` will fetch."""
        bundles = [] if self.installed or self.root else [_make_toolkit_bundle(self.version)]
        if self.fetches_stubs:
            bundles.append(cuda_stubs.make_stubs_bundle(self.version))
        return bundles

    def accepts_headers_of(self, cxx: Path) -> bool:
        """Return whether nvcc can read the C library's headers that a compiler brings."""
        newest_accepted = find_newest_accepted_glibc(self.version)
        if not newest_accepted:
            return True
        glibc_version = detect_glibc_header_version(cxx)
        if not glibc_version or glibc_version <= newest_accepted:
            return True
        # Distributions and users patch their toolkits, so an installed one is tried.
        return self.installed is not None and _can_compile_with(self.installed.nvcc, cxx)

    def prepare(self, provisioner: Provisioner) -> Toolkit:
        """Return the toolkit, and fetch it first if need be."""
        if self.installed:
            toolkit = self.installed
        elif self.root:
            toolkit = _identify_toolkit_in_root(self.root, self.version)
        else:
            toolkit = _fetch_toolkit(self.version, provisioner)
        if not self.fetches_stubs:
            return toolkit
        folder = provisioner.fetch_bundle(cuda_stubs.make_stubs_bundle(self.version))
        return replace(toolkit, stubs_prefix=next(folder.glob("targets/*")))

    def with_stubs(self, *, are_needed: bool) -> "ToolkitSource":
        """Return the source of the toolkit together with the stubs of the driver.

        A toolkit that is at hand and lacks them needs no download unless they `are_needed`.
        """
        if machine.detect_host().os != "linux":
            return self
        root = self.installed.root if self.installed else self.root
        if root:
            has_stubs = any(
                any(root.glob(f"{pattern}/stubs/libcuda.so")) for pattern in _LIBRARY_FOLDER_GLOBS
            )
            return replace(self, fetches_stubs=are_needed and not has_stubs)
        return replace(self, fetches_stubs=True)


def choose_toolkit(
    version: str, platform: Platform, cuda_root: Path | None, host_tools: bool
) -> ToolkitSource:
    """Return where a cell's toolkit comes from: `cuda_root`, the host, or a registry."""
    if platform != machine.detect_host():
        advice = ", or add one with `compiler: clang-cl`" if platform.os == "windows" else ""
        raise Unavailable(
            f"CUDA for {platform} builds only on such a host; run the cell on one{advice}"
        )
    if cuda_root:
        if not _get_nvcc_path(cuda_root).is_file():
            raise _make_wrong_root_error(cuda_root, "no working bin/nvcc", version)
        return ToolkitSource(version=version, root=cuda_root)
    if host_tools:
        for nvcc in _list_nvcc_candidates(version):
            toolkit = _identify_toolkit(nvcc, "host")
            if toolkit and toolkit.is_release(version):
                return ToolkitSource(version=version, installed=toolkit)
    if platform.os != "linux" or version.startswith("11."):
        raise Unavailable(f"CUDA {version} is not installed; install it, or set `cuda_root`")
    return ToolkitSource(version=version)


def choose_toolkit_for_clang_cl(
    version: str, cuda_root: Path | None, host_tools: bool
) -> ToolkitSource:
    """Return the toolkit for Linux, whose headers and ptxas also serve for Windows."""
    host = machine.detect_host()
    if host.os != "linux":
        raise Unavailable(
            "nvcc takes no clang-cl; run the cell on Linux, or give it `compiler: msvc`"
        )
    if version.startswith("11."):
        raise Unavailable("CUDA with clang-cl needs version 12.0 or later; change the cell")
    return choose_toolkit(version, host, cuda_root, host_tools)


def _get_nvcc_path(root: Path) -> Path:
    return root / "bin" / f"nvcc{machine.detect_host().system.exe_suffix}"


def _list_nvcc_candidates(version: str) -> list[Path]:
    """Return the paths at which the host may have nvcc, in the order in which to try them."""
    candidates = []
    # NVIDIA's installer for Windows sets such a variable for each release.
    versioned_variable = f"CUDA_PATH_V{version.replace('.', '_')}"
    for variable in (*_ROOT_VARIABLES, versioned_variable):
        root = os.environ.get(variable)
        if root:
            candidates.append(_get_nvcc_path(Path(root)))
    on_path = machine.find_host_program("nvcc")
    if on_path:
        candidates.append(on_path)
    candidates.append(_get_nvcc_path(Path(f"/usr/local/cuda-{version}")))
    return candidates


@cache
def _identify_toolkit(nvcc: Path, origin: str) -> Toolkit | None:
    """Return the toolkit that an nvcc belongs to, or None if it does not run."""
    version = re.search(r", V(\d+\.\d+\S*)", query_program([nvcc, "--version"]) or "")
    if not version:
        return None
    return Toolkit(nvcc=_find_real_nvcc(nvcc).resolve(), version=version[1], origin=origin)


def _find_real_nvcc(nvcc: Path) -> Path:
    """Return the nvcc that a wrapper script on PATH starts, or the given one if it is no such."""
    if _has_profile(nvcc.resolve()):
        return nvcc
    dry_run = query_program([nvcc, "--dryrun", "-E", "-x", "cu", os.devnull]) or ""
    real_folder = re.search(r"_HERE_=(.+)", dry_run)
    if not real_folder:
        return nvcc
    real = Path(real_folder[1].strip(), nvcc.name)
    return real if _has_profile(real) else nvcc


def _has_profile(nvcc: Path) -> bool:
    return nvcc.with_name("nvcc.profile").exists()


@cache
def _can_compile_with(nvcc: Path, cxx: Path) -> bool:
    output = query_program([nvcc, "-ccbin", cxx, "-c", "-x", "cu", os.devnull, "-o", os.devnull])
    return output is not None


def _identify_toolkit_in_root(root: Path, version: str) -> Toolkit:
    """Return the toolkit in `cuda_root`, or raise an error if it is not the cell's release."""
    toolkit = _identify_toolkit(_get_nvcc_path(root), "host")
    if not toolkit:
        raise _make_wrong_root_error(root, "no working bin/nvcc", version)
    if not toolkit.is_release(version):
        raise _make_wrong_root_error(root, f"CUDA {toolkit.version}", version)
    return toolkit


def _make_wrong_root_error(root: Path, content: str, version: str) -> StageError:
    advice = 'Correct it; it may contain "{cuda}"'
    return StageError(f"cuda_root {root} holds {content}, and the cell needs {version}. {advice}")


def _make_toolkit_bundle(version: str) -> Bundle:
    """Return conda-forge's toolkit, with NVIDIA's wheels as the fallback where they have nvcc."""
    name = f"CUDA {version}"
    host = machine.detect_host()
    wheels = None
    if int(version.partition(".")[0]) >= _FIRST_MAJOR_WITH_NVCC_ON_PYPI:
        wheels = Bundle(
            name=name,
            registry="pypi",
            specs=(f"cuda-toolkit[nvcc,cudart,cccl]=={version}.*",),
            platform=str(host),
            post_unpack=_add_links_to_wheels,
        )
    return Bundle(
        name=name,
        registry="conda",
        specs=(f"cuda-version={version}", "cuda-nvcc-impl"),
        platform=host.conda,
        fallback=wheels,
    )


def _add_links_to_wheels(folder: Path, launcher: Launcher) -> None:
    """Add the links that nvcc and CMake look for, which wheels cannot hold."""
    for lib in folder.glob("nvidia/cu*/lib"):
        lib64 = lib.with_name("lib64")
        if not lib64.exists():
            lib64.symlink_to("lib")
        for library in lib.glob("*.so.*"):
            stem = library.name.partition(".so")[0]
            unversioned = lib / f"{stem}.so"
            if not unversioned.exists():
                unversioned.symlink_to(library.name)


def _fetch_toolkit(version: str, provisioner: Provisioner) -> Toolkit:
    folder = provisioner.fetch_bundle(_make_toolkit_bundle(version))
    folders_of_wheels = list(folder.glob("nvidia/cu*/bin"))
    if folders_of_wheels:
        nvcc = _get_nvcc_path(folders_of_wheels[0].parent)
        toolkit = _identify_toolkit(nvcc, "PyPI")
    else:
        nvcc = _get_nvcc_path(folder)
        toolkit = _identify_toolkit(nvcc, "conda-forge")
    if not toolkit or not toolkit.is_release(version):
        raise StageError(f"the fetched {nvcc} does not run as CUDA {version}")
    return toolkit
