"""CMake, Ninja and their like: the host's where they are new enough, and otherwise PyPI's."""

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
    name: str
    oldest: tuple[int, ...]
    in_wheel: str
    """Where the wheel puts the program."""
    host_will_do: bool = True

    @property
    def bundle(self) -> Bundle:
        spec = f"{self.name}>={'.'.join(map(str, self.oldest))}"
        return Bundle(self.name, "pypi", (spec,), str(machine.detect_host()))

    @property
    def installed(self) -> Path | None:
        path = machine.find_host_tool(self.name) if self.host_will_do else None
        return path if path and _version(path) >= self.oldest else None

    def get(self, provisioner: Provisioner) -> Path:
        if found := self.installed:
            return found
        folder = provisioner.fetch_bundle(self.bundle)
        for name in (self.in_wheel, f"{self.in_wheel}.exe"):
            if (folder / name).exists():
                return folder / name
        raise StageError(
            f"PyPI's {self.name} holds no {self.in_wheel}. Install {self.name} yourself"
        )


@cache
def _version(program: Path) -> tuple[int, ...]:
    found = re.search(r"\d+(\.\d+)+", answers.probe_with_cache(program, "--version") or "")
    return tuple(map(int, found[0].split("."))) if found else ()


def lacking(names: Iterable[str], host_tools: bool) -> list[str]:
    """Of programs that conda-forge has under their own names. It has few for Windows."""
    can_fetch = machine.detect_host().system.has_posix_tools
    return [
        name for name in names if can_fetch and not (host_tools and machine.find_host_program(name))
    ]


# 3.21 brought `ctest --output-junit`.
CMAKE = Tool("cmake", (3, 21), "cmake/data/bin/cmake")
NINJA = Tool("ninja", (1, 10), "bin/ninja")
PATCHELF = Tool("patchelf", (0, 11), "bin/patchelf")
MESON = Tool("meson", (1, 3), "mesonbuild", host_will_do=False)
