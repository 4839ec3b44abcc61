"""Fetching from a small Debian mirror in a folder, which is signed with a key that is made here."""

import hashlib
import io
import lzma
import tarfile

import pytest
from debian_packages import build_tar, write_package
from pysequoia import SignatureMode, Tsk, sign

from manycell.host import apt_sources
from manycell.provision.bundle import Bundle
from manycell.provision.debian import keys
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system import archives
from manycell.system.errors import NotInRegistry, StageError
from manycell.system.process import Launcher

DEBIAN_KEY = Tsk.generate("Archive")
OTHER_KEY = Tsk.generate("Somebody else")
SUITE_FOLDER = "dists/bookworm"
PACKAGE_LIST = "main/binary-s390x/Packages.xz"


def write_mirror(mirror, key=DEBIAN_KEY, release_fields="Codename: bookworm\n", inline=True):
    """Write a mirror with the packages `tool` and `libtool`, and a keyring package with `key`.

    With `inline` the signature is in an InRelease file, and otherwise in Release.gpg.
    """
    suite = mirror / SUITE_FOLDER
    (suite / PACKAGE_LIST).parent.mkdir(parents=True)

    tool_files = {"./usr/lib/tool": b"tool", "./usr/lib/link": "/usr/lib/tool"}
    keyring_path = f"./usr/share/keyrings/{keys.KEYRING_PACKAGE}.gpg"
    keyring_files = {keyring_path: bytes(key.extract_certificate())}
    stanzas = [
        write_package(mirror, "tool", tool_files, depends="libtool"),
        write_package(mirror, "libtool", {"./usr/lib/library": b"library"}),
        write_package(mirror, keys.KEYRING_PACKAGE, keyring_files),
    ]
    package_list = lzma.compress("\n".join(stanzas).encode())
    (suite / PACKAGE_LIST).write_bytes(package_list)

    list_hash = hashlib.sha256(package_list).hexdigest()
    release = f"{release_fields}SHA256:\n {list_hash} {len(package_list)} {PACKAGE_LIST}\n".encode()
    if inline:
        (suite / "InRelease").write_bytes(sign(key.signer(), release, mode=SignatureMode.CLEAR))
    else:
        signature = sign(key.signer(), release, mode=SignatureMode.DETACHED)
        (suite / "Release").write_bytes(release)
        (suite / "Release.gpg").write_bytes(signature)


@pytest.fixture
def mirror(tmp_path):
    """The folder for the mirror, which the test has to write."""
    return tmp_path / "mirror"


@pytest.fixture
def fetch(mirror, tmp_path, monkeypatch):
    """A function that fetches a package in a new run, on a host that has no apt.

    Its `sources` are the value of MANYCELL_APT_SOURCES, with MIRROR for the mirror's address.
    DEBIAN_KEY counts as one of Debian's keys.
    """
    fingerprint = DEBIAN_KEY.extract_certificate().fingerprint.upper()
    monkeypatch.setattr(keys, "DEBIAN_FINGERPRINTS", (fingerprint,))
    monkeypatch.setattr(apt_sources, "read_apt_option", lambda *names: "")
    monkeypatch.setenv("PATH", "")

    def fetch_package(sources="MIRROR", package="tool", offline=False):
        monkeypatch.setenv(apt_sources.SOURCES_VARIABLE, sources.replace("MIRROR", mirror.as_uri()))
        bundle = Bundle("a tool", "debian", (package,), platform="s390x", release="bookworm")
        store = Store(tmp_path / "cache", offline=offline)
        return Provisioner(store, Launcher()).fetch_bundle(bundle)

    return fetch_package


@pytest.mark.parametrize("inline", [True, False])
def test_packages_are_checked_and_unpacked_with_what_they_need(fetch, mirror, inline):
    write_mirror(mirror, inline=inline)
    root = fetch()
    assert (root / "lib/library").read_text() == "library"
    assert (root / "usr/lib/link").resolve() == root / "usr/lib/tool"
    assert fetch(offline=True) == root
    with pytest.raises(NotInRegistry, match="Debian has no a tool for s390x"):
        fetch(package="absent")


@pytest.mark.parametrize("sources", ["MIRROR", "deb MIRROR bookworm main"])
def test_a_mirror_cannot_vouch_for_itself_with_a_keyring_of_its_own(fetch, mirror, sources):
    write_mirror(mirror, OTHER_KEY)
    message = r"InRelease has no valid signature .* Correct MANYCELL_APT_SOURCES"
    with pytest.raises(StageError, match=message):
        fetch(sources)


@pytest.mark.parametrize(
    ("keyring", "message"), [("wrong.gpg", "no valid signature"), ("absent.gpg", "cannot be read")]
)
def test_a_line_that_names_a_wrong_keyring_is_refused(fetch, mirror, tmp_path, keyring, message):
    write_mirror(mirror, OTHER_KEY)
    (tmp_path / "wrong.gpg").write_bytes(bytes(DEBIAN_KEY.extract_certificate()))
    with pytest.raises(StageError, match=message):
        fetch(f"deb [signed-by={tmp_path / keyring}] MIRROR bookworm main")


@pytest.mark.parametrize("option", ["signed-by={file}", "signed-by={fingerprint}", "trusted=yes"])
def test_a_line_can_name_its_own_key_or_waive_the_check(fetch, mirror, tmp_path, option):
    write_mirror(mirror, OTHER_KEY)
    certificate = OTHER_KEY.extract_certificate()
    key_file = tmp_path / "other.asc"
    key_file.write_text(str(certificate))
    filled_option = option.format(file=key_file, fingerprint=certificate.fingerprint)
    root = fetch(f"deb [{filled_option}] MIRROR bookworm main")
    assert (root / "usr/lib/tool").exists()


def test_a_flat_folder_needs_no_release_file_if_it_is_trusted(fetch, mirror):
    write_mirror(mirror)
    (mirror / SUITE_FOLDER / PACKAGE_LIST).rename(mirror / "Packages.xz")
    root = fetch("deb [trusted=yes] MIRROR ./")
    assert (root / "usr/lib/library").exists()


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (f"{SUITE_FOLDER}/InRelease", "no valid signature"),
        (f"{SUITE_FOLDER}/{PACKAGE_LIST}", "does not have its Release file's SHA-256"),
        ("libtool.deb", "libtool.deb has SHA-256"),
    ],
)
def test_a_changed_file_is_refused(fetch, mirror, monkeypatch, file, message):
    monkeypatch.setattr("manycell.provision.clients.ATTEMPTS", 1)
    write_mirror(mirror)
    # The space changes the signed text of InRelease, and the zeros change the hash of the others.
    original = (mirror / file).read_bytes()
    changed = original.replace(b"Codename:", b"Codename: ") + b"\0\0\0\0"
    (mirror / file).write_bytes(changed)
    with pytest.raises(StageError, match=message):
        fetch()


def test_another_release_or_an_expired_one_is_refused(fetch, mirror):
    fields = "Codename: sid\nValid-Until: Sat, 01 Jan 2000 00:00:00 UTC\n"
    write_mirror(mirror, release_fields=fields)
    with pytest.raises(StageError, match="describes sid, and not bookworm"):
        fetch()
    with pytest.raises(StageError, match="expired on Sat, 01 Jan 2000"):
        fetch("deb MIRROR bookworm main")
    assert fetch("deb [check-valid-until=no] MIRROR bookworm main").is_dir()


def test_without_a_mirror_one_setting_is_named(fetch, mirror, tmp_path, monkeypatch):
    missing_mirror = (tmp_path / "gone").as_uri()
    monkeypatch.setattr(apt_sources, "list_host_debian_mirrors", lambda settings: [missing_mirror])
    monkeypatch.setattr(apt_sources, "get_default_mirror", mirror.as_uri)
    advice = "Set MANYCELL_APT_SOURCES to the address of a Debian mirror"
    with pytest.raises(StageError, match=advice):
        fetch(sources="")

    write_mirror(mirror)
    assert (fetch(sources="") / "usr/lib/tool").exists()


@pytest.mark.parametrize("files", [{"../out": b"x"}, {"up": "..", "up/out": b"x"}])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, files):
    stream = io.BytesIO(build_tar(files))
    with tarfile.open(fileobj=stream) as archive, pytest.raises(tarfile.TarError):
        archives.extract_safely(archive, tmp_path / "inside")
    assert not (tmp_path / "out").exists()
