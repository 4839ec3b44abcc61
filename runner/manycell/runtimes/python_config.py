"""`python3-config` for a cell's Python. The host's would describe another Python, or platform."""

import os
from pathlib import Path

from manycell.runtimes.base import Runtime
from manycell.system.scripts import quote_command

_ANSWERS = Path(__file__).with_name("config_answers.py")
_NONE = "python3-config: this cell has no Python. Give it a pytest suite, or an `interpreter:`"


def scripts(python: Path | None, runtime: Runtime) -> dict[str, str]:
    if os.name == "nt":
        return {}
    line = f"echo {quote_command([_NONE])} >&2; exit 1"
    if python:
        # ld looks for the libraries of libpython only where it is told.
        needed = ":".join(
            map(str, runtime.loader.system_folders if runtime.platform.debian else ())
        )
        command = quote_command(runtime.command([python, "-I", runtime.path(_ANSWERS), needed]))
        # Python under Wine takes only pipes.
        line = f'answer=$(: | {command} "$@" 2>&1) || {{ echo "$answer" >&2; exit 1; }}\n'
        line += 'printf "%s\\n" "$answer"'
    return dict.fromkeys(("python3-config", "python-config"), f"#!/bin/sh\n{line}\n")
