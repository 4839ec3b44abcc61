"""Lets the host's Python start the programs of a Wine cell that has no binfmt_misc.

A built program is then a shell script without `#!`. Shells, make and Perl hand such a file to sh,
and `subprocess` does not. Python loads this module at its start, because it is on PYTHONPATH.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import shutil
import subprocess
import sys
from typing import Any

# Such a program starts with bytes that are valid both for Windows and for sh.
_PE_SCRIPT_START = b"MZ=;"
_original_popen_init = subprocess.Popen.__init__


def init_popen(self: Any, args: Any, *positional: Any, **options: Any) -> None:
    """Start a process as `Popen` does, but through sh if the program is such a script."""
    if not isinstance(args, (str, bytes, os.PathLike)):
        # This may be an iterator, which can be read only once.
        args = list(args)
    words = args if isinstance(args, list) else [args]
    if words and not options.get("shell") and not options.get("executable"):
        program = find_program(os.fsdecode(words[0]), options.get("env"))
        folder = os.fsdecode(options.get("cwd") or ".")
        if is_pe_script(os.path.join(folder, program)):
            args = ["/bin/sh", program, *words[1:]]
    _original_popen_init(self, args, *positional, **options)


def find_program(name: str, env: dict[str, str] | None) -> str:
    """Return the path that `Popen` would start for a name, or an empty string if there is none."""
    if "/" in name:
        return name
    search_path = (env or os.environ).get("PATH")
    return shutil.which(name, path=search_path) or ""


def is_pe_script(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(len(_PE_SCRIPT_START)) == _PE_SCRIPT_START
    except OSError:
        return False


def import_hidden_sitecustomize() -> None:
    """Run the Python's own `sitecustomize`, if it has one, which this file has hidden."""
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    this_module = sys.modules.pop("sitecustomize")
    with contextlib.suppress(ImportError):
        importlib.import_module("sitecustomize")
    sys.modules["sitecustomize"] = this_module


if os.name == "posix":
    subprocess.Popen.__init__ = init_popen  # type: ignore[method-assign]
import_hidden_sitecustomize()
