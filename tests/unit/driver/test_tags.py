"""The log of links, with real objects."""

import subprocess

import pytest

from manycell.driver import tags
from manycell.driver.command_line import CommandLine


@pytest.fixture
def log_link(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.c").write_text("int own;")
    (tmp_path / "other.c").write_text("int other;")
    script = f"gcc {tags.TAG_FLAG} -c own.c && gcc -c other.c && ar rc libboth.a own.o other.o"
    subprocess.run(script, shell=True, check=True)

    def log(words, work=tmp_path):
        line = CommandLine([*words.split(), "-o", "./program"])
        tags.log_link(line, str(tmp_path / tags.LOG_NAME), str(work))
        output, untagged = tags.read_log(tmp_path)[-1]
        assert output == "program" and all("GCC: " in comment for _, _, comment in untagged)
        return {path.rpartition("/")[2]: sources for path, sources, _ in untagged}

    return log


def test_a_link_is_logged_with_its_untagged_objects_and_members(log_link):
    assert log_link("own.o own.c -lm") == {}
    assert log_link("own.o other.o") == {"other.o": ["other.c"]}
    assert log_link("-L . -lboth") == {"libboth.a": ["other.c"]}


def test_a_library_outside_the_cell_or_behind_a_shared_one_does_not_count(log_link, tmp_path):
    assert log_link("libboth.a", work=tmp_path / "cell") == {}
    (tmp_path / "libboth.so").touch()
    assert log_link("-L. -lboth") == {}


@pytest.mark.parametrize("name", ["other.o", "libboth.a"])
@pytest.mark.parametrize("size", [0, 30, 100])
def test_a_damaged_input_is_left_to_the_linker(log_link, tmp_path, name, size):
    file = tmp_path / name
    file.write_bytes(file.read_bytes()[:size])
    assert log_link(name) == {}
