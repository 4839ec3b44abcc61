import os

import pytest
from samples import write

from manycell.system import trees

ELF = "\x7fELF..."


def names(root):
    return [file.relative_to(root).as_posix() for file in trees.walk(root)]


@pytest.mark.parametrize(
    "left_over",
    [
        ".git/config",
        ".manycell/cells/a",
        "tests/__pycache__/a.pyc",
        "any-name/pyvenv.cfg",
        "out/CMakeCache.txt",
        "out/meson-private/a",
        "public/manycell-files.txt",
        "build/lib.linux-x86_64/a.py",
    ],
)
def test_what_tools_leave_behind_is_not_the_projects(tmp_path, left_over):
    write(tmp_path, {"b.c": "", "a.c": "", "src/c.c": "", left_over: ""})
    assert names(tmp_path) == ["a.c", "b.c", "src/c.c"]


def test_folders_that_only_look_like_output_are_kept(tmp_path):
    files = ["CMakeCache.txt", "build/lib.c", "sub/CMakeCache.txt", "sub/CMakeLists.txt"]
    assert names(write(tmp_path, dict.fromkeys(files, ""))) == files


def test_links_are_followed_and_each_folder_is_seen_once(tmp_path):
    write(tmp_path, {"project/z/own.c": "", "outside/far.c": ""})
    for name, target in {"a": "z", "far": "../outside", "z/up": "..", "gone": "absent"}.items():
        (tmp_path / "project" / name).symlink_to(target)
    assert names(tmp_path / "project") == ["z/own.c", "far/far.c"]


def test_a_file_is_a_tree_of_one_and_an_absent_path_of_none(tmp_path):
    write(tmp_path, {"a.whl": ""})
    assert list(trees.walk(tmp_path / "a.whl")) == [tmp_path / "a.whl"]
    assert list(trees.walk(tmp_path / "absent")) == []


def test_the_stamp_changes_with_any_source_and_with_nothing_else(tmp_path):
    stamps = [trees.stamp(write(tmp_path, {"a.c": "1"}))]
    assert trees.stamp(write(tmp_path, {"a.egg-info/x": "", ".git/x": ""})) == stamps[0]
    stamps.append(trees.stamp(write(tmp_path, {"b.c": ""})))
    os.utime(tmp_path / "a.c", (5, 5))
    stamps.append(trees.stamp(tmp_path))
    (tmp_path / "b.c").unlink()
    assert len({*stamps, trees.stamp(tmp_path)}) == 4


def test_a_mirror_makes_the_hosts_binaries_stale_and_keeps_links(tmp_path):
    root = write(tmp_path / "a", {"x.c": "", "x.o": "", "tool": ELF, "m.abi3.so": ELF, "d/y": ""})
    (root / "link").symlink_to("d")
    trees.mirror(root, copy := tmp_path / "b")
    times = {name: (copy / name).stat().st_mtime for name in names(copy)}
    assert [name for name in times if times[name] == 1] == ["tool", "x.o"]
    assert times["x.c"] == (root / "x.c").stat().st_mtime
    assert "m.abi3.so" not in times
    assert os.readlink(copy / "link") == "d"
