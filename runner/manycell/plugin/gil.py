"""Noticing the extension that turns a free-threaded Python's GIL back on."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ExtensionFileLoader
from typing import Any


def watch_gil(report: Callable[[str], None]) -> None:
    """Call `report` with the name of the first extension whose import turns the GIL on.

    Python's own warning would be lost among pytest's, or to a project's filters.
    """
    is_enabled = getattr(sys, "_is_gil_enabled", lambda: True)
    if is_enabled():
        return
    create = ExtensionFileLoader.create_module
    culprits: list[str] = []

    def create_module(loader: Any, spec: Any) -> Any:
        # The GIL is on for a moment during each such import, also for those inside it.
        was_enabled = is_enabled()
        try:
            return create(loader, spec)
        finally:
            if is_enabled() and not was_enabled and not culprits:
                culprits.append(spec.name)
                report(spec.name)

    ExtensionFileLoader.create_module = create_module  # type: ignore[method-assign, assignment]
