"""A run that a signal ends."""

import signal

import pytest
from harness import Project, eventually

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


@pytest.mark.wine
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
