"""Small shell scripts that stand for a command."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from manycell.system.process import Argv


class Expanded(str):
    """A word of a wrapper in which the shell expands variables."""


def wrapper(
    command: Argv,
    env: Mapping[str, str] | None = None,
    libraries: Sequence[Path] = (),
    off_path: str = "",
) -> str:
    """A script that adds its arguments to `command`.

    Build systems want one program where we have a program with options; and many of them split
    such a value at the spaces in its paths. `off_path` names a variable with a folder that the
    command must not find on PATH.
    """
    lines = ["#!/bin/sh"]
    lines += [f"export {name}={shlex.quote(value)}" for name, value in (env or {}).items()]
    if off_path:
        folder = f'"${{{off_path}:-/nowhere}}:"'
        lines.append(
            f"case $PATH in *{folder}*) PATH=${{PATH%%{folder}*}}${{PATH#*{folder}}};; esac"
        )
    if libraries:
        folders = shlex.quote(":".join(map(str, libraries)))
        lines.append(f'export LD_LIBRARY_PATH={folders}"${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"')
    words = (word if isinstance(word, Expanded) else shlex.quote(str(word)) for word in command)
    return "\n".join([*lines, f'exec {" ".join(words)} "$@"', ""])
