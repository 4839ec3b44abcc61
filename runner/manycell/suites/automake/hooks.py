"""The lines of make through which each of Automake's tests announces its start.

Each folder gets a small makefile, which make reads ahead of the project's. It adds a command
substitution to the recipe that runs a test. That expands to nothing, so the test's own command
stays as it is. It prints a line for `follower`, and tells the instruments which test comes next.
"""

import os
import re
import shlex
from collections.abc import Collection, Sequence

from manycell.suites.automake.listing import AutomakeFolder
from manycell.suites.context import SuiteContext
from manycell.suites.watch import hash_test_id
from manycell.system.files import write_atomic

ANNOUNCEMENT = re.compile(
    rb"manycell: in folder (?P<folder>\d+), process (?P<pid>\d+) starts (?P<name>\S+)\n"
)
"""The line that precedes a test. The process is the shell of its recipe."""

_MAKEFILE_NAME = ".manycell-tests.mk"
_SCRIPT_VARIABLE = "MANYCELL_ANNOUNCE"
_SCRIPT = """#!/bin/sh
echo "manycell: in folder $1, process $2 starts $3" >&2
case "$1 $3" in
{cases}
esac
{before_test}
"""
# A log inherits the variable from each log that depends on it, and must be announced only once.
_PARALLEL_HOOK = "%.log: override AM_TESTS_FD_REDIRECT += $${{manycell_announced=$$({call} '$@')}}"
_SERIAL_HOOK = 'check-TESTS: override TESTS_ENVIRONMENT += $$({call} "$$tst")'
_RULES_HOOK = "check-local: | manycell-rules\nmanycell-rules: ; @{call} check-local"


def install_hooks(
    context: SuiteContext, folders: Sequence[AutomakeFolder], chosen_ids: Collection[str]
) -> dict[str, str]:
    """Write the hooks, and return the variables with which make uses them.

    `make check` then leaves out the programs that are not in `chosen_ids`.
    """
    for number, folder in enumerate(folders):
        lines = _list_hook_lines(number, folder)
        lines += _list_selecting_lines(folder, chosen_ids)
        write_atomic(folder.path / _MAKEFILE_NAME, "\n".join(lines) + "\n")
    script = context.folder / "announce"
    write_atomic(script, _render_script(context, folders), executable=True)
    # make looks for a relative name in its own folder, and does not mind if the file is missing.
    return {"MAKEFILES": _MAKEFILE_NAME, _SCRIPT_VARIABLE: script.as_posix()}


def _list_hook_lines(number: int, folder: AutomakeFolder) -> list[str]:
    if not folder.programs:
        return []
    call = f'"$${_SCRIPT_VARIABLE}" {number} $$$$'
    test_hook = _SERIAL_HOOK if folder.is_serial else _PARALLEL_HOOK
    return [test_hook.format(call=call), _RULES_HOOK.format(call=call)]


def _list_selecting_lines(folder: AutomakeFolder, chosen_ids: Collection[str]) -> list[str]:
    names = [program.make_name for program in folder.programs if program.id in chosen_ids]
    if len(names) == len(folder.programs):
        return []
    variable = "TESTS" if folder.is_serial else "TEST_LOGS"
    value = " ".join(names).replace("$", "$$").replace("#", r"\#")
    return [f"check-TESTS: override {variable} = {value}"]


def _render_script(context: SuiteContext, folders: Sequence[AutomakeFolder]) -> str:
    """Return the script whose arguments are a folder's number, a process's id and a test's name."""
    cases = []
    if context.watches:
        for number, folder in enumerate(folders):
            for program in folder.programs:
                spellings = {program.make_name, os.path.normpath(program.make_name)}
                pattern = "|".join(shlex.quote(f"{number} {name}") for name in sorted(spellings))
                cases.append(f"{pattern}) set -- {hash_test_id(program.id)};;")
    cases.append(f"*) set -- {hash_test_id(context.name)};;")
    before_test = [watch.get_before_test_script() for watch in context.watches]
    return _SCRIPT.format(cases="\n".join(cases), before_test="\n".join(before_test))
