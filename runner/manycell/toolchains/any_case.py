"""Makes `#include` ignore letter case in a cross build for Windows, as Windows itself does.

MinGW has `windows.h`, and on Linux `#include <Windows.h>` would fail. So each such spelling gets a
small header of that name, which includes the real one.
"""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from manycell.provision.provisioner import Provisioner
from manycell.system.files import SCAN_LOCK, read_text, write_atomic
from manycell.system.process import environment, query_program
from manycell.toolchains.base import Compilers
from manycell.workspace import file_kinds
from manycell.workspace.folders import CellFolders
from manycell.workspace.snapshot import FileList

# The headers of dependencies use these spellings, and only the project's own files are searched.
_COMMON_SPELLINGS = (
    "Windows.h",
    "WinSock2.h",
    "Winsock2.h",
    "WS2tcpip.h",
    "Ws2tcpip.h",
    "BaseTsd.h",
    "python.h",
)
_INCLUDE_PATH_VARIABLES = ("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
# Matches a header's name, with any folders, between brackets, quotes or spaces.
_HEADER_NAME = re.compile(r"""[<"'\s(]((?:[\w-]+[/\\])*[\w-]+\.[hH](?:pp)?)[>"'\s)]""")

_RealHeader = str | Path
"""The name of a system header, or the path of one of the project's headers."""


def make_any_case_variables(
    compilers: Compilers, folders: CellFolders, env: Mapping[str, str], provisioner: Provisioner
) -> dict[str, str]:
    """Write a header for each wrong spelling, and return the include paths that find them."""
    files = folders.project_files
    real_headers = provisioner.compute_once(
        (files, compilers.without_cell_changes.key),
        partial(_find_wrong_spellings, compilers.without_cell_changes, files),
    )
    texts = {}
    for spelling, header in real_headers.items():
        if isinstance(header, Path):
            texts[spelling] = f'#include "{folders.find_copy(header)}"\n'
        else:
            texts[spelling] = f"#include <{header}>\n"
    folder = provisioner.ensure_scripts("spellings", texts)

    include_paths = {name: env[name] for name in _INCLUDE_PATH_VARIABLES if name in env}
    for name in _INCLUDE_PATH_VARIABLES:
        environment.prepend_to_search_path(include_paths, name, [folder])
    return include_paths


def _find_wrong_spellings(
    compilers: Compilers, files: FileList, provisioner: Provisioner
) -> dict[str, _RealHeader]:
    """Return the real header for each spelling in the project that only Windows would accept."""
    system_names = [*_list_system_headers_once(compilers, provisioner), "Python.h"]
    system_headers = {name.lower(): name for name in system_names}
    with SCAN_LOCK:
        project_headers = _group_headers_by_lower_name(files)
        spellings = _scan_for_header_names(files).union(_COMMON_SPELLINGS)

    real_headers = {}
    for spelling in sorted(spellings):
        header = _find_real_header(spelling, system_headers, project_headers)
        if header:
            real_headers[spelling] = header
    return real_headers


def _find_real_header(
    spelling: str, system_headers: Mapping[str, str], project_headers: Mapping[str, Sequence[Path]]
) -> _RealHeader | None:
    """Return the header that a wrong spelling means, or None if it is right, unknown or ambiguous.

    The keys of both mappings are in lower case.
    """
    lower_path = spelling.replace("\\", "/").lower()
    lower_name = lower_path.rpartition("/")[2]
    same_name = project_headers.get(lower_name, ())
    candidates = [path for path in same_name if str(path).lower().endswith(f"/{lower_path}")]
    if any(str(path).endswith(spelling) for path in candidates):
        return None
    if lower_path in system_headers:
        system_header = system_headers[lower_path]
        return system_header if system_header != spelling else None
    return candidates[0] if len(candidates) == 1 else None


def _group_headers_by_lower_name(files: FileList) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for name in files:
        if file_kinds.is_header(name):
            header = files.folder / name
            groups[header.name.lower()].append(header)
    return groups


def _scan_for_header_names(files: FileList) -> set[str]:
    """Return all that looks like a header's name in the project's sources and build scripts."""
    header_names = set()
    for file_name in filter(_may_name_headers, files):
        for line in files.read_text(file_name).split("\n"):
            # The pattern is too slow to try on each line of a large project.
            if ".h" in line or ".H" in line:
                header_names.update(_HEADER_NAME.findall(f" {line} "))
    return header_names


def _may_name_headers(file_name: str) -> bool:
    return (
        file_kinds.is_build_script(file_name)
        or file_kinds.is_source(file_name)
        or file_name.endswith((".pyx", ".pxd", ".py", ".rc"))
    )


def _list_system_headers_once(compilers: Compilers, provisioner: Provisioner) -> list[str]:
    """Return the names of Windows' headers, from a list that the cache keeps for each compiler."""

    def write_list(folder: Path) -> None:
        write_atomic(folder / "names", "\n".join(_list_system_headers(compilers)))

    folder = provisioner.derive_folder("headers", compilers.key, write_list, version=1)
    return read_text(folder / "names").splitlines()


def _list_system_headers(compilers: Compilers) -> list[str]:
    """Return the names of all headers below the folder in which the compiler finds Windows' own."""
    folders = compilers.system_headers or _ask_for_header_folder(compilers)
    return [file.relative_to(top).as_posix() for top in folders for file in top.rglob("*.h")]


def _ask_for_header_folder(compilers: Compilers) -> list[Path]:
    # -M prints a rule for make with the header's path, in which a space is escaped.
    rule = query_program([compilers.c, "-M", "-include", "winapifamily.h", "-x", "c", os.devnull])
    match = re.search(r"((?:\\ |\S)+)/winapifamily\.h", rule or "")
    return [Path(match[1].replace("\\ ", " "))] if match else []
