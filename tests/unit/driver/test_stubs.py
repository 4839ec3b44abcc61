"""The driver as a build meets it: through its stubs, before a compiler that prints its words."""

import os
import signal
import subprocess
from types import SimpleNamespace

import pytest
from samples import LINUX

from manycell.builders.diagnostics.last_step import read_failed_calls
from manycell.driver import failed_calls
from manycell.driver.installation import ToolCommand, Toolset, install_cell_driver
from manycell.driver.log import read_compilations
from manycell.driver.orders import Additions, LinkLog, MatrixFlags, ProgramAdapter
from manycell.instruments.flags.instrument import FlagTrial
from manycell.toolchains.flag_sorting import sort_flags

PRINTS_ITS_WORDS = '#!/bin/sh\necho "$*"\nexit "${CODE-0}"\n'


@pytest.fixture
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a cell's folder")
    for name in ("a.c", "b.c", "conftest.c", "a.cpp", "a.o", "a.S", "map.in"):
        (folder / name).touch()
    (folder / "real").write_text(PRINTS_ITS_WORDS)
    (folder / "real").chmod(0o755)
    return folder


def call_compiler(work, words, *additions, adapter=None, own_mark=b"GCC", **variables):
    toolset = Toolset(LINUX, "gcc", {"c": ToolCommand((work / "real",))})
    link_log = LinkLog(folder=str(work), own_mark=own_mark)
    stubs = install_cell_driver(toolset, adapter, additions, work, link_log)
    return subprocess.run(
        [stubs["c"], *words.split()],
        cwd=work,
        env={"PATH": os.defpath, **variables},
        capture_output=True,
        text=True,
    )


def test_line_flags_come_before_the_builds_own_and_an_instruments_after(work):
    called = call_compiler(work, "-g3 -c a.c", Additions(flags=("-fadded",)))
    assert called.stdout == "-g1 -g3 -c a.c -fadded\n"


@pytest.mark.parametrize(
    ("words", "is_tagged"),
    [
        *[("-c a.c", True), ("-x c -c -", True), ("conftest.c", True)],
        *[
            ("-E a.c", False),
            ("-S a.c", False),
            ("-c a.S", False),
            ("a.o", False),
        ],
    ],
)
def test_only_a_compilation_of_c_or_cxx_gets_the_tag(work, words, is_tagged):
    assert ("-frecord" in call_compiler(work, words, own_mark=b"").stdout) == is_tagged


@pytest.mark.parametrize(
    ("options", "is_added"),
    [
        *[("-m64 -mabi=ms", True), ("--target=x86_64-unknown-linux-gnu", True)],
        *[
            ("-nostdlib -lc", True),
            ("-nostdlib", False),
            ("-m32", False),
            ("-target wasm32", False),
        ],
    ],
)
def test_an_instruments_object_goes_only_into_links_that_it_fits(work, options, is_added):
    called = call_compiler(work, f"{options} a.o", Additions(objects=("added.o",)))
    assert ("added.o" in called.stdout) == is_added


def test_the_compilers_own_mark_serves_as_the_tag_unless_it_is_turned_off(work):
    assert "-frecord" not in call_compiler(work, "-c a.c").stdout
    assert "-frecord" in call_compiler(work, "-fno-ident -c a.c").stdout


def test_a_verbose_compilation_is_not_taken_for_a_question(work):
    assert call_compiler(work, "-v -c a.c").stdout == "-g1 -v -c a.c\n"


def test_preprocessing_gets_no_line_flags_and_is_not_logged(work):
    assert call_compiler(work, "-E a.c").stdout == "-E a.c\n"
    assert read_compilations(work) == {}


def test_the_compilers_exit_code_is_the_drivers(work):
    assert call_compiler(work, "-c a.c", CODE="7").returncode == 7


def test_the_compiler_takes_the_drivers_place_and_so_gets_its_signals(work):
    (work / "real").write_text("#!/bin/sh\necho $PPID; grep SigIgn /proc/$$/status")
    parent_id, _, ignored = call_compiler(work, "-c a.c").stdout.split()
    assert int(parent_id) == os.getpid()
    assert not int(ignored, 16) & 1 << signal.SIGPIPE - 1


def test_a_source_from_a_pipe_gets_line_flags(work):
    os.mkfifo(work / "pipe")
    assert call_compiler(work, "-xc -c pipe").stdout == "-g1 -xc -c pipe\n"


def test_the_log_has_each_sources_last_words_and_no_probe(work):
    for words in ("-O1 a.c b.c", "-O2 -c a.c", "-c conftest.c"):
        call_compiler(work, words)
    assert read_compilations(work) == {"a.c": ["-O2", "-c", "a.c"], "b.c": ["-O1", "a.c", "b.c"]}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("a.c", "-g1 first program a.c last"),
        ("-shared a.c", "-g1 first -shared a.c last"),
        ("conftest.c", "-g1 first program conftest.c"),
        ("-r a.c", "-g1 partial -r a.c"),
        ("-c a.c", "-g1 -c a.c"),
    ],
)
def test_link_words_reach_the_links_that_they_are_for(work, words, expected):
    additions = Additions(
        link_first=("first",),
        partial_link_first=("partial",),
        program_link_first=("program",),
        link_last=("last",),
    )
    assert call_compiler(work, words, additions).stdout.strip() == expected


@pytest.mark.parametrize("words", ["-c conftest.c", "--version", "-v", "-print-search-dirs"])
def test_a_probe_gets_the_instruments_flags_without_starting_python(work, words):
    called = call_compiler(work, words, Additions(flags=("-fadded",)))
    assert called.stdout == f"{words} -fadded\n"
    assert not (work / "compilers/.pycache").exists()


LINUX_TOOLS = SimpleNamespace(cell=SimpleNamespace(platform=LINUX))


def test_only_a_trial_with_flags_links_the_maths_library():
    assert FlagTrial().prepare(LINUX_TOOLS).additions.link_last == ()
    assert FlagTrial(("-O0",)).prepare(LINUX_TOOLS).additions.link_last == ("-lm",)


def test_flags_for_one_source_leave_the_others_of_its_command_alone(work):
    additions = FlagTrial(("-fadded",), ("b.c",)).prepare(LINUX_TOOLS).additions
    called = call_compiler(work, "-c a.c b.c", additions)
    assert called.stdout.splitlines() == ["-g1 -c b.c -fadded -w -c", "-g1 -c a.c"]


def test_a_trial_of_flags_compiles_only_what_no_earlier_trial_has(work):
    (work / "real").write_text('#!/bin/sh\necho "$*" >> calls\nexec gcc "$@"\n')

    def count_compilations(*flagged):
        (work / "calls").write_text("")
        additions = FlagTrial(("-O1",), flagged).prepare(LINUX_TOOLS).additions
        for name in "ab":
            (work / f"{name}.o").unlink(missing_ok=True)
            assert call_compiler(work, f"-c {name}.c -o {name}.o", additions).returncode == 0
            assert (work / f"{name}.o").read_bytes().startswith(b"\x7fELF")
        return sum(not call.endswith("-E") for call in (work / "calls").read_text().splitlines())

    assert [count_compilations(), count_compilations("b.c"), count_compilations()] == [2, 1, 0]
    (work / "a.c").write_text("int generated_anew;")
    assert count_compilations("b.c") == 1


def test_a_failed_call_is_logged_only_during_a_build(work):
    (work / "real").write_text("#!/bin/sh\necho made; echo wrong >&2; exit 3\n")
    call_compiler(work, "-c b.c")
    (work / failed_calls.FOLDER_NAME).mkdir()
    call_compiler(work, "-c conftest.c")
    called = call_compiler(work, "-c a.c -o a.o")
    assert (called.returncode, called.stdout, called.stderr) == (3, "made\n", "wrong\n")
    assert read_failed_calls(work) == [(3, str(work), "a.o", "wrong\n", False)]
    call_compiler(work, "-c b.c")
    assert read_failed_calls(work)[0].has_build_gone_on


def test_a_link_gets_the_runtimes_loader_and_run_paths(work):
    adapter = ProgramAdapter(loader="/own/ld.so", run_paths=("/own/lib",))
    assert call_compiler(work, "a.c", adapter=adapter).stdout.split() == [
        *("-g1", "-Xlinker", "--dynamic-linker", "-Xlinker", "/own/ld.so"),
        *("-Wl,--enable-new-dtags", "a.c", "-Xlinker", "-rpath", "-Xlinker", "/own/lib"),
    ]


def test_a_flag_that_the_runtime_refuses_ends_the_link_with_its_reason(work):
    adapter = ProgramAdapter(refused_flags=(("-fsanitize=thread", "no threads here"),))
    called = call_compiler(work, "-fsanitize=thread a.c", adapter=adapter)
    assert (called.returncode, called.stdout, called.stderr) == (1, "", "error: no threads here\n")


def test_the_compiler_answers_to_every_usual_name(work):
    call_compiler(work, "-v")
    names = {file.name for file in (work / "compilers").iterdir()}
    assert {"cc", "gcc", "clang", "x86_64-linux-gnu-gcc"} <= names


def with_flags(work, c="", cxx="", links="", exempt=()):
    by_language = {"c": sort_flags(c.split()), "cxx": sort_flags(cxx.split())}
    flags = MatrixFlags(
        by_language=by_language,
        for_links=sort_flags(links.split()),
        exempt_globs=exempt,
        project=str(work),
    )
    return Additions(matrix_flags=flags)


@pytest.mark.parametrize(
    ("flags", "words", "expected"),
    [
        ({"c": "-O0 -D A"}, "-O2 -c a.c", "-O2 -c a.c -O0 -UA -D A"),
        ({"c": "-O0"}, "-O0 -O2 -c a.c", "-O0 -O2 -c a.c -O0"),
        ({"c": "-Wall -Wno-error"}, "-Wno-x -c a.c", "-Wall -Wno-x -c a.c -Wno-error"),
        ({"c": "-Wno-error -Werror"}, "-c a.c", "-Werror -c a.c"),
        ({"c": "-include x.h"}, "-c a.c", "-c a.c -include x.h"),
        ({"c": "-include x.h -mllvm -y"}, "-include x.h -c a.c", "-include x.h -c a.c -mllvm -y"),
        ({"c": "-std=c99", "cxx": "-std=c++20"}, "-c a.cpp", "-c a.cpp -std=c++20"),
        ({"c": "-std=c99", "cxx": "-std=c++20"}, "-x c++ -c a.c", "-x c++ -c a.c -std=c++20"),
        ({"c": "-std=c99 -O0", "cxx": "-std=c++20"}, "-c a.c a.cpp", "-c a.c a.cpp -O0"),
        ({"c": "-O0"}, "-c a.S", "-c a.S"),
        ({"c": "-Wall --coverage", "links": "-lm"}, "a.o", "a.o --coverage -lm"),
        ({"links": "-Wl,--as-needed"}, "a.o -lm", "-Wl,--as-needed a.o -lm -Wl,--as-needed"),
        ({"links": "-lm"}, "-c a.c", "-c a.c"),
        ({"links": "-Wl,-T,x"}, "a.o -Wl,-T -Wl,x", "a.o -Wl,-T -Wl,x"),
        ({"c": "-fPIE", "links": "-pie"}, "-fPIC -shared a.c", "-fPIE -fPIC -shared a.c"),
        ({"c": "-DA -include x.h -Wall"}, "-E -x c map.in", "-E -x c map.in -UA -DA"),
        ({"c": "-Werror -w -O0"}, "-c conftest.c", "-c conftest.c -O0"),
        ({"c": "-Werror -O0 -Ix"}, "-c conftest.c", "-c conftest.c -O0 -Ix"),
        ({"c": "-Werror -O0"}, "-x c -c -", "-x c -c - -O0"),
        ({"c": "-O0"}, "--version", "--version"),
    ],
)
def test_the_matrixs_flags_take_effect_whatever_the_build_passes(work, flags, words, expected):
    called = call_compiler(work, words, with_flags(work, **flags))
    assert called.stdout.removeprefix("-g1").split() == expected.split(), called.stderr


def test_nvccs_calls_of_its_host_compiler_get_no_flags(work):
    called = call_compiler(work, "-c a.cpp", with_flags(work, cxx="-O0"), _NVVM_BRANCH_="nvvm")
    assert called.stdout == "-g1 -c a.cpp\n"


@pytest.mark.parametrize("glob", ["vendor", "vendor/", "vendor/*", "./vendor/z", "v.c", "**/z/*.c"])
def test_an_exempt_source_keeps_its_flags_also_in_a_command_with_others(work, glob):
    (work / "vendor/z").mkdir(parents=True)
    (work / "vendor/z/v.c").touch()
    called = call_compiler(work, "-c a.c vendor/z/v.c", with_flags(work, c="-O0", exempt=(glob,)))
    assert called.stdout.splitlines() == [
        "-g1 -c vendor/z/v.c -Wno-unused-command-line-argument -c",
        "-g1 -c a.c -O0",
    ]


@pytest.mark.parametrize(
    ("words", "is_added"),
    [
        ("a.c", True),
        ("-shared a.o", True),
        ("-c a.c", False),
        ("conftest.c", False),
        ("-m32 a.c", False),
        ("-m64 a.c", True),
        ("-nostdlib a.o", False),
    ],
)
def test_an_added_object_goes_only_into_links_that_it_fits(work, words, is_added):
    assert (
        "added.o" in call_compiler(work, words, Additions(objects=("added.o",))).stdout
    ) == is_added
