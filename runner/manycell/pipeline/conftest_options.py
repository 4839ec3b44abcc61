"""Reading which options a project adds to pytest, without running its conftest.py files."""

import ast
from collections.abc import Iterator
from pathlib import Path

_CONFTEST_GLOBS = ("conftest.py", "*/conftest.py", "*/*/conftest.py")
_ACTIONS_WITH_VALUE = ("store", "append", "extend")


def takes_value(option: str, project: Path) -> bool:
    """Return whether a word is an option of a project's own that takes the next word as a value."""
    if not option.startswith("--"):
        return False
    for call in _generate_addoption_calls(project):
        names = [argument.value for argument in call.args if isinstance(argument, ast.Constant)]
        if option in names:
            keywords = {keyword.arg: keyword.value for keyword in call.keywords}
            action = keywords.get("action", ast.Constant("store"))
            return isinstance(action, ast.Constant) and action.value in _ACTIONS_WITH_VALUE
    return False


def _generate_addoption_calls(project: Path) -> Iterator[ast.Call]:
    for pattern in _CONFTEST_GLOBS:
        for file in sorted(project.glob(pattern)):
            try:
                module = ast.parse(file.read_bytes())
            except (OSError, SyntaxError, ValueError):
                # pytest will say what is wrong with it.
                continue
            for node in ast.walk(module):
                match node:
                    case ast.Call(func=ast.Attribute(attr="addoption")):
                        yield node
