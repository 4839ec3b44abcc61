import subprocess

import pytest


@pytest.fixture
def run_script(tmp_path):
    """A function that runs the text of a script in `tmp_path`, and returns the output."""

    def run(text, *arguments):
        (tmp_path / "script").write_text(text)
        command = ["/bin/sh", tmp_path / "script", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    return run
