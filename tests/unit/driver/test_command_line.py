import pytest

from manycell.driver import line_tables, linking
from manycell.driver.command_line import CommandLine


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.c", "b.cpp", "c.o", "config.h", "conftest.c", "out"):
        (tmp_path / name).touch()


def parse(text):
    return CommandLine(text.split())


@pytest.mark.parametrize(
    ("text", "makes_code", "links", "links_dynamically"),
    [
        ("a.c -o out", True, True, True),
        ("-shared c.o -lm", True, True, True),
        ("-static a.c", True, True, False),
        ("-xc -", True, True, True),
        ("-c a.c", True, False, False),
        ("-E a.c", False, False, False),
        ("-fsyntax-only a.c", False, False, False),
        ("c.o -Xlinker -E", True, True, True),
        ("-shared -Wl,--whole-archive,c.o", True, True, True),
        ("-Wl,--version", True, False, False),
        ("-v", True, False, False),
        ("config.h -o out", True, False, False),
        ("-x c-header a.c", True, False, False),
    ],
)
def test_what_a_command_does(text, makes_code, links, links_dynamically):
    line = parse(text)
    assert line.makes_code == makes_code
    assert line.links == links
    assert line.links_dynamically == links_dynamically


def test_the_value_of_an_option_is_no_input():
    line = parse("-include config.h a.c -o out b.cpp c.o -lm")
    assert line.inputs == ["a.c", "b.cpp", "c.o", "-lm"]
    assert line.sources == ["a.c", "b.cpp"]


@pytest.mark.parametrize("option", ["-o x", "-ox", "--output=x", "--output x", "-Wl,-o,x"])
def test_the_last_output_counts_in_any_spelling(option):
    assert parse(f"-o first a.c {option}").output == "x"


def test_a_response_file_is_read(tmp_path):
    (tmp_path / "words").write_text('-c "-DNAME=a b"\r\na.c')
    line = parse("@words -O2")
    assert line.words == ["-c", "-DNAME=a b", "a.c", "-O2"]


def test_a_response_file_with_an_open_quote_is_left_to_the_compiler(tmp_path):
    (tmp_path / "words").write_text("-DNAME='a")
    assert parse("@words").words == ["@words"]


@pytest.mark.parametrize(
    ("source", "is_probe"),
    [
        ("sub/conftest.c", True),
        ("CMakeFiles/CMakeScratch/TryCompile-1/src.c", True),
        ("meson-private/tmp1/testfile.c", True),
        ("conftest-demo/main.c", False),
    ],
)
def test_a_probe_is_known_by_its_source(tmp_path, source, is_probe):
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).touch()
    assert parse(f"-c {source}").is_probe == is_probe


def test_a_flag_is_found_in_a_list():
    line = parse("-fsanitize=undefined,address a.c")
    assert line.has_flag("-fsanitize=address")
    assert not line.has_flag("-fsanitize=thread")


def test_a_source_is_isolated_with_its_flags():
    assert parse("-O2 a.c b.cpp c.o -o out -DA").isolate_source("a.c") == ["-O2", "a.c", "-DA"]


def test_only_the_options_that_strip_are_dropped():
    words = ["-s", "-Wl,-s,--gc-sections", "-Wl,--strip-all", "-shared"]
    assert line_tables.drop_strip_options(words) == ["-g", "-Wl,--gc-sections", "-g", "-shared"]


def test_windows_libraries_take_the_letter_case_of_their_files(tmp_path):
    (tmp_path / "libMine.dll.a").touch()
    line = parse("c.o -L. -lWs2_32 -lmine -l:Exact.a")
    respelt = linking.respell_libraries(line.words, line)
    assert respelt == ["c.o", "-L.", "-lws2_32", "-lMine", "-l:Exact.a"]
