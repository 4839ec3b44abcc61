import pytest
from samples import LINUX

from manycell.host import machine


@pytest.fixture(autouse=True)
def linux_host(monkeypatch, tmp_path):
    """Make the same cells foreign on every machine, and keep out of the user's cache."""
    monkeypatch.setattr(machine, "detect_host", lambda: LINUX)
    monkeypatch.setenv("MANYCELL_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("MANYCELL_HOST_TOOLS", raising=False)
