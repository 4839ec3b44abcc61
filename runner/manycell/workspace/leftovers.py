"""Recognising what tools and builds have left in a project's folder."""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from manycell.artifacts import magic
from manycell.workspace import file_kinds

TOOL_FOLDERS = frozenset(
    """.hg .svn .nox .tox .eggs __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis
    .benchmarks .import_linter_cache""".split()  # noqa: SIM905
)
_MARKERS = frozenset(("pyvenv.cfg", "conda-meta", "CMakeCache.txt", "meson-private"))
_SETUPTOOLS_OUTPUT = ("lib.", "temp.", "bdist.")
_REPORT_MARKERS = frozenset(("manycell-files.txt", ".manycell-lock"))
_IN_REPORTS = re.compile(
    r"\..*|cells|history|manycell-files.txt|(index|junit|summary|results|events|timings|benchmarks"
    r"|compare)\.(html|xml|md|jsonl?)\b.*"
)
_NO_DATA = re.compile(
    r".*(\.(o|lo|la|lai|d|Po|Plo|trs|pyc|pyo|gcda|gcno|dSYM|pdb|egg-info|whl|sw[op]|orig|rej)|~)"
    r"|\.(deps|libs|dirstamp|cache|idea|vscode|vs|DS_Store|coverage.*)|autom4te\.cache|CMakeFiles"
    r"|test-suite\.log"
    r"|node_modules|htmlcov|Testing|tags|TAGS|compile_commands\.json|config\.(status|cache|log)"
)
# What autotools, and CMake in the source folder, write under the same name in every project.
_FROM_CONFIGURING = re.compile(
    r"Makefile(\.in)?|configure|config\.(guess|sub)|.*\.h\.in|stamp-h\d*|aclocal\.m4|lt.*\.m4"
    r"|libtool(\.m4)?|ltmain\.sh|compile|depcomp|install-sh|missing|test-driver|ar-lib|ylwrap"
    r"|CMakeCache\.txt|(cmake_install|CTestTestfile|CPack\w*Config)\.cmake|build\.ninja|\.ninja_\w+"
)
_TEMPLATE = re.compile(r"(.+)\.(in|cmakein|cmake)")
_LIBRARY = re.compile(r"\.(a|lib|dll|dylib|so[.\d]*)$")
_MOST_LOOKED_AT = 200
_MOST_LISTED = 3


def find_output_marker(folder: str, names: Collection[str]) -> str | None:
    """Return the entry which shows that a folder is a virtualenv or a build's, if it is one."""
    # A build in the source folder leaves its marks among the sources.
    if "CMakeLists.txt" in names:
        return None
    for name in _MARKERS.intersection(names):
        return name
    if os.path.basename(folder) == "build":
        for name in names:
            if name.startswith(_SETUPTOOLS_OUTPUT) and os.path.isdir(f"{folder}/{name}"):
                return name
    return None


def list_template_results(paths: Iterable[str]) -> set[str]:
    """Return the base names of the files that CMake would make from the templates among these."""
    templates = (_TEMPLATE.fullmatch(os.path.basename(path)) for path in paths)
    return {template[1] for template in templates if template}


def find_reports(names: Collection[str]) -> set[str]:
    """Return the entries of a folder that are manycell's own reports."""
    if _REPORT_MARKERS.isdisjoint(names):
        return set()
    return set(filter(_IN_REPORTS.fullmatch, names))


def looks_vendored(path: str, neighbours: Collection[str]) -> bool:
    """Return whether a compiled file is a library, in a folder where no build seems to work."""
    if not _LIBRARY.search(path) or "/.libs/" in path:
        return False
    for name in neighbours:
        is_compilable = file_kinds.is_source(name) and not file_kinds.is_header(name)
        if (
            is_compilable
            or file_kinds.is_build_script(name)
            or name.endswith((".o", ".obj", ".py"))
        ):
            return False
    return True


def list_data(path: str) -> list[str]:
    """Return what tests may miss of an ignored file or folder: nothing, if a tool has made it.

    A folder of many files stands for them, with a slash at its end.
    """
    if not os.path.isdir(path):
        return [] if _is_output_file(path) else [path]
    if _is_named_like_output(os.path.basename(path)):
        return []
    files = list(itertools.islice(walk_data(path), _MOST_LOOKED_AT))
    if any(file.endswith(".o") and magic.is_compiler_output(file) for file in files):
        return []
    data = [file for file in files if not _is_output_file(file)]
    return data if len(data) <= _MOST_LISTED else [f"{path}/"]


def is_build_folder(folder: Path) -> bool:
    """Return whether a folder holds only what a tool has made."""
    return not list_data(folder.as_posix())


def _is_output_file(path: str) -> bool:
    folder, name = os.path.split(path)
    if _is_named_like_output(name) or _FROM_CONFIGURING.fullmatch(name):
        return True
    # It is a template's result, libtool's script that starts the real program, or Automake's log.
    origins = [f"{path}.in", f"{path}.cmake", f"{folder}/.libs/{name}"]
    if name.endswith(".log"):
        origins.append(f"{path.removesuffix('.log')}.trs")
    return any(map(os.path.exists, origins)) or magic.is_compiler_output(path)


def _is_named_like_output(name: str) -> bool:
    return name in TOOL_FOLDERS or bool(_NO_DATA.fullmatch(name))


def walk_data(top: str) -> Iterator[str]:
    """Yield the files below a folder, without the folders that tools have made."""
    for folder, folders, files in os.walk(top):
        names = [*folders, *files]
        if find_output_marker(folder, names):
            folders.clear()
            continue
        own = {".git", ".manycell", *find_reports(names)}
        kept = (name for name in folders if name not in own and not _is_named_like_output(name))
        folders[:] = sorted(kept)
        for name in sorted(set(files) - own):
            yield Path(folder, name).as_posix()
