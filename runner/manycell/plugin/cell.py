"""The object that tests get from the `cell` fixture."""

from __future__ import annotations

import array
import ctypes
import hashlib
import numbers
import os
import re
from collections.abc import Iterable
from typing import Any

from .protocol import AgreedValue

_LONGEST_BYTES = 4096
"""Longer bytes are compared by their hash."""


class CellFixture:
    """What a test can ask of its cell. docs/tests.md describes it for users."""

    def __init__(self, axes: dict[str, str]) -> None:
        self.id = os.environ["MANYCELL_ID"]
        self.seed = int(os.environ["MANYCELL_SEED"])
        self.axes = axes
        self._library_folder = os.environ["MANYCELL_LIB_DIR"]
        self._agreed_values: list[AgreedValue] = []

    def __repr__(self) -> str:
        return f"<cell {self.id}>"

    def load(self, name: str) -> ctypes.CDLL:
        """Load the built library of that name, whatever the platform calls its file."""
        files = sorted(os.listdir(self._library_folder), key=len)
        # Such as libNAME.so.1, NAME-2.dll or libNAME.1.dylib.
        pattern = rf"(lib)?{re.escape(name)}(\.so[.\d]*|(-\d+)?\.dll|[.\d]*\.dylib)"
        for file in files:
            if re.fullmatch(pattern, file) or (file == name and "." in name):
                return ctypes.CDLL(os.path.join(self._library_folder, file))
        built = ", ".join(sorted(files)) or "nothing"
        raise FileNotFoundError(f"the build made no shared library '{name}'. It made: {built}")

    def agree(self, name: str, value: Any, ulps: int = 0) -> None:
        """Fail wherever `value` differs from that of most cells, by more than `ulps`."""
        if not isinstance(ulps, int) or ulps < 0:
            raise ValueError(f"ulps is {ulps!r}; give a whole number from 0 up")
        agreed = AgreedValue(str(name), "number", [], int(ulps), _is_single_precision(value))
        if isinstance(value, (bytes, bytearray)):
            agreed.kind = "bytes"
            agreed.values = [_spell_bytes(value)]
        elif isinstance(value, (Iterable, ctypes.Array)) and not isinstance(value, str):
            agreed.kind = "numbers"
            agreed.values = [_spell_number(item) for item in value]
        else:
            agreed.values = [_spell_number(value)]
        self._agreed_values.append(agreed)

    def take_agreed_values(self) -> list[AgreedValue]:
        """Return what `agree` has been given since the last call."""
        taken = self._agreed_values
        self._agreed_values = []
        return taken


def _spell_bytes(data: bytes | bytearray) -> str:
    if len(data) > _LONGEST_BYTES:
        return f"sha256:{hashlib.sha256(data).hexdigest()}"
    return data.hex()


def _spell_number(number: Any) -> str:
    """Return a number as text that loses no bit."""
    if isinstance(number, (ctypes.c_float, ctypes.c_double)):
        number = number.value
    if isinstance(number, numbers.Integral):
        return str(int(number))
    if isinstance(number, numbers.Real):
        return float(number).hex()
    raise TypeError(f"cell.agree takes a number, bytes or a list of numbers, not {number!r}")


def _is_single_precision(value: Any) -> bool:
    """Return whether a number or an array of `array`, ctypes or NumPy has 32-bit floats."""
    if isinstance(value, array.array):
        return value.typecode == "f"
    if getattr(value, "_type_", None) in ("f", ctypes.c_float):
        return True
    return str(getattr(value, "dtype", "")) == "float32"
