"""Knowing the host's compilers by the marks that they leave."""

import pytest

from manycell.host.compilers import is_installed

TRIPLE = "x86_64-w64-mingw32"


@pytest.mark.parametrize(
    ("name", "banner", "mark", "expected"),
    [
        ("gcc", "(Debian 12.2.0-14) 12.2.0", "GCC: (Debian 12.2.0-14) 12.2.0", True),
        ("gcc", "(Debian 12.2.0-14) 12.2.0", "GCC: (Debian 12.2.0-9) 12.2.0", False),
        ("gcc-12", "(GCC) 12.2.0 20220819", "GCC: (GNU) 12.2.0 20220819", True),
        (f"{TRIPLE}-gcc", "(GCC) 12-win32", "GCC: (GNU) 12-win32", True),
    ],
)
def test_a_mark_is_matched_with_the_banner(tmp_path, monkeypatch, name, banner, mark, expected):
    (tmp_path / name).write_text(f"#!/bin/sh\necho '{name} {banner}'\n")
    (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert is_installed("gcc", "12", mark, TRIPLE) == expected
