"""The log of links, with real objects."""

import subprocess

import pytest

from manycell.driver import link_log, tags
from manycell.driver.command_line import CommandLine
from manycell.driver.orders import LinkLog


@pytest.fixture
def log_link(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.c").write_text("int own;")
    (tmp_path / "other.c").write_text("int other;")
    script = f"""
        gcc {" ".join(tags.list_tag_flags("gcc", "ELF", tags.TAG))} -c own.c
        gcc -frecord-gcc-switches -c other.c
        ar rc libboth.a own.o other.o && mkdir out && ar rcT out/libthin.a own.o other.o
    """
    subprocess.run(script, shell=True, check=True)

    def log(words, work=tmp_path, own_mark=b""):
        orders = LinkLog(folder=str(tmp_path), own_mark=own_mark)
        link_log.log_link(orders, CommandLine([*words.split(), "-o", "./program"]), str(work))
        entry = link_log.read_log(tmp_path)[-1]
        assert entry.output == str(tmp_path / "program")
        assert all("GCC: " in file.comment for file in entry.untagged_inputs)
        return {file.path.rpartition("/")[2]: file.sources for file in entry.untagged_inputs}

    return log


def test_a_link_is_logged_with_its_untagged_objects_and_members(log_link):
    assert log_link("own.o own.c -lm") == {}
    assert log_link("own.o other.o") == {"other.o": ["other.c"]}
    assert log_link("out/libthin.a") == {"other.o": ["other.c"]}
    for words in ("-L . -lboth", "-L. -l:libboth.a", "own.o -Wl,--whole-archive,libboth.a"):
        assert log_link(words) == {"libboth.a": ["other.c"]}


def test_the_mark_of_the_cells_compiler_counts_as_a_tag(log_link):
    assert log_link("libboth.a", own_mark=b"GCC: (") == {}
    assert log_link("libboth.a", own_mark=b"clang version") == {"libboth.a": ["other.c"]}


def test_a_library_outside_the_cell_or_behind_a_shared_one_does_not_count(log_link, tmp_path):
    assert log_link("libboth.a", work=tmp_path / "cell") == {}
    (tmp_path / "libboth.so").touch()
    assert log_link("-L. -lboth") == {}


@pytest.mark.parametrize("name", ["other.o", "libboth.a", "out/libthin.a"])
@pytest.mark.parametrize("size", [0, 30, 100])
def test_a_damaged_input_is_left_to_the_linker(log_link, tmp_path, name, size):
    file = tmp_path / name
    file.write_bytes(file.read_bytes()[:size])
    assert log_link(name) == {}
