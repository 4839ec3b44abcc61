"""The hooks that give a cell the toolkit for Windows."""

import sys
from pathlib import Path

from msgspec.structs import replace

from manycell.driver.installation import CELL_STUBS
from manycell.instruments.base import Effects, Instrument, Preparation, ProvisionedTools
from manycell.instruments.clang_as_nvcc import INCLUDE_FOLDER, installation
from manycell.instruments.cuda_for_windows import nvcc
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.system.files import link_or_copy
from manycell.system.folders import ensure_folder
from manycell.system.keys import compute_key, hash_own_folder
from manycell.system.process import query_program

_FOLDER = "cuda-for-windows"
_REFUSAL_FILE = "refused-cuda-source"


class CudaForWindows(Instrument):
    """Builds a cell's CUDA sources for Windows with clang."""

    def __init__(self, version: str, platform: Platform) -> None:
        package = "nvidia-cuda-runtime-cu12" if version.startswith("12.") else "nvidia-cuda-runtime"
        self._runtime_bundle = Bundle(
            name=f"CUDA {version}'s runtime for Windows",
            registry="pypi",
            specs=(f"{package}=={version}.*",),
            platform=str(platform),
        )
        # `prepare` fills this in.
        self._refusal_file: Path | None = None

    def get_effects(self) -> Effects:
        return Effects(no_gpu="Wine has no driver for NVIDIA's GPUs")

    def list_bundles(self) -> list[Bundle]:
        return [self._runtime_bundle]

    def prepare(self, tools: ProvisionedTools) -> Preparation:
        real = tools.toolkit
        assert real
        work = tools.folders.work
        runtime = tools.provisioner.fetch_bundle(self._runtime_bundle)
        self._refusal_file = work / _REFUSAL_FILE
        self._refusal_file.unlink(missing_ok=True)

        # The project's path may have a space. With another nvcc the path changes, and so the cell
        # is built again.
        own_files = [hash_own_folder(Path(file).parent) for file in (__file__, INCLUDE_FOLDER)]
        owner = (work, real, runtime, own_files)
        root = tools.provisioner.link_folder(work / _FOLDER, owner)
        compiler = tools.compilers.commands["cxx"]
        clang_cl = list(map(str, compiler.words))
        orders = nvcc.WindowsNvccOrders(
            toolkit=installation.describe_toolkit(root, real, self._refusal_file),
            clang_cl=clang_cl,
            lacks_debug_runtime=compiler.lacks_debug_runtime,
            resource_folder=query_program([clang_cl[0], "-print-resource-dir"]) or "",
            stubs=str(work / CELL_STUBS),
        )
        script = installation.render_script(nvcc.__name__, orders)

        def fill(_: Path) -> None:
            installation.write_programs(root, real, script)
            # Only the runtime for Windows has such headers as those for Direct3D.
            headers = [*runtime.glob("nvidia/*/include/*.h"), *real.headers.iterdir()]
            (root / "include").mkdir()
            for name, header in {header.name: header for header in headers}.items():
                (root / "include" / name).symlink_to(header)
            for pattern, folder in (("*.lib", root / "lib/x64"), ("*.dll", root / "bin/x64")):
                folder.mkdir(parents=True)
                for file in runtime.rglob(pattern):
                    link_or_copy(file, folder / file.name)

        ensure_folder(work / _FOLDER, compute_key(owner, script, sys.executable), fill)
        return Preparation(
            toolkit=replace(real, nvcc=root / "bin/nvcc", stubs_prefix=None),
            tools={"CUDA compiler": "clang, and not nvcc; with the toolkit's ptxas"},
        )

    def check_failed_build(self) -> None:
        if self._refusal_file:
            installation.raise_if_refused(self._refusal_file, "clang")
