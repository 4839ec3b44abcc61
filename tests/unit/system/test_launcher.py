import os
import signal
import subprocess
import sys

import psutil
import pytest

from manycell.system.errors import StageError
from manycell.system.process import Launcher


def python(code, tmp_path, timeout=30, **options):
    return Launcher(**options).run(
        [sys.executable, "-c", code], env=os.environ, cwd=tmp_path, timeout=timeout
    )


def test_a_daemon_does_not_outlive_its_command(tmp_path):
    code = "import os, time\nif pid := os.fork(): print(pid)\nelse: os.setsid(); time.sleep(99)"
    assert not psutil.pid_exists(int(python(code, tmp_path).output))


def test_signals_and_limits_are_named(tmp_path):
    assert python("import os; os.abort()", tmp_path).how == "SIGABRT"
    assert python("while True: pass", tmp_path, 0.2).how == "no end within 0.2 s"


def test_output_keeps_its_head_and_tail(tmp_path):
    output = python("print('a' + 'x' * 99999 + 'z')", tmp_path, limit=8).output
    assert output == "axxx\n[... 99,994 bytes left out ...]\nxxz\n"


def test_a_missing_program(tmp_path):
    with pytest.raises(StageError, match="cannot start no-such: No such file"):
        Launcher().run(["no-such"], env=os.environ, cwd=tmp_path, timeout=9)


def test_programs_still_start_after_one_has_killed_its_keepers(tmp_path):
    code = """import psutil, time
keeper = psutil.Process().parent()
keeper.parent().kill()
while keeper.ppid() == {} or keeper.parent().cmdline() == keeper.cmdline(): time.sleep(0.01)
keeper.kill()
time.sleep(99)"""
    forker = int(python("import psutil; print(psutil.Process().parent().ppid())", tmp_path).output)
    assert python(code.format(forker), tmp_path).code == -9
    assert python("print('again')", tmp_path).output == "again\n"


def test_a_program_inherits_only_its_three_streams(tmp_path):
    with Launcher().start(["sleep", "9"], env=os.environ, cwd=tmp_path):
        listed = Launcher().check("ls", ["ls", "/proc/self/fd"], env=os.environ, cwd=tmp_path)
    # The last is that of the listing itself.
    assert listed.split() == ["0", "1", "2", "3"]


def test_a_command_ignores_no_signal_although_the_shell_made_the_run_ignore_some():
    code = """if True:
        from manycell.system.process import Launcher
        print(Launcher().check("asking", ["grep", "SigIgn", "/proc/self/status"], env={}, cwd="/"))
        """
    shell = ["sh", "-c", '"$0" -c "$1" & wait', sys.executable, code]
    ignored = int(subprocess.check_output(shell).split()[-1], 16)
    assert not ignored & (1 << signal.SIGINT - 1 | 1 << signal.SIGQUIT - 1)
