"""The CUDA toolkit that an emulated cell's build sees."""

import os
import sys
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from manycell.axes import combine_contributions
from manycell.driver.installation import CELL_STUBS
from manycell.host import machine
from manycell.instruments import borrowed_clang
from manycell.instruments.base import ProvisionedTools
from manycell.instruments.clang_as_nvcc import installation
from manycell.instruments.gpu_emulation import library, nvcc
from manycell.instruments.gpu_emulation.files import EmulatorFiles
from manycell.instruments.gpu_emulation.nvidia_libraries import find_nvidia_libraries
from manycell.instruments.gpu_emulation.orders import NvccOrders
from manycell.system.files import link_or_copy, write_atomic
from manycell.system.folders import ensure_folder
from manycell.system.keys import compute_key
from manycell.toolchains.base import Toolchain
from manycell.toolchains.cuda import Toolkit
from manycell.toolchains.cuda_stubs import DRIVER_LIBRARIES

_EMPTY_ARCHIVES = ("libcudadevrt.a", "libculibos.a")
# With these a product and a sum are rounded once, as nvcc has it.
_FUSING_FEATURES = {"avx2", "fma", "bmi1", "bmi2", "f16c", "movbe", "abm"}


def install_toolkit(files: EmulatorFiles, toolchain: Toolchain, tools: ProvisionedTools) -> Toolkit:
    """Make the cell's toolkit, and return it."""
    real = tools.toolkit
    assert real
    clang, clangs_headers = borrowed_clang.prepare_clang(toolchain, tools)
    folders = [*real.libraries, *real.stub_folders, *tools.library_folders]
    libraries = find_nvidia_libraries(folders)
    runtime = library.build_runtime(
        real.headers, libraries, Path(clang).with_name("llvm-nm"), tools
    )
    device_library = library.build_device_library(clang, tools)
    processor_flags = (
        ["-march=x86-64-v3"] if machine.list_cpu_features() >= _FUSING_FEATURES else []
    )

    # The project's path may have a space. With another emulator the path changes, and so the cell
    # is built again.
    owner = (files.root, real, library.compute_sources_key(), runtime, processor_flags)
    root = tools.provisioner.link_folder(files.root, owner)
    stubs = tools.folders.work / CELL_STUBS
    wrappers = ["-isystem", os.path.join(clangs_headers, "cuda_wrappers")]
    orders = NvccOrders(
        toolkit=installation.describe_toolkit(root, real, files.refusal),
        clang=clang,
        include_options=[
            *wrappers,
            *borrowed_clang.list_include_options(tools, "cxx", clangs_headers),
        ],
        device_library=str(device_library),
        processor_flags=processor_flags,
        sanitizer_flags=list(combine_contributions(tools.cell).forced_flags),
        c_compiler=str(stubs / tools.compilers.c.name),
        cxx_compiler=str(stubs / tools.compilers.tools["cxx"].name),
    )
    script = installation.render_script(nvcc.__name__, orders)

    def fill(_: Path) -> None:
        installation.write_programs(root, real, script)
        (root / "include").symlink_to(real.headers)
        files.addr2line.symlink_to(Path(clang).with_name(files.addr2line.name))
        _write_libraries(root, runtime, libraries)
        # clang's code needs LLVM's library for OpenMP. It serves gcc's code too.
        for name in ("libomp.so", "libgomp.so"):
            (files.library_folder / name).symlink_to(Path(clang).parents[1] / "lib/libomp.so")

    ensure_folder(files.root, compute_key(owner, script, sys.executable), fill)
    return replace(real, nvcc=root / "bin/nvcc")


def _write_libraries(root: Path, runtime: Path, names: Collection[str]) -> None:
    """Put the emulator's library there under the name of each of NVIDIA's."""
    folder = root / "lib64"
    folder.mkdir()
    (root / "lib").symlink_to("lib64")
    (folder / "stubs").symlink_to(".")
    # Meson looks only here.
    target = root / "targets/x86_64-linux"
    target.mkdir(parents=True)
    for name in ("include", "lib"):
        (target / name).symlink_to(f"../../{name}")
    link_or_copy(runtime, folder / runtime.name)
    for name in {*names, *DRIVER_LIBRARIES}:
        (folder / name).symlink_to(runtime.name)
        # A linker takes a script in the place of a static library.
        static_name = f"{name.partition('.so')[0]}_static.a"
        write_atomic(folder / static_name, f'INPUT("{folder / runtime.name}")\n')
    for name in _EMPTY_ARCHIVES:
        write_atomic(folder / name, "!<arch>\n")
