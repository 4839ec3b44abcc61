"""A Python project's own metadata, read without running any of the project's code."""

import re
from contextlib import suppress
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from manycell.system.files import read_text

_REQUIRES_PYTHON_PATTERNS = {
    # As in `requires-python = ">=3.10"`.
    "pyproject.toml": r"""(?m)^requires-python\s*=\s*["'](.*?)["']""",
    # As in `python_requires = >=3.10`.
    "setup.cfg": r"(?m)^python_requires\s*=(.*)",
    # As in `setup(python_requires=">=3.10")`.
    "setup.py": r"""python_requires\s*=\s*["'](.*?)["']""",
}


def read_supported_pythons(source: Path) -> SpecifierSet:
    """Return the versions of Python that the project in a folder supports, by default all."""
    for file_name, pattern in _REQUIRES_PYTHON_PATTERNS.items():
        with suppress(OSError, InvalidSpecifier):
            match = re.search(pattern, read_text(source / file_name))
            if match:
                return SpecifierSet(match[1].strip())
    return SpecifierSet()
