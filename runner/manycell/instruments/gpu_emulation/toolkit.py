"""The CUDA toolkit that an emulated cell's build sees."""

import os
import sys
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from manycell.axes import combine_contributions
from manycell.driver import bypass
from manycell.driver.installation import CELL_STUBS
from manycell.host import machine
from manycell.instruments import borrowed_clang
from manycell.instruments.base import ProvisionedTools
from manycell.instruments.gpu_emulation import library
from manycell.instruments.gpu_emulation.files import EmulatorFiles
from manycell.instruments.gpu_emulation.nvidia_libraries import find_nvidia_libraries
from manycell.instruments.gpu_emulation.orders import NvccOrders
from manycell.system.files import link_or_copy, write_atomic
from manycell.system.folders import ensure_folder
from manycell.system.keys import compute_key
from manycell.system.scripts import make_wrapper_script
from manycell.toolchains.base import Toolchain
from manycell.toolchains.cuda import Toolkit
from manycell.toolchains.cuda_stubs import DRIVER_LIBRARIES

_SCRIPT = """import sys
sys.path.append({package_parent!a})
from manycell.instruments.gpu_emulation.nvcc import NvccOrders, run_nvcc
run_nvcc({orders!a})
"""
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
        root=str(root),
        real_nvcc=str(real.nvcc),
        version=real.version,
        clang=clang,
        include_options=[
            *wrappers,
            *borrowed_clang.list_include_options(tools, "cxx", clangs_headers),
        ],
        cuda_includes=[
            str(folder) for folder in (real.headers, real.headers / "cccl") if folder.is_dir()
        ],
        device_library=str(device_library),
        processor_flags=processor_flags,
        sanitizer_flags=list(combine_contributions(tools.cell).forced_flags),
        c_compiler=str(stubs / tools.compilers.c.name),
        cxx_compiler=str(stubs / tools.compilers.tools["cxx"].name),
        refusal_file=str(files.refusal),
    )
    script = _SCRIPT.format(package_parent=str(Path(__file__).parents[3]), orders=orders)

    def fill(_: Path) -> None:
        _write_programs(root, real, script)
        files.addr2line.symlink_to(Path(clang).with_name(files.addr2line.name))
        _write_libraries(root, runtime, libraries)
        # clang's code needs LLVM's library for OpenMP. It serves gcc's code too.
        for name in ("libomp.so", "libgomp.so"):
            (files.library_folder / name).symlink_to(Path(clang).parents[1] / "lib/libomp.so")

    ensure_folder(files.root, compute_key(owner, script, sys.executable), fill)
    return replace(real, nvcc=root / "bin/nvcc")


def _write_programs(root: Path, real: Toolkit, script: str) -> None:
    """Write nvcc, and link to the real toolkit's headers and other tools, such as bin2c."""
    write_atomic(root / "nvcc.py", script)
    python = [sys.executable, "-I", "-S", "-X", f"pycache_prefix={root / '.pycache'}"]
    nvcc = make_wrapper_script([*python, root / "nvcc.py"], before=bypass.UNSET_VARIABLES)
    write_atomic(root / "bin/nvcc", nvcc, executable=True)
    for name in ("bin2c", "fatbinary", "nvlink", "ptxas"):
        (root / "bin" / name).symlink_to(real.nvcc.with_name(name))
    (root / "include").symlink_to(real.headers)
    # CMake knows a toolkit by this folder.
    (root / "nvvm/libdevice").mkdir(parents=True)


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
