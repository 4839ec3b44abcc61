"""Where Debian's packages are fetched from, and through which proxy and login.

The host does not need to have apt. If it has, manycell respects apt's settings.
"""

import itertools
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct

from manycell.system.errors import UsageError
from manycell.system.files import read_text

SOURCES_VARIABLE = "MANYCELL_APT_SOURCES"
"""The environment variable in which the user can give a mirror's address or `deb` lines."""
APT_FOLDER = Path("/etc/apt")

# Example: deb [arch=i386 trusted=yes] http://example.org/debian bookworm main contrib
_DEB_LINE = re.compile(
    r"\s*deb\s+"
    r"(?:\[(?P<options>.*?)\]\s+)?"
    r"(?P<uri>\S+:\S+)\s+"
    r"(?P<suite>[^\s#]+)"
    r"(?P<components>[^#]*)"
)
# Examples: file:/srv/mirror, https://user:password@example.org:8443/debian, http://[::1]/debian
_MIRROR_URL = re.compile(
    r"file:/\S+|https?://([^\s/\[\]]*@)?([\w.-]+|\[[\da-f:]+\])(:\d+)?(/\S*)?",
)
# Example: the `//user:password@` of a URL
_URL_CREDENTIALS = re.compile(r"//[^/\s]*@")
# Example: machine example.org/debian login me password secret
_AUTH_ENTRY = re.compile(r"machine\s+(\S+)\s+login\s+(\S+)\s+password\s+(\S+)")


class AptSource(Struct, frozen=True):
    """One suite on one mirror, as a `deb` line of sources.list describes it."""

    mirror: str
    suite: str
    components: tuple[str, ...] = ("main",)
    options: tuple[str, ...] | None = None
    """The `name=value` words in the line's brackets, or None if the user gave no `deb` line."""

    def get_option_values(self, name: str) -> list[str]:
        """Return the comma-separated values of an option, or an empty list if it is not set."""
        values = []
        for word in self.options or ():
            key, _, value = word.partition("=")
            if key == name:
                values.extend(value.split(","))
        return values


class AptLogin(NamedTuple):
    """The credentials for a mirror."""

    user: str
    password: str


class _HostAptEntry(NamedTuple):
    """One source of binary packages in the host's apt settings."""

    uri: str
    suite: str
    signed_by: str
    """The keyring that the entry names, or empty if it names none."""


def list_source_choices(release: str, settings: Path = APT_FOLDER) -> Iterator[list[AptSource]]:
    """Yield alternative lists of sources for a release. The first list that works is to be used.

    If the user has given sources, they are the only choice. Otherwise the Debian mirrors that the
    host's apt uses come first, and the default mirror last. `settings` is apt's folder.
    """
    user_lines = read_user_lines()
    if user_lines:
        yield [_parse_user_line(line, release) for line in user_lines]
        return
    mirrors = [*list_host_debian_mirrors(settings), get_default_mirror()]
    for mirror in dict.fromkeys(mirrors):
        yield [AptSource(mirror, release)]


def list_apt_suites(release: str) -> list[str]:
    """Return the suites that the packages of a release are fetched from.

    The suites alone decide which versions are fetched, since all mirrors of a suite are alike.
    """
    user_lines = read_user_lines()
    if not user_lines:
        return [release]
    return [_parse_user_line(line, release).suite for line in user_lines]


def is_host_release(release: str) -> bool:
    """Return whether the host's own packages are the ones that would be fetched for a release."""
    try:
        os_release = platform.freedesktop_os_release()
    except OSError:
        return False
    return os_release.get("VERSION_CODENAME") in list_apt_suites(release)


def has_user_sources() -> bool:
    """Return whether the user has given sources in MANYCELL_APT_SOURCES."""
    return bool(read_user_lines())


def read_user_lines() -> list[str]:
    """Return the lines of MANYCELL_APT_SOURCES, without comments and `deb-src` lines."""
    lines = []
    for raw_line in re.split(r"[;\n]", os.environ.get(SOURCES_VARIABLE, "")):
        line = raw_line.strip()
        if line and not line.startswith(("#", "deb-src")):
            lines.append(line)
    return lines


def _parse_user_line(line: str, release: str) -> AptSource:
    """Parse a line of MANYCELL_APT_SOURCES, which is a mirror's address or a `deb` line."""
    if _MIRROR_URL.fullmatch(line):
        return AptSource(line.rstrip("/"), release)
    source = _parse_deb_line(line)
    if source is None:
        line_without_password = _URL_CREDENTIALS.sub("//", line)
        raise UsageError(
            f"{SOURCES_VARIABLE} has '{line_without_password}'. "
            "Set it to the http, https or file address of a Debian mirror, "
            "or to lines such as 'deb ADDRESS bookworm main' with ';' between them."
        )
    return source


def _parse_deb_line(line: str) -> AptSource | None:
    """Return the source that a `deb` line describes, or None if manycell cannot use the line."""
    match = _DEB_LINE.match(line)
    if match is None:
        return None
    mirrors = _resolve_mirrors(match["uri"])
    if not mirrors:
        return None
    components = tuple(match["components"].split())
    is_flat_repository = match["suite"].endswith("/")
    if not components and not is_flat_repository:
        return None
    options = match["options"] or ""
    return AptSource(mirrors[0], match["suite"], components, tuple(options.split()))


def _resolve_mirrors(uri: str) -> list[str]:
    """Return the http, https and file addresses that one of apt's URIs stands for."""
    if uri.startswith("mirror+file:"):
        # Such a URI names a file in which each line starts with the address of a mirror.
        mirror_list = _read_config_file(Path(urlsplit(uri).path))
        urls = re.findall(r"^\S+", mirror_list, re.MULTILINE)
    elif uri.startswith("copy:"):
        urls = ["file:" + uri.removeprefix("copy:")]
    else:
        urls = [uri]
    return [url.rstrip("/") for url in urls if _MIRROR_URL.fullmatch(url)]


def get_default_mirror() -> str:
    """Return the address of the default Debian mirror.

    The address comes from packageurl-python, the library that locates Debian's packages by name.
    """
    from packageurl.contrib.purl2url import build_deb_download_url

    package_url = str(build_deb_download_url("pkg:deb/debian/base-files@1"))
    return package_url.partition("/pool/")[0]


def list_host_debian_mirrors(settings: Path) -> Iterator[str]:
    """Yield the mirrors of Debian's own archive that the host's apt uses."""
    for entry in _read_host_entries(settings):
        is_security_archive = entry.suite.endswith(("-security", "/updates"))
        if is_security_archive:
            continue
        for mirror in _resolve_mirrors(entry.uri):
            if _is_debian_archive(mirror, entry.signed_by):
                yield mirror


def _is_debian_archive(mirror: str, signed_by: str) -> bool:
    # Third parties reuse the names of Debian's suites, but not its keys.
    if signed_by:
        return "/debian-archive-keyring." in signed_by
    return urlsplit(mirror).path == "/debian"


def _read_host_entries(apt_folder: Path) -> Iterator[_HostAptEntry]:
    """Yield the sources of binary packages from all of the host's source lists."""
    parts_folder = apt_folder / "sources.list.d"
    yield from _read_one_line_entries(apt_folder / "sources.list")
    for file in sorted(parts_folder.glob("*.list")):
        yield from _read_one_line_entries(file)
    for file in sorted(parts_folder.glob("*.sources")):
        yield from _read_deb822_entries(file)


def _read_one_line_entries(file: Path) -> Iterator[_HostAptEntry]:
    """Yield the entries of a `.list` file, which has a `deb` line for each."""
    for line in _read_config_file(file).splitlines():
        match = _DEB_LINE.match(line)
        if match is None:
            continue
        keyrings = re.findall(r"signed-by=(\S+)", match["options"] or "")
        yield _HostAptEntry(match["uri"], match["suite"], signed_by="".join(keyrings))


def _read_deb822_entries(file: Path) -> Iterator[_HostAptEntry]:
    """Yield the entries of a `.sources` file, in which one stanza can stand for several."""
    from debian.deb822 import Deb822

    lines = _read_config_file(file).splitlines()
    for stanza in Deb822.iter_paragraphs(lines, use_apt_pkg=False):
        has_binary_packages = "deb" in stanza.get("types", "").split()
        if not has_binary_packages or stanza.get("enabled") == "no":
            continue
        uris = stanza.get("uris", "").split()
        suite_names = stanza.get("suites", "").split()
        for uri, suite in itertools.product(uris, suite_names):
            yield _HostAptEntry(uri, suite, signed_by=stanza.get("signed-by", ""))


def read_apt_option(name: str, settings: Path = APT_FOLDER) -> str:
    """Return the value of an option in apt.conf, or an empty string if it is not set.

    Only the form without braces is understood: `Acquire::http::Proxy "address";`.
    The last assignment wins.
    """
    files = [*sorted(settings.glob("apt.conf.d/*")), settings / "apt.conf"]
    extra_file = os.environ.get("APT_CONFIG")
    if extra_file:
        files.append(Path(extra_file))

    assignment = re.compile(rf'^\s*{re.escape(name)}\s+"(.*?)"', re.IGNORECASE | re.MULTILINE)
    values: list[str] = []
    for file in files:
        values.extend(assignment.findall(_read_config_file(file)))
    return values[-1] if values else ""


def find_apt_proxy(url: str, settings: Path = APT_FOLDER) -> str | None:
    """Return the address of the proxy that apt would use for a URL, if any."""
    url_parts = urlsplit(url)
    names_by_precedence = (
        f"Acquire::{url_parts.scheme}::Proxy::{url_parts.hostname}",
        f"Acquire::{url_parts.scheme}::Proxy",
        "Acquire::http::Proxy",
    )
    for name in names_by_precedence:
        value = read_apt_option(name, settings)
        if value:
            # A value that is no address, such as `DIRECT`, turns the proxy off.
            return value if "://" in value else None
    return None


def find_apt_login(url: str, settings: Path = APT_FOLDER) -> AptLogin | None:
    """Return the credentials that apt's auth.conf has for a URL, if any.

    As in apt, an entry without a scheme applies only to https, so that no password is sent in
    the clear unless the entry says `http://`.
    """
    files = [settings / "auth.conf", *sorted(settings.glob("auth.conf.d/*.conf"))]
    text = "\n".join(_read_config_file(file) for file in files)
    for location, user, password in _AUTH_ENTRY.findall(text):
        url_prefix = location if "://" in location else f"https://{location}"
        if url.startswith(url_prefix.rstrip("/") + "/"):
            return AptLogin(user, password)
    return None


def _read_config_file(file: Path) -> str:
    """Return a file's text, or an empty string if it is missing or this user may not read it."""
    if os.path.isfile(file) and os.access(file, os.R_OK):
        return read_text(file)
    return ""
