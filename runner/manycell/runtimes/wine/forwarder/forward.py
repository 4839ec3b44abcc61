"""The host's side of the forwarder: a script that starts one tool with its paths translated.

forward.c runs it without manycell's packages. Its arguments are the files for the tool's output and
errors, the path of the .exe that was started, and then the tool's own arguments.
"""

import importlib
import json
import os
import re
import shlex
import sys

# Matches a drive where a path may start: at the start of a word, or after an option, `@`, = or `,`.
_DRIVE = re.compile(r"(?P<before>^-[A-Za-z]*?|^@|^|[=,])(?P<letter>[A-Za-z]):[\\/]")
_ABSOLUTE_PATH = re.compile(r"(?P<option>-[A-Za-z]+|)(?P<path>/.*)")
# In a response file, a backslash before a quote or a space escapes it. Any other is in a path.
_PATH_BACKSLASHES = re.compile(r'\\+(?![" ])')
# Matches an option of MSVC's tools as far as its value: `/I`, `/Fo`, `-external:I` or `/LIBPATH:`.
_MSVC_OPTION = re.compile(
    r"[-/](?:external:I|imsvc|T[cp]|F[adeiIop]:?|f[io]|[Ii](?![A-Za-z]{2,}:)|\w+:|)"
)
_CL_NAMES = ("cl", "clang-cl")
_LINK_NAMES = ("link", "lld-link")
_RC_NAMES = ("rc", "llvm-rc")
_MSVC_TOOLS = (
    *(*_CL_NAMES, *_LINK_NAMES, *_RC_NAMES),
    *("lib", "llvm-lib", "mt", "llvm-mt", "ml", "ml64", "llvm-ml"),
)


def translate_paths(word: str) -> str:
    """Return an argument with its Windows paths replaced by the host's."""
    # A macro's value is for the program, which runs under Wine.
    if word.startswith("-D"):
        return word
    word = _DRIVE.sub(_replace_drive, word).replace("\\", "/")
    match = _ABSOLUTE_PATH.fullmatch(word)
    if match:
        return match["option"] + correct_letter_case(match["path"])
    return word


def translate_msvc_paths(word: str) -> str:
    """Return an argument of one of MSVC's tools with its Windows path replaced by the host's."""
    option = _MSVC_OPTION.match(word)
    if not option:
        return translate_paths(word)
    if option.end() == 1:
        return word
    return option[0] + translate_paths(word[option.end() :])


def _replace_drive(match: re.Match[str]) -> str:
    letter = match["letter"].lower()
    if letter == "z":
        return f"{match['before']}/"
    return f"{match['before']}{os.environ.get('WINEPREFIX')}/dosdevices/{letter}:/"


def correct_letter_case(path: str) -> str:
    """Return an absolute path in the letter case that it has on disk, as far as it exists.

    Windows finds Python's `include` as `Include`, and a virtualenv's `Lib` as `lib`.
    """
    if os.path.exists(path):
        return path
    folder, name = os.path.split(path.rstrip("/"))
    folder = correct_letter_case(folder)
    entries = os.listdir(folder) if os.path.isdir(folder) else []
    if name not in entries:
        for entry in entries:
            if entry.lower() == name.lower():
                return os.path.join(folder, entry)
    return os.path.join(folder, name)


def expand_response_files(words: list[str]) -> list[str]:
    """Return the arguments with each `@file` replaced by the words in it."""
    expanded = []
    for word in words:
        path = translate_paths(word[1:]) if word.startswith("@") else ""
        if not os.path.isfile(path):
            expanded.append(word)
            continue
        with open(path, encoding="utf-8") as file:
            text = _PATH_BACKSLASHES.sub("/", file.read())
        expanded += expand_response_files(shlex.split(text))
    return expanded


def is_compiler(tool: str) -> bool:
    return tool.endswith(("cc", "clang", "++", "fortran"))


def compiles_cxx(tool: str, words: list[str]) -> bool:
    return tool.endswith("++") or any(word.endswith((".cc", ".cpp", ".cxx")) for word in words)


def replace_msvc_flags(tool: str, words: list[str]) -> list[str]:
    """Return a compiler's arguments in gcc's spelling, and note the flags that have none."""
    # Python was started with -I, which keeps a script's own folder off the path.
    sys.path.append(os.path.dirname(__file__))
    msvc_flags = importlib.import_module("msvc_flags")
    translated, dropped = msvc_flags.translate_flags(words, compiles_cxx(tool, words))
    with open(os.environ["MANYCELL_FORWARD_DROPPED"], "a", encoding="utf-8") as file:
        file.writelines(f"{flag}\n" for flag in dropped)
    return list(translated)


def list_cell_flags(tool: str, words: list[str]) -> list[str]:
    """Return the cell's flags for a call of a compiler, or none if it only asks a question."""
    if "-o" not in words and "-E" not in words:
        return []
    flags: dict[str, list[str]] = json.loads(os.environ["MANYCELL_FORWARD_FLAGS"])
    if tool.endswith("fortran"):
        compile_flags = flags["FFLAGS"]
    elif compiles_cxx(tool, words):
        compile_flags = flags["CXXFLAGS"]
    else:
        compile_flags = flags["CFLAGS"]
    stops_before_linking = any(option in words for option in ("-c", "-E", "-S"))
    if stops_before_linking:
        return compile_flags
    return compile_flags + flags["LDFLAGS"]


def adapt_gnu_arguments(tool: str, words: list[str]) -> list[str]:
    """Return the arguments for gcc, clang or any other tool that is not MSVC's."""
    if not is_compiler(tool):
        return list(map(translate_paths, words))
    words = list(map(translate_paths, replace_msvc_flags(tool, words)))
    # The cell's flags must win over setuptools' own, which come before -c. The project's own
    # come after it, and must win over the build type's.
    position = words.index("-c") if "-c" in words else len(words)
    return [*words[:position], *list_cell_flags(tool, words), *words[position:]]


def adapt_msvc_arguments(tool: str, words: list[str]) -> list[str]:
    """Return the arguments for one of the tools that stand for MSVC's."""
    words = list(map(translate_msvc_paths, words))
    flags: dict[str, list[str]] = json.loads(os.environ["MANYCELL_FORWARD_FLAGS"])
    if tool in _LINK_NAMES:
        return words + flags.get("LDFLAGS", [])
    if tool in _RC_NAMES:
        # CMake writes a path such as Z:/a.manifest into a script. Here that is a relative one.
        return [f"/I{os.environ['WINEPREFIX']}/dosdevices", *words]
    # setuptools' own flags come before the source, and the project's after it.
    for position, word in enumerate(words):
        if tool in _CL_NAMES and word.startswith(("/Tc", "/Tp")):
            variable = "CFLAGS" if word.startswith("/Tc") else "CXXFLAGS"
            return [*words[:position], *flags.get(variable, []), *words[position:]]
    return words


def redirect_streams(output_file: str, error_file: str) -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output_file, os.O_WRONLY), 1)
    os.dup2(os.open(error_file, os.O_WRONLY), 2)


def main() -> None:
    output_file, error_file, exe = map(translate_paths, sys.argv[1:4])
    redirect_streams(output_file, error_file)
    tool, _ = os.path.splitext(os.path.basename(exe))
    words = expand_response_files(sys.argv[4:])
    adapt_arguments = adapt_msvc_arguments if tool in _MSVC_TOOLS else adapt_gnu_arguments
    os.execvp(tool, [tool, *adapt_arguments(tool, words)])


if __name__ == "__main__":
    main()
