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
from typing import Any, NamedTuple

_EARLIER_VARIABLES = "MANYCELL_BEFORE_SANITIZER"
"""A variable that marks a restarted Python. It holds the earlier variables, as JSON."""
_LOWEST_ADDRESS = 4096


class PythonOrders(NamedTuple):
    """How a Python is to run under the cell's sanitizers."""

    env: dict[str, str]
    """The variables to start again with."""
    command: list[str]
    """The valgrind command line to put in front of Python. It is empty without valgrind."""
    finds_leaks: bool
    leak_helper: str | None
    """The library through which to ask valgrind for a leak check."""
    second_library: str | None
    """gcc's libubsan, if it is loaded beside ASan. Its report path must then be set separately."""
    second_report_path: str
    copy: str
    """The top of the cell's copy of the user's files."""


_orders: PythonOrders | None = None


def enter_sanitizer(orders_file: str) -> None:
    """Restart this Python under the sanitizer. A .pth file calls this, sometimes twice."""
    global _orders
    if _orders:
        return
    with open(orders_file, encoding="utf-8") as opened:
        _orders = PythonOrders(**json.load(opened))
    if not _orders.env and not _orders.command:
        return
    if _EARLIER_VARIABLES not in os.environ:
        _start_again(_orders)
    _restore_variables(_orders)
    if _orders.second_library:
        import ctypes

        set_report_path = ctypes.CDLL(_orders.second_library)["__sanitizer_set_report_path"]
        set_report_path(os.fsencode(_orders.second_report_path))
    if _orders.finds_leaks:
        atexit.register(check_for_leaks)


def _start_again(orders: PythonOrders) -> None:
    names = [*orders.env, "LD_PRELOAD"]
    earlier = {name: os.environ[name] for name in names if name in os.environ}
    command = [*orders.command, sys.executable, *_read_own_arguments()]
    env = {**os.environ, **orders.env, _EARLIER_VARIABLES: json.dumps(earlier)}
    os.execve(command[0], command, env)


def _read_own_arguments() -> list[str]:
    """Return all of Python's arguments, its own options among them."""
    words = getattr(sys, "orig_argv", None)
    if not words:
        with open("/proc/self/cmdline", "rb") as opened:
            words = os.fsdecode(opened.read()).split("\0")[:-1]
    return list(words[1:])


def _restore_variables(orders: PythonOrders) -> None:
    earlier = json.loads(os.environ.pop(_EARLIER_VARIABLES))
    for name in orders.env:
        os.environ.pop(name, None)
    os.environ.update(earlier)


def check_for_leaks() -> None:
    """Have the sanitizer report all that has leaked so far, whether or not it has before."""
    import ctypes

    assert _orders
    gc.collect()
    # ctypes keeps a pointer as a Python int, which the leak checker does not recognise. Copy such
    # ints into a C array, so that the memory they point at does not count as leaked.
    addresses = _list_possible_addresses(_orders.copy)
    as_pointers = (ctypes.c_size_t * len(addresses))(*addresses)
    del addresses
    if _orders.leak_helper:
        ctypes.CDLL(_orders.leak_helper)["manycell_find_leaks"]()
    else:
        ctypes.CDLL(None)["__lsan_do_recoverable_leak_check"]()
    # A copy in freed memory, or in the next array, would hide a leak from the next check.
    ctypes.memset(as_pointers, 0, ctypes.sizeof(as_pointers))


def _list_possible_addresses(copy: str) -> list[int]:
    """Return every int that Python holds and that could be a pointer."""
    namespaces = _list_project_namespaces(copy)
    holders = [*gc.get_objects(), *namespaces]
    for namespace in namespaces:
        holders += namespace.values()
    addresses = []
    while holders:
        held = gc.get_referents(*holders)
        addresses += [x for x in held if type(x) is int and _LOWEST_ADDRESS < x <= 2 * sys.maxsize]
        # The collector does not list a tuple or a dict that has only numbers and texts in it.
        holders = [x for x in held if type(x) in (tuple, dict) and not gc.is_tracked(x)]
    return addresses


def _list_project_namespaces(copy: str) -> list[dict[str, Any]]:
    namespaces = []
    for module in list(sys.modules.values()):
        namespace = getattr(module, "__dict__", {})
        file = str(namespace.get("__file__"))
        if file.startswith(copy) and "site-packages" not in file:
            namespaces.append(namespace)
    return namespaces
