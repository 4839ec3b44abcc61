"""What all platforms of one operating system have in common."""

from msgspec import Struct


class System(Struct, frozen=True, eq=False):
    title: str
    aliases: tuple[str, ...]
    usual_compiler: str
    binary_format: str
    library_suffix: str
    library_variable: str
    """The search path for shared libraries."""
    cmake: str
    meson: str
    conda_virtual: dict[str, str]
    """What conda's solver is to assume of such a machine."""
    wheel_tags: str
    """A pattern, with fields for the processor's names."""
    usual_arch: str = "x86"
    exe_suffix: str = ""
    preload_variable: str = ""
    pic_flags: tuple[str, ...] = ("-fPIC",)
    cmake_variables: dict[str, str] = {}
    """What CMake cannot find out about the system from another."""
    conda_prefix: str = "."
    """Where conda puts native packages."""
    library_folders: tuple[str, ...] = ("lib",)
    venv_python: str = "bin/python"
    site_packages: str = "lib/python{version}/site-packages"
    embeddable_python: bool = False
    """Whether a Python without `venv` is python.org's embeddable package."""
    libraries_beside: bool = False
    """Whether a library finds those that it needs only in its own folder."""
    system_paths_recorded: bool = False
    """Whether a binary names the system's libraries by their full paths."""
    shell: str | None = None
    """None where the user's own will do."""
    has_signals: bool = True
    has_posix_tools: bool = True
    ignores_case: bool = False
    """Whether its users' builds find a header under a name in another letter case."""
    has_fine_cpu_clock: bool = True
    exporting: str = "A library exports nothing that is static or has hidden visibility"
    """What to know when a function is not exported."""
    embeds_lines: bool = True
    """Whether debug information lies in the binary itself, and not in its object files."""
    long_bits: int | None = None
    """None where a long is as wide as a pointer."""
    wchar_bits: int = 32


SYSTEMS = {
    "linux": System(
        title="Linux",
        aliases=(),
        usual_compiler="gcc",
        binary_format="ELF",
        library_suffix=".so",
        library_variable="LD_LIBRARY_PATH",
        preload_variable="LD_PRELOAD",
        cmake="Linux",
        meson="linux",
        conda_virtual={"__unix": "0", "__linux": "5.10", "__glibc": "2.28"},
        wheel_tags=r"(many|musl)?linux[\d_]*_{processor}",
    ),
    "windows": System(
        title="Windows",
        aliases=("win",),
        usual_compiler="mingw",
        binary_format="PE",
        library_suffix=".dll",
        library_variable="PATH",
        cmake="Windows",
        meson="windows",
        conda_virtual={"__win": "10"},
        wheel_tags="{windows}",
        exe_suffix=".exe",
        pic_flags=(),
        conda_prefix="Library",
        library_folders=("lib", "bin"),
        venv_python="Scripts/python.exe",
        site_packages="Lib/site-packages",
        embeddable_python=True,
        libraries_beside=True,
        shell="cmd",
        exporting="A DLL exports only what is marked __declspec(dllexport), once anything is",
        has_signals=False,
        has_posix_tools=False,
        ignores_case=True,
        # It counts CPU time in ticks of 16 ms.
        has_fine_cpu_clock=False,
        long_bits=32,
        wchar_bits=16,
    ),
    "macos": System(
        title="macOS",
        aliases=("mac", "osx", "macosx", "darwin"),
        usual_compiler="clang",
        binary_format="Mach-O",
        library_suffix=".dylib",
        library_variable="DYLD_LIBRARY_PATH",
        preload_variable="DYLD_INSERT_LIBRARIES",
        cmake="Darwin",
        meson="darwin",
        conda_virtual={"__unix": "0", "__osx": "13"},
        wheel_tags=r"macosx_\d+_\d+_({cmake}|universal2)",
        usual_arch="arm",
        # Only installing needs the tool, but CMake insists on a name. The version brings @rpath.
        cmake_variables={
            "CMAKE_INSTALL_NAME_TOOL": "install_name_tool",
            "CMAKE_SYSTEM_VERSION": "22.0",
        },
        system_paths_recorded=True,
        embeds_lines=False,
    ),
}
