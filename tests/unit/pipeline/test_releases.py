"""The choice of Debian's release, against mirrors on loopback that lose indexes or go down."""

import hashlib
import lzma
import os
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from debian_packages import write_package
from msgspec.structs import replace
from pysequoia import SignatureMode, Tsk, sign
from samples import LINUX, plan_in

from manycell.commands import lock as lock_command
from manycell.commands.invocation import Invocation
from manycell.host import apt_sources, machine
from manycell.pipeline import downloads, releases
from manycell.provision import lock
from manycell.provision.debian import keys
from manycell.provision.debian.bundles import create_host_bundle
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.pyenv.from_debian import DebianPackage
from manycell.system.console import Console
from manycell.system.errors import StageError
from manycell.system.process import Launcher

pytestmark = pytest.mark.skipif(machine.detect_host() != LINUX, reason="the mirror is for amd64")

KEY = Tsk.generate("Archive")
MATRIX = "matrix: {arch: s390x}\nbuild: {system: none}"
PACKAGES = (
    "python3",
    "libpython3-dev",
    "g++",
    "libgfortran5",
    "g++-s390x-linux-gnu",
    "qemu-user-static",
    "qemu-user",
    "python3-numpy",
    "gdb",
)


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.failing_prefix and self.path.startswith(self.server.failing_prefix):
            self.send_error(503)
        else:
            super().do_GET()

    def log_message(self, *arguments):
        pass


class Mirror(HTTPServer):
    """A signed mirror of bookworm and trixie. Each package holds a file with its release's name."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.failing_prefix = ""
        self.publish("bookworm", ["amd64", "s390x"])
        self.publish("trixie", ["amd64", "s390x"])

    def publish(self, release, architectures):
        pool = self.folder / release
        pool.mkdir(parents=True, exist_ok=True)
        stanzas = [write_package(pool, name, {name: release.encode()}) for name in PACKAGES]
        keyring = {
            f"usr/share/keyrings/{keys.KEYRING_PACKAGE}.gpg": bytes(KEY.extract_certificate())
        }
        stanzas.append(write_package(pool, keys.KEYRING_PACKAGE, keyring))
        text = "\n".join(stanzas).replace("Filename: ", f"Filename: {release}/")
        package_list = lzma.compress(text.encode(), preset=0)

        suite = self.folder / "dists" / release
        shutil.rmtree(suite, ignore_errors=True)
        fields = f"Codename: {release}\nSHA256:\n"
        for architecture in architectures:
            name = f"main/binary-{architecture}/Packages.xz"
            (suite / name).parent.mkdir(parents=True)
            (suite / name).write_bytes(package_list)
            fields += f" {hashlib.sha256(package_list).hexdigest()} {len(package_list)} {name}\n"
        signed = sign(KEY.signer(), fields.encode(), mode=SignatureMode.CLEAR)
        (suite / "InRelease").write_bytes(signed)

    def drop_from_release_file(self):
        self.publish("bookworm", ["amd64"])

    def delete_package_list(self):
        shutil.rmtree(self.folder / "dists/bookworm/main/binary-s390x")

    def delete_release(self):
        shutil.rmtree(self.folder / "dists/bookworm")

    def fail_for_bookworm(self):
        self.failing_prefix = "/dists/bookworm"

    def damage_package_list(self):
        (self.folder / "dists/bookworm/main/binary-s390x/Packages.xz").write_text("half synced")

    def delete_everything(self):
        shutil.rmtree(self.folder / "dists")


@pytest.fixture
def start_mirror(tmp_path, monkeypatch):
    fingerprint = KEY.extract_certificate().fingerprint.upper()
    monkeypatch.setattr(keys, "DEBIAN_FINGERPRINTS", (fingerprint,))
    monkeypatch.setattr(apt_sources, "read_apt_option", lambda *names: "")
    monkeypatch.setattr("manycell.provision.clients.ATTEMPTS", 1)
    # Each run stands for a later day, on which the cached indexes have expired.
    monkeypatch.setattr("manycell.provision.debian.indexes._MAX_AGE_SECONDS", -1)
    monkeypatch.setenv("MANYCELL_HOST_TOOLS", "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    mirrors = []

    def start():
        mirror = Mirror(tmp_path / f"mirror-{len(mirrors)}")
        mirrors.append(mirror)
        threading.Thread(target=mirror.serve_forever, args=(0.01,)).start()
        return mirror

    yield start
    for mirror in mirrors:
        mirror.shutdown()
        mirror.server_close()


@pytest.fixture
def mirror(start_mirror, monkeypatch):
    mirror = start_mirror()
    monkeypatch.setenv(apt_sources.SOURCES_VARIABLE, mirror.url)
    return mirror


class Run:
    """A new run of a cell for s390x, with the cache that the test's earlier runs have left."""

    def __init__(self, tmp_path, offline=False):
        self.warnings = []
        self.plan = plan_in(tmp_path / "project", MATRIX)
        self.store = Store(tmp_path / "cache", offline=offline)
        self.provisioner = Provisioner(self.store, Launcher(), warn=self.warnings.append)

    def settle(self):
        return releases.settle_and_warn(self.plan, self.provisioner)

    def fetch_tools(self):
        """Fetch the cell's packages from Debian, and return the releases that their files name."""
        found = set()
        for bundle in downloads.list_needed_bundles([self.settle()]):
            if bundle.release:
                resolved = self.store.resolve(bundle, Launcher())
                # These packages have no programs to prepare.
                bare = replace(resolved, bundle=replace(resolved.bundle, post_unpack=None))
                folder = self.store.install(bare, Launcher(), self.provisioner.report, print)
                found.add((folder / bundle.specs[0]).read_text())
        return found


def age_records(tmp_path):
    (record,) = (tmp_path / "cache").rglob("*.dropped")
    os.utime(record, (0, 0))


def write_lock(tmp_path, release):
    pins = lock.HostPins(debian_releases={"linux-s390x": release})
    lock.write_lock(tmp_path / "project/matrix.lock", lock.Lock(1, {str(LINUX): pins}))


@pytest.mark.parametrize(
    "drop", [Mirror.drop_from_release_file, Mirror.delete_package_list, Mirror.delete_release]
)
def test_the_whole_cell_moves_to_the_next_release(tmp_path, mirror, drop):
    drop(mirror)
    run = Run(tmp_path)
    assert run.fetch_tools() == {"trixie"}
    (warning,) = run.warnings
    assert "no longer have bookworm for linux-s390x, so trixie is used" in warning
    pins = releases.collect_release_pins([run.plan], run.store, Launcher())
    assert pins == {"linux-s390x": "trixie"}

    mirror.requests.clear()
    assert Run(tmp_path).fetch_tools() == {"trixie"}
    assert Run(tmp_path, offline=True).fetch_tools() == {"trixie"}
    assert mirror.requests == []


@pytest.mark.parametrize(
    "fault", [Mirror.fail_for_bookworm, Mirror.damage_package_list, Mirror.delete_everything]
)
def test_a_broken_mirror_fails_the_cell_and_changes_no_release(tmp_path, mirror, fault):
    fault(mirror)
    with pytest.raises(StageError, match=r"cannot be listed: .*bookworm"):
        Run(tmp_path).fetch_tools()

    mirror.failing_prefix = ""
    mirror.publish("bookworm", ["amd64", "s390x"])
    run = Run(tmp_path)
    assert run.fetch_tools() == {"bookworm"}
    assert run.warnings == []


@pytest.mark.parametrize(
    ("drop", "release"),
    [(Mirror.delete_package_list, "bookworm"), (Mirror.drop_from_release_file, "trixie")],
)
def test_only_a_signed_file_speaks_for_a_mirror_that_is_down(
    tmp_path, start_mirror, monkeypatch, drop, release
):
    hosts_mirror = start_mirror()
    default_mirror = start_mirror()
    monkeypatch.delenv(apt_sources.SOURCES_VARIABLE, raising=False)
    monkeypatch.setattr(apt_sources, "list_host_debian_mirrors", lambda folder: [hosts_mirror.url])
    monkeypatch.setattr(apt_sources, "get_default_mirror", lambda: default_mirror.url)
    drop(hosts_mirror)
    default_mirror.failing_prefix = "/"
    assert Run(tmp_path).settle().cell.platform.release == release


def test_a_warm_cache_keeps_its_release_until_it_lacks_a_package(tmp_path, mirror):
    assert Run(tmp_path).fetch_tools() == {"bookworm"}
    mirror.drop_from_release_file()
    mirror.requests.clear()
    assert Run(tmp_path).fetch_tools() == {"bookworm"}
    assert mirror.requests == []

    run = Run(tmp_path)
    tried = []

    def run_stages(plan):
        platform = run.settle().cell.platform
        tried.append(platform.release)
        return DebianPackage.fetch("numpy", platform, run.provisioner)

    numpy = releases.repeat_if_release_was_dropped(run_stages, lambda event: None, run.plan)
    assert tried == ["bookworm", "trixie"]
    assert (numpy.folder.parents[3] / "python3-numpy").read_text() == "trixie"
    # The cache has only bookworm's compiler so far.
    assert Run(tmp_path, offline=True).fetch_tools() == {"bookworm"}
    assert Run(tmp_path).fetch_tools() == {"trixie"}


def test_a_cell_moves_back_only_when_a_mirror_serves_the_release_again(tmp_path, mirror):
    mirror.delete_package_list()
    assert Run(tmp_path).fetch_tools() == {"trixie"}

    age_records(tmp_path)
    mirror.failing_prefix = "/"
    assert Run(tmp_path).fetch_tools() == {"trixie"}

    age_records(tmp_path)
    mirror.failing_prefix = ""
    mirror.publish("bookworm", ["amd64", "s390x"])
    assert Run(tmp_path).fetch_tools() == {"bookworm"}


def test_a_cell_takes_no_earlier_release_than_the_locks(tmp_path, mirror):
    assert Run(tmp_path).fetch_tools() == {"bookworm"}
    write_lock(tmp_path, "trixie")
    run = Run(tmp_path)
    assert run.fetch_tools() == {"trixie"}
    assert run.warnings == []


def test_upgrading_the_lock_keeps_its_later_release(tmp_path, mirror, monkeypatch):
    assert Run(tmp_path).fetch_tools() == {"bookworm"}
    write_lock(tmp_path, "trixie")
    monkeypatch.setenv("MANYCELL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(lock_command, "_pin_test_packages", lambda *arguments: {})
    invocation = Invocation(Console(print, print), config=tmp_path / "project/matrix.yaml")
    lock_command.main(invocation, lock_command.LockOptions(selectors=(), upgrade=True))
    assert Run(tmp_path).plan.pins.debian_releases == {"linux-s390x": "trixie"}


def test_a_lock_cannot_hold_a_cell_on_a_dropped_release(tmp_path, mirror):
    write_lock(tmp_path, "bookworm")
    mirror.drop_from_release_file()
    run = Run(tmp_path)
    assert run.fetch_tools() == {"trixie"}
    assert "Run `manycell lock`" in run.warnings[0]


def test_a_deb_line_keeps_its_release(tmp_path, mirror, monkeypatch):
    monkeypatch.setenv(apt_sources.SOURCES_VARIABLE, f"deb {mirror.url} bookworm main")
    mirror.delete_package_list()
    with pytest.raises(StageError, match=r"there is no .*bookworm/main/binary-s390x"):
        Run(tmp_path).fetch_tools()


def test_a_tool_for_the_host_follows_debian_by_itself(tmp_path, mirror):
    mirror.delete_release()
    gdb = create_host_bundle("gdb", "bookworm", "gdb")
    for offline in (False, True):
        folder = Run(tmp_path, offline).provisioner.fetch_bundle(gdb)
        assert (folder / "gdb").read_text() == "trixie"
