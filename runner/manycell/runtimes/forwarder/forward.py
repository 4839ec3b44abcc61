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
    # Python's headers are in `include`, and builds ask for `Include`.
    if word.endswith("/Include") and not os.path.exists(word[word.index("/") :]):
        return word.removesuffix("Include") + "include"
    return word


def expand(words: list[str]) -> list[str]:
    expanded = []
    for word in map(on_host, words):
        if word.startswith("@") and os.path.isfile(word[1:]):
            with open(word[1:], encoding="utf-8") as file:
                expanded += expand(shlex.split(re.sub(r'\\+(?![" ])', "/", file.read())))
        else:
            expanded.append(word)
    return expanded


def cell_flags(tool: str, words: list[str]) -> list[str]:
    """They come last, so that they win over the backend's own."""
    flags: dict[str, list[str]] = json.loads(os.environ["MANYCELL_FORWARD_FLAGS"])
    if not re.search(r"(cc|clang|\+\+|fortran)$", tool) or not {"-o", "-E"} & set(words):
        return []
    is_cxx = tool.endswith("++") or any(word.endswith((".cc", ".cpp", ".cxx")) for word in words)
    own = flags["FFLAGS" if tool.endswith("fortran") else "CXXFLAGS" if is_cxx else "CFLAGS"]
    return own if {"-c", "-E", "-S"} & set(words) else own + flags["LDFLAGS"]


def main() -> None:
    out, err, own = map(on_host, sys.argv[1:4])
    for stream, name in enumerate((os.devnull, out, err)):
        os.dup2(os.open(name, os.O_WRONLY if stream else os.O_RDONLY), stream)
    tool = os.path.basename(own)[: -len(".exe")]
    words = expand(sys.argv[4:])
    os.execvp(tool, [tool, *words, *cell_flags(tool, words)])


if __name__ == "__main__":
    main()
