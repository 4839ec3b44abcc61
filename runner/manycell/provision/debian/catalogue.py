"""Choosing the Debian packages that a request needs, as apt would."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from manycell.provision.bundle import Package
from manycell.provision.debian.stanzas import PackageList, PackageRelation, Stanza, split_stanzas

# Matches "gcc", "gcc:amd64", "gcc=12*" and "gcc/bookworm-backports". The architecture is ignored.
_SPEC = re.compile(r"(?P<name>[^=/:]*)(?::[\w-]+)?(?:=(?P<version>.*)|/(?P<suite>.*))?")

_ChosenStanzas = dict[str, Stanza]
"""The version that has been chosen of each package so far, by the package's name."""


class Catalogue:
    """All the packages that some package lists offer."""

    def __init__(self, package_lists: Iterable[PackageList]) -> None:
        self._stanzas_by_name: dict[str, list[Stanza]] = defaultdict(list)
        self._providers_by_name: dict[str, list[Stanza]] = defaultdict(list)
        for package_list in package_lists:
            for stanza in split_stanzas(package_list):
                self._stanzas_by_name[stanza.name].append(stanza)
                for virtual_name in stanza.provided_names:
                    self._providers_by_name[virtual_name].append(stanza)

    def resolve(self, specs: Iterable[str], no_deps: Collection[str] = ()) -> list[Package]:
        """Return the packages that `specs` ask for and their dependencies, sorted by name.

        The dependencies of a package that matches a glob in `no_deps` are left out. A LookupError
        names what is missing. Nothing is installed, so conflicts between packages do not matter.
        """
        requested: _ChosenStanzas = {}
        for spec in specs:
            for stanza in self._match_spec(spec):
                requested[stanza.name] = stanza

        chosen = requested
        for stanza in requested.values():
            if not any(fnmatchcase(stanza.name, pattern) for pattern in no_deps):
                chosen = self._add_dependencies(stanza, chosen)
        return [chosen[name].to_package() for name in sorted(chosen)]

    def _match_spec(self, spec: str) -> list[Stanza]:
        """Return the best version of each package that a spec names.

        As for apt, a spec is `name`, `name=version` or `name/suite`, and may contain globs.
        """
        parts = _SPEC.fullmatch(spec)
        if not parts:
            raise LookupError(spec)

        stanzas = []
        for name in self._expand_glob(parts["name"]):
            stanza = self._find_best(name, parts["version"], parts["suite"])
            if stanza:
                stanzas.append(stanza)
        if not stanzas:
            raise LookupError(spec)
        return stanzas

    def _expand_glob(self, pattern: str) -> list[str]:
        """Return the names of the real packages that match a glob. A plain name stays as it is."""
        if "*" not in pattern and "?" not in pattern:
            return [pattern]
        return [name for name in self._stanzas_by_name if fnmatchcase(name, pattern)]

    def _find_best(self, name: str, version_glob: str | None, suite: str | None) -> Stanza | None:
        """Return the best candidate for a name that has the version and the suite, where given."""
        for stanza in self._list_candidates(name):
            if version_glob and not fnmatchcase(stanza.version, version_glob):
                continue
            if suite is not None and stanza.package_list.suite != suite:
                continue
            return stanza
        return None

    def _list_candidates(self, name: str) -> list[Stanza]:
        """Return the versions of a package, and then the other packages that provide its name."""
        versions = self._stanzas_by_name.get(name, [])
        providers = self._providers_by_name.get(name, [])
        return _sort_best_first(versions) + _sort_best_first(providers)

    def _add_dependencies(self, stanza: Stanza, chosen: _ChosenStanzas) -> _ChosenStanzas:
        """Return `chosen` with all that a package depends on. The argument is not changed."""
        for alternatives in stanza.dependencies:
            chosen = self._add_one_alternative(alternatives, chosen)
        return chosen

    def _add_one_alternative(
        self, alternatives: list[PackageRelation], chosen: _ChosenStanzas
    ) -> _ChosenStanzas:
        """Return `chosen` with a package that meets one of the alternatives, and its dependencies.

        If a candidate's own dependencies cannot be met, the next candidate is tried.
        """
        candidates = []
        for relation in alternatives:
            for stanza in self._list_candidates(relation.name):
                if stanza.satisfies(relation):
                    candidates.append(stanza)
        if any(chosen.get(stanza.name) is stanza for stanza in candidates):
            return chosen

        last_error = LookupError(" or ".join(relation.name for relation in alternatives))
        for stanza in candidates:
            if stanza.name in chosen:
                # Another version of this package has been chosen already.
                continue
            try:
                return self._add_dependencies(stanza, chosen | {stanza.name: stanza})
            except LookupError as error:
                last_error = error
        raise last_error


def _sort_best_first(stanzas: list[Stanza]) -> list[Stanza]:
    """Return stanzas in the order of their names, and those of one name with the best first."""
    by_preference = sorted(stanzas, key=lambda stanza: stanza.preference, reverse=True)
    return sorted(by_preference, key=lambda stanza: stanza.name)
