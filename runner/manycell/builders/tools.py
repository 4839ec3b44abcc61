"""CMake, Ninja and the other build tools: the host's if they are new enough, or else PyPI's."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from msgspec import Struct

from manycell.host import answers, machine
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError


class Tool(Struct, frozen=True):
    """A build tool that PyPI has a wheel of."""

    name: str
    """The name both of the program and of its package on PyPI."""
    oldest_version: tuple[int, ...]
    path_in_wheel: str
    may_come_from_host: bool = True

    @property
    def bundle(self) -> Bundle:
        """The request for the tool's wheel."""
        oldest = ".".join(str(part) for part in self.oldest_version)
        return Bundle(
            name=self.name,
            registry="pypi",
            specs=(f"{self.name}>={oldest}",),
            platform=str(machine.detect_host()),
        )

    @property
    def host_program(self) -> Path | None:
        """The host's own program, if there is one that will do."""
        if not self.may_come_from_host:
            return None
        program = machine.find_host_tool(self.name)
        if program and _query_tool_version(program) >= self.oldest_version:
            return program
        return None

    def ensure_available(self, provisioner: Provisioner) -> Path:
        """Return the tool's path, after fetching it if the host's will not do."""
        host_program = self.host_program
        if host_program:
            return host_program
        folder = provisioner.fetch_bundle(self.bundle)
        for path in (folder / self.path_in_wheel, folder / f"{self.path_in_wheel}.exe"):
            if path.exists():
                return path
        raise StageError(
            f"PyPI's {self.name} holds no {self.path_in_wheel}. Install {self.name} yourself"
        )


# CMake 3.21 brought `ctest --output-junit`.
CMAKE = Tool(name="cmake", oldest_version=(3, 21), path_in_wheel="cmake/data/bin/cmake")
NINJA = Tool(name="ninja", oldest_version=(1, 10), path_in_wheel="bin/ninja")
PATCHELF = Tool(name="patchelf", oldest_version=(0, 11), path_in_wheel="bin/patchelf")
# Meson's path is that of its Python package, which runs in manycell's own Python.
MESON = Tool(
    name="meson", oldest_version=(1, 3), path_in_wheel="mesonbuild", may_come_from_host=False
)


@cache
def _query_tool_version(program: Path) -> tuple[int, ...]:
    """Return the version that a program reports, or an empty tuple if it reports none."""
    output = answers.probe_with_cache(program, "--version") or ""
    match = re.search(r"\d+(\.\d+)+", output)
    if not match:
        return ()
    return tuple(int(part) for part in match[0].split("."))


def list_missing_programs(names: Iterable[str], host_tools: bool) -> list[str]:
    """Return which of some programs have to be fetched from conda-forge.

    Without `host_tools`, the host counts as having none of them.
    """
    # conda-forge has few such programs for Windows.
    if not machine.detect_host().system.has_posix_tools:
        return []
    if not host_tools:
        return list(names)
    return [name for name in names if not machine.find_host_program(name)]
