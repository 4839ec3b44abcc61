"""The cache of downloads, under bad servers, kills, full disks and runs that overlap."""

import hashlib
import http.server
import sys
import threading
import time
import zipfile

import pytest
from harness import ANSWER, MANYCELL, Project, eventually


@pytest.fixture
def server():
    """Serves a "Python" archive. Each entry of `faults` spoils one answer."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            fault = served.faults.pop(0) if served.faults else None
            if fault == "silent":
                time.sleep(8)
            self.send_response(503 if fault == "refused" else 200)
            self.send_header("Content-Length", str(len(served.data)))
            self.end_headers()
            self.wfile.write(
                {"cut": served.data[:9], "wrong": served.data[::-1]}.get(fault, served.data)
            )

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        threading.Thread(target=served.serve_forever).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize(
    ("faults", "complaint"),
    [
        (["cut", "wrong"], None),
        (["wrong"] * 3, "SHA-256"),
        (["refused"] * 3, "503"),
        (["silent"] * 3, "within 2 s"),
    ],
)
def test_downloads_are_verified_retried_and_limited(tmp_path, server, faults, complaint):
    with zipfile.ZipFile(tmp_path / "python.zip", "w") as archive:
        archive.writestr("bin/python3", "")
    server.data = (tmp_path / "python.zip").read_bytes()
    server.faults = faults
    where = f"http://127.0.0.1:{server.server_port}/python.zip"
    matrix = (
        f"interpreter: {{archive: '{where}', sha256: {hashlib.sha256(server.data).hexdigest()}}}"
    )
    settings = {
        "MANYCELL_CACHE": tmp_path / "cache",
        "MANYCELL_DOWNLOAD_TIMEOUT": 2,
        "no_proxy": "127.0.0.1",
    }
    ran = Project(tmp_path / "project", matrix).run(**settings)
    stage = ran.cell["stages"][0]
    assert stage["status"] == ("failed" if complaint else "passed"), ran
    assert (complaint or "") in stage.get("message", "").replace(
        "ReadTimeout: timed out", "within 2 s"
    )
    assert server.faults == []


@pytest.mark.bits32
def test_kills_and_a_full_disk_leave_a_cache_that_repairs_itself(tmp_path):
    project = Project(tmp_path / "project", "matrix: {bits: 32}", ANSWER)
    cache = tmp_path / "cache"
    # A limit on the size of files stands in for the full disk, which would need root.
    limit = "import os, resource, sys; resource.setrlimit(1, (2**21, 2**21)); os.execv(sys.argv[1], sys.argv[1:])"
    full = project.finish(
        project.start("run", program=(sys.executable, "-c", limit, *MANYCELL), MANYCELL_CACHE=cache)
    )
    assert (full.code, full.cell["status"]) == (1, "failed"), full
    for sign in (
        "downloads/*/*.deb",
        "tools/*/usr",
        "derived/packages-*/venv/lib/*/site-packages/*",
    ):
        process = project.start("run", MANYCELL_CACHE=cache)
        eventually(lambda: any(cache.glob(sign)) or process.poll() is not None)  # noqa: B023
        process.kill()
        process.communicate()
    assert project.run(MANYCELL_CACHE=cache).cell["status"] == "passed"


@pytest.mark.bits32
def test_ten_cells_and_three_runs_share_a_cold_cache(tmp_path):
    matrix = f"matrix: {{bits: 32, n: {list(range(10))}}}"
    first, second = (Project(tmp_path / name, matrix, ANSWER) for name in "ab")
    env = {"MANYCELL_CACHE": tmp_path / "cache"}
    started = [
        (first, first.start("run", "-j10", **env)),
        (first, first.start("run", "n=0", "--reports", "other", **env)),
        (second, second.start("run", "n=1", **env)),
    ]
    outcomes = [project.finish(process) for project, process in started]
    assert [list(outcome.statuses.values()) for outcome in outcomes] == [
        ["passed"] * 10,
        ["passed"],
        ["passed"],
    ]
    assert any("Downloading into" in outcome.out for outcome in outcomes)


def test_a_damaged_cache_is_noticed_and_repaired(tmp_path):
    project = Project.copy_of("examples/meson", tmp_path / "project").write(
        {"matrix.yaml": "matrix:"}
    )
    cache = tmp_path / "cache"
    assert project.run(MANYCELL_CACHE=cache).code == 0
    next(cache.glob("tools/meson-*/mesonbuild/mesonmain.py")).unlink()
    next(cache.glob("derived/packages-*/venv/lib/*/site-packages/_pytest/main.py")).write_text("")
    for said in (2, 0):
        ran = project.run("--offline", MANYCELL_CACHE=cache)
        assert (ran.code, ran.out.count("was damaged")) == (0, said), ran
