"""Giving clang options that were meant for another compiler. This runs inside the driver."""

import re

from manycell.driver.spawning import run_tool_silently

# Such as `clang: error: unknown argument: '-fno-tree-vrp'`, for an option of gcc's.
_REFUSAL = re.compile(r"(?m)^(?:\S*clang\S*: )?error: (?:unknown|unsupported|invalid) .*")


def run_without_refused_options(
    clang: list[str], options: list[str], last_words: list[str]
) -> tuple[int, str, list[str]]:
    """Run clang, and again without each of `options` that it refuses.

    Return its last exit code and messages, and the options that were left.
    """
    while True:
        code, messages = run_tool_silently([*clang, *options, *last_words])
        accepted = _drop_refused_options(options, messages)
        if code == 0 or accepted == options:
            return code, messages, options
        options = accepted


def _drop_refused_options(options: list[str], messages: str) -> list[str]:
    """Return the options without those that clang's messages call unknown or unsupported."""
    quoted = re.findall(r"'(-[^']+)'", "\n".join(_REFUSAL.findall(messages)))
    # For a value that it does not know, clang quotes the option up to its equals sign.
    starts = tuple(text for text in quoted if text.endswith("="))
    return [word for word in options if word not in quoted and not word.startswith(starts)]
