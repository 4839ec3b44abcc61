"""The properties that all platforms of one operating system have in common."""

from msgspec import Struct


class OperatingSystem(Struct, frozen=True, eq=False):
    """The conventions of one operating system."""

    title: str
    """The system's name in messages."""
    aliases: tuple[str, ...]
    """Other spellings of the name that the `os` axis accepts."""
    default_compiler: str
    """The compiler of a cell that names none."""
    binary_format: str
    library_suffix: str
    """The file name suffix of a shared library."""
    library_path_variable: str
    """The environment variable that holds the search path for shared libraries."""
    cmake: str
    """The system's name for CMake: the value of CMAKE_SYSTEM_NAME."""
    meson: str
    """The system's name in a Meson cross file."""
    conda_virtual_packages: dict[str, str]
    """The virtual packages that conda's solver is to assume, with their versions."""
    wheel_tag_pattern: str
    """A regular expression for the platform tags of wheels.

    `Platform` fills in the fields `{processor}`, `{cmake}` and `{windows}`.
    """
    default_arch: str = "x86"
    """The processor family of a cell that names none, on a host with another system."""
    exe_suffix: str = ""
    preload_variable: str = ""
    """The environment variable that preloads a library, or empty if the system has none."""
    pic_flags: tuple[str, ...] = ("-fPIC",)
    """The compiler flags for position-independent code."""
    cmake_variables: dict[str, str] = {}
    """The variables that CMake cannot work out when it cross-compiles for this system."""
    conda_prefix: str = "."
    """The folder of a conda environment into which native packages are installed."""
    library_folders: tuple[str, ...] = ("lib",)
    """The folders of an installation prefix that hold libraries."""
    venv_python: str = "bin/python"
    """The path of the interpreter in a virtualenv."""
    site_packages: str = "lib/python{version}/site-packages"
    """The path of the installed packages in a virtualenv."""
    has_embeddable_python: bool = False
    """Whether a Python that lacks the `venv` module is python.org's embeddable package."""
    needs_libraries_side_by_side: bool = False
    """Whether a library finds the libraries that it needs only in its own folder."""
    records_system_library_paths: bool = False
    """Whether a binary names the system's libraries by their full paths."""
    shell: str | None = None
    """The shell that `manycell exec` starts, or None if the user's own shell will do."""
    has_signals: bool = True
    has_posix_tools: bool = True
    """Whether a host with this system can be expected to run shell scripts and Unix tools."""
    ignores_case: bool = False
    """Whether builds on this system find a header whose name differs in letter case."""
    has_fine_cpu_clock: bool = True
    """Whether the system measures CPU time precisely enough for benchmarks."""
    missing_export_hint: str = "A library exports nothing that is static or has hidden visibility"
    """The hint that the user gets when a library does not export a function."""
    embeds_debug_info: bool = True
    """Whether debug information lies in the binary itself, and not in its object files."""
    long_bits: int | None = None
    """The width of a C `long`, or None if that is the width of a pointer."""
    wchar_bits: int = 32
    """The width of a `wchar_t`."""


SYSTEMS = {
    "linux": OperatingSystem(
        title="Linux",
        aliases=(),
        default_compiler="gcc",
        binary_format="ELF",
        library_suffix=".so",
        library_path_variable="LD_LIBRARY_PATH",
        preload_variable="LD_PRELOAD",
        cmake="Linux",
        meson="linux",
        conda_virtual_packages={"__unix": "0", "__linux": "5.10", "__glibc": "2.28"},
        wheel_tag_pattern=r"(many|musl)?linux[\d_]*_{processor}",
    ),
    "windows": OperatingSystem(
        title="Windows",
        aliases=("win",),
        default_compiler="mingw",
        binary_format="PE",
        library_suffix=".dll",
        library_path_variable="PATH",
        cmake="Windows",
        meson="windows",
        conda_virtual_packages={"__win": "10"},
        wheel_tag_pattern="{windows}",
        exe_suffix=".exe",
        pic_flags=(),
        conda_prefix="Library",
        # The packages of CUDA 13 have the last two.
        library_folders=("lib", "bin", "lib/x64", "bin/x64"),
        venv_python="Scripts/python.exe",
        site_packages="Lib/site-packages",
        has_embeddable_python=True,
        needs_libraries_side_by_side=True,
        shell="cmd",
        missing_export_hint=(
            "A DLL exports only what is marked __declspec(dllexport), once anything is"
        ),
        has_signals=False,
        has_posix_tools=False,
        ignores_case=True,
        # Windows counts CPU time in ticks of 16 ms.
        has_fine_cpu_clock=False,
        long_bits=32,
        wchar_bits=16,
    ),
    "macos": OperatingSystem(
        title="macOS",
        aliases=("mac", "osx", "macosx", "darwin"),
        default_compiler="clang",
        binary_format="Mach-O",
        library_suffix=".dylib",
        library_path_variable="DYLD_LIBRARY_PATH",
        preload_variable="DYLD_INSERT_LIBRARIES",
        cmake="Darwin",
        meson="darwin",
        conda_virtual_packages={"__unix": "0", "__osx": "13"},
        wheel_tag_pattern=r"macosx_\d+_\d+_({cmake}|universal2)",
        default_arch="arm",
        cmake_variables={
            # Only installing needs this tool, but CMake insists on having its name.
            "CMAKE_INSTALL_NAME_TOOL": "install_name_tool",
            # CMake uses @rpath only if it knows the system's version.
            "CMAKE_SYSTEM_VERSION": "22.0",
        },
        records_system_library_paths=True,
        embeds_debug_info=False,
    ),
}
"""The operating systems, by their names on the `os` axis."""
