"""Recognising binaries by their first bytes."""

import pytest

from manycell.artifacts import magic


@pytest.mark.parametrize(
    ("name", "content", "is_output"),
    [
        ("tool", b"\x7fELF\2", True),
        ("a.lib", b"!<arch>\n", True),
        ("a.obj", b"\x64\x86\3\0", True),
        ("teapot.obj", b"v 0 1 2\n", False),
        ("go.mod", b"module a\n", False),
        ("image.png", b"\x89PNG\0", False),
    ],
)
def test_a_compilers_output_is_known_by_its_content(tmp_path, name, content, is_output):
    (tmp_path / name).write_bytes(content)
    assert magic.is_compiler_output(tmp_path / name) == is_output
