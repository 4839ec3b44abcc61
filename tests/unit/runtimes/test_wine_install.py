"""The guards against Wine's endless first start, tried on stand-ins."""

import os
import sys

import pytest

from manycell.runtimes.wine import installation
from manycell.system.errors import StageError
from manycell.system.process import Launcher


def test_freetype_without_fontconfig_is_refused():
    with pytest.raises(StageError, match="fontconfig"):
        installation.check_font_libraries(lambda name: "freetype" in name)
    assert installation.check_font_libraries(lambda name: False) is None


def test_a_start_that_keeps_spawning_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(installation, "MAX_BOOT_PROCESSES", 5)
    code = "import subprocess, time\nfor _ in range(12): subprocess.Popen(['sleep', '99'])\ntime.sleep(99)"
    watch = installation.detect_runaway_boot
    finished = Launcher().run(
        [sys.executable, "-c", code], env=os.environ, cwd=tmp_path, timeout=20, watch=watch
    )
    assert finished.exit_description.endswith("processes")
