"""This module finds the tests that a build system runs, and the options that turn them on."""

import re
from collections.abc import Callable

from msgspec import Struct

from manycell.commands.init.make_targets import Makefile
from manycell.commands.init.project_files import BUILD_FILE_PATTERNS, ProjectFiles
from manycell.suites.automake import listing as automake
from manycell.suites.make import TARGETS

_TEST_TARGET = "|".join(TARGETS)

# This matches the name of an option such as "BUILD_TESTING", "FOO_UNIT_TESTS" or "testsuite".
_TEST_OPTION = re.compile(
    r"(?i)(?:.*[-_]|build|enable|with)?(?:unit_?)?test(?:s|ing|_?suite)?(?:_enabled?)?"
)
# This matches a word that makes an option mean something else: "NO_TESTS", "FOO_FUZZ_TESTS".
_UNUSUAL_TEST_QUALIFIER = re.compile(
    r"(?i)(^|[-_])"
    r"(no|not|skip|disable\w*|without|install\w*|fuzz\w*|bench\w*|perf\w*|stress|long|slow"
    r"|manual|extended|extra|large|big|valgrind|coverage|network|online|integration|system"
    r"|external|cuda|gpu|interactive|privileged|doc|compile|header|module|strict|verbose|only)"
    r"[-_]"
)

# This matches "add_test(" and "gtest_discover_tests(".
_CMAKE_ADDS_TEST = re.compile(r"(?i)\b(add_test|\w+_discover_tests|gtest_add_tests)\s*\(")
# This matches "add_subdirectory(../../tests tests)".
_CMAKE_ADDS_OUTER_FOLDER = re.compile(r"(?i)add_subdirectory\s*\(.*\.\.")
# This matches "add_custom_target(check ./run.sh)", but not a target that has no command.
_CMAKE_TEST_TARGET = re.compile(
    rf"(?i:add_custom_target)\s*\(\s*({_TEST_TARGET})\s+(?!DEPENDS|ALL\s*\)|\))\S"
)
# This matches 'option(NAME "help text" OFF)', and captures the name and the default value.
_CMAKE_OPTION = re.compile(r'(?i)option\s*\(\s*(\w+)\s+(?:"(?:[^"\\]|\\.)*"|[^\s)]+)?\s*([^\s)]*)')
# This matches "set(NAME OFF CACHE", and captures the name and the value.
_CMAKE_CACHE_VARIABLE = re.compile(r"(?i)\bset\s*\(\s*(\w+)\s+(\S+)\s+CACHE\b")
# This matches "if(NAME)", and captures the name.
_CMAKE_CONDITION = re.compile(r"(?i)\bif\s*\(\s*(\w+)\s*\)")
_CMAKE_INCLUDES_CTEST = re.compile(r"(?i)include\s*\(\s*CTest\s*\)")
_CMAKE_TRUE_VALUES = ("ON", "TRUE", "YES", "1")

_MESON_ADDS_TEST = re.compile(r"(?m)^\s*test\s*\(")
# This matches "option('name', ...", and captures the name and all text up to the next option.
_MESON_OPTION = re.compile(r"(?s)option\s*\(\s*'([\w-]+)'(.*?)(?=\boption\s*\(|\Z)")
# This matches "value: false" and "value: 'disabled'".
_MESON_OFF_DEFAULT = re.compile(r"value\s*:\s*'?(?P<value>false|disabled)")
_MESON_ON_VALUES = {"false": "true", "disabled": "enabled"}

_CONFIGURE_FEATURE = re.compile(r"--enable-([\w-]+)")
# This matches "--without-cython" and "--disable-python-bindings".
_CONFIGURE_NO_BINDINGS = re.compile(r"--(?:without|disable)-[cp]ython(?:[-_]bindings?)?(?![\w-])")

_MAKEFILE_NAMES = ("GNUmakefile", "Makefile", "makefile", "Makefile.in")


class NativeTests(Struct, frozen=True):
    """The tests that a project's build system runs itself."""

    suite_kind: str | None = None
    """The kind of suite that runs the tests, or None if there are no tests."""
    build_options: dict[str, str] = {}
    """The options that the build needs, chiefly in order to build the tests."""
    suite_args: list[str] = []
    """The suite's `args`, which name a make target if the usual one does not run the tests."""


def detect_native_tests(files: ProjectFiles, system: str, source: str) -> NativeTests:
    """Return the tests that a build system has in the folder `source`."""
    match system:
        case "cmake":
            return _detect_cmake_tests(files, source)
        case "meson":
            return _detect_meson_tests(files, source)
        case "autotools":
            return _detect_autotools_tests(files, source)
        case "command":
            return _detect_make_tests(files, source)
    return NativeTests()


def _is_test_option(name: str) -> bool:
    """Return whether a build option turns on a project's ordinary tests, judging by its name."""
    return bool(_TEST_OPTION.fullmatch(name)) and not _UNUSUAL_TEST_QUALIFIER.search(name)


def _read_build_files(files: ProjectFiles, system: str, folder: str) -> str:
    """Return the joined text of a build system's files below a folder, without comments."""
    name_pattern = BUILD_FILE_PATTERNS[system]
    if folder != ".":
        # The lookahead adds the condition that the name starts with the folder.
        name_pattern = rf"^(?={re.escape(folder)}/).*({name_pattern})"
    return files.read_without_comments(name_pattern)


def _detect_cmake_tests(files: ProjectFiles, source: str) -> NativeTests:
    code = _read_build_files(files, "cmake", source)
    reachable_code = code
    if _CMAKE_ADDS_OUTER_FOLDER.search(code):
        reachable_code = _read_build_files(files, "cmake", ".")

    if _CMAKE_ADDS_TEST.search(reachable_code):
        return NativeTests("ctest", choose_cmake_options(code, _is_test_option))
    if _CMAKE_TEST_TARGET.search(code):
        return NativeTests("make")
    return NativeTests()


def choose_cmake_options(code: str, is_wanted: Callable[[str], bool]) -> dict[str, str]:
    """Return options that turn on each of a CMake project's wanted switches that is off."""
    options = {}
    for name, default in _find_cmake_defaults(code).items():
        is_on = default.strip('"').upper() in _CMAKE_TRUE_VALUES
        if not is_on and is_wanted(name):
            options[name] = "ON"
    return options


def _find_cmake_defaults(code: str) -> dict[str, str]:
    """Return the default value of each variable that a user of a CMake project can set."""
    defaults = {}
    # A variable that the project tests but never sets is a switch too, and is empty by default.
    for name in dict.fromkeys(_CMAKE_CONDITION.findall(code)):
        is_set = re.search(rf"(?i)\bset\s*\(\s*{name}\b", code)
        if not is_set:
            defaults[name] = ""
    # The CTest module turns BUILD_TESTING on, unless the project has dealt with it before.
    code_before_first_mention, _, _ = code.partition("BUILD_TESTING")
    if _CMAKE_INCLUDES_CTEST.search(code_before_first_mention):
        defaults["BUILD_TESTING"] = "ON"
    defaults.update(_CMAKE_CACHE_VARIABLE.findall(code))
    defaults.update(_CMAKE_OPTION.findall(code))
    return defaults


def _detect_meson_tests(files: ProjectFiles, source: str) -> NativeTests:
    code = _read_build_files(files, "meson", source)
    if not _MESON_ADDS_TEST.search(code):
        return NativeTests()
    return NativeTests("meson", choose_meson_options(files, source, _is_test_option))


def choose_meson_options(
    files: ProjectFiles, source: str, is_wanted: Callable[[str], bool]
) -> dict[str, str]:
    """Return options that turn on each of a Meson project's wanted switches that is off."""
    declarations = files.read_file(f"{source}/meson.options")
    if not declarations:
        declarations = files.read_file(f"{source}/meson_options.txt")

    options = {}
    for name, arguments in _MESON_OPTION.findall(declarations):
        off_default = _MESON_OFF_DEFAULT.search(arguments)
        if off_default and is_wanted(name):
            options[name] = _MESON_ON_VALUES[off_default["value"]]
    return options


def _detect_autotools_tests(files: ProjectFiles, source: str) -> NativeTests:
    options = _choose_configure_options(files, source)
    rules = files.read_file(f"{source}/Makefile.am") or files.read_file(f"{source}/Makefile.in")
    if automake.has_tests(files.root / source) or Makefile(rules).usual_targets:
        return NativeTests("make", options)
    return NativeTests(build_options=options)


def _choose_configure_options(files: ProjectFiles, source: str) -> dict[str, str]:
    """Return the options of `configure` that turn the tests on, and Python bindings off."""
    code = files.read_file(f"{source}/configure.ac") + files.read_file(f"{source}/configure.in")
    options = {}
    for feature in _CONFIGURE_FEATURE.findall(code):
        if _is_test_option(feature.removesuffix("-build")):
            options[f"--enable-{feature}"] = "yes"
    # Bindings would link with the host's Python, which a cell for another platform cannot.
    for option in _CONFIGURE_NO_BINDINGS.findall(code):
        options[option] = "yes"
    return options


def _detect_make_tests(files: ProjectFiles, source: str) -> NativeTests:
    for name in _MAKEFILE_NAMES:
        makefile = Makefile(files.read_file(f"{source}/{name}"))
        target = makefile.find_test_target()
        if target and makefile.usual_targets[:1] != [target]:
            return NativeTests("make", suite_args=[target])
        if makefile.usual_targets:
            return NativeTests("make")
    return NativeTests()
