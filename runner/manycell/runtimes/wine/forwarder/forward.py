"""Run by forward.c, on the host: starts one tool with its Windows paths translated."""

import json
import os
import re
import shlex
import sys

_DRIVE = re.compile(r"(^-[A-Za-z]*?|^@|^|[=,])([A-Za-z]):[\\/]")


def on_host(word: str) -> str:
    if word.startswith("-D"):
        return word
    drives = f"{os.environ.get('WINEPREFIX')}/dosdevices"

    def root(match: re.Match[str]) -> str:
        letter = match[2].lower()
        return match[1] + ("/" if letter == "z" else f"{drives}/{letter}:/")

    word = _DRIVE.sub(root, word).replace("\\", "/")
    found = re.fullmatch(r"(-[A-Za-z]+|)(/.*)", word)
    return found[1] + as_spelt(found[2]) if found else word


def as_spelt(path: str) -> str:
    """Windows finds Python's `include` as `Include`, and a virtualenv's `Lib` as `lib`."""
    if os.path.exists(path):
        return path
    folder, name = os.path.split(path.rstrip("/"))
    folder = as_spelt(folder)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    spelt = (each for each in names if each.lower() == name.lower() and name not in names)
    return os.path.join(folder, next(spelt, name))


def expand(words: list[str]) -> list[str]:
    expanded = []
    for word in words:
        if word.startswith("@") and os.path.isfile(name := on_host(word[1:])):
            with open(name, encoding="utf-8") as file:
                expanded += expand(shlex.split(re.sub(r'\\+(?![" ])', "/", file.read())))
        else:
            expanded.append(word)
    return expanded


def is_compiler(tool: str) -> bool:
    return bool(re.search(r"(cc|clang|\+\+|fortran)$", tool))


def is_cxx(tool: str, words: list[str]) -> bool:
    return tool.endswith("++") or any(word.endswith((".cc", ".cpp", ".cxx")) for word in words)


def cell_flags(tool: str, words: list[str]) -> list[str]:
    """They come last, so that they win over the backend's own."""
    flags: dict[str, list[str]] = json.loads(os.environ["MANYCELL_FORWARD_FLAGS"])
    if not is_compiler(tool) or not {"-o", "-E"} & set(words):
        return []
    own = flags[
        "FFLAGS" if tool.endswith("fortran") else "CXXFLAGS" if is_cxx(tool, words) else "CFLAGS"
    ]
    return own if {"-c", "-E", "-S"} & set(words) else own + flags["LDFLAGS"]


def main() -> None:
    out, err, own = map(on_host, sys.argv[1:4])
    for stream, name in enumerate((os.devnull, out, err)):
        os.dup2(os.open(name, os.O_WRONLY if stream else os.O_RDONLY), stream)
    tool = os.path.basename(own)[: -len(".exe")]
    words = expand(sys.argv[4:])
    if is_compiler(tool):
        sys.path.append(os.path.dirname(__file__))
        words, dropped = __import__("msvc_flags").translate(words, is_cxx(tool, words))
        with open(os.environ["MANYCELL_FORWARD_DROPPED"], "a", encoding="utf-8") as file:
            file.writelines(f"{word}\n" for word in dropped)
    words = list(map(on_host, words))
    os.execvp(tool, [tool, *words, *cell_flags(tool, words)])


if __name__ == "__main__":
    main()
