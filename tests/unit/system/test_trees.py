import os
import time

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
    (tmp_path / "project/b").mkdir()
    for name, target in {
        "a": "z",
        "far": "../outside",
        "z/up": "..",
        "gone": "absent",
        "loop": "loop",
        "b/in": "../z",
    }.items():
        (tmp_path / "project" / name).symlink_to(target)
    assert names(tmp_path / "project") == ["far/far.c", "z/own.c"]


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


def test_the_stamp_sees_a_mode_a_link_and_an_edit_that_keeps_size_and_time(tmp_path):
    write(tmp_path, {"a/x": "1", "b/x": "1"})
    (link := tmp_path / "link").symlink_to("a")
    stamps, before = [trees.stamp(tmp_path)], (tmp_path / "a/x").stat()
    time.sleep(0.02)
    os.utime(write(tmp_path, {"a/x": "2"}) / "a/x", ns=(before.st_atime_ns, before.st_mtime_ns))
    stamps.append(trees.stamp(tmp_path))
    (tmp_path / "b/x").chmod(0o755)
    stamps.append(trees.stamp(tmp_path))
    link.unlink()
    link.symlink_to("b")
    assert len({*stamps, trees.stamp(tmp_path)}) == 4


@pytest.mark.parametrize(
    ("exclude", "kept"),
    [
        (["data/"], ["a.bin"]),
        (["*.bin"], ["data/c", "src/data/d"]),
        (["./src/data"], ["a.bin", "data/b.bin", "data/c"]),
    ],
)
def test_exclusions_go_by_name_or_by_path(tmp_path, exclude, kept):
    write(tmp_path, dict.fromkeys(("a.bin", "data/b.bin", "data/c", "src/data/d"), ""))
    assert [
        entry.name for entry in trees.entries(tmp_path, exclude) if entry.kind == "file"
    ] == kept
