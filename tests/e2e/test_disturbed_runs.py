"""Signals, kills, full disks, broken downloads and runs that overlap."""

import hashlib
import http.server
import signal
import sys
import threading
import time
import zipfile

import pytest
from harness import ANSWER, MANYCELL, Project, eventually

STUBBORN = """
    import subprocess, sys, time
    CHILD = '''
    import os, signal, time
    for number in (signal.SIGINT, signal.SIGTERM): signal.signal(number, signal.SIG_IGN)
    if hasattr(os, "setsid"): os.setsid()
    open("waiting", "w").close()
    time.sleep(600)
    '''
    def test_done(): assert True
    def test_waits():
        subprocess.Popen([sys.executable, "-c", CHILD])
        time.sleep(600)
    def test_later(): assert True
    """


@pytest.mark.parametrize("system", ["linux", "windows"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_ends_every_descendant_and_keeps_the_results(tmp_path, system, name):
    project = Project(tmp_path, f"matrix: {{os: {system}}}", {"test_a.py": STUBBORN})
    process = project.start("run")
    eventually(lambda: project.in_copies("waiting"))
    journal = tmp_path / "reports/events.jsonl"
    eventually(lambda: b'::test_done","outcome":"passed"' in journal.read_bytes())
    assert len(project.processes()) >= 2
    process.send_signal(getattr(signal, name))
    ran = project.finish(process, timeout=10)
    eventually(lambda: not project.processes(), 10)
    if name == "SIGKILL":
        assert ran.junit.get("errors") == "1"
        ran = project.call("report")
    assert ran.code == (0 if name == "SIGKILL" else 130)
    assert ran.cell["status"] == "interrupted"
    assert ran.outcomes() == {
        "test_done": "passed",
        "test_waits": "not_run",
        "test_later": "not_run",
    }


def test_a_failed_build_shows_its_first_error_and_spares_other_cells(tmp_path, junit_schema):
    source = b"#if __SIZEOF_POINTER__ == 4\n#error narrow \xff\x01\n#error later\n#endif\nint answer(void) { return 42; }"
    project = Project(tmp_path, "matrix: {bits: [32, 64]}", ANSWER)
    (tmp_path / "demo.c").write_bytes(source)
    ran = project.run()
    assert ran.statuses == {"linux-32-gcc": "failed", "linux-64-gcc": "passed"}
    assert "demo.c:2: #error narrow" in ran.cells["linux-32-gcc"]["reason"]
    junit_schema.validate(ran.reports / "junit.xml")
    assert "#error narrow" in next(ran.junit.iter("error")).text


def test_a_build_has_a_time_limit(tmp_path):
    ran = Project(tmp_path, "build: {command: sleep 600, timeout: 1}").run()
    assert "no end within 1 s" in ran.cell["reason"]


def test_a_failed_install_is_an_error_in_the_installers_words(tmp_path):
    ran = Project(tmp_path, "deps: [pytest==0.0.0.1]", ANSWER).run()
    assert ran.code == 1
    assert "pytest==0.0.0.1" in next(ran.junit.iter("error")).text


def test_reports_hold_only_the_latest_run_other_cells_logs_and_what_is_not_ours(tmp_path):
    project = Project(tmp_path, "matrix: {n: [1, 2]}", ANSWER)
    project.write(
        {
            "out/notes.txt": "mine",
            "out/cells/linux-64-gcc-n_1/mine": "too",
            "out/index.html": "site",
        }
    )
    project.run("--reports", "out")
    assert (tmp_path / "out/cells/linux-64-gcc-n_1/junit.xml").exists()
    project.run("n=2", "--reports", "out")
    left = sorted(file.name for file in (tmp_path / "out/cells/linux-64-gcc-n_1").iterdir())
    assert left == ["build.log", "environment.log", "mine", "test-tests.log"]
    assert (tmp_path / "out/notes.txt").read_text() == "mine"
    assert (tmp_path / "out/index.html.kept-1").read_text() == "site"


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
