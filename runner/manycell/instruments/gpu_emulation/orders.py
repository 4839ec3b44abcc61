"""What the emulator's nvcc is told about its cell. `toolkit` writes this into its script."""

from typing import NamedTuple

from manycell.instruments.clang_as_nvcc.invocation import ToolkitOrders


class NvccOrders(NamedTuple):
    """The tools and the folders of one cell."""

    toolkit: ToolkitOrders
    clang: str
    include_options: list[str]
    """The options that give clang the headers of the cell's C++ compiler."""
    device_library: str
    """The folder with the bitcode of device/."""
    processor_flags: list[str]
    sanitizer_flags: list[str]
    c_compiler: str
    cxx_compiler: str
