"""This module lists the calls in a build file, with the variables that are plain to see filled in.

It knows CMake's commands for lists and loops, and passes over conditions. Meson's calls come as
they are.
"""

import fnmatch
import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# This matches a call such as "add_executable(bench a.cc)" or "executable('bench', 'a.cc')".
_CALL = re.compile(r"(?P<command>\w+)\s*\((?P<arguments>[^()]*)")
_ARGUMENT = re.compile(r"""[^\s,'"\[\]]+""")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_FOLDER_VARIABLE = re.compile(r"\$\{\w+_DIR\}/")
_MOST_VALUES = 1000
_MOST_CALLS = 100_000
"""Loops within loops could otherwise take for ever."""


class BuildCall(NamedTuple):
    """One call in a build file."""

    command: str
    """In lower case."""
    arguments: list[str]


def list_build_calls(code: str, file_names: Sequence[str]) -> list[BuildCall]:
    """Return a file's calls. `file_names` are what its globs can match, relative to its folder."""
    calls = []
    for match in _CALL.finditer(code):
        words = _ARGUMENT.findall(_FOLDER_VARIABLE.sub("", match["arguments"]))
        calls.append(BuildCall(match["command"].lower(), words))
    return list(itertools.islice(_Interpreter(file_names).run(calls), _MOST_CALLS))


class _Interpreter:
    """Goes through calls, and keeps the values that they give to variables."""

    def __init__(self, file_names: Sequence[str]) -> None:
        self._file_names = file_names
        self._variables: dict[str, list[str]] = {}

    def run(self, calls: list[BuildCall]) -> Iterator[BuildCall]:
        """Yield each call with its variables filled in, and that in a loop for each round."""
        index = 0
        while index < len(calls):
            command, words = calls[index]
            arguments = [value for word in words for value in self._expand(word)][:_MOST_VALUES]
            yield BuildCall(command, arguments)
            index += 1
            if command == "foreach" and arguments:
                body = _cut_loop_body(calls[index:])
                index += len(body)
                for value in self._list_loop_values(arguments[1:]):
                    self._variables[arguments[0]] = [value]
                    yield from self.run(body)
            else:
                self._assign(command, arguments)

    def _assign(self, command: str, arguments: list[str]) -> None:
        variables = self._variables
        match [command, *arguments]:
            case ["set", name, *values]:
                variables[name] = values
            case ["project", name, *_]:
                variables["PROJECT_NAME"] = [name]
            case ["list", "APPEND", name, *values]:
                variables[name] = variables.get(name, []) + values
            case ["file", "GLOB" | "GLOB_RECURSE", name, *globs]:
                variables[name] = [
                    file for glob in globs for file in fnmatch.filter(self._file_names, glob)
                ]
            case ["get_filename_component", name, path, "NAME_WE" | "NAME_WLE"]:
                variables[name] = [posixpath.splitext(posixpath.basename(path))[0]]

    def _list_loop_values(self, arguments: list[str]) -> list[str]:
        match arguments:
            case ["IN", "LISTS", *names]:
                return [value for name in names for value in self._variables.get(name, [])]
            case ["IN", "ITEMS", *values]:
                return values
        return arguments

    def _expand(self, word: str) -> list[str]:
        """Return the words that one stands for. An unknown variable stays as it is."""

        def substitute(variable: re.Match[str]) -> str:
            return ";".join(self._variables.get(variable[1], [variable[0]]))

        return [value for value in _VARIABLE.sub(substitute, word).split(";") if value]


def _cut_loop_body(calls: list[BuildCall]) -> list[BuildCall]:
    """Return the calls before the `endforeach` of a loop that has just begun."""
    depth = 1
    for index, call in enumerate(calls):
        depth += {"foreach": 1, "endforeach": -1}.get(call.command, 0)
        if depth == 0:
            return calls[:index]
    return []
