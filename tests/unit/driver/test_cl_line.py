"""Reading the command lines of cl and link."""

import pytest
from samples import write

from manycell.driver.cl_line import ClCommandLine, LinkCommandLine


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"a.c": "", "b.cpp": "", "a.obj": "", "flags": "/c /TP"}))


@pytest.mark.parametrize(
    ("command", "languages", "links", "output"),
    [
        ("/c a.c /Foout.obj", {"a.c": "c"}, False, "out.obj"),
        ("-c -Fo: out.obj -- b.cpp", {"b.cpp": "cxx"}, False, "out.obj"),
        ("/c /Tpa.c /Tc b.cpp", {"a.c": "cxx", "b.cpp": "c"}, False, ""),
        ("@flags a.c", {"a.c": "cxx"}, False, ""),
        ("/TC b.cpp a.obj /Fe:x.exe", {"b.cpp": "c"}, True, "x.exe"),
        ("/FI b.cpp /D /c a.c -o x.exe", {"a.c": "c"}, True, "x.exe"),
        ("/EP a.c", {"a.c": "c"}, False, ""),
        ("/Zs a.c", {"a.c": "c"}, False, ""),
        ("--version", {}, False, ""),
    ],
)
def test_what_a_call_of_cl_asks_for(command, languages, links, output):
    line = ClCommandLine(command.split())
    assert (line.languages, line.links, line.output) == (languages, links, output)


def test_an_absolute_path_is_a_file_and_not_an_option(tmp_path):
    source = str(tmp_path / "a.c")
    line = ClCommandLine(["/O2", source, "user32.lib", "/link", "/DEBUG", "b.cpp"])
    assert (line.options, line.files) == (["/O2"], [source, "user32.lib"])
    assert line.linker_words == ["/DEBUG", "b.cpp"]


@pytest.mark.parametrize(
    ("command", "links", "output"),
    [
        ("a.obj /OUT:x.dll /DLL", True, "x.dll"),
        ("-dll a.obj", True, "a.dll"),
        ("/wholearchive:a.obj", True, "a.exe"),
        ("/lib a.obj /out:x.lib", False, "x.lib"),
        ("--version", False, ""),
    ],
)
def test_what_a_call_of_link_asks_for(command, links, output):
    line = LinkCommandLine(command.split())
    assert (line.links, line.output) == (links, output)
