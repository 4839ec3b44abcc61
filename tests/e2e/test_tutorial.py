"""The commands of docs/tutorial.md print what it says."""

import os
import re
import sys

import pytest
from harness import REPOSITORY, Project

pytestmark = pytest.mark.no_cover


@pytest.mark.bits32
@pytest.mark.wine
def test_the_tutorial(tmp_path):
    text = (REPOSITORY / "docs/tutorial.md").read_text("utf-8")
    files = re.findall(r"(?ms)^`([\w.]+)`:\n\n```\w+\n(.*?)^```", text)
    project = Project(tmp_path, files=files)
    path = os.path.dirname(sys.executable)
    steps = re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |^```)", text)
    assert (len(files), len(steps)) == (3, text.count("\n$ "))
    for command, shown in steps:
        done = project.call("-c", command, program=["sh"], PATH=f"{path}:{os.environ['PATH']}")
        pattern = ".*".join(map(re.escape, re.split("…\n?", shown)))
        assert re.fullmatch(pattern, done.out, re.DOTALL), f"$ {command}\n{done}"
        assert done.code == ("failed, " in shown), done
