"""Where Debian's packages come from. The host needs no apt, but apt's settings are respected."""

import itertools
import os
import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from manycell.system.errors import UsageError
from manycell.system.files import read_text

SETTING = "MANYCELL_APT_SOURCES"
APT_FOLDER = Path("/etc/apt")
_LINE = re.compile(r"\s*deb\s+(?:\[(.*?)\]\s+)?(\S+:\S+)\s+([^\s#]+)([^#]*)")
_ADDRESS = re.compile(r"file:/\S+|https?://([^\s/\[\]]*@)?([\w.-]+|\[[\da-f:]+\])(:\d+)?(/\S*)?")


class AptSource(Struct, frozen=True):
    mirror: str
    suite: str
    components: tuple[str, ...] = ("main",)
    options: tuple[str, ...] | None = None
    """Those in the brackets of a `deb` line. None if manycell has chosen the source."""

    def option(self, name: str) -> list[str]:
        pairs = (option.partition("=") for option in self.options or ())
        return [word for key, _, value in pairs if key == name for word in value.split(",")]


def choices(release: str, settings: Path = APT_FOLDER) -> Iterator[list[AptSource]]:
    """Sets of sources, of which the first that works is to be used."""
    if lines := _given():
        yield [_source(line, release) for line in lines]
        return
    for mirror in dict.fromkeys([*debians_mirrors(settings), usual_mirror()]):
        yield [AptSource(mirror, release)]


def suites(release: str) -> list[str]:
    """What decides which versions are fetched. Mirrors of one suite are alike."""
    return [_source(line, release).suite for line in _given()] or [release]


def is_the_hosts(release: str) -> bool:
    """Whether the host's own packages are those that would be fetched."""
    with suppress(OSError):
        return platform.freedesktop_os_release().get("VERSION_CODENAME") in suites(release)
    return False


def is_set() -> bool:
    return bool(_given())


def _given() -> list[str]:
    lines = (line.strip() for line in re.split(r"[;\n]", os.environ.get(SETTING, "")))
    return [line for line in lines if line and not line.startswith(("#", "deb-src"))]


def _source(line: str, release: str) -> AptSource:
    if _ADDRESS.fullmatch(line):
        return AptSource(line.rstrip("/"), release)
    found = _LINE.match(line)
    if found and (mirrors := _addresses(found[2])) and (found[4].split() or found[3][-1] == "/"):
        options = tuple((found[1] or "").split())
        return AptSource(mirrors[0], found[3], tuple(found[4].split()), options)
    shown = re.sub(r"//[^/\s]*@", "//", line)
    raise UsageError(
        f"{SETTING} has '{shown}'. Set it to the http, https or file address of a Debian mirror, "
        "or to lines such as 'deb ADDRESS bookworm main' with ';' between them."
    )


def usual_mirror() -> str:
    """The default of packageurl-python, the library that locates Debian's packages by name."""
    from packageurl.contrib.purl2url import build_deb_download_url

    return str(build_deb_download_url("pkg:deb/debian/base-files@1")).partition("/pool/")[0]


def debians_mirrors(settings: Path) -> Iterator[str]:
    """Those of the host's entries that are Debian's own archive."""
    for key, uri, suite in _entries(settings):
        for mirror in _addresses(uri) if not suite.endswith(("-security", "/updates")) else ():
            # Third parties reuse the suites' names, but not the keys.
            is_unkeyed = not key and urlsplit(mirror).path == "/debian"
            if is_unkeyed or "/debian-archive-keyring." in key:
                yield mirror


def _addresses(uri: str) -> list[str]:
    """`mirror+file:` names a file with a mirror on each line."""
    words = [re.sub("^copy:", "file:", uri)]
    if uri.startswith("mirror+file:"):
        words = re.findall(r"(?m)^\S+", _text(Path(urlsplit(uri).path)))
    return [word.rstrip("/") for word in words if _ADDRESS.fullmatch(word)]


def _entries(settings: Path) -> Iterator[tuple[str, str, str]]:
    from debian.deb822 import Deb822

    parts = settings / "sources.list.d"
    for file in [settings / "sources.list", *sorted(parts.glob("*.list"))]:
        for found in filter(None, map(_LINE.match, _text(file).splitlines())):
            yield "".join(re.findall(r"signed-by=(\S+)", found[1] or "")), found[2], found[3]
    for file in sorted(parts.glob("*.sources")):
        for stanza in Deb822.iter_paragraphs(_text(file).splitlines(), use_apt_pkg=False):
            kinds, uris, names = (
                stanza.get(key, "").split() for key in ("types", "uris", "suites")
            )
            if "deb" in kinds and stanza.get("enabled") != "no":
                for uri, suite in itertools.product(uris, names):
                    yield stanza.get("signed-by", ""), uri, suite


def option(name: str, settings: Path = APT_FOLDER) -> str:
    """One of apt's own options, where it is written in one piece: `Acquire::http::Proxy "x";`."""
    files = [*sorted(settings.glob("apt.conf.d/*")), settings / "apt.conf"]
    files += map(Path, filter(None, [os.environ.get("APT_CONFIG")]))
    pattern = re.compile(rf'(?im)^\s*{re.escape(name)}\s+"(.*?)"')
    return ["", *(value for file in files for value in pattern.findall(_text(file)))][-1]


def proxy(url: str, settings: Path = APT_FOLDER) -> str | None:
    parts = urlsplit(url)
    names = f"{parts.scheme}::Proxy::{parts.hostname}", f"{parts.scheme}::Proxy", "http::Proxy"
    chosen = next(filter(None, (option(f"Acquire::{name}", settings) for name in names)), "")
    return chosen if "://" in chosen else None


def login(url: str, settings: Path = APT_FOLDER) -> tuple[str, str] | None:
    """From apt's auth.conf. Like apt, it sends nothing in the clear unless the entry says http."""
    files = [settings / "auth.conf", *sorted(settings.glob("auth.conf.d/*.conf"))]
    pattern = r"machine\s+(\S+)\s+login\s+(\S+)\s+password\s+(\S+)"
    for place, name, password in re.findall(pattern, "\n".join(map(_text, files))):
        start = place if "://" in place else f"https://{place}"
        if url.startswith(start.rstrip("/") + "/"):
            return name, password
    return None


def _text(file: Path) -> str:
    return read_text(file) if os.path.isfile(file) and os.access(file, os.R_OK) else ""
