"""The stubs of NVIDIA's driver, with which `-lcuda` and `-lnvidia-ml` link on any Linux host."""

from collections.abc import Sequence
from pathlib import Path

from manycell.host import machine
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner

DRIVER_LIBRARIES = {"libcuda.so.1": "libcuda.so", "libnvidia-ml.so.1": "libnvidia-ml.so"}
"""The file of each stub, by the name under which a program loads the real library."""
USES_DRIVER = (
    r"-lcuda\b|cuda_driver|CUDA_CUDA_LIBRARY|nvidia-ml|nvml|(?:libraries|dependency).*\bcuda\b"
)
"""A pattern for a build script that may link one of them."""


def make_stubs_bundle(version: str) -> Bundle:
    """Return conda-forge's stubs for a toolkit. Its newest will do for any that it lacks."""
    name = "CUDA's stubs"
    specs = ("cuda-driver-dev", "cuda-nvml-dev")
    subdir = machine.detect_host().conda
    newest = Bundle(name, "conda", specs, subdir)
    return Bundle(name, "conda", (*specs, f"cuda-version={version}"), subdir, fallback=newest)


def link_under_loaded_names(stub_folders: Sequence[Path], provisioner: Provisioner) -> Path:
    """Return a folder that has the stubs under the names of the real libraries.

    A linker looks for those to check a library's own needs. With them a program also starts on a
    host without a driver, and then gets an error from each call of one.
    """
    stubs = {}
    for loaded_name, name in DRIVER_LIBRARIES.items():
        for folder in reversed(stub_folders):
            if (folder / name).exists():
                stubs[loaded_name] = folder / name

    def make_links(folder: Path) -> None:
        for loaded_name, stub in stubs.items():
            (folder / loaded_name).symlink_to(stub)

    return provisioner.derive_folder("cuda-stubs", stubs, make_links, version=1)
