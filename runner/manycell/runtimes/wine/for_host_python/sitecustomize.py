"""Loaded by the host's Python in a Wine cell that has no binfmt_misc.

A built program is then a shell script without `#!`. Shells, make and Perl hand such a file to sh,
and `subprocess` does not.
"""

import contextlib
import os
import shutil
import subprocess
import sys
from typing import Any

_START = subprocess.Popen.__init__


def start(self: Any, args: Any, *more: Any, **options: Any) -> None:
    words = [args] if isinstance(args, (str, bytes, os.PathLike)) else list(args)
    if words and not options.get("shell") and not options.get("executable"):
        name = os.fsdecode(words[0])
        folder = os.fsdecode(options.get("cwd") or ".")
        search = (options.get("env") or os.environ).get("PATH")
        file = name if "/" in name else shutil.which(name, path=search) or ""
        with contextlib.suppress(OSError), open(os.path.join(folder, file), "rb") as opened:
            args = ["/bin/sh", file, *words[1:]] if opened.read(4) == b"MZ=;" else words
    _START(self, args, *more, **options)


if os.name == "posix":
    subprocess.Popen.__init__ = start  # type: ignore[method-assign]
# This file hides the one that the Python may have of its own.
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
_OWN = sys.modules.pop("sitecustomize")
with contextlib.suppress(ImportError):
    __import__("sitecustomize")
sys.modules["sitecustomize"] = _OWN
