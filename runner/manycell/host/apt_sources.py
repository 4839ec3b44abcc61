"""Where Debian's packages come from: the distribution's own entries in the host's apt settings."""

import itertools
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path

from manycell.system.errors import Unavailable
from manycell.system.files import read_text

SETTING = "MANYCELL_APT_SOURCES"
_FIELDS = ("types", "enabled", "uris", "suites", "components", "signed-by")


def lines(architecture: str, settings: Path = Path("/etc/apt")) -> list[str]:
    """The lines of a sources.list."""
    if chosen := os.environ.get(SETTING):
        return [line.strip() for line in re.split(r"[;\n]", chosen) if line.strip()]
    release = platform.freedesktop_os_release()
    codename = release.get("UBUNTU_CODENAME") or release.get("VERSION_CODENAME", "")
    if own := own_entries(settings, codename, architecture):
        return own
    raise Unavailable(
        f"this host's apt settings name no Debian or Ubuntu mirror; set {SETTING} to a line "
        "such as 'deb [signed-by=KEYRING] MIRROR bookworm main'"
    )


def own_entries(settings: Path, codename: str, architecture: str) -> list[str]:
    suites = {codename, f"{codename}-updates", f"{codename}-security"}
    found = []
    for key, uri, suite, components in _entries(settings):
        # Third parties reuse the distribution's suite names, but not its keys.
        own_key = re.search(r"/(debian|ubuntu)-archive-keyring\.", key)
        unkeyed = not key and (re.search(r"/(debian|ubuntu)[\w-]*/?$", uri) or "mirror+" in uri)
        wanted = [name for name in components if name in ("main", "universe")]
        if suite in suites and wanted and (own_key or (unkeyed and "ppa." not in uri)):
            options = f"[signed-by={key}] " if key else ""
            found.append(f"deb {options}{_for(architecture, uri)} {suite} {' '.join(wanted)}")
    return list(dict.fromkeys(found))


def _for(architecture: str, uri: str) -> str:
    """Ubuntu keeps every processor but x86 on a sister host."""
    if architecture in ("amd64", "i386"):
        return uri
    return re.sub(r"//[\w.]*(?:archive|security)\.(ubuntu\.\w+)/ubuntu/?$", r"//ports.\1/", uri)


def _entries(settings: Path) -> Iterator[tuple[str, str, str, list[str]]]:
    from debian.deb822 import Deb822

    parts = settings / "sources.list.d"
    for file in [*settings.glob("sources.list"), *sorted(parts.glob("*.list"))]:
        pattern = r"^\s*deb\s+(?:\[(.*?)\]\s+)?(\S+)\s+(\S+)([^#\n]*)"
        for options, uri, suite, rest in re.findall(pattern, _text(file), re.MULTILINE):
            key = re.search(r"signed-by=(\S+)", options)
            yield key[1] if key else "", uri, suite, rest.split()
    for file in sorted(parts.glob("*.sources")):
        for stanza in Deb822.iter_paragraphs(_text(file).splitlines(), use_apt_pkg=False):
            fields = {name: stanza.get(name, "").split() for name in _FIELDS}
            if "deb" in fields["types"] and fields["enabled"] != ["no"]:
                for uri, suite in itertools.product(fields["uris"], fields["suites"]):
                    yield " ".join(fields["signed-by"]), uri, suite, fields["components"]


def _text(file: Path) -> str:
    return read_text(file) if os.access(file, os.R_OK) else ""
