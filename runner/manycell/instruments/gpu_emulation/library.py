"""Building the emulator's own native code, once for each toolkit and compiler."""

import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from manycell.host import machine
from manycell.instruments.base import ProvisionedTools
from manycell.instruments.clang_as_nvcc import INCLUDE_FOLDER
from manycell.instruments.gpu_emulation import compiling
from manycell.instruments.gpu_emulation.nvidia_libraries import write_stand_ins
from manycell.system.files import read_text, write_atomic
from manycell.system.keys import compute_key, compute_sha256, hash_own_folder, identify_file
from manycell.system.process import Argv

LIBRARY_NAME = "libmanycell_cuda.so"

_SOURCES = Path(compiling.SOURCES)
# clang's own headers include these. include/manycell_textures.h takes their place.
_EMPTIED_HEADERS = (
    "__clang_cuda_texture_intrinsics.h",
    "texture_fetch_functions.h",
    "texture_indirect_functions.h",
)
_RUNTIME_FLAGS = (
    *("-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden", "-pthread", "-w", "-U_FORTIFY_SOURCE"),
    # A report walks the frame pointers. A shadow stack would refuse the switch between fibers.
    *("-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-fcf-protection=none"),
)
_ERROR_NAME = re.compile(r"(?m)^\s*(cudaSuccess|cudaError\w+)\s*=\s*(\d+),?\s*$")


@cache
def compute_sources_key() -> str:
    """Return a key that changes with any file that decides what a CUDA source becomes."""
    return compute_key(hash_own_folder(_SOURCES), hash_own_folder(Path(INCLUDE_FOLDER).parent))


def _hash_folders(*names: str) -> list[str]:
    return [compute_sha256(path) for name in names for path in sorted((_SOURCES / name).iterdir())]


def build_device_library(clang: str, tools: ProvisionedTools) -> Path:
    """Return a folder with the bitcode of device/, and with empty headers for clang."""

    def fill(folder: Path) -> None:
        sources = sorted((_SOURCES / "device").glob("*.cpp"))
        _run_all(
            [[clang, *compiling.DEVICE_FLAGS, "-c", source] for source in sources], folder, tools
        )
        parts = [f"{source.stem}.bc" for source in sources]
        parts.remove(compiling.HOOKS_BITCODE)
        link: Argv = [Path(clang).with_name("llvm-link"), *parts, _SOURCES / "device/intrinsics.ll"]
        _run_all([[*link, "-o", compiling.LIBRARY_BITCODE]], folder, tools)
        for name in _EMPTIED_HEADERS:
            write_atomic(folder / "include" / name, "")

    inputs = (
        identify_file(Path(clang)),
        compiling.DEVICE_FLAGS,
        _EMPTIED_HEADERS,
        _hash_folders("device"),
    )
    return tools.provisioner.derive_folder("gpu-device-library", inputs, fill, version=1)


def build_runtime(
    headers: Path, libraries: Mapping[str, Path], symbol_lister: Path, tools: ProvisionedTools
) -> Path:
    """Return the library of runtime/, with a stand-in for each other function of NVIDIA's."""
    compiler = tools.compilers.tools["cxx"]
    sources = sorted((_SOURCES / "runtime").glob("*.cpp"))

    def compile_sources(folder: Path) -> None:
        errors = _ERROR_NAME.findall(read_text(headers / "driver_types.h"))
        entries = [f"ERROR({name}, {number})\n" for name, number in errors]
        write_atomic(folder / "error_names.inc", "".join(entries))
        flags = [*_RUNTIME_FLAGS, "-I.", f"-I{headers}"]
        _run_all([[compiler, *flags, "-c", source] for source in sources], folder, tools)

    assert tools.toolkit
    inputs = (
        tools.compilers.key,
        tools.toolkit,
        _RUNTIME_FLAGS,
        _hash_folders("device", "runtime"),
    )
    objects = tools.provisioner.derive_folder("gpu-runtime", inputs, compile_sources, version=1)

    def link(folder: Path) -> None:
        write_stand_ins(
            folder / "stand_ins.s", libraries, symbol_lister, tools.provisioner.launcher
        )
        words: Argv = [
            compiler,
            *("-shared", "-pthread", *tools.compilers.ldflags),
            *(objects / f"{source.stem}.o" for source in sources),
            *("stand_ins.s", "-ldl", f"-Wl,-soname,{LIBRARY_NAME}", "-o", LIBRARY_NAME),
            # It has a signal handler, and its own calls must not reach NVIDIA's runtime.
            *("-Wl,-z,nodelete", "-Wl,-Bsymbolic-functions"),
        ]
        _run_all([words], folder, tools)

    identities = {name: identify_file(path) for name, path in libraries.items()}
    folder = tools.provisioner.derive_folder("gpu-library", (inputs, identities), link, version=1)
    return folder / LIBRARY_NAME


def _run_all(commands: Sequence[Argv], folder: Path, tools: ProvisionedTools) -> None:
    env = tools.compilers.add_to_environment({"PATH": os.defpath})

    def run(command: Argv) -> None:
        launcher = tools.provisioner.launcher
        launcher.check_output("building the GPU emulator", command, env=env, cwd=folder)

    with ThreadPoolExecutor(machine.count_cores()) as pool:
        list(pool.map(run, commands))
