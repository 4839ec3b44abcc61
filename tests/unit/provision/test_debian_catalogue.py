"""Choosing Debian packages and their dependencies from package lists."""

import pytest

from manycell.provision.debian.catalogue import Catalogue
from manycell.provision.debian.stanzas import PackageList


def format_stanza(name, version, *fields):
    """Return a package's stanza. `fields` are further lines, such as "Depends: base"."""
    lines = [f"Package: {name}", f"Version: {version}", *fields, "Filename: a.deb", "SHA256: 0"]
    return "\n".join(lines)


@pytest.fixture
def catalogue():
    stable_stanzas = [
        format_stanza(
            "app",
            "1",
            "Pre-Depends: base:any (>= 2)",
            "Depends: broken | fine, virtual (>= 5)",
            "Recommends: picky",
        ),
        format_stanza("base", "3.0"),
        format_stanza("base", "1:0.9"),
        format_stanza("broken", "1", "Depends: fine, absent"),
        format_stanza("fine", "1", "Depends: app"),
        format_stanza("provider", "1", "Provides: other, virtual (= 5)"),
        format_stanza("picky", "1", "Depends: base (>> 1:1)"),
    ]
    stable = PackageList("\n\n".join(stable_stanzas), mirror="file:/", suite="stable")
    backports = PackageList(
        format_stanza("base", "2:1"), mirror="file:/", suite="backports", is_automatic=False
    )
    return Catalogue([stable, backports])


@pytest.mark.parametrize(
    ("specs", "expected"),
    [
        (["app"], ["app=1", "base=1:0.9", "fine=1", "provider=1"]),
        (["app", "base=3*"], ["app=1", "base=3.0", "fine=1", "provider=1"]),
        (["base/backports"], ["base=2:1"]),
        (["picky"], ["base=2:1", "picky=1"]),
        (["pro*", "virtual:any"], ["provider=1"]),
    ],
)
def test_dependencies_are_resolved_as_apt_would(catalogue, specs, expected):
    packages = catalogue.resolve(specs)
    assert [f"{package.name}={package.version}" for package in packages] == expected


@pytest.mark.parametrize("specs", [["broken"], ["picky", "base=3.0"], ["base=9"]])
def test_a_request_that_cannot_be_met_is_refused(catalogue, specs):
    with pytest.raises(LookupError):
        catalogue.resolve(specs)
