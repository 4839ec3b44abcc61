"""This module reads a Makefile, without running it, to find the target that runs the tests."""

import re
from collections import defaultdict

from manycell.suites.make import TARGETS

# This matches "CC = gcc" and "TESTS += a b".
_ASSIGNMENT = re.compile(r"(?:\w+ +)?(?P<name>[\w.-]+)\s*(?P<kind>[:+?]*)=(?P<value>.*)")
# This matches "check test: all" and "run: t ; ./t".
_RULE = re.compile(r"(?P<targets>[^\s:=#][^:=#]*)::?(?P<prerequisites>[^;=#]*)(?:;(?P<recipe>.*))?")
_VARIABLE = re.compile(r"(?<!\$)\$[({]([\w.-]+)[)}]")
_COMMAND_SEPARATOR = re.compile(r"&&|\|\||[;|]")
# This matches what may stand before a command's program: "@-", "do", "if !" or "NAME=value".
_BEFORE_PROGRAM = re.compile(r"^(?:[\s@+(!{-]|(?:do|then|else|if|env|exec|time)\s|\w+=\S*\s)*")
# This matches "./t", "build/t", "$<", "$$test" and "sh run.sh", but not "/usr/bin/gcc".
_RUNS_PROGRAM = re.compile(
    r"[\w.${}()-]+/|\$[<^$]|(?:(?:ba)?sh|python3?|perl|prove|pytest|ctest|valgrind)\b"
)
# This matches "$(MAKE) -C tests run", but not "$(MAKE) -C tests", which may only build.
_RUNS_INNER_TESTS = re.compile(r"(?:\$[({]MAKE[)}]|make\b).*(?<!-C) (?:\S*(?:test|check)|run)")
_PLAIN_NAME = re.compile(r"(?i)[a-z][\w-]*")
_IS_ABOUT_TESTS = re.compile(r"(?i)test|check")
_IS_ANOTHER_CHECK = re.compile(
    r"(?i)(?<![a-z])(lint\w*|format\w*|style|spell\w*|tidy|(cpp|shell|mem|dist|install)check"
    r"|install|dist|clean|valgrind|cov|coverage|fuzz\w*|bench\w*|perf|update|gen|generate)(?![a-z])"
)
# This matches "$(CC)" and "$(LINK.c)", which make itself defines.
_IS_BUILD_TOOL = re.compile(r"\$[({](CC|CXX|FC|AR|LD|RM|RANLIB|MAKE|(LINK|COMPILE)\.\w+)[)}]")
_MOST_EXPANSIONS = 5
_LONGEST_EXPANSION = 10_000


class Makefile:
    """The rules and variables that the text of one Makefile shows."""

    def __init__(self, text: str) -> None:
        self._variables: dict[str, str] = {}
        self._prerequisites: dict[str, list[str]] = defaultdict(list)
        self._recipes: dict[str, list[str]] = defaultdict(list)
        targets: list[str] = []
        for line in text.replace("\\\n", " ").splitlines():
            if line.startswith("\t"):
                for target in targets:
                    self._recipes[target].append(line)
            else:
                targets = self._read_line(line) or targets

    @property
    def usual_targets(self) -> list[str]:
        """The targets that a make suite tries by itself, in that order."""
        return [target for target in TARGETS if target in self._prerequisites]

    def find_test_target(self) -> str | None:
        """Return the likeliest target among those that are seen to start a program."""
        others = [
            target
            for target in sorted(self._prerequisites, key=len)
            if _PLAIN_NAME.fullmatch(target) and _IS_ABOUT_TESTS.search(target)
        ]
        for target in [*self.usual_targets, *others]:
            if not _IS_ANOTHER_CHECK.search(target) and self._starts_program(target, set()):
                return target
        return None

    def _read_line(self, line: str) -> list[str]:
        """Note an assignment or a rule, and return the targets if it is a rule."""
        assignment = _ASSIGNMENT.match(line)
        if assignment:
            name = assignment["name"]
            earlier = self._variables.get(name, "") if assignment["kind"] == "+" else ""
            self._variables[name] = f"{earlier} {assignment['value']}".strip()[:_LONGEST_EXPANSION]
            return []
        rule = _RULE.match(line)
        if not rule:
            return []
        targets = self._expand(rule["targets"]).split()
        for target in targets:
            self._prerequisites[target] += self._expand(rule["prerequisites"]).split()
            if rule["recipe"]:
                self._recipes[target].append(rule["recipe"])
        return targets

    def _expand(self, text: str) -> str:
        """Return a text with the values of the variables that are known."""
        for _ in range(_MOST_EXPANSIONS):
            text = _VARIABLE.sub(lambda match: self._variables.get(match[1], match[0]), text)
            # A variable may refer to itself many times over.
            text = text[:_LONGEST_EXPANSION]
        return text

    def _starts_program(self, target: str, seen: set[str]) -> bool:
        """Return whether a target's recipe runs a program, or that of a test which it needs."""
        seen.add(target)
        for line in self._recipes.get(target, []):
            for command in _COMMAND_SEPARATOR.split(self._expand(line)):
                if _may_run_tests(_BEFORE_PROGRAM.sub("", command)):
                    return True
        # Other prerequisites may run a generator, which is no test.
        return any(
            name not in seen and _IS_ABOUT_TESTS.search(name) and self._starts_program(name, seen)
            for name in self._prerequisites.get(target, [])
        )


def _may_run_tests(command: str) -> bool:
    """Return whether a command starts a program that is no build tool and no lint."""
    is_unknown = _VARIABLE.match(command) and not _IS_BUILD_TOOL.match(command)
    if not (is_unknown or _RUNS_PROGRAM.match(command) or _RUNS_INNER_TESTS.match(command)):
        return False
    # The second word may be the script that the first one runs.
    names = " ".join(command.split()[:2])
    return "test" in names.lower() or not _IS_ANOTHER_CHECK.search(names)
