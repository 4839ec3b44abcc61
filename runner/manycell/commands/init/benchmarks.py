"""This module finds a project's benchmark programs, and the options that build them."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec import Struct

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
# This matches a call such as "add_executable(bench a.cc)" or "executable('bench', 'a.cc')".
_CALL = re.compile(r"(?P<command>\w+)\s*\((?P<arguments>[^()]*)")
_ARGUMENT = re.compile(r"""[^\s,'"\[\]]+""")
_CMAKE_VARIABLE = re.compile(r"\$\{(\w+)\}")
_CMAKE_FOLDER_VARIABLE = re.compile(r"\$\{\w+_DIR\}/")
# This matches a command that makes a program, such as a project's own "foo_add_benchmark".
_MAKES_PROGRAM = re.compile(r"(?i)(add_)?executable|.*bench.*")
_BUILD_FILE_NAMES = {"cmake": "CMakeLists.txt", "meson": "meson.build"}
_FRAMEWORK_PACKAGES = {
    re.compile(r"(?i:find_package)\s*\(\s*benchmark\b|dependency\s*\(\s*'benchmark'"): "benchmark",
    re.compile(r"(?i:find_package)\s*\(\s*Catch2\s+3|dependency\s*\(\s*'catch2-with"): "catch2",
}


class NativeBenchmarks(Struct, frozen=True):
    """The benchmark programs that a project's build makes."""

    programs: list[str] = []
    build_options: dict[str, str] = {}
    conda_packages: list[str] = []
    """The frameworks that the build expects to be installed."""


class _Call(NamedTuple):
    """One call in a build file."""

    command: str
    arguments: list[str]


def detect_benchmarks(files: ProjectFiles, system: str, source: str) -> NativeBenchmarks:
    """Return the benchmark programs that a build system has in the folder `source`."""
    if system not in _BUILD_FILE_NAMES:
        return NativeBenchmarks()
    sources = [
        name
        for name in files.names_with_benchmarks
        if file_kinds.is_translation_unit(name)
        and file_kinds.defines_benchmarks(files.all_files.read_text(name))
    ]
    code_by_folder = {
        posixpath.dirname(name): remove_comments(files.read_file(name))
        for name in files.names_with_benchmarks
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
    packages = [name for pattern, name in _FRAMEWORK_PACKAGES.items() if pattern.search(all_code)]
    return NativeBenchmarks(list(dict.fromkeys(programs)), options, packages)


def _is_benchmark_option(name: str) -> bool:
    return bool(_BENCHMARK_OPTION.fullmatch(name)) and not _UNUSUAL_QUALIFIER.search(name)


def _find_programs(code: str, folder: str, sources: list[str]) -> Iterator[str]:
    """Yield the programs that one build file makes from any of these sources."""
    for call in _list_calls(code):
        if not call.arguments or not _MAKES_PROGRAM.fullmatch(call.command):
            continue
        name = call.arguments[0]
        if not re.fullmatch(r"\w[\w.+-]*", name) or file_kinds.is_source(name):
            continue
        # A project's own command may take only the name, and add the source's ending.
        patterns = call.arguments[1:] if "executable" in call.command.lower() else call.arguments
        globs = [posixpath.normpath(posixpath.join(folder, pattern)) for pattern in patterns]
        for source in sources:
            stem = posixpath.splitext(source)[0]
            if any(glob == stem or fnmatchcase(source, glob) for glob in globs):
                yield name


def _list_calls(code: str) -> Iterator[_Call]:
    """Yield a build file's calls, with the variables and the loops that are plain to see."""
    variables: dict[str, list[str]] = {}
    loop_name = ""
    for match in _CALL.finditer(code):
        command = match["command"].lower()
        words = _ARGUMENT.findall(_CMAKE_FOLDER_VARIABLE.sub("", match["arguments"]))
        arguments = [value for word in words for value in _expand_word(word, variables)]
        if command in ("set", "foreach") and arguments:
            variables[arguments[0]] = _list_values(arguments[1:], variables)
            if command == "foreach":
                loop_name = arguments[0]
        elif command in ("file", "list") and len(arguments) > 1:
            # These are file(GLOB NAME patterns) and list(APPEND NAME items).
            variables[arguments[1]] = variables.get(arguments[1], []) + arguments[2:]
        elif command == "project" and arguments:
            variables["PROJECT_NAME"] = arguments[:1]
        elif loop_name and f"${{{loop_name}}}" in match[0]:
            for value in variables[loop_name]:
                in_loop = variables | {loop_name: [value]}
                yield _Call(
                    command, [each for word in words for each in _expand_word(word, in_loop)]
                )
        else:
            yield _Call(command, arguments)


def _list_values(words: list[str], variables: dict[str, list[str]]) -> list[str]:
    """Return what `set` or `foreach` gives to its variable."""
    if words[:2] == ["IN", "LISTS"]:
        return [value for name in words[2:] for value in variables.get(name, [])]
    return words[2:] if words[:2] == ["IN", "ITEMS"] else words


def _expand_word(word: str, variables: dict[str, list[str]]) -> list[str]:
    """Return the words that one stands for. It stays as it is if its variable is unknown."""
    variable = _CMAKE_VARIABLE.search(word)
    if not variable or variable[1] not in variables:
        return [word]
    others = {name: values for name, values in variables.items() if name != variable[1]}
    expanded = []
    for value in variables[variable[1]]:
        expanded += _expand_word(word.replace(variable[0], value), others)
    return expanded
