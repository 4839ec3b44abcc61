"""What a built wheel needs, and what it provides."""

import re
import zipfile
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from manycell.system.errors import StageError, suggest

_EXTRA = re.compile(r"""extra\s*==\s*["']([^"']+)["']""")


def dependencies(wheel: Path, extras: Iterable[str]) -> list[str]:
    """Requirement lines. Their other markers stay, for the target's Python to decide."""
    metadata = next(iter(distributions(path=[str(wheel)]))).metadata
    known = list(map(canonicalize_name, metadata.get_all("Provides-Extra", [])))
    chosen = [canonicalize_name(extra) for extra in extras]
    for extra in set(chosen) - set(known):
        raise StageError(f"the package has no extra '{extra}'. {suggest(extra, known)}")
    lines = []
    own = canonicalize_name(metadata["Name"])
    # An extra can name other extras of the same package, so `chosen` grows meanwhile.
    chosen.insert(0, canonicalize_name(""))
    for extra in chosen:
        for line in metadata.get_all("Requires-Dist", []):
            if extra in ([*map(canonicalize_name, _EXTRA.findall(line))] or chosen[:1]):
                if canonicalize_name((parsed := Requirement(line)).name) != own:
                    lines.append(_EXTRA.sub('python_version > "0"', line))
                else:
                    chosen += sorted(set(map(canonicalize_name, parsed.extras)) - set(chosen))
    return lines


def installed_files(wheel: Path, site_packages: Path) -> list[Path]:
    found = distributions(name=wheel.name.partition("-")[0], path=[str(site_packages)])
    return [site_packages / file for each in found for file in each.files or ()]


def top_level_names(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        firsts = {name.partition("/")[0] for name in archive.namelist()}
    modules = (name for name in firsts if not name.endswith(("-info", ".data", ".libs")))
    return sorted(filter(str.isidentifier, {name.partition(".")[0] for name in modules}))
