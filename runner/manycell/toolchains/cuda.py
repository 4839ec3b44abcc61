"""CUDA toolkits: an installed one of the right version, or else conda-forge's or PyPI's."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct

from manycell.axes.cuda import find_newest_accepted_glibc
from manycell.host import machine
from manycell.host.compilers import detect_glibc_header_version
from manycell.model.failures import DiagnosedError, Failure, Kind
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher, query_program

ROOT_VARIABLES = ("CUDA_ROOT", "CUDA_PATH", "CUDA_HOME")


class Toolkit(Struct, frozen=True):
    nvcc: Path
    version: str
    """As nvcc reports it, such as 12.9.86."""
    origin: str

    @property
    def root(self) -> Path:
        return self.nvcc.parent.parent

    @property
    def libraries(self) -> tuple[Path, ...]:
        patterns = ("targets/*/lib", "lib64", "lib/x64", "bin/x64")
        found = [folder for pattern in patterns for folder in sorted(self.root.glob(pattern))]
        return (*found, *([self.nvcc.parent] if os.name == "nt" else []))

    @staticmethod
    def architecture_flags(wanted: tuple[str, ...]) -> list[str]:
        """What CMake makes of `cuda_architectures`, for the other build systems."""
        flags = []
        for architecture in wanted:
            number, _, only = architecture.partition("-")
            if not number[0].isdigit():
                flags.append(f"-arch={architecture}")
                continue
            codes = {"real": ["sm"], "virtual": ["compute"]}.get(only, ["sm", "compute"])
            flags += [f"-gencode=arch=compute_{number},code={code}_{number}" for code in codes]
        return flags

    def check_architectures(self, wanted: tuple[str, ...]) -> None:
        known = re.findall(r"sm_(\d+)", query_program([self.nvcc, "--list-gpu-code"]) or "")
        for architecture in wanted:
            if (number := re.match(r"\d+", architecture)) and known and number[0] not in known:
                raise DiagnosedError(
                    f"CUDA {self.version} cannot compile for sm_{number[0]}. In "
                    f"`cuda_architectures`, choose from: {', '.join(sorted(known, key=int))}",
                    failure=Failure(Kind.UNKNOWN_SM, number[0]),
                )


@cache
def _ask(nvcc: Path, origin: str) -> Toolkit | None:
    if not (version := re.search(r", V(\d+\.\d+\S*)", query_program([nvcc, "--version"]) or "")):
        return None
    if not nvcc.resolve().with_name("nvcc.profile").exists():
        # A script on PATH that starts the real one. A dry run tells where that is.
        plan = query_program([nvcc, "--dryrun", "-E", "-x", "cu", os.devnull]) or ""
        if here := re.search(r"_HERE_=(.+)", plan):
            real = Path(here[1].strip(), nvcc.name)
            nvcc = real if real.with_name("nvcc.profile").exists() else nvcc
    return Toolkit(nvcc.resolve(), version[1], origin)


@cache
def _compiles_with(nvcc: Path, cxx: Path) -> bool:
    return (
        query_program([nvcc, "-ccbin", cxx, "-c", "-x", "cu", os.devnull, "-o", os.devnull])
        is not None
    )


def _nvcc_in(root: Path | str) -> Path:
    return Path(root, "bin", f"nvcc{machine.detect_host().system.exe_suffix}")


def _on_host(version: str) -> Iterator[Path]:
    versioned = f"CUDA_PATH_V{version.replace('.', '_')}"
    roots = filter(None, map(os.environ.get, (*ROOT_VARIABLES, versioned)))
    yield from map(_nvcc_in, roots)
    yield from filter(None, [machine.find_host_program("nvcc")])
    yield _nvcc_in(f"/usr/local/cuda-{version}")


class ToolkitSource(Struct, frozen=True):
    version: str
    installed: Toolkit | None
    root: Path | None = None
    """From the matrix file. Its nvcc may be the project's, so only a build starts it."""

    def bundles(self) -> list[Bundle]:
        if self.installed or self.root:
            return []
        name = f"CUDA {self.version}"
        host = machine.detect_host()
        wheels = (f"cuda-toolkit[nvcc,cudart,cccl]=={self.version}.*",)
        # Before 13.0 the wheels hold no nvcc.
        has_wheels = int(self.version.partition(".")[0]) >= 13
        other = Bundle(name, "pypi", wheels, str(host), post_unpack=_link) if has_wheels else None
        specs = (f"cuda-version={self.version}", "cuda-nvcc-impl")
        return [Bundle(name, "conda", specs, host.conda, fallback=other)]

    def accepts_headers_of(self, cxx: Path) -> bool:
        """Whether nvcc can read the C library's headers that this compiler brings."""
        newest = find_newest_accepted_glibc(self.version)
        if not newest or (detect_glibc_header_version(cxx) or newest) <= newest:
            return True
        # Distributions and users patch their toolkits.
        return bool(self.installed and _compiles_with(self.installed.nvcc, cxx))

    def prepare(self, provisioner: Provisioner) -> Toolkit:
        if self.installed:
            return self.installed
        if self.root:
            given = _ask(_nvcc_in(self.root), "host")
            if given and given.version.startswith(f"{self.version}."):
                return given
            holds = f"CUDA {given.version}" if given else "no working bin/nvcc"
            raise _wrong_root(self.root, holds, self.version)
        folder = provisioner.fetch_bundle(self.bundles()[0])
        wheels = next(folder.glob("nvidia/cu*/bin"), None)
        nvcc = _nvcc_in(wheels.parent if wheels else folder)
        toolkit = _ask(nvcc, "PyPI" if wheels else "conda-forge")
        if not toolkit or not toolkit.version.startswith(f"{self.version}."):
            raise StageError(f"the fetched {nvcc} does not run as CUDA {self.version}")
        return toolkit


def _wrong_root(root: Path, holds: str, version: str) -> StageError:
    advice = 'Correct it; it may contain "{cuda}"'
    return StageError(f"cuda_root {root} holds {holds}, and the cell needs {version}. {advice}")


def _link(folder: Path, launcher: Launcher) -> None:
    """Wheels cannot hold links, and nvcc and CMake look for these."""
    for lib in folder.glob("nvidia/cu*/lib"):
        if not lib.with_name("lib64").exists():
            lib.with_name("lib64").symlink_to("lib")
        for library in lib.glob("*.so.*"):
            if not (plain := lib / f"{library.name.partition('.so')[0]}.so").exists():
                plain.symlink_to(library.name)


def choose(
    version: str, platform: Platform, cuda_root: Path | None, host_tools: bool
) -> ToolkitSource:
    if platform != machine.detect_host():
        raise Unavailable(f"CUDA for {platform} builds only on such a host; run the cell on one")
    if cuda_root:
        if not _nvcc_in(cuda_root).is_file():
            raise _wrong_root(cuda_root, "no working bin/nvcc", version)
        return ToolkitSource(version, None, cuda_root)
    for nvcc in _on_host(version) if host_tools else ():
        if (toolkit := _ask(nvcc, "host")) and toolkit.version.startswith(f"{version}."):
            return ToolkitSource(version, toolkit)
    if platform.os != "linux" or version.startswith("11."):
        raise Unavailable(f"CUDA {version} is not installed; install it, or set `cuda_root`")
    return ToolkitSource(version, None)
