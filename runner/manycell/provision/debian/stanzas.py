"""Debian's package lists, and their stanzas. A stanza describes one version of one package."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from debian.deb822 import Deb822, PkgRelation
from debian.debian_support import Version, version_compare
from msgspec import Struct

from manycell.provision.bundle import Package

_PACKAGE_FIELD = re.compile(r"^Package: *(\S+)", re.MULTILINE)
_PROVIDES_FIELD = re.compile(r"\nProvides:(.*)")
# Matches the names "awk" and "mawk-api" in " awk, mawk-api (= 1)".
_PROVIDED_NAME = re.compile(r"(?:^|,) *([^\s,(]+)")
# Matches a line such as "0a1b... 20102204 python3.11_3.11.2.orig.tar.xz".
_UPSTREAM_TARBALL = re.compile(r"(\S+) (\d+) (\S+\.orig\.tar\.\w+)$", re.MULTILINE)

_ACCEPTED_COMPARISONS = {"<<": {-1}, "<=": {-1, 0}, "=": {0}, ">=": {0, 1}, ">>": {1}}
"""The results of `version_compare` that each of Debian's operators accepts."""


class PackageList(Struct, frozen=True):
    """The text of a Packages or Sources file, and where it came from."""

    text: str
    mirror: str
    suite: str
    is_automatic: bool = True
    """False for backports, whose packages count only where nothing else will do."""


class PackageRelation(NamedTuple):
    """An item of a field such as Depends or Provides: `libc6`, or `libc6 (>= 2.36)`."""

    name: str
    operator: str | None = None
    version: str | None = None

    def accepts(self, name: str, version: str | None) -> bool:
        """Return whether a package meets this dependency. A virtual one may have no version."""
        if name != self.name:
            return False
        if self.operator is None or self.version is None:
            return True
        if not version:
            return False
        comparison = version_compare(version, self.version)
        return comparison in _ACCEPTED_COMPARISONS.get(self.operator, ())


class Stanza(Struct, dict=True):
    """The paragraph of a package list that describes one version of one package.

    Parsing all 60,000 of a list would take ten seconds, so each is parsed only when it is needed.
    """

    name: str
    text: str
    package_list: PackageList

    @cached_property
    def _fields(self) -> Deb822:
        return Deb822(self.text)

    @property
    def version(self) -> str:
        return str(self._fields["Version"])

    @property
    def preference(self) -> tuple[bool, Version]:
        """A sort key, by which the better of two versions of a package is the greater."""
        return self.package_list.is_automatic, Version(self.version)

    @property
    def provided_names(self) -> list[str]:
        """The virtual packages that this one provides, found without parsing the stanza."""
        match = _PROVIDES_FIELD.search(self.text)
        if not match:
            return []
        return _PROVIDED_NAME.findall(match[1])

    @property
    def dependencies(self) -> list[list[PackageRelation]]:
        """The package's dependencies. Each is a list of alternatives, of which one must be met."""
        return self._parse_relations("Pre-Depends") + self._parse_relations("Depends")

    def satisfies(self, dependency: PackageRelation) -> bool:
        """Return whether this package, or a virtual one that it provides, meets a dependency."""
        if dependency.accepts(self.name, self.version):
            return True
        for alternatives in self._parse_relations("Provides"):
            for provided in alternatives:
                if dependency.accepts(provided.name, provided.version):
                    return True
        return False

    def to_package(self) -> Package:
        """Return the file to download: the .deb, or the upstream tarball of a source package."""
        source_files = self._fields.get("Checksums-Sha256")
        if source_files:
            sha256, size, tarball = _UPSTREAM_TARBALL.findall(source_files)[0]
            path = f"{self._fields['Directory']}/{tarball}"
        else:
            sha256 = self._fields["SHA256"]
            size = self._fields.get("Size", 0)
            path = self._fields["Filename"]
        return Package(
            name=self.name,
            version=self.version,
            file=path.rpartition("/")[2],
            sha256=sha256,
            size=int(size),
            url=f"{self.package_list.mirror}/{path.removeprefix('./')}",
        )

    def _parse_relations(self, field: str) -> list[list[PackageRelation]]:
        """Parse a field such as `a (>= 1), b | c` into its groups of alternatives."""
        text = self._fields.get(field)
        if not text:
            return []
        groups = []
        for alternatives in PkgRelation.parse_relations(text):
            groups.append([_convert_relation(parsed) for parsed in alternatives])
        return groups


def _convert_relation(parsed: "PkgRelation.ParsedRelation") -> PackageRelation:
    """Return one of python-debian's relations as a `PackageRelation`."""
    if not parsed["version"]:
        return PackageRelation(parsed["name"])
    operator, version = parsed["version"]
    return PackageRelation(parsed["name"], operator, version)


def split_stanzas(package_list: PackageList) -> Iterator[Stanza]:
    """Yield the stanzas of a list, except those without a SHA-256, which could not be checked."""
    for text in package_list.text.split("\n\n"):
        match = _PACKAGE_FIELD.search(text)
        # A binary package has the field SHA256, and a source package has Checksums-Sha256.
        has_hash = "\nSHA256:" in text or "-Sha256:" in text
        if match and has_hash:
            yield Stanza(match[1], text, package_list)
