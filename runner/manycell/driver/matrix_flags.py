"""Giving the matrix's flags to each call of a compiler, whether or not the build passes them on."""

import os

from manycell.driver.command_line import FORTRAN_ENDINGS, CommandLine, pair_with_previous
from manycell.driver.orders import MatrixFlags, NvccFlags, SortedFlags

_LANGUAGES_BY_ENDING = {
    ".c": "c",
    **dict.fromkeys((".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".hh", ".hpp"), "cxx"),
    **dict.fromkeys(FORTRAN_ENDINGS, "fortran"),
    **dict.fromkeys((".s", ".S", ".sx", ".asm", ".m", ".mm", ".cu", ".cl", ".ll"), "other"),
}
_LANGUAGES_BY_X_OPTION = {
    "c": "c",
    "c-header": "c",
    "c++": "cxx",
    "c++-header": "cxx",
    **dict.fromkeys(("f77", "f77-cpp-input", "f95", "f95-cpp-input"), "fortran"),
}
_ONLY_FOR_PROGRAMS = ("-static", "--static", "-static-pie", "-pie", "-no-pie")


def add_matrix_flags(
    flags: MatrixFlags, role: str, arguments: list[str], line: CommandLine, work: str
) -> list[str]:
    """Return the arguments for the compiler of this role, with the matrix's flags around them."""
    # nvcc sets this variable. What it gives its host compiler is its own generated code.
    if not (line.inputs or line.links) or "_NVVM_BRANCH_" in os.environ:
        return arguments
    chosen = []
    sources = list_sources(line)
    if not sources or list_exempt_sources(flags, sources) != sources:
        languages = _list_languages(role, line, sources)
        chosen += [flags.by_language[name] for name in languages if name in flags.by_language]
    has_mixed_languages = len(chosen) > 1
    if line.links_binary:
        chosen.append(flags.for_links)

    first: list[str] = []
    last: list[str] = []
    for sorted_flags in chosen:
        first += sorted_flags.defaults
        last += sorted_flags.deciding
        if wants_warnings(line, sources, work):
            first += sorted_flags.warnings
            last += sorted_flags.silencers
        # A script may run the preprocessor on text that is no source, and has no use for these.
        if sources or line.makes_code:
            last += _list_missing_flags(sorted_flags, [*line.words, *last])
    if has_mixed_languages:
        last = [word for word in last if not word.startswith("-std=")]
    if "-shared" in line.words:
        last = [word for word in last if word not in _ONLY_FOR_PROGRAMS]
    return [*first, *arguments, *last]


def wants_warnings(line: CommandLine, sources: list[str], work: str) -> bool:
    """Return whether a command compiles the project's code, and is no trial of the compiler."""
    return not line.is_probe and any(_is_projects_file(name, work) for name in sources)


def list_sources(line: CommandLine) -> list[str]:
    """Return the inputs that are in some language, and so not objects or libraries."""
    return [name for name in line.inputs if os.path.splitext(name)[1] in _LANGUAGES_BY_ENDING]


def list_exempt_sources(flags: MatrixFlags | NvccFlags, sources: list[str]) -> list[str]:
    """Return the sources that `build: keep_own_flags` names, by themselves or by their folder."""
    if not flags.exempt_globs:
        return []
    return [source for source in sources if _is_exempt(source, flags)]


def _is_exempt(source: str, flags: MatrixFlags | NvccFlags) -> bool:
    from fnmatch import fnmatchcase

    parts = os.path.relpath(os.path.realpath(source), os.path.realpath(flags.project)).split("/")
    paths = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
    for glob in flags.exempt_globs:
        candidates = paths if "/" in glob.rstrip("/") else parts
        pattern = os.path.normpath(glob).lstrip("/")
        # fnmatch takes `**` for a mere `*`, and `a/**/b` must match `a/b` too.
        for variant in (pattern, pattern.replace("**/", "")):
            if any(fnmatchcase(candidate, variant) for candidate in candidates):
                return True
    return False


def _list_languages(role: str, line: CommandLine, sources: list[str]) -> list[str]:
    """Return the languages that a command compiles. For a link it is that of the compiler."""
    named = [name for name in line.list_values("-x") if name != "none"]
    if named:
        languages = [_LANGUAGES_BY_X_OPTION.get(name, "other") for name in named]
    elif sources:
        languages = [_LANGUAGES_BY_ENDING[os.path.splitext(name)[1]] for name in sources]
        if role == "cxx":
            # A C++ compiler takes a .c file for C++.
            languages = ["cxx" if language == "c" else language for language in languages]
    else:
        languages = [role]
    return list(dict.fromkeys(languages))


def _is_projects_file(source: str, work: str) -> bool:
    """Return whether a source is no temporary file, such as a script writes to try the compiler."""
    return not os.path.abspath(source).startswith(os.path.join(work, "tmp", ""))


def _list_missing_flags(flags: SortedFlags, words: list[str]) -> list[str]:
    """Return the flags that must not come twice, unless they are among the words already."""
    present = _join_parts(words)
    missing: list[str] = []
    for flag in flags.once:
        if _join_parts(list(flag)) not in present:
            missing += flag
    return missing


def _join_parts(words: list[str]) -> str:
    """Return words as one text to search, in which `-Wl,a,b` equals `-Wl,a -Xlinker b`.

    libtool and CMake respell options for the linker like that.
    """
    parts = []
    for previous, word in pair_with_previous(words):
        if word.startswith("-Wl,"):
            parts += word.split(",")[1:]
        elif word != "-Xlinker" or previous == "-Xlinker":
            parts.append(word)
    return "\0" + "\0".join(parts) + "\0"
