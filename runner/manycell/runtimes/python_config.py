"""`python3-config` for a cell's Python. The host's would describe another Python, or platform."""

import os
from pathlib import Path

from manycell.runtimes.base import Runtime
from manycell.system.scripts import quote_command

_ANSWERS_SCRIPT = Path(__file__).with_name("config_answers.py")
_NO_PYTHON_MESSAGE = (
    "python3-config: this cell has no Python. Give it a pytest suite, or an `interpreter:`"
)
_REFUSING_SCRIPT = """\
#!/bin/sh
echo {message} >&2; exit 1
"""
# Python under Wine takes only pipes as its standard streams.
_ASKING_SCRIPT = """\
#!/bin/sh
answer=$(: | {command} "$@" 2>&1) || {{ echo "$answer" >&2; exit 1; }}
printf "%s\\n" "$answer"
"""


def make_python_config_scripts(python: Path | None, runtime: Runtime) -> dict[str, str]:
    """Return the texts of `python3-config` and `python-config`, or none on a Windows host."""
    if os.name == "nt":
        return {}
    if python:
        text = _make_asking_script(python, runtime)
    else:
        text = _REFUSING_SCRIPT.format(message=quote_command([_NO_PYTHON_MESSAGE]))
    return {"python3-config": text, "python-config": text}


def _make_asking_script(python: Path, runtime: Runtime) -> str:
    """Return a script that has the cell's Python answer for itself."""
    library_path = ""
    if runtime.platform.debian:
        # ld looks for the libraries of libpython only where it is told.
        library_path = ":".join(map(str, runtime.loader.system_folders))
    command = runtime.make_command(
        [python, "-I", runtime.spell_path(_ANSWERS_SCRIPT), library_path]
    )
    return _ASKING_SCRIPT.format(command=quote_command(command))
