"""The cache, filled from archives that a server on loopback hands out."""

import hashlib
import io
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from msgspec.structs import replace

from manycell.provision import archive
from manycell.provision.bundle import Bundle, Package
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system.errors import Interrupted, StageError
from manycell.system.files import remove
from manycell.system.folders import SIZES, STAMP
from manycell.system.process import Launcher

with zipfile.ZipFile(_packed := io.BytesIO(), "w") as _archive:
    _archive.writestr("bin/tool", "content")
DATA = _packed.getvalue()
SHA256 = hashlib.sha256(DATA).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        body = self.server.faults.pop(0) if self.server.faults else DATA
        if body == "silence":
            return self.server.over.wait(30)
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = 0
        server.faults = []
        server.over = threading.Event()
        url = f"http://127.0.0.1:{server.server_port}/tool.zip"
        server.bundle = archive.bundle("tool", url, SHA256, tmp_path)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.over.set()
        server.shutdown()


def provisioner(cache, **options):
    return Provisioner(Store(cache, **options), Launcher())


def test_many_cells_and_runs_download_once_and_then_need_no_network(server, tmp_path):
    with ThreadPoolExecutor(6) as pool:
        folders = set(pool.map(lambda _: provisioner(tmp_path).get(server.bundle), range(6)))
    folders.add(provisioner(tmp_path, offline=True).get(server.bundle))
    assert [(folder / "bin/tool").read_text() for folder in folders] == ["content"]
    assert server.requests == 1


def test_offline_names_what_is_missing(server, tmp_path):
    with pytest.raises(StageError, match="tool is not in the cache"):
        provisioner(tmp_path, offline=True).get(server.bundle)
    assert server.requests == 0


def test_a_wrong_download_is_tried_again_and_never_kept(server, tmp_path, monkeypatch):
    monkeypatch.setattr("manycell.provision.clients.PAUSE_SECONDS", 0)
    server.faults = [b"wrong"] * 4
    with pytest.raises(StageError, match=f"failed 3 times: .* should have {SHA256}"):
        provisioner(tmp_path).get(server.bundle)
    assert not [file for file in tmp_path.rglob("*") if file.name in ("tool", STAMP, "partial")]
    assert (provisioner(tmp_path).get(server.bundle) / "bin/tool").exists()
    assert server.requests == 5


def test_a_folder_counts_only_once_it_is_finished(server, tmp_path):
    def fail(folder, launcher):
        (folder / "half").touch()
        raise StageError("killed")

    with pytest.raises(StageError, match="killed"):
        provisioner(tmp_path).get(replace(server.bundle, finish=fail))
    folder = provisioner(tmp_path).get(server.bundle)
    assert (sorted(entry.name for entry in folder.iterdir()), server.requests) == (
        [STAMP, SIZES, "bin"],
        1,
    )


def test_a_download_that_was_damaged_in_the_cache_is_fetched_again(server, tmp_path):
    remove(provisioner(tmp_path).get(server.bundle))
    next(tmp_path.glob("downloads/*/archive")).write_bytes(DATA[:-1])
    with pytest.raises(StageError, match="not in the cache"):
        provisioner(tmp_path, offline=True).get(server.bundle)
    assert (provisioner(tmp_path).get(server.bundle) / "bin/tool").read_text() == "content"


def test_a_new_revision_gets_a_new_folder_from_the_same_download(server, tmp_path):
    folders = {provisioner(tmp_path).get(replace(server.bundle, revision=n)) for n in (1, 2)}
    assert (len(folders), server.requests) == (2, 1)


def test_a_silent_server_does_not_delay_a_stop(server, tmp_path):
    server.faults = ["silence"]
    tools = provisioner(tmp_path)
    threading.Timer(0.5, tools.launcher.stop.set).start()
    started = time.monotonic()
    with pytest.raises(Interrupted):
        tools.get(server.bundle)
    assert time.monotonic() - started < 10


def test_the_lock_decides_and_no_registry_is_asked(tmp_path):
    second = Bundle("nvcc", "pypi", ("nvcc",), "any")
    first = Bundle("nvcc", "conda", ("nvcc",), "linux-64", fallback=second)
    pinned = [Package("nvcc", "1", "a.whl", SHA256, 9)]
    store = Store(tmp_path, offline=True, pins={second.request: pinned})
    found = store.resolve(first, Launcher())
    assert (found.bundle, store.to_download(found)) == (second, pinned)


def test_a_derived_folder_follows_its_inputs_and_its_version_and_can_be_renewed(tmp_path):
    made = []
    tools = provisioner(tmp_path)
    folders = [tools.derive("a", inputs, made.append, version=1) for inputs in (1, 1, 2)]
    tools.derive("a", 1, made.append, version=1, made_after=1)
    tools.derive("a", 2, made.append, version=1, made_after=time.time() + 9)
    newer = tools.derive("a", 1, made.append, version=2)
    assert made == [folders[0], folders[2], folders[2], newer]


@pytest.mark.parametrize(
    ("harm", "words"),
    [(Path.unlink, "is missing"), (lambda file: file.write_text("co"), "is cut short")],
)
def test_a_folder_that_was_damaged_is_unpacked_again_with_a_word(server, tmp_path, harm, words):
    harm(provisioner(tmp_path).get(server.bundle) / "bin/tool")
    said = []
    for _ in range(2):
        folder = Provisioner(Store(tmp_path), Launcher(), warn=said.append).get(server.bundle)
        assert (folder / "bin/tool").read_text() == "content"
    assert ([f"bin/tool {words}" in text for text in said], server.requests) == ([True], 1)


def test_a_folder_of_the_first_release_has_no_list_and_is_unpacked_again(server, tmp_path):
    folder = provisioner(tmp_path).get(server.bundle)
    for name in (SIZES, "bin/tool"):
        (folder / name).unlink()
    assert (provisioner(tmp_path, offline=True).get(server.bundle) / "bin/tool").exists()
