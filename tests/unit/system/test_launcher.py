import os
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
