"""Listing the files below a folder."""

import pytest
from samples import write

from manycell.system import trees


def test_a_walk_has_a_fixed_order_and_passes_over_tools_folders(tmp_path):
    write(tmp_path, dict.fromkeys(["b.c", "a.c", "src/c.c", ".git/config", ".manycell/a"], ""))
    assert list(trees.walk_files(tmp_path)) == [
        tmp_path / name for name in ("a.c", "b.c", "src/c.c")
    ]


def test_a_file_is_a_tree_of_one_and_an_absent_path_of_none(tmp_path):
    write(tmp_path, {"a.whl": ""})
    assert list(trees.walk_files(tmp_path / "a.whl")) == [tmp_path / "a.whl"]
    assert list(trees.walk_files(tmp_path / "absent")) == []


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("**/*.png", ["a.png", "d/b.png"]),
        ("d/../a.*", ["d/../a.png"]),
        (".h*/**.png", [".hidden/c.png"]),
        (".", ["."]),
        ("{}/d/*.png", ["{}/d/b.png"]),
    ],
)
def test_a_glob_follows_no_loop_of_links(tmp_path, pattern, matches):
    write(tmp_path, dict.fromkeys(["a.png", "d/b.png", ".hidden/c.png"], ""))
    for name in ("x", "y"):
        (tmp_path / "d" / name).symlink_to("..")
    expected = [name.format(tmp_path) for name in matches]
    assert trees.expand_glob(pattern.format(tmp_path), tmp_path) == expected
