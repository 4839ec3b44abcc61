"""Starting Windows programs without a private binfmt_misc, whatever the kernel does with them."""

import subprocess
import sys

import pytest
from harness import MANYCELL, Project, provisioner

from manycell.platforms.platform import REFERENCE_HOST
from manycell.runtimes import namespaces
from manycell.runtimes.wine import exec_hook

pytestmark = [pytest.mark.wine, pytest.mark.no_cover]

# This runs a command in a private namespace whose kernel takes each `MZ` file, as WSL's does.
LIKE_WSL = """
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc &&
echo :WSLInterop:M::MZ::/bin/false:PF > /proc/sys/fs/binfmt_misc/register &&
exec "$@"
"""
PRELUDE = """
import ctypes, os, subprocess
libc = ctypes.CDLL(None)
def words(*texts):
    return (ctypes.c_char_p * (len(texts) + 1))(*texts)
"""


@pytest.fixture(params=["plain", "with space"])
def run_hooked(request, tmp_path):
    """A function that runs Python code with the hook. The handler prints what it was given."""
    files = {
        "handler": '#!/bin/sh\necho "wine:$*:$WORD"',
        "bin/a.exe": "MZ",
        "bin/script": '#!/bin/sh\necho "script:$*"',
        "first/a.exe/is-a-folder": "",
        "not-executable.exe": "MZ",
    }
    folder = Project(tmp_path / request.param, None, files).root
    for name in ("handler", "bin/a.exe", "bin/script"):
        (folder / name).chmod(0o755)
    hook = exec_hook.ensure_hook(
        folder / "hook", folder / "handler", REFERENCE_HOST.release, provisioner()
    )
    env = {"PATH": "first:bin:/usr/bin:/bin", "WORD": "old"}
    exec_hook.add_hook_variables(env, hook)

    def run(code):
        command = [sys.executable, "-IS", "-c", PRELUDE + code]
        return subprocess.check_output(
            command, env=env, cwd=folder, stderr=subprocess.STDOUT, text=True
        ).strip()

    return run


def test_each_way_to_start_a_program_reaches_the_handler(run_hooked):
    inherited = [
        "os.execv('bin/a.exe', ['name', 'x'])",
        "libc.execvp(b'a.exe', words(b'name', b'x'))",
        "libc.execl(b'bin/a.exe', b'name', b'x', None)",
        "libc.execlp(b'a.exe', b'name', b'x', None)",
        "subprocess.run(['name', 'x'], executable='a.exe')",
    ]
    given = [
        "os.execve('bin/a.exe', ['name', 'x'], {'WORD': 'new'})",
        "libc.execvpe(b'a.exe', words(b'name', b'x'), words(b'WORD=new'))",
        "libc.execle(b'bin/a.exe', b'name', b'x', None, words(b'WORD=new'))",
        "os.posix_spawn('bin/a.exe', ['name', 'x'], {'WORD': 'new'})",
        "os.posix_spawnp('a.exe', ['name', 'x'], {'WORD': 'new'})",
    ]
    for code in inherited:
        assert run_hooked(code) == "wine:bin/a.exe name x:old", code
    for code in given:
        assert run_hooked(code) == "wine:bin/a.exe name x:new", code


def test_the_hook_outlasts_a_change_of_variables(run_hooked):
    for change in ("env -i", "LD_LIBRARY_PATH=.", "LD_PRELOAD=libm.so.6"):
        output = run_hooked(f"os.system('{change} sh -c bin/a.exe')")
        assert output.startswith("wine:bin/a.exe bin/a.exe:"), change


def test_other_programs_start_or_fail_as_they_would(run_hooked):
    assert run_hooked("libc.execlp(b'script', b'name', b'x', None)") == "script:x"
    assert "Permission denied" in run_hooked("os.system('./not-executable.exe')")
    assert "No such file" in run_hooked("os.system('env missing.exe')")
    assert " rw-p " in run_hooked("os.system('grep stack /proc/self/maps')")


@pytest.mark.skipif(bool(namespaces.explain_missing_binfmt()), reason="needs a private binfmt_misc")
def test_programs_start_under_wine_where_the_kernel_would_hand_them_to_windows(tmp_path):
    files = {
        "tool.c": '#include <stdio.h>\nint main(void) { printf("hello"); }\n',
        "Makefile": "all: tool\n\t./tool.exe\ncheck:\n\t./tool | grep hello\n",
    }
    project = Project(tmp_path, "matrix: {os: windows}\nsuites: {a: {command: make check}}", files)
    program = ["unshare", "-rm", "sh", "-c", LIKE_WSL, "sh", *MANYCELL]
    ran = project.run(program=program, MANYCELL_BINFMT="0")
    assert ran.statuses == {"windows-64-mingw": "passed"}, ran
