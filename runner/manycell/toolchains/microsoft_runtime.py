"""The DLLs of Microsoft's C and C++ runtime, which conda-forge has for 64 bits only."""

from manycell.provision.bundle import Bundle

RUNTIME_BUNDLE = Bundle(
    name="Microsoft's C runtime",
    registry="conda",
    specs=("ucrt", "vc14_runtime"),
    platform="win-64",
)
RUNTIME_DLLS = (
    "ucrtbase",
    "vcruntime140",
    "vcruntime140_1",
    "vcruntime140_threads",
    "msvcp140",
    "msvcp140_1",
    "msvcp140_2",
    "msvcp140_atomic_wait",
    "msvcp140_codecvt_ids",
    "concrt140",
    "vcomp140",
)
"""The names of the DLLs, which lie at the top of the bundle's folder."""
