"""The reading of uv's output, to learn which packages it speaks of."""

import re

from packaging.utils import canonicalize_name

_LACKS_WHEEL = re.compile(
    # As in "Wheels are required for `numpy`" or "we only found wheels for `numpy`".
    r"(?:[Ww]heels are required for|[Ww]heels are available for|wheels? for) `(?P<in_hint>[\w.-]+)`"
    # As in "numpy==2.1 has no usable wheels" or "all versions of numpy have no wheels".
    r"|(?P<in_cause>[\w.-]+)\S*\s+ha(?:s|ve)\s+no\s+(?:usable\s+)?wheels"
)
# As in "Failed to build `numpy==2.1`".
_FAILED_BUILD = re.compile(r"Failed to (?:download and )?build `([\w.-]+)")
# As in "      Built numpy==2.1".
_FINISHED_BUILD = re.compile(r"(?m)^ *Built ([\w.-]+)")
# As in " + numpy==2.1".
_ADDED_PACKAGE = re.compile(r"(?m)^ \+ ([\w.-]+)==")


def list_packages_without_wheels(output: str) -> list[str]:
    """Return the normalised names of the packages for which uv has found no fitting wheel."""
    matches = _LACKS_WHEEL.finditer(output)
    return [canonicalize_name(match["in_hint"] or match["in_cause"]) for match in matches]


def find_failed_build(output: str) -> str | None:
    """Return the name of the package that uv could not build, if there is one."""
    match = _FAILED_BUILD.search(output)
    return match[1] if match else None


def list_built_packages(output: str) -> set[str]:
    """Return the normalised names of the packages that uv has just built from source."""
    return {canonicalize_name(name) for name in _FINISHED_BUILD.findall(output)}


def list_added_packages(output: str) -> list[str]:
    """Return the names of the packages that uv has installed, or in a dry run would install."""
    return _ADDED_PACKAGE.findall(output)
