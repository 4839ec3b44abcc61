"""This module finds a project's benchmark programs, and the options that build them."""

import itertools
import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from manycell.commands.init.build_calls import list_build_calls
from manycell.commands.init.native_tests import choose_cmake_options, choose_meson_options
from manycell.commands.init.project_files import ProjectFiles, remove_comments
from manycell.workspace import file_kinds

# This matches the name of an option such as "BUILD_BENCHMARKS", "FOO_BENCH" or "benchmarks".
_BENCHMARK_OPTION = re.compile(
    r"(?i)(?:.*[-_]|build|enable|with)?(?:micro|google_?|g)?bench(?:es|marks?|marking)?"
    r"(?:_enabled?|_tests?)?"
)
# This matches a word that makes an option mean something else: "NO_BENCH", "USE_SYSTEM_BENCHMARK".
_UNUSUAL_QUALIFIER = re.compile(
    r"(?i)(^|[-_])(no|not|skip|disable\w*|without|install\w*|system|external|run|cuda|gpu)[-_]"
)
# This matches a command that makes a program, such as a project's own "foo_add_benchmark".
_MAKES_PROGRAM = re.compile(r"(add_)?executable|target_sources|(?!.*test).*bench.*")
_BUILD_FILE_NAMES = {"cmake": "CMakeLists.txt", "meson": "meson.build"}
# For each package: how a build looks for it, and how a source includes it.
_FRAMEWORK_PACKAGES = {
    "benchmark": (r"(?i)(find_package|dependency)\s*\(\s*'?benchmark\b", "benchmark/benchmark.h"),
    "catch2": (r"(?i)find_package\s*\(\s*Catch2\s+(?!2)|'catch2-with-main'", "catch2/catch_"),
}


class NativeBenchmarks(Struct, frozen=True):
    """The benchmark programs that a project's build makes."""

    programs: list[str] = []
    build_options: dict[str, str] = {}
    conda_packages: list[str] = []
    """The frameworks that the build expects to be installed."""


def detect_benchmarks(files: ProjectFiles, system: str, source: str) -> NativeBenchmarks:
    """Return the benchmark programs that a build system has in the folder `source`."""
    if system not in _BUILD_FILE_NAMES:
        return NativeBenchmarks()
    sources = [
        name
        for name in files.own_and_benchmark_names
        if file_kinds.is_translation_unit(name)
        and file_kinds.defines_benchmarks(files.all_files.read_text(name))
    ]
    code_by_folder = {
        posixpath.dirname(name): remove_comments(files.read_file(name))
        for name in files.own_and_benchmark_names
        if posixpath.basename(name) == _BUILD_FILE_NAMES[system]
    }
    programs: list[str] = []
    for folder, code in code_by_folder.items():
        programs += _find_programs(code, folder, sources)
    if not programs:
        return NativeBenchmarks()

    all_code = "\n".join(code_by_folder.values())
    if system == "cmake":
        options = choose_cmake_options(all_code, _is_benchmark_option)
    else:
        options = choose_meson_options(files, source, _is_benchmark_option)
    source_text = "".join(map(files.all_files.read_text, sources))
    packages = [
        name
        for name, (lookup, header) in _FRAMEWORK_PACKAGES.items()
        if re.search(lookup, all_code) and header in source_text
    ]
    return NativeBenchmarks(list(dict.fromkeys(programs)), options, packages)


def _is_benchmark_option(name: str) -> bool:
    return bool(_BENCHMARK_OPTION.fullmatch(name)) and not _UNUSUAL_QUALIFIER.search(name)


def _find_programs(code: str, folder: str, sources: list[str]) -> Iterator[str]:
    """Yield the programs that one build file makes from any of these sources."""
    relative_sources = [posixpath.relpath(source, folder or ".") for source in sources]
    # A project's own command may take only the name, and add the source's ending.
    stems = {posixpath.splitext(source)[0] for source in relative_sources}
    calls = [call for call in list_build_calls(code, relative_sources) if call.arguments]
    executables = {call.arguments[0] for call in calls if call.command == "add_executable"}
    output_names = {
        call.arguments[0]: value
        for call in calls
        for key, value in itertools.pairwise(call.arguments)
        if call.command == "set_target_properties" and key == "OUTPUT_NAME" and "$" not in value
    }
    for command, (name, *others) in calls:
        if not _MAKES_PROGRAM.fullmatch(command) or not re.fullmatch(r"\w[\w.+-]*", name):
            continue
        if command == "target_sources" and name not in executables:
            continue
        has_source = not set(map(posixpath.normpath, others)).isdisjoint(relative_sources)
        if has_source or ("bench" in command and name in stems):
            yield output_names.get(name, name)
