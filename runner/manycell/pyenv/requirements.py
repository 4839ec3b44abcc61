"""Requirement lines, with the files that they include and the local packages that they name."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from manycell.system import trees
from manycell.system.errors import StageError
from manycell.system.files import read_text
from manycell.system.keys import compute_key, stamp_file
from manycell.workspace.copy import CellCopy

REQUIREMENTS_FILE = "requirements.txt"
"""The name of the file in which uv is given the lines."""

# A comment starts at a "#" that is first in its line or follows a space. A URL can hold one too.
_COMMENT = re.compile(r"(^|\s)#.*")
# A line that includes another file, such as "-r tests.txt" or "--constraint=pins.txt".
_INCLUDE = re.compile(r"(?P<option>-r|--requirement|-c|--constraint)[\s=]*(?P<file>.+)")
# A line that names a path, such as "-e ./plugin[test]", in which the group is "./plugin".
_LOCAL_PATH = re.compile(
    r"""
    (?: -e\s* | --editable[\s=]+ )?
    (?P<path>
        (?: \.              # ./plugin or ../plugin
          | /               # /opt/plugin
          | [\w.-]+/        # libs/plugin
          | [A-Za-z]:\\     # C:\plugin
          | [\w.+-]+\.whl   # plugin-1.0-py3-none-any.whl
        )
        [^;\[]*             # the rest, up to the extras or the markers
    )
    """,
    re.VERBOSE,
)


class Requirements(Struct, frozen=True):
    """The packages to install into a virtualenv, as lines of a requirements file."""

    lines: tuple[str, ...]
    folder: Path
    """The folder at which relative paths in the lines start."""
    for_building: bool = False
    """Whether these are a build's requirements, for which an older version will do if need be.

    Projects build with `numpy>=2` only so that their wheels run elsewhere, as a cell's never do.
    """
    copy: CellCopy | None = None
    """The cell's copy of the project, if `folder` lies in one."""

    @property
    def key(self) -> str:
        """A hash of the lines and the included files, which is the same on every machine."""
        return compute_key(list(self._read_all_lines()))

    @property
    def local_stamp(self) -> str:
        """A hash that changes with any local folder or wheel that a line names."""
        stamps = [self._stamp_package(path) for path in self._find_local_packages()]
        if self.copy and self.is_editable:
            # An editable package stays in the cell's copy, with all that its build has left there.
            return compute_key(stamps, self.copy.instance_id, self.copy.folders.copy)
        return compute_key(stamps)

    @property
    def has_folder(self) -> bool:
        """Whether a line names a local folder, whose package the installer will build there."""
        return any(path.is_dir() for path in self._find_local_packages())

    @property
    def is_editable(self) -> bool:
        """Whether the lines name a local folder and ask for an editable installation."""
        if not self.has_folder:
            return False
        return any(line.startswith(("-e", "--editable")) for line in self._read_all_lines())

    def list_paths(self) -> list[Path]:
        """Return the files and folders that the lines name, as far as they can be read."""
        included_files: set[Path] = set()
        packages = []
        with suppress(StageError):
            lines = _expand_includes(self.lines, self.folder, included_files)
            packages = list(_find_local_paths(lines, self.folder))
        return [*included_files, *packages]

    def write_uv_arguments(self, output_folder: Path) -> list[str]:
        """Write the lines to a file in `output_folder`, and return the arguments for uv.

        uv must run in `self.folder`.
        """
        plain_lines = []
        include_options = []
        for line in self.lines:
            include = _INCLUDE.fullmatch(line.strip())
            if include:
                # Inside the file, uv would take this path as relative to `output_folder`.
                include_options += [include["option"], _strip_quotes(include["file"])]
            else:
                plain_lines.append(line)
        file = output_folder / REQUIREMENTS_FILE
        file.write_text("\n".join(plain_lines) + "\n", "utf-8")

        arguments = ["-r", str(file), *include_options]
        if self.has_folder:
            # uv would keep a folder's wheel although its sources have changed.
            arguments.append("--no-cache")
        return arguments

    def _read_all_lines(self) -> Iterator[str]:
        return _expand_includes(self.lines, self.folder, included_files=set())

    def _find_local_packages(self) -> Iterator[Path]:
        return _find_local_paths(self._read_all_lines(), self.folder)

    def _stamp_package(self, package: Path) -> object:
        """Return a value that changes with any file of a local folder or wheel."""
        if self.copy and package.is_relative_to(self.copy.folders.copy):
            return self.copy.mirror.list_versions(package)
        files = [file for file in trees.walk_files(package) if not _is_left_by_pip(file, package)]
        return [(file, stamp_file(file)) for file in files]


def _expand_includes(
    lines: Iterable[str], folder: Path, included_files: set[Path]
) -> Iterator[str]:
    """Yield each line without its comment, followed by the lines of any file that it includes.

    Each such file is added to `included_files`, and is not read again.
    """
    for raw_line in lines:
        line = _COMMENT.sub("", raw_line).strip()
        yield line
        include = _INCLUDE.fullmatch(line)
        if not include or "://" in line:
            continue
        file = (folder / _strip_quotes(include["file"])).resolve()
        if file not in included_files:
            included_files.add(file)
            yield from _expand_includes(_read_requirements_file(file), file.parent, included_files)


def _strip_quotes(text: str) -> str:
    return text.strip("\"'")


def _read_requirements_file(file: Path) -> list[str]:
    try:
        return read_text(file).splitlines()
    except OSError as error:
        raise StageError(f"cannot read {file}: {error.strerror}. Correct `deps`") from None


def _find_local_paths(lines: Iterable[str], folder: Path) -> Iterator[Path]:
    """Yield each existing folder or wheel that a line names."""
    for line in lines:
        match = _LOCAL_PATH.match(_extract_location(line))
        if not match:
            continue
        path = folder / match["path"].strip()
        if path.exists():
            yield Path(os.path.normpath(path))


def _extract_location(line: str) -> str:
    """Return the path in a line such as "name @ ./path" or "file:///path", or else the line."""
    after_scheme = line.partition("file://")[2]
    if after_scheme:
        return unquote(after_scheme)
    return line.rpartition(" @ ")[2]


def _is_left_by_pip(file: Path, package: Path) -> bool:
    """Return whether a file is one of those that building a package leaves in its folder."""
    parts = file.relative_to(package).parts
    if parts and parts[0] == "build":
        return True
    return any(part.endswith(".egg-info") for part in parts)
