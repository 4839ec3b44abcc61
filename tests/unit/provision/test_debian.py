"""A small mirror in a folder, signed with a key that is made here."""

import hashlib
import io
import lzma
import tarfile

import pytest
from pysequoia import SignatureMode, Tsk, sign

from manycell.host import apt_sources
from manycell.provision.bundle import Bundle
from manycell.provision.debian import keys
from manycell.provision.debian.catalogue import Catalogue, PackageList
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system import archives
from manycell.system.errors import NotInRegistry, StageError
from manycell.system.process import Launcher

KEY = Tsk.generate("Archive")
OTHER_KEY = Tsk.generate("Somebody else")


def tar(files):
    """A text is a link's target, and bytes are a file's content."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:xz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type = tarfile.SYMTYPE
                member.linkname = content
                content = b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def deb(files):
    parts = {"debian-binary": b"2.0\n", "control.tar.xz": tar({}), "data.tar.xz": tar(files)}
    members = (
        f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode()
        + data
        + b"\n" * (len(data) % 2)
        for name, data in parts.items()
    )
    return b"!<arch>\n" + b"".join(members)


class Mirror:
    def __init__(self, root, key=KEY, fields="Codename: bookworm\n", inline=True):
        self.root = root
        self.dist = root / "dists/bookworm"
        (self.dist / "main/binary-s390x").mkdir(parents=True)
        packages = {
            "tool": (
                "Depends: libtool\n",
                {"./usr/lib/tool": b"tool", "./usr/lib/link": "/usr/lib/tool"},
            ),
            "libtool": ("", {"./usr/lib/library": b"library"}),
            keys.PACKAGE: (
                "",
                {f"./usr/share/keyrings/{keys.PACKAGE}.gpg": bytes(key.extract_certificate())},
            ),
        }
        stanzas = []
        for name, (more, files) in packages.items():
            (root / f"{name}.deb").write_bytes(data := deb(files))
            stanzas.append(
                f"Package: {name}\nVersion: 1\n{more}Filename: {name}.deb\nSize: {len(data)}\n"
                f"SHA256: {hashlib.sha256(data).hexdigest()}\n"
            )
        self.index = self.dist / "main/binary-s390x/Packages.xz"
        self.index.write_bytes(data := lzma.compress("\n".join(stanzas).encode()))
        listed = f" {hashlib.sha256(data).hexdigest()} {len(data)} main/binary-s390x/Packages.xz"
        release = f"{fields}SHA256:\n{listed}\n".encode()
        signer = key.signer()
        if inline:
            (self.dist / "InRelease").write_bytes(sign(signer, release, mode=SignatureMode.CLEAR))
        else:
            (self.dist / "Release").write_bytes(release)
            (self.dist / "Release.gpg").write_bytes(
                sign(signer, release, mode=SignatureMode.DETACHED)
            )


@pytest.fixture
def get(tmp_path, monkeypatch):
    """With KEY as one of Debian's, on a host that has no apt."""
    monkeypatch.setattr(keys, "FINGERPRINTS", (KEY.extract_certificate().fingerprint.upper(),))
    monkeypatch.setattr(apt_sources, "option", lambda *names: "")
    monkeypatch.setenv("PATH", "")

    def get(setting="{}", *specs, offline=False):
        monkeypatch.setenv(apt_sources.SETTING, setting.format((tmp_path / "mirror").as_uri()))
        bundle = Bundle("a tool", "debian", specs or ("tool",), "s390x", "bookworm")
        return Provisioner(Store(tmp_path / "cache", offline=offline), Launcher()).get(bundle)

    return get


@pytest.mark.parametrize("inline", [True, False])
def test_packages_are_checked_and_unpacked_with_what_they_need(get, tmp_path, inline):
    Mirror(tmp_path / "mirror", inline=inline)
    root = get()
    assert (root / "lib/library").read_text() == "library"
    assert (root / "usr/lib/link").resolve() == root / "usr/lib/tool"
    assert get(offline=True) == root
    with pytest.raises(NotInRegistry, match="Debian has no a tool for s390x"):
        get("{}", "absent")


@pytest.mark.parametrize("setting", ["{}", "deb {} bookworm main"])
def test_a_mirror_cannot_vouch_for_itself_with_a_keyring_of_its_own(get, tmp_path, setting):
    Mirror(tmp_path / "mirror", OTHER_KEY)
    with pytest.raises(
        StageError, match=r"InRelease has no valid signature .* Correct MANYCELL_APT_SOURCES"
    ):
        get(setting)


def test_a_line_can_name_its_own_key_or_waive_the_check(get, tmp_path):
    Mirror(tmp_path / "mirror", OTHER_KEY)
    (tmp_path / "other.asc").write_text(str(OTHER_KEY.extract_certificate()))
    (tmp_path / "wrong.gpg").write_bytes(bytes(KEY.extract_certificate()))
    for name, words in (("wrong.gpg", "no valid signature"), ("absent.gpg", "cannot be read")):
        with pytest.raises(StageError, match=words):
            get(f"deb [signed-by={tmp_path}/{name}] {{}} bookworm main")
    for number, option in enumerate(
        [
            f"signed-by={tmp_path}/other.asc",
            f"signed-by={OTHER_KEY.extract_certificate().fingerprint}",
            "trusted=yes",
        ]
    ):
        specs = ["tool"] * (number + 1)
        assert (get(f"deb [{option}] {{}} bookworm main", *specs) / "usr/lib/tool").exists()


def test_a_flat_folder_needs_no_release_file_if_it_is_trusted(get, tmp_path):
    mirror = Mirror(tmp_path / "mirror")
    mirror.index.rename(mirror.root / "Packages.xz")
    assert (get("deb [trusted=yes] {} ./") / "usr/lib/library").exists()


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("dists/bookworm/InRelease", "no valid signature"),
        (
            "dists/bookworm/main/binary-s390x/Packages.xz",
            "does not have its Release file's SHA-256",
        ),
        ("libtool.deb", "libtool.deb has SHA-256"),
    ],
)
def test_a_changed_file_is_refused(get, tmp_path, monkeypatch, file, words):
    monkeypatch.setattr("manycell.provision.clients.ATTEMPTS", 1)
    path = Mirror(tmp_path / "mirror").root / file
    path.write_bytes(path.read_bytes().replace(b"Codename:", b"Codename: ") + b"\0" * 4)
    with pytest.raises(StageError, match=words):
        get()


def test_another_release_or_an_expired_one_is_refused(get, tmp_path):
    Mirror(
        tmp_path / "mirror", fields="Codename: sid\nValid-Until: Sat, 01 Jan 2000 00:00:00 UTC\n"
    )
    with pytest.raises(StageError, match="describes sid, and not bookworm"):
        get()
    with pytest.raises(StageError, match="expired on Sat, 01 Jan 2000"):
        get("deb {} bookworm main")
    assert get("deb [check-valid-until=no] {} bookworm main").is_dir()


def test_without_a_mirror_one_setting_is_named(get, tmp_path, monkeypatch):
    monkeypatch.setattr(
        apt_sources, "debians_mirrors", lambda settings: [(tmp_path / "gone").as_uri()]
    )
    monkeypatch.setattr(apt_sources, "usual_mirror", (tmp_path / "mirror").as_uri)
    with pytest.raises(
        StageError, match="Set MANYCELL_APT_SOURCES to the address of a Debian mirror"
    ):
        get("")
    Mirror(tmp_path / "mirror")
    assert (get("") / "usr/lib/tool").exists()


def listed(*stanzas, suite="stable", automatic=True):
    texts = (f"Package: {each}\nFilename: a.deb\nSHA256: 0".replace("; ", "\n") for each in stanzas)
    return PackageList("\n\n".join(texts), "file:/", suite, automatic)


@pytest.mark.parametrize(
    ("specs", "wanted"),
    [
        (["app"], "app=1 base=1:0.9 fine=1 provider=1"),
        (["app", "base=3*"], "app=1 base=3.0 fine=1 provider=1"),
        (["base/backports"], "base=2:1"),
        (["picky"], "base=2:1 picky=1"),
        (["pro*", "virtual:any"], "provider=1"),
        (["broken"], None),
        (["picky", "base=3.0"], None),
        (["base=9"], None),
    ],
)
def test_dependencies_are_resolved_as_apt_would(specs, wanted):
    stable = listed(
        "app; Version: 1; Pre-Depends: base:any (>= 2); Depends: broken | fine, virtual (>= 5); Recommends: picky",
        "base; Version: 3.0",
        "base; Version: 1:0.9",
        "broken; Version: 1; Depends: fine, absent",
        "fine; Version: 1; Depends: app",
        "provider; Version: 1; Provides: other, virtual (= 5)",
        "picky; Version: 1; Depends: base (>> 1:1)",
    )
    catalogue = Catalogue(
        [stable, listed("base; Version: 2:1", suite="backports", automatic=False)]
    )
    if wanted is None:
        with pytest.raises(LookupError):
            catalogue.resolve(specs)
    else:
        assert (
            " ".join(f"{each.name}={each.version}" for each in catalogue.resolve(specs)) == wanted
        )


@pytest.mark.parametrize("files", [{"../out": b"x"}, {"up": "..", "up/out": b"x"}])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, files):
    with pytest.raises(tarfile.TarError), tarfile.open(fileobj=io.BytesIO(tar(files))) as archive:
        archives.extract(archive, tmp_path / "inside")
    assert not (tmp_path / "out").exists()
