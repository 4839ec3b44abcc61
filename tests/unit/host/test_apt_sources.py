"""Tests for reading MANYCELL_APT_SOURCES and the host's apt settings."""

import pytest

from manycell.host import apt_sources
from manycell.host.apt_sources import AptSource
from manycell.system.errors import UsageError


@pytest.fixture
def apt_folder(tmp_path, monkeypatch):
    """Return an empty stand-in for /etc/apt."""
    for name in (apt_sources.SOURCES_VARIABLE, "APT_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    for name in ("sources.list.d", "apt.conf.d"):
        (tmp_path / name).mkdir()
    return tmp_path


def list_mirrors(apt_folder):
    """Return the mirrors that would be tried, and check that each is used for bookworm alone."""
    choices = list(apt_sources.list_source_choices("bookworm", apt_folder))
    assert all(choice == [AptSource(choice[0].mirror, "bookworm")] for choice in choices)
    return [choice[0].mirror for choice in choices]


def test_a_debian_host_lends_its_mirror_and_not_its_release(apt_folder):
    (apt_folder / "list").write_text("# nearest first\nhttp://listed.invalid/d\tpriority:1\n")
    (apt_folder / "sources.list").write_text(
        "deb http://mirror.invalid/debian/ trixie main non-free\n"
        "deb [signed-by=/keys/vendor.gpg] http://vendor.invalid/debian trixie main\n"
        "# deb http://old.invalid/debian trixie main\n"
    )
    (apt_folder / "sources.list.d/more.sources").write_text(
        "Types: deb\nURIs: http://mirror.invalid/safe\nSuites: trixie-security\n"
        "Components: main\nSigned-By: /keys/debian-archive-keyring.gpg\n\n"
        f"Types: deb deb-src\nURIs: mirror+file://{apt_folder}/list\nSuites: trixie\n"
        "Components: main\nSigned-By: /keys/debian-archive-keyring.pgp\n"
    )
    hosts_mirrors = ["http://mirror.invalid/debian", "http://listed.invalid/d"]
    assert list_mirrors(apt_folder) == [*hosts_mirrors, apt_sources.get_default_mirror()]


def test_ubuntus_runners_and_hosts_without_apt_get_the_usual_mirror(apt_folder):
    (apt_folder / "list").write_text("http://azure.invalid/ubuntu/\tpriority:1\n")
    (apt_folder / "sources.list").write_text(f"deb mirror+file:{apt_folder}/list jammy main\n")
    (apt_folder / "sources.list.d/ubuntu.sources").write_text(
        f"Types: deb\nURIs: mirror+file:{apt_folder}/list\nSuites: noble\nComponents: main\n"
        "Signed-By: /usr/share/keyrings/ubuntu-archive-keyring.gpg\n"
    )
    assert list_mirrors(apt_folder) == [apt_sources.get_default_mirror()]
    assert list_mirrors(apt_folder / "absent") == [apt_sources.get_default_mirror()]
    assert apt_sources.get_default_mirror().endswith("/debian")


def test_the_setting_wins_with_whole_lines_or_an_address(apt_folder, monkeypatch):
    lines = (
        "deb [arch=i386,s390x trusted=yes] http://a.invalid/x sid main contrib;"
        " deb-src http://a.invalid/x sid main;\n"
        " deb file:/flat ./"
    )
    monkeypatch.setenv(apt_sources.SOURCES_VARIABLE, lines)
    (only_choice,) = apt_sources.list_source_choices("bookworm", apt_folder)
    sid, flat = only_choice
    assert sid.suite == "sid"
    assert sid.components == ("main", "contrib")
    assert sid.get_option_values("arch") == ["i386", "s390x"]
    assert flat.mirror == "file:/flat"

    monkeypatch.setenv(apt_sources.SOURCES_VARIABLE, " https://b.invalid/debian/ ")
    assert list_mirrors(apt_folder) == ["https://b.invalid/debian"]


@pytest.mark.parametrize(
    "text",
    [
        "b.invalid/debian",
        "http://[::1/debian",
        "deb http://u:secret@b.invalid/d bookworm",
        "deb cdrom:[x]/ a main",
    ],
)
def test_a_wrong_setting_is_shown_without_its_password(apt_folder, monkeypatch, text):
    monkeypatch.setenv(apt_sources.SOURCES_VARIABLE, text)
    with pytest.raises(
        UsageError, match=r"MANYCELL_APT_SOURCES has .* 'deb ADDRESS bookworm main'"
    ) as caught:
        list_mirrors(apt_folder)
    assert "secret" not in str(caught.value)


def test_apts_proxy_and_passwords_are_used(apt_folder):
    (apt_folder / "apt.conf.d/01proxy").write_text(
        '// Acquire::http::Proxy "http://old.invalid";\n'
        'Acquire::http::Proxy "http://proxy.invalid:3142";\n'
        'Acquire::http::Proxy::near.invalid "DIRECT";\n'
    )
    (apt_folder / "auth.conf").write_text("machine far.invalid/debian\nlogin me password word\n")
    assert (
        apt_sources.find_apt_proxy("https://far.invalid/a", apt_folder)
        == "http://proxy.invalid:3142"
    )
    assert apt_sources.find_apt_proxy("http://near.invalid/a", apt_folder) is None
    assert apt_sources.find_apt_login("https://far.invalid/debian/a", apt_folder) == ("me", "word")
    for other in ("http://far.invalid/debian/a", "https://far.invalid/debian2/a"):
        assert apt_sources.find_apt_login(other, apt_folder) is None
