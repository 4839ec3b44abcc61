"""Ctrl-C while manycell is still loading its code."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
MODULE, FUNCTION = PROJECT["scripts"]["manycell"].split(":")
# In a finalizer, as in the import system's own callbacks, Python prints a KeyboardInterrupt and goes on.
INTERRUPT_IMPORT = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
class Interrupter:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(lambda event, details: event == "import" and details[0] == "{}" and Interrupter())
"""


@pytest.mark.parametrize("interrupted_module", ["click", "manycell.pipeline.cell"])
@pytest.mark.parametrize(
    "start",
    [
        f"from {MODULE} import {FUNCTION}; {FUNCTION}()",
        "import runpy; runpy.run_module('manycell', run_name='__main__')",
    ],
    ids=["script", "module"],
)
def test_ctrl_c_during_an_import_ends_manycell_silently(tmp_path, start, interrupted_module):
    code = INTERRUPT_IMPORT.format(interrupted_module) + start
    ended = subprocess.run([sys.executable, "-c", code, "run"], cwd=tmp_path, capture_output=True)
    assert (ended.returncode, ended.stderr) == (130, b"")
