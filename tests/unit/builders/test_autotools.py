import os

import pytest
from build_samples import build_in, steps_in
from samples import write

from manycell.builders.autotools import Autotools, format_configure_option, needs_autoreconf
from manycell.host import machine
from manycell.system.errors import StageError

CONFIGURE = 'echo "$@" > arguments\n'


@pytest.mark.parametrize(
    ("name", "value", "word"),
    [
        ("enable-tests", "true", "--enable-tests=yes"),
        ("with-zlib", "OFF", "--with-zlib=no"),
        ("with-zlib", "/opt/zlib", "--with-zlib=/opt/zlib"),
        ("enable-tests", "", "--enable-tests"),
        ("--prefix", "/opt", "--prefix=/opt"),
        ("disable-shared", "true", "--disable-shared"),
        ("--disable-shared", "", "--disable-shared"),
        ("disable-shared", "false", "--enable-shared"),
        ("without-zlib", "NO", "--with-zlib"),
        ("DEBUG", "true", "DEBUG=true"),
        ("LIBS", "", "LIBS="),
    ],
)
def test_an_option_of_configure(name, value, word):
    assert format_configure_option(name, value) == word


@pytest.mark.parametrize(
    ("mtimes", "is_needed"),
    [
        ({"configure": 0}, False),
        ({"configure.ac": 0}, True),
        ({"configure.in": 0}, True),
        ({"configure.ac": 0, "configure": 10}, False),
        ({"configure.ac": 1, "configure": 0}, False),
        ({"configure.ac": 10, "configure": 0}, True),
        ({"configure.ac": 0, "configure": 0, "a/Makefile.am": 10, "a/Makefile.in": 0}, True),
        ({"configure.ac": 0, "configure": 0, "a/Makefile.am": 10}, False),
    ],
)
def test_autoreconf_is_needed_if_its_files_are_missing_or_old(tmp_path, mtimes, is_needed):
    write(tmp_path, dict.fromkeys(mtimes, ""))
    for name, seconds in mtimes.items():
        os.utime(tmp_path / name, (1000 + seconds, 1000 + seconds))
    assert needs_autoreconf(build_in(tmp_path).folders.source_files) == is_needed


@pytest.mark.parametrize(
    ("macros", "missing", "packages"),
    [
        ("", [], []),
        ("", ["make", "autopoint"], ["make"]),
        ("", ["libtoolize"], ["autoconf", "automake", "libtool"]),
        (
            "AM_ICONV PKG_CHECK_MODULES",
            ["autopoint"],
            ["autoconf", "automake", "libtool", "gettext", "pkg-config"],
        ),
    ],
)
def test_the_autotools_are_fetched_all_or_none(tmp_path, monkeypatch, macros, missing, packages):
    build = build_in(tmp_path, files={"configure.ac": macros})
    monkeypatch.setattr(machine, "find_host_program", lambda name: name not in missing)
    assert (
        Autotools().list_programs_to_fetch(build.settings, build.folders.source_files, True)
        == packages
    )


@pytest.mark.parametrize(
    ("axes", "arguments"),
    [("{}", "--enable-x=yes\n"), ("{arch: s390x}", "--host=s390x-linux-gnu --enable-x=yes\n")],
)
def test_configure_gets_the_options_and_a_foreign_cells_triple(tmp_path, axes, arguments):
    matrix = f"matrix: {axes}\nbuild: {{command: ['true'], options: {{enable-x: true}}}}"
    steps = steps_in(tmp_path, matrix, {"configure": CONFIGURE})
    output = Autotools().run(steps.build, steps)
    assert (steps.build.folders.source / "arguments").read_text() == arguments
    assert "MAKEFLAGS" not in output.make_variables


def test_the_projects_own_script_is_run_if_autoreconf_fails(tmp_path):
    script = 'echo "echo $NOCONFIGURE > arguments" > configure; touch config.status a.lo'
    files = {"configure.ac": "m4_fatal([no])", "autogen.sh": script}
    steps = steps_in(tmp_path, "build: {command: ['true']}", files)
    Autotools().run(steps.build, steps)
    source = steps.build.folders.source
    assert (source / "arguments").read_text() == "1\n"
    assert not (source / "a.lo").exists()


def test_a_project_without_configure_is_an_error(tmp_path):
    steps = steps_in(tmp_path, "build: {system: autotools}")
    with pytest.raises(StageError, match=r"has no configure\.ac"):
        Autotools().run(steps.build, steps)
