"""Projects on disk, and manycell run on them as a user would."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from xml.etree import ElementTree

import psutil

from manycell.host import machine
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system.process import Launcher

REPOSITORY = Path(__file__).parents[2]
MANYCELL = (sys.executable, "-m", "manycell")
CMAKE = "cmake_minimum_required(VERSION 3.21)\nproject(demo C)\nadd_library(demo SHARED demo.c)\n"
ANSWER = {
    "CMakeLists.txt": CMAKE,
    "demo.c": "int answer(void) { return 42; }\n",
    "tests/test_answer.py": 'def test_answer(cell):\n    assert cell.load("demo").answer() == 42\n',
}
# In a workflow these would send the tests' reports to the real job.
_OF_THE_OUTER_CI = ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY")
_COVERAGE_VARIABLE = "COVERAGE_PROCESS_CONFIG"
# Measuring the imports would add a quarter of a second to each start, and the unit tests do that.
_MEASURE_AFTER_IMPORTS = f"""
import os, coverage, manycell.__main__, manycell.cli, manycell.commands.run
os.environ["{_COVERAGE_VARIABLE}"] = os.environ.pop("LATE_COVERAGE")
coverage.process_startup()
manycell.__main__.main()
"""


def environment(**changes):
    kept = {name: value for name, value in os.environ.items() if name not in _OF_THE_OUTER_CI}
    return kept | {name: str(value) for name, value in changes.items()}


@dataclass
class Outcome:
    code: int
    out: str
    reports: Path

    def __repr__(self):
        return f"exit {self.code}\n{self.out[-6000:]}"

    def __post_init__(self):
        assert "Traceback (most recent call last)" not in self.out.replace("| Traceback", ""), self
        assert "a bug in manycell" not in self.out, self
        file = self.reports / "results.json"
        self.results = json.loads(file.read_bytes()) if file.exists() else {"cells": []}
        self.cells = {cell["id"]: cell for cell in self.results["cells"]}

    @property
    def cell(self):
        (only,) = self.cells.values()
        return only

    @property
    def statuses(self):
        return {name: cell["status"] for name, cell in self.cells.items()}

    def tests(self, cell=None):
        """By the last part of their ids."""
        tests = (self.cells[cell] if cell else self.cell)["tests"]
        return {test["id"].rpartition("::")[2]: test for test in tests}

    def outcomes(self, cell=None):
        return {name: test["outcome"] for name, test in self.tests(cell).items()}

    @property
    def junit(self):
        return ElementTree.parse(self.reports / "junit.xml").getroot()

    @property
    def findings(self):
        return "\n".join(finding["message"] for finding in self.results["findings"])


class Project:
    def __init__(self, root, matrix=None, files=()):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.write({"matrix.yaml": matrix} if matrix is not None else {})
        self.write(dict(files))

    @classmethod
    def copy_of(cls, folder, root):
        ignored = shutil.ignore_patterns(".manycell", "reports", "__pycache__")
        return cls(shutil.copytree(REPOSITORY / folder, root, ignore=ignored, dirs_exist_ok=True))

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(dedent(text).lstrip("\n"), "utf-8")
        return self

    def edit(self, name, old, new):
        text = (self.root / name).read_text("utf-8")
        assert old in text
        (self.root / name).write_text(text.replace(old, new), "utf-8")

    def in_copies(self, pattern):
        """The files of that name in the cells' copies, as the last suite has left them."""
        return sorted(self.root.glob(f".manycell/cells/*/src/**/{pattern}"))

    def start(self, *arguments, program=MANYCELL, **env):
        env = environment(**env)
        if program == MANYCELL and env.get(_COVERAGE_VARIABLE):
            program = (sys.executable, "-c", _MEASURE_AFTER_IMPORTS)
            env["LATE_COVERAGE"] = env.pop(_COVERAGE_VARIABLE)
        return subprocess.Popen(
            [*program, *map(str, arguments)],
            cwd=self.root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def finish(self, process, timeout=None):
        try:
            out = process.communicate(timeout=timeout)[0]
        finally:
            process.kill()
        words = process.args
        reports = words[words.index("--reports") + 1] if "--reports" in words else "reports"
        return Outcome(process.returncode, out, self.root / reports)

    def call(self, *arguments, **env):
        return self.finish(self.start(*arguments, **env))

    def run(self, *arguments, **env):
        return self.call("run", *arguments, **env)

    def git(self, *arguments):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *who, *arguments], cwd=self.root, text=True)

    def commit(self):
        self.write({".gitignore": "reports\n"})
        for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "a state"]):
            self.git(*arguments)
        return self

    def processes(self):
        """Those that run on behalf of this project's cells."""
        found = []
        for process in psutil.process_iter(["environ", "status"]):
            folder = (process.info["environ"] or {}).get("TMPDIR", "")
            if folder.startswith(f"{self.root}/") and process.info["status"] != "zombie":
                found.append(process)
        return found


def run_shell(folder, command):
    subprocess.run(command, shell=True, cwd=folder, check=True)


def eventually(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s"
        time.sleep(0.05)
    return answer


def provisioner():
    return Provisioner(Store(machine.get_cache_folder()), Launcher())


def from_conda(*specs):
    return provisioner().fetch_bundle(Bundle(specs[0], "conda", specs, machine.detect_host().conda))
