import pytest
from samples import write

from manycell.artifacts import magic
from manycell.system import trees


def test_a_walk_has_a_fixed_order_and_passes_over_tools_folders(tmp_path):
    write(tmp_path, dict.fromkeys(["b.c", "a.c", "src/c.c", ".git/config", ".manycell/a"], ""))
    assert list(trees.walk(tmp_path)) == [tmp_path / name for name in ("a.c", "b.c", "src/c.c")]


def test_a_file_is_a_tree_of_one_and_an_absent_path_of_none(tmp_path):
    write(tmp_path, {"a.whl": ""})
    assert list(trees.walk(tmp_path / "a.whl")) == [tmp_path / "a.whl"]
    assert list(trees.walk(tmp_path / "absent")) == []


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


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("**/*.png", ["a.png", "d/b.png"]),
        ("d/../a.*", ["d/../a.png"]),
        (".h*/**.png", [".hidden/c.png"]),
        (".", ["."]),
        ("{}/d/*.png", ["{}/d/b.png"]),
    ],
)
def test_a_glob_follows_no_loop_of_links(tmp_path, pattern, found):
    write(tmp_path, dict.fromkeys(["a.png", "d/b.png", ".hidden/c.png"], ""))
    for name in "xy":
        (tmp_path / "d" / name).symlink_to("..")
    expected = [name.format(tmp_path) for name in found]
    assert trees.expand_glob(pattern.format(tmp_path), tmp_path) == expected
