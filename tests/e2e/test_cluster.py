"""A real Dask scheduler and real workers, on loopback."""

import json
import signal
import subprocess
import sys
import uuid
from contextlib import contextmanager

import pytest
import trustme
from harness import ANSWER, MANYCELL, Project, environment, eventually

from manycell.host import machine

pytestmark = pytest.mark.dask


class Cluster:
    def __init__(self, folder, tls):
        self.folder = folder
        self.tls = tls
        self.processes = {}
        file = folder / "scheduler.json"
        options = [
            "--host",
            "127.0.0.1",
            "--port",
            "0",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        options += ["--scheduler-file", file, *tls, *(["--protocol", "tls"] if tls else [])]
        self.processes["scheduler"] = subprocess.Popen(
            [sys.executable, "-m", "dask", "scheduler", *options], stderr=subprocess.DEVNULL
        )
        eventually(lambda: file.exists() and file.read_text().endswith("}"), 60)
        self.address = json.loads(file.read_text())["address"]
        self.options = ["--scheduler", self.address, *tls]

    def join(self, name, **env):
        (self.folder / name).mkdir()
        self.processes[name] = worker = subprocess.Popen(
            [*MANYCELL, "worker", self.address, "--name", name, *self.tls],
            cwd=self.folder / name,
            env=environment(WHO=name, **env),
            stdout=subprocess.PIPE,
            text=True,
        )
        assert "has joined" in worker.stdout.readline()


@contextmanager
def cluster(folder, tls=()):
    started = Cluster(folder, list(tls))
    try:
        yield started
    finally:
        for process in started.processes.values():
            process.kill()
            process.communicate()


def certificate(folder, name):
    authority = trustme.CA()
    own = authority.issue_cert("127.0.0.1")
    parts = {
        "ca-file": authority.cert_pem,
        "cert": own.cert_chain_pems[0],
        "key": own.private_key_pem,
    }
    for option, pem in parts.items():
        pem.write_to_path(folder / f"{name}-{option}")
    return [
        word for option in parts for word in (f"--tls-{option}", str(folder / f"{name}-{option}"))
    ]


@pytest.mark.wine
def test_cells_go_to_the_worker_that_runs_them_most_fully(tmp_path):
    matrix = "matrix: {os: [linux, windows], include: [{os: windows, compiler: msvc}]}"
    # The workers' cache outlives a run of the tests, and may have any content that is not new.
    unique = str(uuid.uuid4())
    project = Project(tmp_path / "project", matrix, ANSWER | {"unique": unique})
    (tools := tmp_path / "tools").mkdir()
    for name in ("gcc", "g++", "as", "ld", "cmake", "ninja"):
        (tools / name).symlink_to(machine.find_host_program(name) or "absent")
    with cluster(tmp_path, certificate(tmp_path, "good")) as running:
        assert list(project.run(*running.options).statuses.values()) == ["skipped"] * 3
        running.join("without-sleep", PATH=tools)
        running.join("whole")
        ran = project.run(*running.options)
        assert list(ran.statuses.values()) == ["passed", "passed", "skipped"], ran
        assert ran.cells["windows-64-mingw"]["worker"] == "whole"
        assert "MSVC runs only on Windows" in ran.cells["windows-64-msvc"]["reason"]
        assert "demo.c" in (ran.reports / "cells/windows-64-mingw/build.log").read_text()
        assert not (project.root / ".manycell/cells").exists()
        project.edit("demo.c", "42; }", f"41; }} // {unique}")
        ran = project.run("windows-64-mingw", *running.options)
        assert (ran.code, "sent whole 1 of 5 files" in ran.out) == (1, True), ran
        stranger = project.call("worker", running.address, *certificate(tmp_path, "other"))
        assert (stranger.code, "cannot reach the scheduler" in stranger.out) == (1, True), stranger


WAITS = """
    import os, time
    def test_before(): assert True
    def test_waits():
        if not os.path.exists(mark := os.environ["MARK"]):
            with open(mark + "~", "w") as file:
                file.write(f"{os.environ['WHO']} {os.getpid()}")
            os.rename(mark + "~", mark)
            time.sleep(600)
    """


@pytest.mark.parametrize("victim", ["worker", "run"])
def test_a_killed_worker_and_ctrl_c(tmp_path, victim):
    import psutil

    mark = tmp_path / "mark"
    project = Project(
        tmp_path / "project", f"pass_env: WHO\nenv: {{MARK: '{mark}'}}", {"test_a.py": WAITS}
    )
    with cluster(tmp_path) as running:
        running.join("one")
        running.join("two")
        process = project.start("run", *running.options)
        eventually(mark.exists)
        who, pid = mark.read_text().split()
        running.processes[who].kill() if victim == "worker" else process.send_signal(signal.SIGINT)
        ran = project.finish(process, timeout=120)
        eventually(lambda: not psutil.pid_exists(int(pid)), 10)
    if victim == "worker":
        assert (ran.code, ran.cell["worker"] != who, len(ran.cell["tests"])) == (0, True, 2), ran
        assert [stage["name"] for stage in ran.cell["stages"]].count("build") == 1
    else:
        assert (ran.code, ran.outcomes()["test_waits"]) == (130, "not_run"), ran


def test_a_worker_runs_cells_in_copies_and_sends_back_what_they_keep(tmp_path):
    script = "mkdir out && cat ../spec.txt > out/a.txt && echo x >> ../spec.txt; pwd; cat data.bin"
    matrix = "matrix: {n: [1, 2]}\nsuites: {a: {command: sh go.sh, keep: out}}"
    top = Project(tmp_path / "top", files={"spec.txt": "spec", "app/go.sh": script}).commit()
    project = Project(top.root / "app", matrix, {".gitignore": "*.bin", "data.bin": ""})
    with cluster(tmp_path) as running:
        running.join("one")
        for ran in (project.run(*running.options), project.run(*running.options)):
            test = ran.tests("linux-64-gcc-n_2")["a"]
            assert test["output"].startswith(f"{project.root}\n")
            assert "lacks data.bin, since git ignores it" in test["message"]
            assert (ran.reports / "cells/linux-64-gcc-n_2/files/out/a.txt").read_text() == "spec"
