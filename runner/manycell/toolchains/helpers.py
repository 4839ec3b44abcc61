"""Compiling one of manycell's own small C files with a cell's compiler."""

import os
from collections.abc import Mapping
from pathlib import Path

from manycell.provision.provisioner import Provisioner
from manycell.system.process import Argv
from manycell.toolchains.base import Compilers


def compile_into(
    output: Path,
    source: Path,
    defines: Mapping[str, object],
    compilers: Compilers,
    provisioner: Provisioner,
    action: str = "-c",
) -> Path:
    options = [f"-D{key}={_literal(key, value)}" for key, value in defines.items()]
    command: Argv = [compilers.c, "-O1", "-fPIC", "-std=gnu99", *options, action, source]
    env = compilers.added_to({"PATH": os.defpath})
    what = f"compiling {source.name}"
    provisioner.launcher.check(what, [*command, "-o", output.name], env=env, cwd=output.parent)
    return output


def _literal(key: str, value: object) -> object:
    """The name of a header has no escapes."""
    if isinstance(value, int):
        return value
    escaped = "".join(f"\\{byte:03o}" for byte in os.fsencode(str(value)))
    return f'"{value if key.endswith("_H") else escaped}"'
