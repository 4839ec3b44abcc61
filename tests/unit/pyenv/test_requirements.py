"""Requirement lines, the files that they include, and the local packages that they name."""

import pytest
from samples import write

from manycell.pyenv.requirements import Requirements
from manycell.system.errors import StageError


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "latin-1"])
def test_a_file_means_the_same_however_it_was_saved(tmp_path, encoding):
    def compute_key(text, encoding):
        (tmp_path / "needs.txt").write_bytes(text.encode(encoding))
        return Requirements(("-r needs.txt",), tmp_path).key

    plain_key = compute_key("six\n", "ascii")
    assert compute_key("six  # für alle\r\n", encoding) == plain_key
    assert compute_key("idna\n", encoding) != plain_key


def test_the_key_stays_as_existing_locks_have_it(tmp_path):
    write(tmp_path, {"needs/a.txt": "# a comment\nidna\n-c b.txt\n", "needs/b.txt": "idna<4\n"})
    assert Requirements(("six>=1", "-r needs/a.txt"), tmp_path).key == "2712f6f2e3fe636b"


def test_an_included_file_is_relative_to_its_includer_and_is_read_once(tmp_path):
    write(tmp_path, {"needs/a.txt": "--requirement=b.txt", "needs/b.txt": "-c 'a.txt'"})
    paths = Requirements(("-r needs/a.txt",), tmp_path).list_paths()
    assert sorted(paths) == [tmp_path / "needs/a.txt", tmp_path / "needs/b.txt"]


def test_a_file_behind_a_url_is_left_to_uv(tmp_path):
    assert Requirements(("-r https://example.invalid/a.txt",), tmp_path).list_paths() == []


def test_a_missing_file_is_listed_but_has_no_key(tmp_path):
    requirements = Requirements((".", "-r absent.txt"), tmp_path)
    assert requirements.list_paths() == [tmp_path / "absent.txt"]
    with pytest.raises(StageError, match=r"cannot read .*absent\.txt: No such file"):
        assert requirements.key


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("./libs/my lib", ["libs/my lib"]),
        ("libs/../libs/my lib[test]", ["libs/my lib"]),
        ("-e . ; os_name == 'posix'", ["."]),
        ("--editable=./libs", ["libs"]),
        ("mine @ ./libs", ["libs"]),
        ("mine @ file://{root}/libs/my%20lib", ["libs/my lib"]),
        ("a-1-py3-none-any.whl", ["a-1-py3-none-any.whl"]),
        ("libs", []),
        ("./absent", []),
    ],
)
def test_a_line_names_a_local_package_if_it_looks_like_a_path_that_exists(tmp_path, line, paths):
    write(tmp_path, {"libs/my lib/setup.py": "", "a-1-py3-none-any.whl": ""})
    requirements = Requirements((line.format(root=tmp_path),), tmp_path)
    assert requirements.list_paths() == [tmp_path / path for path in paths]


@pytest.mark.parametrize(
    ("line", "has_folder", "is_editable"),
    [
        ("./lib", True, False),
        ("-e ./lib", True, True),
        ("./a.whl", False, False),
        ("-e git+https://example.invalid/lib", False, False),
    ],
)
def test_only_a_local_folder_counts_as_editable(tmp_path, line, has_folder, is_editable):
    write(tmp_path, {"lib/setup.py": "", "a.whl": ""})
    requirements = Requirements((line,), tmp_path)
    assert requirements.has_folder == has_folder
    assert requirements.is_editable == is_editable


def test_the_local_stamp_changes_with_a_source_and_not_with_what_pip_leaves(tmp_path):
    write(tmp_path, {"lib/a.py": ""})
    requirements = Requirements(("./lib",), tmp_path)
    original = requirements.local_stamp
    write(tmp_path, {"lib/build/a.o": "", "lib/src/a.egg-info/PKG-INFO": ""})
    assert requirements.local_stamp == original
    write(tmp_path, {"lib/src/build/b.py": ""})
    assert requirements.local_stamp != original


def test_uv_gets_the_plain_lines_in_a_file_and_the_includes_as_options(tmp_path):
    write(tmp_path, {"a b.txt": "", "c.txt": ""})
    requirements = Requirements(("six", " -r 'a b.txt'", "idna", "--constraint=c.txt"), tmp_path)
    file = tmp_path / "requirements.txt"
    expected = ["-r", str(file), "-r", "a b.txt", "--constraint", "c.txt"]
    assert requirements.write_uv_arguments(tmp_path) == expected
    assert file.read_text() == "six\nidna\n"


def test_uv_must_not_take_a_local_folders_wheel_from_its_cache(tmp_path):
    assert Requirements((".",), tmp_path).write_uv_arguments(tmp_path)[-1] == "--no-cache"
