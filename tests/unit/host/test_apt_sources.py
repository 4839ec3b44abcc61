from manycell.host.apt_sources import own_entries


def test_only_the_distributions_own_sources_are_used(tmp_path):
    (tmp_path / "sources.list.d").mkdir()
    (tmp_path / "sources.list").write_text(
        "deb http://mirror.invalid/debian bookworm main non-free\n"
        "deb [signed-by=/keys/vendor.gpg] http://vendor.invalid/debian bookworm main\n"
        "# deb http://old.invalid/debian bookworm main\n"
    )
    (tmp_path / "sources.list.d/more.sources").write_text(
        "Types: deb\nURIs: http://mirror.invalid/safe\nSuites: bookworm-security sid\n"
        "Components: main\nSigned-By: /keys/debian-archive-keyring.gpg\n"
    )
    assert own_entries(tmp_path, "bookworm", "i386") == [
        "deb http://mirror.invalid/debian bookworm main",
        "deb [signed-by=/keys/debian-archive-keyring.gpg] http://mirror.invalid/safe bookworm-security main",
    ]
