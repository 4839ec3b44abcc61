"""Ninja's answers and messages, and what an edit means for the next build."""

from pathlib import Path

import pytest
from build_samples import read_recording, steps_in

from manycell.builders.ninja import edits, queries
from manycell.builders.ninja.messages import StepMessages
from manycell.builders.ninja.queries import NinjaQueries
from manycell.builders.ninja.state import BuildState, save_state, take_state
from manycell.system.process import Launcher
from manycell.workspace.copy import CellCopy

TREE = Path("/p/b")
COMPILING = "Building C object CMakeFiles/parts.dir/parts.c.o"


@pytest.fixture
def ninja(monkeypatch):
    """Return queries that get the recorded answers."""

    def answer(argv):
        tool = argv[argv.index("-t") + 1]
        return read_recording(f"ninja-{tool}")

    monkeypatch.setattr(queries, "query_program", answer)
    return NinjaQueries(Path("ninja"), TREE)


def test_the_objects_and_the_generated_files_are_known(ninja):
    objects = ninja.list_objects()
    generated = ninja.list_generator_targets()
    names = ["parts.dir/parts.c.o", "unit.dir/unit.c.o", "bench.dir/unit.c.o"]
    assert objects == [TREE / "CMakeFiles" / name for name in names]
    assert generated[TREE / "table.h"] == "/p/b/table.h"
    assert TREE / "libdemo.so" not in generated


def test_a_custom_target_is_told_from_a_program(ninja: NinjaQueries):
    assert ninja.list_custom_targets() == {"check", "edit_cache.util", "rebuild_cache.util"}


def test_the_inputs_are_what_the_compiler_and_cmake_have_read(ninja):
    assert sorted(map(str, ninja.list_inputs())) == [
        "/p/b/CMakeCache.txt",
        "/p/b/table.h",
        "/p/src/CMakeLists.txt",
        "/p/src/parts.c",
        "/usr/include/stdc-predef.h",
        "/usr/share/cmake-3.25/Modules/Platform/Linux.cmake",
    ]


def test_a_source_has_ndebug_if_any_of_its_commands_has(ninja):
    assert ninja.list_ndebug_sources() == {Path("/p/src/parts.c"), Path("/p/src/unit.c")}


def test_only_steps_that_print_something_have_a_message(ninja):
    messages = StepMessages()
    messages.add_configure_output("-- Configuring done")
    messages.add_ninja_output(read_recording("ninja-build"))
    kept = messages.merge_with_earlier({}, ninja, Launcher())
    assert list(kept) == [COMPILING]
    assert kept[COMPILING].startswith('/p/src/parts.c:2:2: warning: #warning "look here"')


def test_a_message_is_repeated_until_its_step_runs_again_or_is_gone(ninja):
    earlier = {
        COMPILING: "stays\n",
        "Linking C shared library libdemo.so": "is replaced\n",
        "Building C object gone.c.o": "has no target any more\n",
    }
    messages = StepMessages()
    messages.add_configure_output("CMake Warning: new")
    messages.add_ninja_output("[1/1] Linking C shared library libdemo.so\n")
    launcher = Launcher()
    kept = messages.merge_with_earlier(earlier, ninja, launcher)
    assert kept == {COMPILING: "stays\n", "Configuring": "CMake Warning: new"}
    assert launcher.log.get_text().strip() == f"[as before] {COMPILING}\nstays"


def test_the_state_can_be_taken_only_once(tmp_path):
    state = BuildState(tools_key="key", is_complete=True)
    save_state(state, tmp_path)
    assert take_state(tmp_path) == state
    assert take_state(tmp_path) is None


def edit_copy(folder, files, changes) -> CellCopy:
    """Return a cell's copy of a project whose files have been changed since its build."""
    steps_in(folder, files=files).copy.save()
    return steps_in(folder, files=changes).copy


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, True),
        ({"a.c": "int a;", "README.md": "new"}, True),
        ({"probe.c": "int a;"}, False),
        ({"VERSION": "2"}, False),
        ({"added.c": ""}, False),
    ],
)
def test_an_edit_is_only_in_sources_unless_configuring_may_read_it(tmp_path, changes, expected):
    files = dict.fromkeys(["a.c", "probe.c", "README.md", "VERSION"], "")
    files["CMakeLists.txt"] = "try_compile(WORKS . probe.c)"
    assert edits.are_only_in_sources(edit_copy(tmp_path, files, changes)) == expected


@pytest.mark.parametrize(
    ("source", "changes", "expected"),
    [
        ('.incbin "data"', {"data": "2"}, True),
        ('.incbin "data"', {}, False),
        ("nop", {"data": "2"}, False),
    ],
)
def test_ninja_cannot_see_what_the_assembler_includes(tmp_path, source, changes, expected):
    copy = edit_copy(tmp_path, {"a.s": source, "data": ""}, changes)
    assert edits.may_be_missed_by_ninja(copy, [str(copy.folders.source / "a.s")]) == expected


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"a.c": ""}, True),
        ({"zlib.tar.gz": ""}, False),
        ({"deps.cmake": "PATCH_COMMAND patch"}, False),
    ],
)
def test_downloads_are_kept_unless_patched_or_replaced(tmp_path, changes, expected):
    assert edits.can_keep_downloads(edit_copy(tmp_path, {}, changes)) == expected
