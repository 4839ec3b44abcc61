"""The sites of one traced build, their source files, and their names in any other build."""

import ast
import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from manycell.diagnosis.stacks import ProjectCode
from manycell.diagnosis.symbols import StackFrame
from manycell.driver.log import name_source
from manycell.instruments.tracing.compiling import SITES, UNTRACED_LOG
from manycell.instruments.tracing.sites import NO_COLUMN, Role, Site, get_unit, make_site_id
from manycell.model.results import Fact
from manycell.system.files import read_text
from manycell.workspace.folders import CellFolders

# Matches `/* "lib.pyx":12`, which Cython writes above the C code for that line.
_CYTHON_COMMENT = re.compile(r'\s*/\* "(?P<file>.+\.p(?:yx|xi|xd))":(?P<line>\d+)')


class SiteKey(NamedTuple):
    """The name of a site that is the same in every build of the source."""

    file: str
    line: int
    column: int
    role: Role
    ordinal: int
    """Its position among the sites that have all of the above in common."""
    total: int
    """How many of those there are.

    All that a macro expands to has one column. If it expands differently in two builds, this
    keeps any of its sites from being taken for another.
    """


class TracedCode:
    """The code that a trace was recorded from: the sites, and the source files behind them."""

    def __init__(self, folders: CellFolders, facts: Mapping[str, Fact]) -> None:
        self._folders = folders
        self._own_code = ProjectCode(folders)
        self._get_user_path = cache(self._find_user_path)
        self.get_lines = cache(_read_lines)
        """Returns the lines of a source file."""
        self.pointer_bytes = int(str(facts["pointer_bits"])) // 8
        self.char_signed = facts["char_signed"]
        self.sites = _read_site_tables(folders.work / SITES)
        """The sites by their ids."""
        self.functions = {site.function for site in self.sites.values()}
        """The names of the traced functions."""
        self.keys = self._compute_keys()
        """The key of each site that another build can be expected to have too, by its id."""

    def _compute_keys(self) -> dict[int, SiteKey]:
        ids_by_spot = defaultdict(list)
        for site_id, site in self.sites.items():
            if self._is_comparable(site):
                # A header's function may be compiled several times. Each copy is counted alone.
                function = make_site_id(get_unit(site_id), site.entry)
                ids_by_spot[function, site.file, site.line, site.column, site.role].append(site_id)
        keys = {}
        for site_ids in ids_by_spot.values():
            for ordinal, site_id in enumerate(site_ids):
                site = self.sites[site_id]
                keys[site_id] = SiteKey(
                    self.get_display_path(site.file),
                    site.line,
                    site.column,
                    site.role,
                    ordinal,
                    len(site_ids),
                )
        return keys

    def _is_comparable(self, site: Site) -> bool:
        """Return False for casts, addresses, made-up code and system headers, which all vary."""
        if site.column == NO_COLUMN or site.role in ("cast", "address"):
            return False
        return self.is_in_project(site)

    def is_in_project(self, site: Site) -> bool:
        """Return whether a site is in the project, or in what its build has generated."""
        return site.file.startswith(str(self._folders.work))

    def is_generated(self, site: Site) -> bool:
        """Return whether a site is in a file of the project that nobody has written by hand."""
        if not self.is_in_project(site):
            return False
        return self._is_from_cython(site.file) or not self._get_user_path(site.file)

    def list_idle_sources(self, sites_run: Collection[int]) -> set[str]:
        """Return the files of which no code has run, as the driver's log names them."""
        busy_units = set(map(get_unit, sites_run))
        all_files = set()
        busy_files = set()
        for site_id, site in self.sites.items():
            all_files.add(site.file)
            if get_unit(site_id) in busy_units:
                busy_files.add(site.file)
        return {name_source(file, str(self._folders.work)) for file in all_files - busy_files}

    @cached_property
    def untraced_sources(self) -> list[str]:
        """The paths of the sources that the cell's own compiler had to compile, without probes."""
        log = self._folders.work / UNTRACED_LOG
        entries = read_text(log).splitlines() if log.exists() else []
        # A build's own probes fail on purpose, and are gone by now.
        return sorted(filter(os.path.exists, set(map(ast.literal_eval, entries))))

    def may_be_untraced(self, function: str) -> bool:
        """Return whether a function without probes may be the project's own, and no library's."""
        # A call through a pointer, or one in C++, has no name to look for.
        if not function or function.startswith("_Z"):
            return bool(self.untraced_sources)
        call = re.compile(rf"\b{re.escape(function)}\s*\(")
        for source in self.untraced_sources:
            if any(map(call.search, self.get_lines(source))):
                return True
        return False

    def get_display_path(self, file: str) -> str:
        """Return a file's path as the user knows it, or else its base name."""
        return self._get_user_path(file) or file.rpartition("/")[2]

    def get_line(self, file: str, line: int) -> str:
        """Return the text of a line, or nothing if there is no such line."""
        lines = self.get_lines(file)
        if 1 <= line <= len(lines):
            return lines[line - 1]
        return ""

    def find_user_location(self, file: str, line: int) -> str:
        """Return FILE:LINE in a file that the user can edit, or nothing if there is none."""
        if self._is_from_cython(file):
            return self._find_cython_location(file, line)
        path = self._get_user_path(file)
        if not path:
            return ""
        return f"{path}:{line}"

    def _is_from_cython(self, file: str) -> bool:
        return "Generated by Cython" in self.get_line(file, 1)

    def _find_cython_location(self, file: str, line: int) -> str:
        """Return the place that Cython's last comment in the same C function names."""
        for text in reversed(self.get_lines(file)[:line]):
            is_end_of_function = text.startswith("}")
            if is_end_of_function:
                break
            comment = _CYTHON_COMMENT.match(text)
            if comment:
                return self._own_code.locate(StackFrame("", comment["file"], int(comment["line"])))
        return ""

    def _find_user_path(self, file: str) -> str:
        """Return a file's path relative to the matrix file, or nothing if it is not the user's."""
        path = self._own_code.locate(StackFrame("", file, 1)).removesuffix(":1")
        absolute = (self._folders.users_project / path).resolve()
        is_made_by_build = absolute.is_relative_to(self._folders.work)
        return "" if is_made_by_build else path


def _read_site_tables(folder: Path) -> dict[int, Site]:
    """Return the sites of all translation units. Each has a file that is named by its number."""
    sites = {}
    for file in folder.glob("*.json"):
        unit = int(file.stem)
        # A compiler that was stopped leaves its table empty.
        table = msgspec.json.decode(file.read_bytes() or b"[]", type=list[Site])
        for index, site in enumerate(table):
            sites[make_site_id(unit, index)] = site
    return sites


def _read_lines(file: str) -> list[str]:
    path = Path(file)
    if not path.is_file():
        return []
    return read_text(path).split("\n")
