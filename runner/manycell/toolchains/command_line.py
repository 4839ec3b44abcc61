"""Reading and running a command of gcc or clang. This runs at each link, so it imports little."""

import os

NO_LINK = {"-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"}
_SIGPIPE = 13
_SIGXFSZ = 25
_WITH_VALUE = {"-o", "-MF", "-MT", "-include", "-imacros", "-isystem", "-I", "-L", "-x", "-specs"}
_HEADERS = (".h", ".hh", ".hpp", ".hxx")


def expanded(words: list[str]) -> list[str]:
    """With the words of each response file in its place."""
    whole = []
    for word in words:
        if word.startswith("@") and os.path.isfile(word[1:]):
            import shlex

            with open(word[1:], "rb") as file:
                whole += shlex.split(os.fsdecode(file.read()))
        else:
            whole.append(word)
    return whole


def plain(words: list[str]) -> list[str]:
    """The inputs."""
    own = (word for last, word in zip(["", *words], words, strict=False) if last not in _WITH_VALUE)
    return [word for word in own if word == "-" or os.path.isfile(word) or word[:2] == "-l"]


def links(words: list[str]) -> bool:
    """An option for the linker would turn `cc -v`, or a precompiled header, into a link."""
    is_header = any(word.endswith(("c-header", "c++-header")) for word in words)
    has_code = not is_header and any(not word.endswith(_HEADERS) for word in plain(words))
    return has_code and not NO_LINK.intersection(words)


def run(command: list[str]) -> int:
    # Python ignores these two signals, and the tool would inherit that.
    child = os.posix_spawn(command[0], command, os.environ, setsigdef=(_SIGPIPE, _SIGXFSZ))
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return code if code >= 0 else 128 - code
