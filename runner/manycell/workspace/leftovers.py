"""Recognising the files that tools and earlier builds have left in a project's folder."""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from manycell.artifacts import magic
from manycell.workspace import file_kinds

TOOL_FOLDERS = frozenset(
    {
        ".benchmarks",
        ".eggs",
        ".hg",
        ".hypothesis",
        ".import_linter_cache",
        ".mypy_cache",
        ".nox",
        ".pytest_cache",
        ".ruff_cache",
        ".svn",
        ".tox",
        "__pycache__",
    }
)
"""The names of folders that belong to a tool, wherever they lie."""

_OUTPUT_MARKERS = ("pyvenv.cfg", "conda-meta", "CMakeCache.txt", "meson-private")
"""The entries which show that the folder around them is an environment or a build folder."""
_SETUPTOOLS_FOLDER_PREFIXES = ("lib.", "temp.", "bdist.")

_REPORT_MARKERS = frozenset({"manycell-files.txt", ".manycell-lock"})
"""The entries which show that manycell has written its reports into a folder."""
_REPORT_NAME = re.compile(
    r"""
    \..*    # any hidden file
    | cells | history | manycell-files\.txt
    | (index|junit|summary|results|events|timings|benchmarks|compare|comparison)
      \.(html|xml|md|jsonl?)\b.*
    """,
    re.VERBOSE,
)

_TOOL_OUTPUT_NAME = re.compile(
    r"""
    # Compilers and coverage
    .*\.(o|d|gcda|gcno|dSYM|pdb)
    # Autotools
    | .*\.(lo|la|lai|Po|Plo|trs) | \.(deps|libs|dirstamp)
    | autom4te\.cache | config\.(status|cache|log) | test-suite\.log
    # CMake
    | CMakeFiles | Testing | compile_commands\.json
    # Python and JavaScript
    | .*\.(pyc|pyo|egg-info|whl) | \.coverage.* | htmlcov | node_modules
    # Editors, patch and the desktop
    | .*~ | .*\.(sw[op]|orig|rej) | \.(cache|idea|vscode|vs|DS_Store) | tags | TAGS
    """,
    re.VERBOSE,
)
"""The names of files and folders that tools make, and that are never a test's data."""

_CONFIGURE_OUTPUT_NAME = re.compile(
    r"""
    # Autoconf and Automake
    Makefile(\.in)? | configure | config\.(guess|sub) | .*\.h\.in | stamp-h\d* | aclocal\.m4
    | compile | depcomp | install-sh | missing | test-driver | ar-lib | ylwrap
    # Libtool
    | lt.*\.m4 | libtool(\.m4)? | ltmain\.sh
    # CMake, when it is run in the source folder
    | CMakeCache\.txt | (cmake_install|CTestTestfile|CPack\w*Config)\.cmake
    | build\.ninja | \.ninja_\w+
    """,
    re.VERBOSE,
)
"""The names of the files that configuring writes in every project."""

# Examples: config.h.in, config.h.cmake
_TEMPLATE_NAME = re.compile(r"(?P<result>.+)\.(in|cmakein|cmake)")
# Examples: libz.a, libz.so.1.3
_LIBRARY_SUFFIX = re.compile(r"\.(a|lib|dll|dylib|so[.\d]*)$")

_MAX_FILES_INSPECTED = 200
"""How many files of an ignored folder are looked at to tell whether it holds data."""
_MAX_FILES_LISTED = 3
"""If an ignored folder holds more data files than this, the folder is listed in their place."""


def find_output_marker(folder: str, names: Collection[str]) -> str | None:
    """Return the entry which shows that a folder is a virtualenv or a build folder, if it is one.

    `names` are the entries of the folder.
    """
    # A build in the source folder leaves its markers among the sources.
    if "CMakeLists.txt" in names:
        return None
    for marker in _OUTPUT_MARKERS:
        if marker in names:
            return marker
    if os.path.basename(folder) == "build":
        for name in names:
            if name.startswith(_SETUPTOOLS_FOLDER_PREFIXES) and os.path.isdir(f"{folder}/{name}"):
                return name
    return None


def list_template_results(paths: Iterable[str]) -> set[str]:
    """Return the base names of the files that CMake would make from the templates in `paths`."""
    results = set()
    for path in paths:
        match = _TEMPLATE_NAME.fullmatch(os.path.basename(path))
        if match:
            results.add(match["result"])
    return results


def find_reports(names: Collection[str]) -> set[str]:
    """Return those of a folder's entries that are manycell's own reports."""
    if _REPORT_MARKERS.isdisjoint(names):
        return set()
    return {name for name in names if _REPORT_NAME.fullmatch(name)}


def is_likely_vendored(path: str, sibling_names: Collection[str]) -> bool:
    """Return whether a compiled file is a library in a folder where no build seems to work."""
    if not _LIBRARY_SUFFIX.search(path):
        return False
    is_made_by_libtool = "/.libs/" in path
    if is_made_by_libtool:
        return False
    return not any(_is_sign_of_build(name) for name in sibling_names)


def _is_sign_of_build(name: str) -> bool:
    """Return whether a file suggests that a build writes into the folder around it."""
    return (
        file_kinds.is_translation_unit(name)
        or file_kinds.is_build_script(name)
        or name.endswith((".o", ".obj", ".py"))
    )


def list_data_files(path: str) -> list[str]:
    """Return the files at or below a path that may be test data, and are not a tool's output.

    If a folder holds many such files, return the folder alone, with a slash at its end.
    """
    if not os.path.isdir(path):
        return [] if _is_output_file(path) else [path]
    if _is_named_like_output(os.path.basename(path)):
        return []

    sample = list(itertools.islice(walk_skipping_tool_folders(path), _MAX_FILES_INSPECTED))
    has_objects = any(file.endswith(".o") and magic.is_compiler_output(file) for file in sample)
    if has_objects:
        return []
    data_files = [file for file in sample if not _is_output_file(file)]
    if len(data_files) > _MAX_FILES_LISTED:
        return [f"{path}/"]
    return data_files


def is_build_folder(folder: Path) -> bool:
    """Return whether a folder holds nothing but the output of tools."""
    return not list_data_files(folder.as_posix())


def _is_output_file(path: str) -> bool:
    """Return whether a tool seems to have made a file."""
    name = os.path.basename(path)
    if _is_named_like_output(name) or _CONFIGURE_OUTPUT_NAME.fullmatch(name):
        return True
    return _has_telltale_companion(path) or magic.is_compiler_output(path)


def _has_telltale_companion(path: str) -> bool:
    """Return whether another file nearby shows that this one is generated."""
    folder, name = os.path.split(path)
    companions = [
        # The file has been made from a template.
        f"{path}.in",
        f"{path}.cmake",
        # The file is libtool's wrapper script, which starts the real program.
        f"{folder}/.libs/{name}",
    ]
    if name.endswith(".log"):
        # The file is the log of an Automake test.
        companions.append(f"{path.removesuffix('.log')}.trs")
    return any(os.path.exists(companion) for companion in companions)


def _is_named_like_output(name: str) -> bool:
    return name in TOOL_FOLDERS or bool(_TOOL_OUTPUT_NAME.fullmatch(name))


def walk_skipping_tool_folders(top: str) -> Iterator[str]:
    """Yield the files below a folder, except for reports and the folders that tools have made."""
    for folder, subfolders, file_names in os.walk(top):
        names = [*subfolders, *file_names]
        if find_output_marker(folder, names):
            subfolders.clear()
            continue
        skipped = {".git", ".manycell", *find_reports(names)}
        # os.walk descends only into the folders that remain in this list.
        subfolders[:] = sorted(
            name for name in subfolders if name not in skipped and not _is_named_like_output(name)
        )
        for name in sorted(file_names):
            if name not in skipped:
                yield Path(folder, name).as_posix()
