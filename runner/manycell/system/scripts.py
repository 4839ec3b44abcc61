"""Small shell scripts that stand for a command."""

import shlex
from collections.abc import Mapping

from manycell.system.process import Argv


class UnquotedWord(str):
    """A word that goes into a script unquoted, so that the shell expands its variables."""


def quote_command(words: Argv) -> str:
    """Return a command as a line of shell. Each word is quoted unless it is an `UnquotedWord`."""
    return " ".join(_quote_word(word) for word in words)


def _quote_word(word: object) -> str:
    if isinstance(word, UnquotedWord):
        return word
    return shlex.quote(str(word))


def make_wrapper_script(
    command: Argv,
    env: Mapping[str, str] | None = None,
    off_path: str = "",
    before: str = "",
) -> str:
    """Return the text of a script that runs `command` with the script's own arguments added.

    Many tools want the path of one program where we have a program with options, and would split
    such a value at the spaces in its paths.

    The script first exports `env`. Next, if `off_path` is the name of a variable, it takes the
    folder in that variable off PATH. Then it runs the lines of shell in `before`.
    """
    lines = ["#!/bin/sh"]
    if env:
        for name, value in env.items():
            lines.append(f"export {name}={shlex.quote(value)}")
    if off_path:
        lines.append(_make_line_to_shorten_path(off_path))
    lines.extend(before.splitlines())
    lines.append(f'exec {quote_command(command)} "$@"')
    return "\n".join(lines) + "\n"


def _make_line_to_shorten_path(variable: str) -> str:
    """Return a line of shell that takes the folder in a variable off PATH, if it is there."""
    entry = '"${' + variable + ':-/nowhere}:"'
    before_entry = "${PATH%%" + entry + "*}"
    after_entry = "${PATH#*" + entry + "}"
    return f"case $PATH in *{entry}*) PATH={before_entry}{after_entry};; esac"
