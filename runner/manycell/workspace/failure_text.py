"""Picking out the names of missing files from the output of a failed build or test."""

import re

_MISSING_FILE_PHRASE = re.compile(
    r"no such file|not found|no rule to make|no module named|not (an )?exist|doesn't exist"
    r"|missing|nonexistent|no makefile found"
    r"|(cannot|can't|could ?not|couldn't|unable to|failed to) (open|find|read|load|stat|access)",
    re.IGNORECASE,
)
# Examples: fopen, np.load, test_read, is_file
_FILE_ACCESS_WORD = re.compile(r"(\b|_)(f?open|load|read|exist|is_?(file|dir))", re.IGNORECASE)
# Examples: `warning:`, `(optional)`, `defaults.`
_NON_FATAL_WORD = re.compile(r"\W*(warning|optional|defaults?|fallback)\W*$", re.IGNORECASE)
# CMake names the file two lines below its complaint: "Cannot find source file:\n\n    gen.c"
_CMAKE_CONTINUATION = re.compile(r":\n\n +")

# This matches a run of the characters that are usual in paths, without a final dot or slash.
_WORD = re.compile(r"[\w@.+~/-]*[\w+]")
# Examples: "a b.txt", 'a.c', `a.o', and the same with gcc's typographic quotes
_QUOTED_TEXT = re.compile(r"""["'`\u2018]([^"'`\u2019\n]+)["'\u2019]""")
# Examples: the `nasm` of `nasm: command not found`, and the `-lz` of `cannot find -lz`
_BARE_FILE_NAME = re.compile(
    r"(?P<name>[\w+-]+): (?:No such file|(?:command )?not found)"
    r"|(?<!\S)(?P<library_flag>-l[\w+-]+)"
)
# Example: package.module
_PYTHON_MODULE = re.compile(r"[\w.]+")

_MAX_WORDS = 300
"""How many different words of a failure's text are tried as file names."""


def list_missing_names(text: str) -> list[str]:
    """Return the names of all files that a failure's text may be calling missing."""
    complaints = _select_lines(text, _MISSING_FILE_PHRASE)
    names = []
    for word in _list_possible_names(complaints):
        names.extend(_list_files_for_word(word))
    return names


def list_accessed_paths(text: str) -> list[str]:
    """Return the paths in those lines of a failure's text that speak of opening or reading."""
    return _list_path_like_words(_select_lines(text, _FILE_ACCESS_WORD))


def is_path_like(word: str) -> bool:
    """Return whether a word has a slash or a dot, and so is unlikely to be mere prose."""
    return "/" in word or "." in word


def _select_lines(text: str, pattern: re.Pattern[str]) -> str:
    """Return the lines of a text that match a pattern, except those about a harmless problem."""
    lines = _CMAKE_CONTINUATION.sub(": ", text).split("\n")
    return "\n".join(line for line in lines if pattern.search(line) and not _is_non_fatal(line))


def _is_non_fatal(line: str) -> bool:
    """Return whether a program says in this line that it can do without the file."""
    for word in line.split():
        # A file may be called `defaults.txt`. A dot at the very end only ends the sentence.
        is_path = "/" in word or "." in word[:-1]
        if not is_path and _NON_FATAL_WORD.match(word):
            return True
    return False


def _list_path_like_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if is_path_like(word)]


def _list_possible_names(complaints: str) -> list[str]:
    """Return the words of some complaints that may name a file, and are not just prose."""
    words: list[str] = _QUOTED_TEXT.findall(complaints)
    words.extend(_list_path_like_words(complaints))
    for match in _BARE_FILE_NAME.finditer(complaints):
        words.append(match["name"] or match["library_flag"])
    if "no makefile found" in complaints:
        words.append("Makefile")
    distinct_words = list(dict.fromkeys(words))
    return distinct_words[:_MAX_WORDS]


def _list_files_for_word(word: str) -> list[str]:
    """Return the file names that a word may stand for, the likeliest first.

    Besides the word itself, these are an object's source, the library for a `-l` flag, and the
    file of a Python module.
    """
    names = []
    if word.endswith(".o"):
        stem = word.removesuffix(".o")
        names.extend([f"{stem}.c", f"{stem}.cc", f"{stem}.cpp"])
    names.append(word)
    if word.startswith("-l"):
        library = word.removeprefix("-l")
        names.extend([f"lib{library}.a", f"lib{library}.so"])
    elif _PYTHON_MODULE.fullmatch(word):
        names.append(word.replace(".", "/") + ".py")
    return names
