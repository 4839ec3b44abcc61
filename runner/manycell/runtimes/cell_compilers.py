"""A cell's own wrappers of its compilers, which pass each link through `linking`."""

import sys
from pathlib import Path

from msgspec.structs import replace

from manycell.host import machine
from manycell.runtimes.launchers import ProgramAdapter
from manycell.system.files import write_atomic
from manycell.system.folders import ensure_folder
from manycell.system.keys import digest
from manycell.system.scripts import quoted, wrapper
from manycell.toolchains.base import BINUTILS, Compilers

_STARTER = """import sys
sys.path.append({root!a})
from manycell.runtimes.linking import ProgramAdapter, main
main({adapter!r})
"""
_WRITERS = ("strip", "objcopy")
# valgrind takes the names of functions from the symbols.
_KEEP_ALL = ("--keep-section=.debug_*", "--wildcard", "--keep-symbol=*")
_COPIERS = ("cp", "mv", "install")
_READERS = ("nm", "objdump", "readelf", "size", "file")


def adapted(compilers: Compilers, adapter: ProgramAdapter, folder: Path) -> Compilers:
    starter = _STARTER.format(root=str(Path(__file__).parents[2]), adapter=adapter)
    python: list[str | Path] = [sys.executable, "-IS", folder / ".linking.py"]
    looking = _WRITERS + _READERS if adapter.launch else _WRITERS if adapter.marks else ()
    copiers = _COPIERS if adapter.wine else ()
    of_host = {name: path for name in (*looking, *copiers) if (path := machine.program(name))}

    def make(_: Path) -> None:
        write_atomic(folder / ".linking.py", starter)
        own = {path.name: path for path in compilers.c.parent.iterdir() if path.name[0] != "."}
        for name, path in (of_host | own).items():
            role = name.rpartition("-")[2]
            keeping = _KEEP_ALL if role == "strip" and adapter.flags else ()
            if role in looking:
                script = wrapper([*python, "look", path, *keeping])
            elif role in copiers:
                quick = f'case "$* " in *".exe "*) ;; *) exec {quoted([path])} "$@";; esac'
                script = wrapper([*python, "look", path], before=quick)
            elif role in BINUTILS:
                script = wrapper([path, *keeping])
            else:
                compile_only = f'exec {quoted([path])} "$@" {quoted(adapter.flags)}'
                quick = f'for mc_word do [ "$mc_word" != -c ] || {compile_only}; done'
                script = wrapper([*python, "link", path], before=quick)
            write_atomic(folder / name, script, executable=True)

    ensure_folder(folder, digest(starter, python, compilers.key, of_host), make)
    tools = {role: folder / path.name for role, path in compilers.tools.items()}
    return replace(compilers, tools=tools, inner=compilers.plain)
