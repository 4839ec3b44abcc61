"""Writing the CTestTestfile.cmake and CTestCustom.cmake with which ctest runs a build's tests.

ctest starts in the suite's own folder, and these files lead it to the build tree.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from manycell.builders.cmake import quote_cmake_argument
from manycell.suites.context import SuiteContext
from manycell.system.files import read_text, write_atomic
from manycell.system.scripts import make_wrapper_script

# This replaces CMake's own `add_test`, which adds the emulator only where a test names a target,
# and not for $<TARGET_FILE:...>. It also puts the script of `_write_starter` and the hash of the
# test's id in front of each command.
_ADD_TEST = """
function(add_test name program)
  set(words "")
  foreach(start "" "${CMAKE_CURRENT_LIST_DIR}/")
    foreach(ending "" ".exe")
      if(IS_ABSOLUTE "${start}${ARGV1}" AND EXISTS "${start}${ARGV1}${ending}")
        set(program "${start}${ARGV1}${ending}")
      endif()
    endforeach()
  endforeach()
  set(ARGV1 "${program}")
  string(FIND "${program}" %(tree)s place)
  if(place EQUAL 0 AND EXISTS "${program}" AND NOT IS_DIRECTORY "${program}")
    file(READ "${program}" magic LIMIT 2 HEX)
    if(NOT %(emulator)s STREQUAL "" AND (magic STREQUAL "7f45" OR magic STREQUAL "4d5a"))
      set(words [=====[%(emulator)s]=====])
    endif()
  endif()
  if(NOT %(starter)s STREQUAL "")
    string(MD5 key "${name}")
    set_property(GLOBAL APPEND PROPERTY "uses_${key}" one)
    get_property(uses GLOBAL PROPERTY "uses_${key}")
    list(LENGTH uses count)
    if(count GREATER 1)
      string(MD5 key "${name} (${count})")
    endif()
    string(PREPEND words [=====[%(starter)s ]=====] "${key} ")
  endif()
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE 1 ${last})
    string(APPEND words " [====[${ARGV${index}}]====]")
  endforeach()
  cmake_language(EVAL CODE "_add_test([====[${name}]====] ${words})")
endfunction()
"""
# ctest reads CTestCustom.cmake only from the folder that it starts in. So this includes the
# project's file, whose commands expect to run in the build tree.
_CUSTOM = """
include(%(file)s)
foreach(when PRE POST)
  list(TRANSFORM CTEST_CUSTOM_${when}_TEST PREPEND %(start)s)
endforeach()
"""
# Otherwise ctest keeps only the start of a long output. It heeds this from CMake 3.24 on.
_KEEP_BOTH_ENDS = "set(CTEST_CUSTOM_TEST_OUTPUT_TRUNCATION middle)\n"


def write_files_for_listing(context: SuiteContext, cmake: Path) -> None:
    """Write files with which ctest lists the tests, and does nothing else."""
    _write_test_file(context, starter=None, disabled=())
    # It would run the project's custom commands even for a list.
    _write_custom_file(context, cmake, action="true")


def write_files_for_running(context: SuiteContext, cmake: Path, disabled: Sequence[str]) -> None:
    """Write files with which ctest runs all tests but those with these names.

    ctest's own filters would be combined with the user's, or replace them.
    """
    _write_test_file(context, _write_starter(context) if context.watches else None, disabled)
    _write_custom_file(
        context, cmake, action=f'chdir "{context.testbed.folders.build_tree.as_posix()}"'
    )


def read_default_timeout(tree: Path) -> float | None:
    """Return a project's DART_TESTING_TIMEOUT, which ctest reads only if it starts in `tree`."""
    file = tree / "DartConfiguration.tcl"
    setting = re.search(r"(?m)^TimeOut: (\d+(\.\d+)?)", read_text(file)) if file.exists() else None
    return float(setting[1]) if setting else None


def _write_starter(context: SuiteContext) -> Path:
    """Write the script that starts each test, after running each watch's lines for that.

    Its arguments are the hash of the test's id, and then the test's command.
    """
    lines = [watch.get_before_test_script() for watch in context.watches]
    script = make_wrapper_script(context.testbed.prefix, before="\n".join([*lines, "shift"]))
    starter = context.folder / "start-test"
    write_atomic(starter, script, executable=True)
    return starter


def _write_test_file(context: SuiteContext, starter: Path | None, disabled: Sequence[str]) -> None:
    tree = context.testbed.folders.build_tree
    emulator = context.testbed.runtime.emulator
    lines = []
    if emulator or starter:
        paths = {"tree": tree, "emulator": emulator or "", "starter": starter or ""}
        lines.append(_ADD_TEST % {name: quote_cmake_argument(path) for name, path in paths.items()})
    lines += [f"subdirs({quote_cmake_argument(folder)})" for folder in _find_test_folders(tree)]
    lines += [
        f"set_tests_properties({quote_cmake_argument(name)} PROPERTIES DISABLED ON)"
        for name in disabled
    ]
    write_atomic(context.folder / "CTestTestfile.cmake", "\n".join(lines) + "\n")


def _write_custom_file(context: SuiteContext, cmake: Path, action: str) -> None:
    """Write CTestCustom.cmake, with `cmake -E ACTION` in front of the project's custom commands."""
    text = _KEEP_BOTH_ENDS
    for name in ("CTestCustom.cmake", "CTestCustom.ctest"):
        file = context.testbed.folders.build_tree / name
        if file.exists():
            start = quote_cmake_argument(f'"{cmake.as_posix()}" -E {action} ')
            text += _CUSTOM % {"file": quote_cmake_argument(file), "start": start}
            break
    write_atomic(context.folder / "CTestCustom.cmake", text)


def _find_test_folders(folder: Path) -> list[Path]:
    """Return the outermost folders with tests. A project may call enable_testing() further down."""
    if (folder / "CTestTestfile.cmake").exists():
        return [folder]
    found = []
    for inner in sorted(folder.iterdir()):
        if inner.name != "_deps" and (inner / "CMakeFiles").is_dir():
            found += _find_test_folders(inner)
    return found
