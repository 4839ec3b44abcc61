"""The options of `run`, and the commands around it."""

import json
import os
import pty
import re
import select
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from harness import ANSWER, MANYCELL, Project, environment
from snippets import FAILS_WHERE_N_IS_BAD


def test_allow_failure(tmp_path):
    project = Project(
        tmp_path,
        "matrix: {n: [a, bad]}\noverrides: [{when: {n: bad}, allow_failure: true}]",
        FAILS_WHERE_N_IS_BAD,
    )
    assert [project.run(*words).code for words in ([], ["--strict"], ["n=bad"])] == [0, 3, 3]


def test_the_printed_command_reruns_the_failure_with_its_seed(tmp_path):
    test = "import pytest\n@pytest.mark.parametrize('word', ['a b', \"$x'\"])\ndef test_a(cell, word): assert word == 'a b', cell.seed"
    project = Project(tmp_path, "matrix: {n: [1, 2]}", {"test_a.py": test})
    first = project.run("--seed", "random")
    command = re.search(r"rerun: manycell (.*)", first.out)[1]
    again = project.finish(
        project.start("-c", f'"$0" -m manycell {command}', sys.executable, program=["sh"])
    )
    (test,) = again.cell["tests"]
    assert str(first.results["seed"]) in test["message"]


def test_build_only(tmp_path):
    project = Project(
        tmp_path, "matrix: {include: [{os: linux}, {os: windows, compiler: msvc}]}", ANSWER
    )
    ran = project.run("--build-only")
    assert (ran.code, list(ran.statuses.values())) == (0, ["built", "skipped"])
    assert project.run("--build-only", "*msvc").code == 3


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("{bits: 32}", "linux i686"),
        ("{arch: s390x}", "linux s390x"),
        ("{os: windows}", "win32 AMD64"),
    ],
)
def test_exec(tmp_path, cell, said):
    project = Project(tmp_path, f"matrix: {cell}", ANSWER)
    code = "import platform, sys; print(sys.platform, platform.machine()); sys.exit(7)"
    with (tmp_path / "out").open("w") as out:
        done = subprocess.run(
            [*MANYCELL, "exec", "*", "--", "python", "-c", code], cwd=tmp_path, stdout=out
        )
    assert (done.returncode, (tmp_path / "out").read_text().strip()) == (7, said)
    line = "echo %MANYCELL_ID%\nexit\n" if "windows" in cell else "echo $MANYCELL_ID\n"
    shell = subprocess.run(
        [*MANYCELL, "exec", "*"], cwd=tmp_path, input=line, text=True, capture_output=True
    )
    assert project.call("list").out.strip() in shell.stdout


def test_doctor_finds_what_is_missing_and_fetches_nothing(tmp_path):
    matrix = (
        "matrix: {bits: [32, 64]}\noverrides: [{when: {bits: 64}, build: {command: no-such-make}}]"
    )
    ran = Project(tmp_path / "project", matrix).call("doctor", MANYCELL_CACHE=tmp_path / "cache")
    assert ran.code == 1
    assert "no-such-make, which is not on PATH" in ran.out
    assert re.search(r"To download: \d+ MB: .*Debian i386", ran.out)
    assert not (tmp_path / "cache/downloads").exists()


def test_lock_offline_and_clean(tmp_path):
    project = Project.copy_of("examples/meson", tmp_path / "project").write(
        {"matrix.yaml": "deps: [six]"}
    )
    cache = {"MANYCELL_CACHE": tmp_path / "cache"}
    assert "not in the cache" in project.run("--offline", **cache).cell["reason"]
    assert project.call("lock", **cache).code == 0
    text = (project.root / "matrix.lock").read_text()
    assert "://" not in text
    assert re.search(r'"six==[\d.]+ --hash=sha256:', text)
    (pins,) = json.loads(text)["hosts"].values()
    assert any("gcc_impl" in request for request in pins["tools"])
    ran = project.run("--offline", **cache)
    assert (ran.code, "warning" in ran.out) == (0, False), ran
    six = (
        "six==1.16.0 --hash=sha256:8abb2f1d86890a2dfb989f9a77cfcfd3e47c2a354b01111771326f8aa26e0254"
    )
    project.write({"matrix.lock": re.sub(r'six==[^"]+', six, text)})
    assert "six==1.16.0" in project.run(**cache).cell["tools"]["packages"]
    project.edit("matrix.lock", "8abb2f", "000000")
    assert "Hash mismatch" in project.run(**cache).out
    assert "out of date" in project.write({"matrix.yaml": "deps: [idna]"}).run(**cache).out
    (tmp_path / "cache/mine").write_text("kept")
    assert "Freed 0" in project.call("clean", "--cache", "-n", **cache).out
    project.call("clean", "--cache", **cache)
    assert os.listdir(tmp_path / "cache") == ["mine"]
    assert not (project.root / ".manycell").exists()


def test_a_terminal_gets_a_live_view(tmp_path):
    Project(
        tmp_path,
        "matrix: {n: [a]}",
        {"test_a.py": "import time\ndef test_a(): assert not time.sleep(1)"},
    )
    ours, theirs = pty.openpty()
    env = environment(CI="", TERM="xterm")
    seen = b""
    process = subprocess.Popen([*MANYCELL, "run"], cwd=tmp_path, stdout=theirs, env=env)
    os.close(theirs)
    deadline = time.monotonic() + 300
    # Once the run has closed its side of the terminal, a read fails.
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while time.monotonic() < deadline:
            if select.select([terminal], [], [], 1)[0]:
                seen += terminal.read(1 << 16)
    try:
        assert process.wait(10) == 0
    finally:
        process.kill()
    assert b"Report:" in seen
    assert b"0 of 1 test" in seen
    assert b"provision passed" not in seen


def test_a_failing_cell_session_does_not_fail_the_others(tmp_path):
    files = FAILS_WHERE_N_IS_BAD | {
        "noxfile.py": "import manycell.sessions\nmanycell.sessions.register()"
    }
    project = Project(tmp_path, "matrix: {n: [a, bad]}", files)
    ran = project.finish(project.start("-s", "cell", program=[sys.executable, "-m", "nox"]))
    assert (ran.code, list(ran.statuses.values())) == (1, ["passed", "failed"])
    assert re.search(r"n_a\): success.*n_bad\): (failed|aborted)", ran.out, re.DOTALL), ran


@pytest.mark.cuda
def test_looking_runs_none_of_the_projects_programs(tmp_path):
    matrix = "matrix: {compiler: mine, cuda: [none, 12.9]}\ncompilers: {mine: bin/cc}\ncuda_root: .\ninterpreter: bin/python\nbuild: {command: bin/make}"
    names = ("cc", "nvcc", "python", "make")
    project = Project(
        tmp_path, matrix, {f"bin/{name}": f"#!/bin/sh\ntouch '{tmp_path}/ran'" for name in names}
    )
    for name in names:
        (tmp_path / "bin" / name).chmod(0o755)
    for words in ("doctor", "list", "ci github", "schema", "clean -n", "init"):
        assert (project.call(*words.split()).code, (tmp_path / "ran").exists()) == (0, False), words
    assert (project.run().code, (tmp_path / "ran").exists()) == (1, True)
