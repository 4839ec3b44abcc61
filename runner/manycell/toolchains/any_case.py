"""Headers under the spellings that Windows would accept, for a compiler on a host that does not."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from manycell.provision.provisioner import Provisioner
from manycell.system import trees
from manycell.system.files import SCANNING, read_text, write_atomic
from manycell.system.patterns import lazy
from manycell.system.process import environment, probe
from manycell.toolchains.base import Compilers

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
_HEADER = lazy(r"""[<"'\s(]((?:[\w-]+[/\\])*[\w-]+\.[hH](?:pp)?)[>"'\s)]""")


def variables(
    compilers: Compilers, source: Path, env: Mapping[str, str], provisioner: Provisioner
) -> dict[str, str]:
    """Each other spelling gets a header that includes the right one."""
    plain = compilers.plain
    folder = provisioner.once((source, plain.key), partial(_spellings, plain, source))
    added = {name: env[name] for name in _VARIABLES if name in env}
    for name in _VARIABLES:
        environment.prepend(added, name, [folder])
    return added


def _spellings(compilers: Compilers, source: Path, provisioner: Provisioner) -> Path:
    def list_headers(folder: Path) -> None:
        write_atomic(folder / "names", "\n".join(_system_headers(compilers)))

    names = read_text(provisioner.derive("headers", compilers.key, list_headers) / "names")
    of_system = {name.lower(): name for name in [*names.splitlines(), "Python.h"]}
    with SCANNING:
        texts = dict(_stand_ins(source, of_system))
    return provisioner.scripts("spellings", texts)


def _stand_ins(source: Path, of_system: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    listed = [entry for entry in trees.entries(source) if entry.kind == "file"]
    own = defaultdict(list)
    for entry in (entry for entry in listed if trees.is_header(entry.name)):
        own[entry.path.name.lower()].append(entry.path)
    texts = (entry.text for entry in listed if entry.is_script or _may_include(entry.name))
    texts = (line for text in texts for line in text.split("\n") if ".h" in line or ".H" in line)
    for name in sorted(
        {name for text in texts for name in _HEADER.findall(f" {text} ")}.union(_USUAL)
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
            yield name, f"#include <{of_system[plain]}>\n"
        elif len(fitting) == 1 and plain not in of_system:
            yield name, f'#include "{fitting[0]}"\n'


def _may_include(name: str) -> bool:
    return trees.is_source(name) or name.endswith((".pyx", ".pxd", ".py", ".rc"))


def _system_headers(compilers: Compilers) -> list[str]:
    needs = probe([compilers.c, "-M", "-include", "winapifamily.h", "-x", "c", os.devnull]) or ""
    found = re.search(r"((?:\\ |\S)+)/winapifamily\.h", needs)
    folder = Path(found[1].replace("\\ ", " ")) if found else None
    return [file.relative_to(folder).as_posix() for file in folder.rglob("*.h")] if folder else []
