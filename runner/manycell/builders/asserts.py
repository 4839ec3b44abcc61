"""Finding out whether `assert` checks anything.

With NDEBUG defined it does not, so a test that consists of asserts always passes.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from manycell.system.files import read_text
from manycell.workspace import file_kinds

# -DNDEBUG or -UNDEBUG, in any compiler's spelling. The group is the D or the U.
_NDEBUG_FLAG = re.compile(r"""(?:^|[\s'"])[-/]([DU]) ?NDEBUG\b""")
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
# `#define CHECK(x) assert(x)`, perhaps with `do {` before the assert. The group is the name.
_ASSERT_ALIAS = re.compile(r"#\s*define\s+(\w+)(?:\([^)]*\))?[\s\\(]+(?:do\s*\{[\s\\]*)?assert\b")
_MAIN_FUNCTION = re.compile(r"\bmain\s*\(")
_TEST_NAME = re.compile("test|check", re.IGNORECASE)


def defines_ndebug(command: str) -> bool:
    """Return whether a compiler's command defines NDEBUG. The last flag that names it decides."""
    actions = _NDEBUG_FLAG.findall(command)
    return bool(actions) and actions[-1] == "D"


def find_tests_using_assert(
    sources: Iterable[Path], headers: Iterable[Path], top: Path, *, any_program: bool
) -> list[str]:
    """Return the names, relative to `top`, of the test sources that rely on `assert`.

    A source is a test if its name says so. With `any_program`, so is each that has a `main`.
    `headers` are searched for macros that stand for `assert`.
    """
    code_by_test = _read_test_sources(sources, top, any_program=any_program)
    if not code_by_test:
        return []
    macros = ["assert", *_find_assert_aliases(headers)]
    macro_call = re.compile(rf"(?<![\w.])(?:{'|'.join(macros)})\s*\(")
    names = []
    for file, code in code_by_test.items():
        if macro_call.search(code) and not _undefines_ndebug(code):
            names.append(_name_source(file, top))
    return names


def _read_test_sources(sources: Iterable[Path], top: Path, *, any_program: bool) -> dict[Path, str]:
    """Return the code of each source that counts as a test."""
    code_by_test = {}
    for file in sources:
        if not file_kinds.is_source(file.name) or file_kinds.is_header(file.name):
            continue
        if _TEST_NAME.search(_name_source(file, top)):
            code_by_test[file] = _read_without_comments(file)
        elif any_program:
            code = _read_without_comments(file)
            if _MAIN_FUNCTION.search(code):
                code_by_test[file] = code
    return code_by_test


def _name_source(file: Path, top: Path) -> str:
    """Return a source's path from `top`, or only its base name if it lies elsewhere."""
    if file.is_relative_to(top):
        return file.relative_to(top).as_posix()
    return file.name


def _find_assert_aliases(files: Iterable[Path]) -> set[str]:
    """Return the names of the macros in any headers among the files that only call `assert`."""
    aliases = set()
    for file in files:
        if not file_kinds.is_header(file.name):
            continue
        code = _read_without_comments(file)
        if not _undefines_ndebug(code):
            aliases.update(_ASSERT_ALIAS.findall(code))
    return aliases


def _undefines_ndebug(code: str) -> bool:
    return "undef NDEBUG" in code


def _read_without_comments(file: Path) -> str:
    """Return the code in a C or C++ file, or an empty string if the file cannot be read."""
    try:
        text = read_text(file)
    except OSError:
        return ""
    return _COMMENT.sub("", text)
