"""The host's Python in a Wine cell whose programs are shell scripts without `#!`."""

import subprocess
import sys
from pathlib import Path

import pytest
from samples import write

from manycell.runtimes import wine

FOLDER = Path(wine.__file__).with_name("for_host_python")


@pytest.fixture
def run_python(tmp_path):
    """A function that runs code in a Python that has the module, and returns the output."""
    write(tmp_path, {"bin/a.exe": 'MZ=;\necho started "$@"', "site/sitecustomize.py": ""})
    (tmp_path / "bin/a.exe").chmod(0o755)

    def run(code):
        env = {"PYTHONPATH": f"{FOLDER}:{tmp_path}/site", "PATH": f"{tmp_path}/bin"}
        command = [sys.executable, "-B", "-c", f"import pathlib, subprocess, sys; {code}"]
        return subprocess.check_output(command, env=env, cwd=tmp_path, text=True).strip()

    return run


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        ("['bin/a.exe', 'x']", "started x"),
        ("['a.exe', 'x']", "started x"),
        ("['./a.exe'], cwd='bin'", "started"),
        ("pathlib.Path('bin/a.exe')", "started"),
        ("iter(['/bin/echo', 'plain'])", "plain"),
        ("'echo in a shell', shell=True", "in a shell"),
    ],
)
def test_subprocess_starts_such_programs_and_all_others(run_python, arguments, output):
    assert run_python(f"subprocess.run({arguments})") == output


def test_the_pythons_own_sitecustomize_still_runs(run_python, tmp_path):
    write(tmp_path, {"site/sitecustomize.py": "print('customised')"})
    assert run_python(f"print({str(FOLDER)!r} in sys.path)") == "customised\nFalse"
