import os
import subprocess

import pytest

from manycell.host import machine
from manycell.platforms.platform import PLATFORMS
from manycell.toolchains import makeflags


@pytest.mark.parametrize(("has_nmake", "handed_on"), [(True, ""), (False, "-- CC=my\\ cl")])
def test_on_windows_make_is_forced_and_nmake_sees_nothing(monkeypatch, has_nmake, handed_on):
    monkeypatch.setattr(machine, "detect_host", lambda: PLATFORMS["windows", "x86", 64])
    env = makeflags.make_override_variable({"CC": "my cl"}, has_nmake=has_nmake)
    assert "MAKEFLAGS" not in env
    rules = 'CC = gcc\nall:\n\t@echo $(CC)\n\t@echo "$$MAKEFLAGS"'
    env["PATH"] = os.environ["PATH"]
    said = subprocess.check_output(["make", "-f-"], input=rules, env=env, text=True)
    assert [line.strip() for line in said.splitlines()] == ["my cl", handed_on]
