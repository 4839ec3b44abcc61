"""Headers under the spellings that Windows would accept, for a compiler on a host that does not."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from manycell.provision.provisioner import Provisioner
from manycell.system.files import SCAN_LOCK, read_text, write_atomic
from manycell.system.process import environment, query_program
from manycell.toolchains.base import Compilers
from manycell.workspace import file_kinds
from manycell.workspace.folders import CellFolders
from manycell.workspace.snapshot import FileList

# Other people's headers ask for these, and only the project's own files are searched.
_USUAL = (
    "Windows.h",
    "WinSock2.h",
    "Winsock2.h",
    "WS2tcpip.h",
    "Ws2tcpip.h",
    "BaseTsd.h",
    "python.h",
)
_VARIABLES = ("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_HEADER = re.compile(r"""[<"'\s(]((?:[\w-]+[/\\])*[\w-]+\.[hH](?:pp)?)[>"'\s)]""")


def variables(
    compilers: Compilers, folders: CellFolders, env: Mapping[str, str], provisioner: Provisioner
) -> dict[str, str]:
    """Each other spelling gets a header that includes the right one."""
    plain = compilers.plain
    files = folders.project_files
    headers = provisioner.compute_once((files, plain.key), partial(_find_spellings, plain, files))
    texts = {
        name: f'#include "{folders.find_copy(header)}"\n'
        if isinstance(header, Path)
        else f"#include <{header}>\n"
        for name, header in headers.items()
    }
    folder = provisioner.ensure_scripts("spellings", texts)
    added = {name: env[name] for name in _VARIABLES if name in env}
    for name in _VARIABLES:
        environment.prepend_to_search_path(added, name, [folder])
    return added


def _find_spellings(
    compilers: Compilers, files: FileList, provisioner: Provisioner
) -> dict[str, str | Path]:
    """Return what each wrong spelling stands for: a system header's name, or a project's file."""

    def list_headers(folder: Path) -> None:
        write_atomic(folder / "names", "\n".join(_system_headers(compilers)))

    names = read_text(
        provisioner.derive_folder("headers", compilers.key, list_headers, version=1) / "names"
    )
    of_system = {name.lower(): name for name in [*names.splitlines(), "Python.h"]}
    with SCAN_LOCK:
        return dict(_match_spellings(files, of_system))


def _match_spellings(
    files: FileList, of_system: Mapping[str, str]
) -> Iterator[tuple[str, str | Path]]:
    own = defaultdict(list)
    for header in (files.folder / name for name in files if file_kinds.is_header(name)):
        own[header.name.lower()].append(header)
    searched = (name for name in files if file_kinds.is_build_script(name) or _may_include(name))
    texts = map(files.read_text, searched)
    lines = (line for text in texts for line in text.split("\n") if ".h" in line or ".H" in line)
    for name in sorted(
        {name for line in lines for name in _HEADER.findall(f" {line} ")}.union(_USUAL)
    ):
        plain = name.replace("\\", "/").lower()
        fitting = [
            path
            for path in own[plain.rpartition("/")[2]]
            if str(path).lower().endswith(f"/{plain}")
        ]
        if any(str(path).endswith(name) for path in fitting):
            continue
        if of_system.get(plain, name) != name:
            yield name, of_system[plain]
        elif len(fitting) == 1 and plain not in of_system:
            yield name, fitting[0]


def _may_include(name: str) -> bool:
    return file_kinds.is_source(name) or name.endswith((".pyx", ".pxd", ".py", ".rc"))


def _system_headers(compilers: Compilers) -> list[str]:
    needs = (
        query_program([compilers.c, "-M", "-include", "winapifamily.h", "-x", "c", os.devnull])
        or ""
    )
    found = re.search(r"((?:\\ |\S)+)/winapifamily\.h", needs)
    folder = Path(found[1].replace("\\ ", " ")) if found else None
    return [file.relative_to(folder).as_posix() for file in folder.rglob("*.h")] if folder else []
