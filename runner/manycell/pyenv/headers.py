"""Whether the host's Pythons have their headers, and whether a build looks for them.

Debian, Ubuntu and Fedora keep the headers in a package of their own, which pipx does not need.
"""

import sysconfig
from pathlib import Path

from manycell.host import answers, machine
from manycell.workspace.snapshot import FileList

_LOOKS_FOR_HEADERS = (
    # CMake
    r"(?i:find_package)\s*\(\s*(Python\w*\s[^)]*Development|PythonLibs|pybind11|nanobind)"
    r"|\b(pybind11|nanobind)_add_module\b"
    # Meson
    r"|\bextension_module\s*\("
    # Autoconf and make
    r"|\bAX_PYTHON_DEVEL\b|\bPython\.h\b|\bsysconfig\b"
)
_PRINT_INCLUDE_FOLDER = "import sysconfig; print(sysconfig.get_path('include'))"


def has_headers(include_folder: str, for_fetched_compiler: bool) -> bool:
    """Return whether a compiler can use the headers of the Python that has this folder for them."""
    folder = Path(include_folder)
    if not (folder / "Python.h").is_file():
        return False
    # Debian's pyconfig.h only includes /usr/include/x86_64-linux-gnu/python3.11/pyconfig.h or the
    # like. A fetched compiler has a sysroot of its own, and does not look there.
    is_split = any(folder.parent.glob(f"*/{folder.name}/pyconfig.h"))
    return not (is_split and for_fetched_compiler)


def has_own_python_headers(for_fetched_compiler: bool) -> bool:
    """Return whether the Python that runs manycell has headers that a compiler can use."""
    return has_headers(sysconfig.get_path("include"), for_fetched_compiler)


def would_miss_headers(source: FileList, for_fetched_compiler: bool) -> bool:
    """Return whether a build looks for a Python with headers, and the host's may have none.

    Meson takes the Python that runs it, which is manycell's. Other builds take the one on PATH.
    """
    if not source.has_script_matching(_LOOKS_FOR_HEADERS):
        return False
    on_path = machine.find_host_program("python3")
    if not on_path or not has_own_python_headers(for_fetched_compiler):
        return True
    include_folder = answers.probe_with_cache(on_path, "-c", _PRINT_INCLUDE_FOLDER)
    return not include_folder or not has_headers(include_folder.strip(), for_fetched_compiler)
