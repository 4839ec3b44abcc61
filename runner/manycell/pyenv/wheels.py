"""The reading of a built wheel: what it needs, and what it provides."""

import re
import zipfile
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from manycell.system.errors import StageError, suggest_choice

# The marker that ties a requirement to an extra, as in `sphinx; extra == "docs"`.
_EXTRA_MARKER = re.compile(r"""extra\s*==\s*["']([^"']+)["']""")
_ALWAYS_TRUE_MARKER = 'python_version > "0"'
_NO_EXTRA = ""
"""The name that stands for the requirements that belong to no extra."""
_NON_MODULE_ENDINGS = ("-info", ".data", ".libs")


def list_dependencies(wheel: Path, extras: Iterable[str]) -> list[str]:
    """Return the requirement lines of a wheel and of the chosen extras.

    Markers other than `extra` stay in the lines, for the target's Python to decide.
    """
    metadata = next(iter(distributions(path=[str(wheel)]))).metadata
    package_name = canonicalize_name(metadata["Name"])
    declared_lines = metadata.get_all("Requires-Dist", [])
    chosen_extras = _normalize_names(extras)
    _check_extras_exist(chosen_extras, _normalize_names(metadata.get_all("Provides-Extra", [])))

    lines = []
    pending_extras = [_NO_EXTRA, *chosen_extras]
    seen_extras = set(pending_extras)
    while pending_extras:
        extra = pending_extras.pop(0)
        for line in _select_lines_of_extra(declared_lines, extra):
            requirement = Requirement(line)
            if canonicalize_name(requirement.name) == package_name:
                # An extra can include others, by requiring its own package with those extras.
                new_extras = set(_normalize_names(requirement.extras)) - seen_extras
                pending_extras.extend(sorted(new_extras))
                seen_extras.update(new_extras)
            else:
                lines.append(_EXTRA_MARKER.sub(_ALWAYS_TRUE_MARKER, line))
    return lines


def _normalize_names(names: Iterable[str]) -> list[str]:
    return [canonicalize_name(name) for name in names]


def _check_extras_exist(chosen_extras: list[str], known_extras: list[str]) -> None:
    for extra in chosen_extras:
        if extra not in known_extras:
            raise StageError(
                f"the package has no extra '{extra}'. {suggest_choice(extra, known_extras)}"
            )


def _select_lines_of_extra(lines: list[str], extra: str) -> list[str]:
    selected = []
    for line in lines:
        extras_of_line = _normalize_names(_EXTRA_MARKER.findall(line)) or [_NO_EXTRA]
        if extra in extras_of_line:
            selected.append(line)
    return selected


def list_installed_files(wheel: Path, site_packages: Path) -> list[Path]:
    """Return the files that installing a wheel has put into a virtualenv."""
    package_name = wheel.name.partition("-")[0]
    files = []
    for distribution in distributions(name=package_name, path=[str(site_packages)]):
        for file in distribution.files or ():
            files.append(site_packages / file)
    return files


def list_top_level_names(wheel: Path) -> list[str]:
    """Return the names of the top-level modules and packages in a wheel."""
    with zipfile.ZipFile(wheel) as archive:
        top_entries = {member.partition("/")[0] for member in archive.namelist()}
    names = set()
    for entry in top_entries:
        # An extension module has a name such as "_fast.abi3.so".
        name = entry.partition(".")[0]
        if name.isidentifier() and not entry.endswith(_NON_MODULE_ENDINGS):
            names.add(name)
    return sorted(names)
