"""A whole matrix file."""

import itertools
import json
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from manycell.axes import COMPILER, Cell
from manycell.axes.base import Schema
from manycell.config import document, shapes
from manycell.config.document import Node
from manycell.config.expansion import expand
from manycell.config.grid import Grid, read_grid
from manycell.config.rules import Index, Rule
from manycell.config.settings import PROJECT, SETTINGS, Project, Settings
from manycell.platforms.platform import Platform
from manycell.system.errors import MatrixError, UsageError

NAMES = ("matrix.yaml", "matrix.yml")
SPARE_KEY = ("x-", ".")
"""Top-level keys that start like this are ignored, as a place for anchors."""


class _Kept:
    """A part of the file that has a reader of its own."""

    def read(self, node: Node, name: str) -> Node:
        return node

    def schema(self) -> Schema:
        return {}


_KEPT = (_Kept(), "")
_TOP = shapes.Section({"matrix": _KEPT, "overrides": _KEPT, **SETTINGS.fields, **PROJECT.fields})
_OVERRIDE = shapes.Section({"when": _KEPT, **SETTINGS.fields})


class Matrix(Struct, frozen=True):
    path: Path
    host: Platform
    grid: Grid
    all_cells: list[Cell]
    warnings: list[str]
    project: Project
    base: dict[str, Any]
    overrides: list[tuple[Rule, dict[str, Any]]]

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def cells(self) -> list[Cell]:
        return [cell for cell in self.all_cells if not cell.pruned]

    def settings(self, cell: Cell) -> Settings:
        values = self.base
        for rule, change in self.overrides:
            if rule.matches(cell):
                values = shapes.merge(values, change)
        return msgspec.convert(shapes.fill(values, cell.axes), Settings)


def find(given: Path | None, start: Path) -> Path:
    """The file that `-c` names, or the nearest one at or above `start`."""
    if given and not given.is_dir():
        return given
    for folder in [given] if given else [start, *start.parents]:
        for name in NAMES:
            if (folder / name).exists():
                return folder / name
    raise UsageError(
        f"there is no matrix.yaml in {given or f'{start} or above it'}. "
        "Name one with -c FILE, or write one with `manycell init`."
    )


def load(path: Path, host: Platform) -> Matrix:
    try:
        with path.open("rb") as file:
            data = file.read(document.MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    return read(data, path, host)


def read(data: bytes, path: Path, host: Platform) -> Matrix:
    try:
        return _read(data, path, host)
    except MatrixError as error:
        raise _real_cause(error, data, path, host) from None


def _real_cause(error: MatrixError, data: bytes, path: Path, host: Platform) -> MatrixError:
    """A character that cannot be seen, if the file's error is another one without it."""
    from manycell.config import pasted

    text = data[: document.MAX_BYTES].decode(json.detect_encoding(data), "replace")
    if "\ufffd" in text or len(data) > document.MAX_BYTES:
        return error
    for suspect, mended in itertools.islice(pasted.suspects(text, str(path)), 20):
        try:
            _read(mended.encode(), path, host)
        except MatrixError as other:
            if str(other) == str(error):
                continue
        return suspect
    return error


def _read(data: bytes, path: Path, host: Platform) -> Matrix:
    root = document.parse(data, str(path))
    if not isinstance(root, document.Mapping):
        raise root.error("this is no matrix file. Start it with `matrix:`, or run `manycell init`.")
    used = {key: entry for key, entry in root.entries.items() if not key.startswith(SPARE_KEY)}
    base = _TOP.read(document.Mapping(root.file, root.line, used), "the file")
    _check_compilers(base, root)
    empty = document.Scalar(root.file, 1, "", True)
    grid = read_grid(base.pop("matrix", empty), base.get("compilers", {}))
    overrides = [_override(node, grid) for node in shapes.items(base.pop("overrides", empty))]
    project = {key: base.pop(key) for key in PROJECT.fields if key in base}
    cells, warnings = expand(grid, host, root.file)
    index = Index([cell for cell in cells if not cell.pruned])
    unused = [rule.line for rule, _ in overrides if not index.matching(rule)]
    warnings += [f"{root.file}:{line}: this `when` matches no cell." for line in unused]
    absolute = path.absolute().parent.resolve() / path.name
    settled = msgspec.convert(shapes.fill(project, {}), Project)
    return Matrix(absolute, host, grid, cells, warnings, settled, base, overrides)


def _override(node: Node, grid: Grid) -> tuple[Rule, dict[str, Any]]:
    change = _OVERRIDE.read(node, "overrides")
    if "when" not in change:
        raise node.error("this override names no axis. Add one, such as `when: {os: windows}`.")
    _check_compilers(change, node)
    return grid.read_rule(change.pop("when"), "when"), change


def _check_compilers(values: dict[str, Any], parent: Node) -> None:
    for name, compiler in values.get("compilers", {}).items():
        key = shapes.entries(shapes.entries(parent, "")["compilers"][1], "")[name][0]
        if COMPILER.value(name.lower()).is_built_in:
            raise key.error(f"'{name}' is a built-in compiler. Call yours 'my-{name}', say.")
        if "c" not in compiler:
            raise key.error(f"the compiler '{name}' has no path. Write `{name}: /path/to/cc`.")
