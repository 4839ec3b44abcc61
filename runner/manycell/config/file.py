"""Finding and reading a whole matrix file."""

import itertools
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from manycell.axes import COMPILER, Cell
from manycell.config.document import MAX_BYTES, detect_encoding, parse_document
from manycell.config.expansion import expand_grid
from manycell.config.grid import Grid, read_grid
from manycell.config.nodes import (
    MappingNode,
    Node,
    create_null_node,
    expect_mapping,
    flatten_items,
)
from manycell.config.pasted import find_paste_artifacts
from manycell.config.raw_settings import (
    RawSettings,
    fill_templates,
    list_placeholders,
    merge_settings,
)
from manycell.config.rules import CellIndex, Rule
from manycell.config.settings import PROJECT_SHAPE, SETTINGS_SHAPE, ProjectSettings, Settings
from manycell.config.shapes import SectionField, SectionShape, UnreadShape
from manycell.platforms.platform import Platform
from manycell.system.errors import MatrixError, UsageError

MATRIX_FILE_NAMES = ("matrix.yaml", "matrix.yml")
"""The names under which a matrix file is looked for."""
_IGNORED_KEY_PREFIXES = ("x-", ".")
"""Top-level keys that start like this are ignored, so that the user has a place for anchors."""
_MAX_PASTE_ARTIFACTS = 20
"""How many are tried as the cause of an error. Each try reads the file again."""

_UNREAD_FIELD = SectionField(UnreadShape(), help="")
_FILE_SHAPE = SectionShape(
    {
        "matrix": _UNREAD_FIELD,
        "overrides": _UNREAD_FIELD,
        **SETTINGS_SHAPE.fields,
        **PROJECT_SHAPE.fields,
    }
)
_OVERRIDE_SHAPE = SectionShape({"when": _UNREAD_FIELD, **SETTINGS_SHAPE.fields})


class SettingsOverride(NamedTuple):
    """An entry of `overrides:`, which changes the settings of the cells that a rule matches."""

    when: Rule
    changes: RawSettings


class Matrix(Struct, frozen=True):
    """The contents of a matrix file, with its cells as they come out on one host."""

    path: Path
    """The file's absolute path."""
    host: Platform
    grid: Grid
    all_cells: list[Cell]
    """Every cell in order, including the pruned ones."""
    warnings: list[str]
    project: ProjectSettings
    base_settings: RawSettings
    """The settings at the top level of the file, which the overrides change."""
    overrides: list[SettingsOverride]

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def cells(self) -> list[Cell]:
        """The cells that are not pruned."""
        return [cell for cell in self.all_cells if not cell.pruned]

    def resolve_settings(self, cell: Cell) -> Settings:
        """Return a cell's settings, with its overrides applied and each `{axis}` filled in."""
        raw_settings = self.base_settings
        for override in self.overrides:
            if override.when.matches(cell):
                raw_settings = merge_settings(raw_settings, override.changes)
        absent_axes = [name for name in self.grid.include_only_axes if name not in cell.axes]
        return msgspec.convert(fill_templates(raw_settings, cell.axes, absent_axes), Settings)


def find_matrix_file(given: Path | None, start: Path) -> Path:
    """Return the matrix file that `-c` has `given`, or else the nearest one at or above `start`.

    `given` may also be the folder that holds the file.
    """
    if given and not given.is_dir():
        return given

    folders = [given] if given else [start, *start.parents]
    for folder in folders:
        for name in MATRIX_FILE_NAMES:
            if (folder / name).exists():
                return folder / name

    searched = str(given) if given else f"{start} or above it"
    raise UsageError(
        f"there is no matrix.yaml in {searched}. "
        "Name one with -c FILE, or write one with `manycell init`."
    )


def load_matrix(path: Path, host: Platform) -> Matrix:
    """Read the matrix file at `path`."""
    try:
        str(path.absolute()).encode()
    except UnicodeEncodeError:
        raise UsageError(
            f"the path {str(path.absolute())!a} is not UTF-8, so no report could hold it. "
            "Rename the folder."
        ) from None
    try:
        with path.open("rb") as file:
            # One byte more is enough to tell that a file is too large.
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    return parse_matrix(data, path, host)


def parse_matrix(data: bytes, path: Path, host: Platform) -> Matrix:
    """Return the matrix that `data` describes, as the contents of the file at `path`."""
    try:
        return _build_matrix(data, path, host)
    except MatrixError as error:
        raise _find_real_cause(error, data, path, host) from None


def _find_real_cause(error: MatrixError, data: bytes, path: Path, host: Platform) -> MatrixError:
    """Return an error about a paste artifact if one has caused `error`, or else `error` itself.

    An artifact is often invisible, which makes the error that it causes baffling. It counts as the
    cause if the file has another error, or none, once the artifact is mended.
    """
    if len(data) > MAX_BYTES:
        return error
    text = data.decode(detect_encoding(data), "replace")
    if "\N{REPLACEMENT CHARACTER}" in text:
        return error

    artifacts = find_paste_artifacts(text, str(path))
    for artifact in itertools.islice(artifacts, _MAX_PASTE_ARTIFACTS):
        try:
            _build_matrix(artifact.mended_text.encode(), path, host)
        except MatrixError as remaining_error:
            if str(remaining_error) == str(error):
                continue
        return artifact.error
    return error


def _build_matrix(data: bytes, path: Path, host: Platform) -> Matrix:
    file_name = str(path)
    root = parse_document(data, file_name)
    settings = _read_top_level(root)

    # Take out what is not a setting of the cells.
    matrix_node = settings.pop("matrix", create_null_node(file_name))
    overrides_node = settings.pop("overrides", create_null_node(file_name))
    project_settings = {}
    for key in PROJECT_SHAPE.fields:
        if key in settings:
            project_settings[key] = settings.pop(key)

    grid = read_grid(
        matrix_node,
        named_compilers=list(settings.get("compilers", {})),
        placeholders=list_placeholders(settings),
    )
    overrides = [_read_override(node, grid) for node in flatten_items(overrides_node)]
    expansion = expand_grid(grid, host, file_name)
    override_warnings = _list_override_warnings(overrides, expansion.cells, file_name)
    return Matrix(
        # Links are resolved in the folder's path only, so a linked file belongs where its link is.
        path=path.absolute().parent.resolve() / path.name,
        host=host,
        grid=grid,
        all_cells=expansion.cells,
        warnings=expansion.warnings + override_warnings,
        project=msgspec.convert(fill_templates(project_settings, axes={}), ProjectSettings),
        base_settings=settings,
        overrides=overrides,
    )


def _read_top_level(root: Node) -> RawSettings:
    """Return the values of the file's top-level keys. `matrix` and `overrides` are still nodes."""
    if not isinstance(root, MappingNode):
        raise root.build_error(
            "this is no matrix file. Start it with `matrix:`, or run `manycell init`."
        )
    entries = {
        key: entry
        for key, entry in root.entries.items()
        if not key.startswith(_IGNORED_KEY_PREFIXES)
    }
    settings = _FILE_SHAPE.read(MappingNode(root.file, root.line, entries), "the file")
    _check_named_compilers(settings, root)
    return settings


def _read_override(node: Node, grid: Grid) -> SettingsOverride:
    changes = _OVERRIDE_SHAPE.read(node, "overrides")
    if "when" not in changes:
        raise node.build_error(
            "this override names no axis. Add one, such as `when: {os: windows}`."
        )
    _check_named_compilers(changes, node)
    when_node = changes.pop("when")
    return SettingsOverride(grid.read_rule(when_node, "when"), changes)


def _check_named_compilers(settings: RawSettings, settings_node: Node) -> None:
    """Refuse an entry of `compilers:` that has a built-in name or no path.

    `settings_node` is the mapping that `settings` were read from. It gives the errors their lines.
    """
    if "compilers" not in settings:
        return
    compilers_node = expect_mapping(settings_node, "the file")["compilers"].value
    for name, entry in expect_mapping(compilers_node, "compilers").items():
        if COMPILER.convert(name.lower()).is_built_in:
            raise entry.key.build_error(
                f"'{name}' is a built-in compiler. Call yours 'my-{name}', say."
            )
        if "c" not in settings["compilers"][name]:
            raise entry.key.build_error(
                f"the compiler '{name}' has no path. Write `{name}: /path/to/cc`."
            )


def _list_override_warnings(
    overrides: list[SettingsOverride], all_cells: list[Cell], file_name: str
) -> list[str]:
    """Return a warning for each override that matches no cell that runs."""
    index = CellIndex([cell for cell in all_cells if not cell.pruned])
    return [
        f"{file_name}:{override.when.line}: this `when` matches no cell."
        for override in overrides
        if not index.find_positions(override.when)
    ]
