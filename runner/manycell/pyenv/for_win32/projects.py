"""Reading CPython's projects for Visual Studio, which list the sources of each binary."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree


class FrozenModule(NamedTuple):
    """A module whose byte code is compiled into the interpreter."""

    name: str
    source: Path


def list_sources(project: Path, folders: Mapping[str, Path]) -> list[Path]:
    """Return the C files of a project. `folders` has the values of the variables in their paths."""
    sources = []
    for item in ElementTree.parse(project).iterfind("{*}ItemGroup/{*}ClCompile[@Include]"):
        path = item.attrib["Include"].replace("\\", "/")
        for variable, folder in folders.items():
            path = path.replace(f"$({variable})", str(folder))
        sources.append(project.parent / path)
    return sources


def list_frozen_modules(project: Path) -> list[FrozenModule]:
    """Return the modules that the project `_freeze_module` freezes."""
    modules = []
    for item in ElementTree.parse(project).iterfind("{*}ItemGroup/*[@Include]"):
        name = item.findtext("{*}ModName")
        if name:
            source = project.parent / item.attrib["Include"].replace("\\", "/")
            modules.append(FrozenModule(name, source))
    return modules
