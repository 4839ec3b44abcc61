"""The packages that some indexes list, and which of them a request needs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from debian.deb822 import Deb822, PkgRelation
from debian.debian_support import Version, version_compare
from msgspec import Struct

from manycell.provision.bundle import Package

_NAME = re.compile(r"(?m)^Package: *(\S+)")
_PROVIDES = re.compile(r"\nProvides:(.*)")
_SPEC = re.compile(r"([^=/:]*)(?::[\w-]+)?(?:=(.*)|/(.*))?")
_ORDERS = {"<<": {-1}, "<=": {-1, 0}, "=": {0}, ">=": {0, 1}, ">>": {1}}
Relation = Any
"""python-debian's: a name, and perhaps an operator with a version."""


class PackageList(Struct, frozen=True):
    text: str
    mirror: str
    suite: str
    automatic: bool = True
    """False for backports, which count only where nothing else will do."""


class _Stanza(Struct, dict=True):
    """Parsing all 60,000 of an index would take ten seconds, so each waits until it is needed."""

    name: str
    text: str
    origin: PackageList

    @cached_property
    def fields(self) -> Deb822:
        return Deb822(self.text)

    @property
    def version(self) -> str:
        return str(self.fields["Version"])

    @property
    def preference(self) -> tuple[bool, Version]:
        return self.origin.automatic, Version(self.version)

    @property
    def needs(self) -> list[list[Relation]]:
        return self._relations("Pre-Depends") + self._relations("Depends")

    def _relations(self, field: str) -> list[list[Relation]]:
        text = self.fields.get(field)
        return PkgRelation.parse_relations(text) if text else []

    def satisfies(self, relation: Relation) -> bool:
        provided = (each for group in self._relations("Provides") for each in group)
        offers = [(each["name"], each["version"] and each["version"][1]) for each in provided]
        for name, version in [(self.name, self.version), *offers]:
            if name == relation["name"] and _admits(relation["version"], version):
                return True
        return False

    @property
    def package(self) -> Package:
        if listed := self.fields.get("Checksums-Sha256"):
            tarballs = re.findall(r"(\S+) (\d+) (\S+\.orig\.tar\.\w+)$", listed, re.MULTILINE)
            sha256, size, name = tarballs[0]
            path = f"{self.fields['Directory']}/{name}"
        else:
            sha256 = self.fields["SHA256"]
            size = self.fields.get("Size", 0)
            path = self.fields["Filename"]
        file = path.rpartition("/")[2]
        url = f"{self.origin.mirror}/{path.removeprefix('./')}"
        return Package(self.name, self.version, file, sha256, int(size), url=url)


def _admits(limit: tuple[str, str] | None, version: str | None) -> bool:
    if not limit or not version:
        return not limit
    return version_compare(version, limit[1]) in _ORDERS.get(limit[0], ())


class Catalogue:
    def __init__(self, lists: Iterable[PackageList]) -> None:
        self._named: dict[str, list[_Stanza]] = defaultdict(list)
        self._providing: dict[str, list[_Stanza]] = defaultdict(list)
        for origin in lists:
            for text in origin.text.split("\n\n"):
                # A package without a SHA-256 could not be checked.
                if (name := _NAME.search(text)) and ("\nSHA256:" in text or "-Sha256:" in text):
                    self._named[name[1]].append(stanza := _Stanza(name[1], text, origin))
                    for virtual in re.findall(r"(?:^|,) *([^\s,(]+)", _first(_PROVIDES, text)):
                        self._providing[virtual].append(stanza)

    def resolve(self, specs: Iterable[str], alone: Collection[str] = ()) -> list[Package]:
        """With what they depend on, except for those in `alone`. LookupError names what lacks.

        Nothing is installed, so conflicts between packages do not matter.
        """
        chosen = {stanza.name: stanza for spec in specs for stanza in self._asked_for(spec)}
        for stanza in list(chosen.values()):
            if not any(fnmatchcase(stanza.name, spec) for spec in alone):
                chosen = self._with_needs(stanza, chosen)
        return [chosen[name].package for name in sorted(chosen)]

    def _asked_for(self, spec: str) -> list[_Stanza]:
        """As apt reads them: `name`, `name=version` and `name/suite`, with globs."""
        parts = _SPEC.fullmatch(spec)
        pattern, version, suite = parts.groups() if parts else ("", None, None)
        found = []
        for name in filter(lambda name: fnmatchcase(name, pattern), self._names_like(pattern)):
            found += [
                stanza
                for stanza in self._offering(name)
                if fnmatchcase(stanza.version, version or "*")
                and suite in (None, stanza.origin.suite)
            ][:1]
        if not found:
            raise LookupError(spec)
        return found

    def _names_like(self, pattern: str) -> Iterable[str]:
        return self._named if re.search(r"[*?]", pattern) else [pattern]

    def _offering(self, name: str) -> Iterator[_Stanza]:
        """The best first: the newest of that name, and then those that stand in for it."""
        for stanzas in (self._named, self._providing):
            newest = sorted(stanzas.get(name, ()), key=lambda each: each.preference, reverse=True)
            yield from sorted(newest, key=lambda each: each.name)

    def _with_needs(self, stanza: _Stanza, chosen: dict[str, _Stanza]) -> dict[str, _Stanza]:
        for choices in stanza.needs:
            chosen = self._with_one_of(choices, chosen)
        return chosen

    def _with_one_of(
        self, choices: list[Relation], chosen: dict[str, _Stanza]
    ) -> dict[str, _Stanza]:
        offers = [(each, stanza) for each in choices for stanza in self._offering(each["name"])]
        fitting = [stanza for relation, stanza in offers if stanza.satisfies(relation)]
        if any(chosen.get(stanza.name) is stanza for stanza in fitting):
            return chosen
        lacking = LookupError(" or ".join(relation["name"] for relation in choices))
        for stanza in (stanza for stanza in fitting if stanza.name not in chosen):
            try:
                return self._with_needs(stanza, chosen | {stanza.name: stanza})
            except LookupError as error:
                lacking = error
        raise lacking


def _first(pattern: re.Pattern[str], text: str) -> str:
    return found[1] if (found := pattern.search(text)) else ""
