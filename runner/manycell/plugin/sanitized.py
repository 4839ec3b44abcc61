"""Loaded as the cell's Python starts, while a sanitizer watches a suite.

Python starts again with the sanitizer in it, and then puts its variables back as they were: a shell
that inherited a preloaded TSan would crash. Each Python that a test starts does the same.
"""

from __future__ import annotations

import atexit
import gc
import json
import os
import sys
from typing import Any

_BEFORE = "MANYCELL_BEFORE_SANITIZER"
_orders: dict[str, Any] = {}


def enter(file: str) -> None:
    if _orders:
        return
    with open(file, encoding="utf-8") as opened:
        _orders.update(json.load(opened))
    if not (_orders.get("env") or _orders.get("command")):
        return
    if _BEFORE not in os.environ:
        _start_again()
    before = json.loads(os.environ.pop(_BEFORE))
    for name in _orders["env"].keys() | before.keys():
        os.environ.pop(name, None)
    os.environ.update(before)
    if _orders["second"]:
        import ctypes

        library, path = _orders["second"]
        ctypes.CDLL(library)["__sanitizer_set_report_path"](os.fsencode(path))
    if _orders["leaks"]:
        atexit.register(find_leaks)


def _start_again() -> None:
    names = [*_orders["env"], "LD_PRELOAD"]
    before = json.dumps({name: os.environ[name] for name in names if name in os.environ})
    if not (words := getattr(sys, "orig_argv", None)):
        with open("/proc/self/cmdline", "rb") as opened:
            words = opened.read().split(b"\0")[:-1]
    command = [*_orders["command"], sys.executable, *words[1:]]
    os.execve(command[0], command, {**os.environ, **_orders["env"], _BEFORE: before})


def _addresses() -> list[int]:
    """ctypes gives a pointer as an int, in whose digits the sanitizer would not find it."""
    modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    own = [names for names in modules if str(names.get("__file__")).startswith(_orders["root"])]
    own = [names for names in own if "site-packages" not in names["__file__"]]
    waiting = [*gc.get_objects(), *own, *(x for names in own for x in names.values())]
    found = []
    while waiting:
        inner = gc.get_referents(*waiting)
        found += [each for each in inner if type(each) is int and 4096 < each <= 2 * sys.maxsize]
        waiting = [
            each for each in inner if type(each) in (tuple, dict) and not gc.is_tracked(each)
        ]
    return found


def find_leaks() -> None:
    """The sanitizer then reports all that has leaked so far, whether or not it has before."""
    import ctypes

    gc.collect()
    found = _addresses()
    held = (ctypes.c_size_t * len(found))(*found)
    del found
    name = "manycell_find_leaks" if _orders["helper"] else "__lsan_do_recoverable_leak_check"
    ctypes.CDLL(_orders["helper"])[name]()
    # A copy in freed memory, or in the next array, would hide a leak from the next check.
    ctypes.memset(held, 0, ctypes.sizeof(held))
