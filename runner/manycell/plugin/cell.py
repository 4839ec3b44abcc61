"""The `cell` fixture's object."""

from __future__ import annotations

import array
import ctypes
import hashlib
import numbers
import os
import re
from collections.abc import Iterable
from typing import Any

LONGEST_BYTES = 4096


class CellFixture:
    def __init__(self, axes: dict[str, str]) -> None:
        self.id = os.environ["MANYCELL_ID"]
        self.seed = int(os.environ["MANYCELL_SEED"])
        self.axes = axes
        self._folder = os.environ["MANYCELL_LIB_DIR"]
        self._agreements: list[dict[str, Any]] = []

    def __repr__(self) -> str:
        return f"<cell {self.id}>"

    def load(self, name: str) -> ctypes.CDLL:
        """The built library of that name, whatever the platform calls its file."""
        files = sorted(os.listdir(self._folder), key=len)
        pattern = rf"(lib)?{re.escape(name)}(\.so[.\d]*|(-\d+)?\.dll|[.\d]*\.dylib)"
        for file in files:
            if re.fullmatch(pattern, file) or (file == name and "." in name):
                return ctypes.CDLL(os.path.join(self._folder, file))
        built = ", ".join(sorted(files)) or "nothing"
        raise FileNotFoundError(f"the build made no shared library '{name}'. It made: {built}")

    def agree(self, name: str, value: Any, ulps: int = 0) -> None:
        """Fail wherever `value` differs from that of most cells, by more than `ulps`."""
        if not isinstance(ulps, int) or ulps < 0:
            raise ValueError(f"ulps is {ulps!r}; give a whole number from 0 up")
        if isinstance(value, (bytes, bytearray)):
            long = len(value) > LONGEST_BYTES
            text = f"sha256:{hashlib.sha256(value).hexdigest()}" if long else value.hex()
            kind = "bytes"
            values = [text]
        elif isinstance(value, str) or not isinstance(value, (Iterable, ctypes.Array)):
            kind = "number"
            values = [_exact(value)]
        else:
            kind = "numbers"
            values = [_exact(item) for item in value]
        entry = {"name": str(name), "kind": kind, "values": values, "ulps": ulps}
        self._agreements.append({**entry, "single": _is_single(value)})

    def take_agreements(self) -> list[dict[str, Any]]:
        taken = self._agreements
        self._agreements = []
        return taken


def _exact(number: Any) -> str:
    if isinstance(number, (ctypes.c_float, ctypes.c_double)):
        number = number.value
    if isinstance(number, numbers.Integral):
        return str(int(number))
    if isinstance(number, numbers.Real):
        return float(number).hex()
    raise TypeError(f"cell.agree takes a number, bytes or a list of numbers, not {number!r}")


def _is_single(value: Any) -> bool:
    """Whether an ULP is that of a 32-bit float."""
    if isinstance(value, array.array):
        return value.typecode == "f"
    code = getattr(value, "_type_", None)
    return code in ("f", ctypes.c_float) or str(getattr(value, "dtype", "")) == "float32"
