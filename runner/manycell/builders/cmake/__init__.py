"""Building with CMake.

`system` has the build itself. This module has what it shares with other code that runs CMake.
"""

import re
from pathlib import Path

OLD_PROJECT_VARIABLES = {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"}
"""Without these CMake 4 refuses projects that ask for an old CMake, although nearly all work."""

INNER_TOOLCHAIN_FILE = "manycell-for-tests.cmake"
"""The name of the file in the build tree that serves tests which run CMake themselves."""

_SPECIAL_IN_QUOTES = re.compile(r'[\\"$]')


def quote_cmake_argument(*values: object) -> str:
    """Return one quoted argument in CMake's language. Several values become a list."""
    items = [value.as_posix() if isinstance(value, Path) else str(value) for value in values]
    escaped = _SPECIAL_IN_QUOTES.sub(r"\\\g<0>", ";".join(items))
    return f'"{escaped}"'


def get_inner_build_variables(tree: Path) -> dict[str, str]:
    """Return the variables with which a test that runs CMake itself builds for the cell."""
    toolchain_file = tree / INNER_TOOLCHAIN_FILE
    if not toolchain_file.exists():
        return {}
    return OLD_PROJECT_VARIABLES | {"CMAKE_TOOLCHAIN_FILE": toolchain_file.as_posix()}
