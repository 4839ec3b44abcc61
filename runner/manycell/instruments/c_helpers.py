"""Compiling one of an instrument's own small C files with a cell's compiler."""

import os
from collections.abc import Mapping
from pathlib import Path

from manycell.instruments.base import ProvisionedTools
from manycell.system.keys import compute_sha256


def compile_helper(
    source: Path, macros: Mapping[str, object], tools: ProvisionedTools, output: Path, action: str
) -> Path:
    """Compile a source with these macros, and return `output`. `action` is -c or -shared."""
    compilers = tools.compilers
    defines = [f"-D{name}={_spell_macro(name, value)}" for name, value in macros.items()]
    # With /Zl the object asks for no C runtime, and so fits into any link.
    flags = ["/Zl", "/GS-"] if compilers.stands_in_for_cl else ["-fPIC", "-std=gnu99"]
    tools.provisioner.launcher.check_output(
        f"compiling {source.name}",
        [compilers.c, "-O1", *flags, *defines, action, source, "-o", output.name],
        env=compilers.add_to_environment({"PATH": os.defpath}),
        cwd=output.parent,
    )
    return output


def compile_cached_helper(
    source: Path, macros: Mapping[str, object], tools: ProvisionedTools, action: str = "-c"
) -> Path:
    """Return a file in the cache that `compile_helper` has made once for these arguments."""
    # zig knows an object file only by its ending.
    name = "made.o" if action == "-c" else "made"

    def fill(folder: Path) -> None:
        compile_helper(source, macros, tools, folder / name, action)

    inputs = (tools.compilers.key, macros, action, compute_sha256(source))
    return tools.provisioner.derive_folder(source.stem, inputs, fill, version=2) / name


def _spell_macro(name: str, value: object) -> str:
    """Return a number or a text as C. A macro whose name ends in _H is the name of a header."""
    if isinstance(value, int):
        return str(int(value))
    if name.endswith("_H"):
        # `#include` knows no escapes.
        return f'"{value}"'
    escaped = "".join(f"\\{byte:03o}" for byte in os.fsencode(str(value)))
    return f'"{escaped}"'
