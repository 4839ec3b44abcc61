"""What the emulator's nvcc is told about its cell. `toolkit` writes this into its script."""

from typing import NamedTuple


class NvccOrders(NamedTuple):
    """The tools and the folders of one cell."""

    root: str
    """The folder of the emulator's toolkit."""
    real_nvcc: str
    version: str
    """The toolkit's version, such as 12.9.86."""
    clang: str
    include_options: list[str]
    """The options that give clang the headers of the cell's C++ compiler."""
    cuda_includes: list[str]
    """The toolkit's folders of headers."""
    device_library: str
    """The folder with the bitcode of device/."""
    processor_flags: list[str]
    sanitizer_flags: list[str]
    c_compiler: str
    cxx_compiler: str
    refusal_file: str
    """The file that says why the emulator could not compile a source that nvcc accepts."""
