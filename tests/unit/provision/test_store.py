"""The cache, filled from an archive that a server on loopback hands out."""

import hashlib
import io
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from msgspec.structs import replace

from manycell.provision import archive
from manycell.provision.bundle import Bundle, Package
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system.errors import Interrupted, StageError
from manycell.system.files import remove_path
from manycell.system.folders import COMPLETION_MARKER, SIZES_FILE
from manycell.system.process import Launcher


def build_zip():
    """Return a zip file with the single file bin/tool."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zip_file:
        zip_file.writestr("bin/tool", "content")
    return buffer.getvalue()


ZIP_DATA = build_zip()
ZIP_SHA256 = hashlib.sha256(ZIP_DATA).hexdigest()
SILENCE = object()
"""A fault of the server, which then sends nothing until the test has ended."""


class ArchiveHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.request_count += 1
        body = self.server.faults.pop(0) if self.server.faults else ZIP_DATA
        if body is SILENCE:
            self.server.test_ended.wait(30)
            return
        self.send_response(HTTPStatus.OK)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class ArchiveServer(ThreadingHTTPServer):
    """A server that answers each request with the next of its `faults`, or else with the zip file."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ArchiveHandler)
        self.request_count = 0
        self.faults = []
        self.test_ended = threading.Event()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ArchiveServer() as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield server
        server.test_ended.set()
        server.shutdown()


@pytest.fixture
def bundle(server, tmp_path):
    """The bundle for the server's zip file."""
    url = f"http://127.0.0.1:{server.server_port}/tool.zip"
    return archive.create_archive_bundle("tool", url, ZIP_SHA256, tmp_path)


def start_run(cache, offline=False):
    """Return a provisioner with a new store, as each run has."""
    return Provisioner(Store(cache, offline=offline), Launcher())


def test_many_cells_and_runs_download_once_and_then_need_no_network(server, bundle, tmp_path):
    with ThreadPoolExecutor(6) as pool:
        futures = [pool.submit(start_run(tmp_path).fetch_bundle, bundle) for _ in range(6)]
    folder = start_run(tmp_path, offline=True).fetch_bundle(bundle)
    assert {future.result() for future in futures} == {folder}
    assert (folder / "bin/tool").read_text() == "content"
    assert server.request_count == 1


def test_offline_names_what_is_missing(server, bundle, tmp_path):
    with pytest.raises(StageError, match="tool is not in the cache"):
        start_run(tmp_path, offline=True).fetch_bundle(bundle)
    assert server.request_count == 0


def test_a_wrong_download_is_tried_again_and_never_kept(server, bundle, tmp_path, monkeypatch):
    monkeypatch.setattr("manycell.provision.clients.PAUSE_SECONDS", 0)
    server.faults = [b"wrong"] * 4
    with pytest.raises(StageError, match=f"failed 3 times: .* should have {ZIP_SHA256}"):
        start_run(tmp_path).fetch_bundle(bundle)
    assert not [
        file for file in tmp_path.rglob("*") if file.name in ("tool", COMPLETION_MARKER, "partial")
    ]

    folder = start_run(tmp_path).fetch_bundle(bundle)
    assert (folder / "bin/tool").exists()
    assert server.request_count == 5


def test_a_folder_counts_only_once_it_is_finished(server, bundle, tmp_path):
    def fail_halfway(folder, launcher):
        (folder / "half").touch()
        raise StageError("killed")

    with pytest.raises(StageError, match="killed"):
        start_run(tmp_path).fetch_bundle(replace(bundle, post_unpack=fail_halfway))
    folder = start_run(tmp_path).fetch_bundle(bundle)
    assert sorted(entry.name for entry in folder.iterdir()) == [
        COMPLETION_MARKER,
        SIZES_FILE,
        "bin",
    ]
    assert server.request_count == 1


def test_a_download_that_was_damaged_in_the_cache_is_fetched_again(bundle, tmp_path):
    folder = start_run(tmp_path).fetch_bundle(bundle)
    remove_path(folder)
    (download,) = tmp_path.glob("downloads/*/archive")
    download.write_bytes(ZIP_DATA[:-1])

    with pytest.raises(StageError, match="not in the cache"):
        start_run(tmp_path, offline=True).fetch_bundle(bundle)
    assert start_run(tmp_path).fetch_bundle(bundle) == folder
    assert (folder / "bin/tool").read_text() == "content"


def test_a_new_revision_gets_a_new_folder_from_the_same_download(server, bundle, tmp_path):
    old_folder = start_run(tmp_path).fetch_bundle(replace(bundle, revision=1))
    new_folder = start_run(tmp_path).fetch_bundle(replace(bundle, revision=2))
    assert new_folder != old_folder
    assert server.request_count == 1


def test_a_silent_server_does_not_delay_a_stop(server, bundle, tmp_path):
    server.faults = [SILENCE]
    provisioner = start_run(tmp_path)
    threading.Timer(0.5, provisioner.launcher.stop.set).start()
    started = time.monotonic()
    with pytest.raises(Interrupted):
        provisioner.fetch_bundle(bundle)
    assert time.monotonic() - started < 10


def test_the_lock_decides_and_no_registry_is_asked(tmp_path):
    fallback = Bundle("nvcc", "pypi", ("nvcc",), "any")
    preferred = Bundle("nvcc", "conda", ("nvcc",), "linux-64", fallback=fallback)
    pinned = [Package(name="nvcc", version="1", file="a.whl", sha256=ZIP_SHA256, size=9)]
    store = Store(tmp_path, offline=True, pins={fallback.request_key: pinned})
    resolved = store.resolve(preferred, Launcher())
    assert resolved.bundle == fallback
    assert store.list_missing_packages(resolved) == pinned


def test_a_derived_folder_is_made_once_for_its_inputs_and_its_version(tmp_path):
    provisioner = start_run(tmp_path)
    made = []
    first = provisioner.derive_folder("a", "inputs", made.append, version=1)
    assert provisioner.derive_folder("a", "inputs", made.append, version=1) == first
    with_other_inputs = provisioner.derive_folder("a", "other inputs", made.append, version=1)
    with_other_version = provisioner.derive_folder("a", "inputs", made.append, version=2)
    assert made == [first, with_other_inputs, with_other_version]


def test_a_derived_folder_is_made_again_if_it_is_too_old(tmp_path):
    provisioner = start_run(tmp_path)
    made = []
    folder = provisioner.derive_folder("a", "inputs", made.append, version=1)
    provisioner.derive_folder("a", "inputs", made.append, version=1, made_after=time.time() - 60)
    assert made == [folder]
    provisioner.derive_folder("a", "inputs", made.append, version=1, made_after=time.time() + 60)
    assert made == [folder, folder]


@pytest.mark.parametrize(
    ("damage", "description"),
    [(Path.unlink, "is missing"), (lambda file: file.write_text("co"), "is cut short")],
)
def test_a_damaged_folder_is_unpacked_again_with_one_warning(
    server, bundle, tmp_path, damage, description
):
    damage(start_run(tmp_path).fetch_bundle(bundle) / "bin/tool")
    warnings = []
    for _ in range(2):
        folder = Provisioner(Store(tmp_path), Launcher(), warn=warnings.append).fetch_bundle(bundle)
        assert (folder / "bin/tool").read_text() == "content"
    assert len(warnings) == 1
    assert f"bin/tool {description}" in warnings[0]
    assert server.request_count == 1


def test_a_folder_of_the_first_release_has_no_list_and_is_unpacked_again(bundle, tmp_path):
    folder = start_run(tmp_path).fetch_bundle(bundle)
    (folder / SIZES_FILE).unlink()
    (folder / "bin/tool").unlink()
    assert start_run(tmp_path, offline=True).fetch_bundle(bundle) == folder
    assert (folder / "bin/tool").exists()
