"""The forms in which build tools report an error, and the search for the first one in a text."""

import re
from typing import NamedTuple

from msgspec import Struct

from manycell.model.failures import FailureKind

# A path, which has no colon except after a drive letter.
_FILE = r"(?P<file>(?:[A-Za-z]:)?[^:\n]+?)"
_COMPILER = r"\S*(?:cc1\w*|f951|gcc|g\+\+|cc|c\+\+|clang[+\w]*|gfortran)(?:-[\w.]+)?(?:\.exe)?"
_LINKER = r"\S*(?:\bld(?:64)?(?:\.\w+)?|\blld(?:-link)?|\bLINK)"
_MAKE = r"\S*make(?:\.exe)?(?:\[\d+\])?"
SHELL = r"(?:\S*[./]\S*|configure|\S*sh): (?:line )?\d+|\S*\b(?:ba|da|a|z)?sh"
"""The start of a shell's complaint: its own name, or a script's name and line."""

MISSING_PROGRAM = (
    rf"^\s*(?:(?:{SHELL})(?:: \S+)?: (?P<text>\S+: (?:command )?not found)"
    rf"|(?:{_MAKE}|\S*\benv|{SHELL}): (?P<other_text>\S+: No such file or directory))$"
)
"""The words of a shell, of make and of `env` for a program that they could not find."""


class _ErrorPattern(NamedTuple):
    """One form of error message. It has the group `text`, and may have `file` and `line`."""

    kind: FailureKind
    """The general kind for the program that prints this form. It decides which symptoms apply."""
    regex: str


# Those nearest to the cause come first: a compiler's error explains make's.
_ERROR_PATTERNS = (
    # Meson: `meson.build:2:0: ERROR: ...`
    _ErrorPattern(
        FailureKind.CONFIGURE_ERROR,
        r"^(?P<file>[^:\n]*meson[._]\w+(?:\.txt)?):(?P<line>\d+):\d+: ERROR: (?P<text>.+)",
    ),
    # Most compilers: `a.c:3:9: error: ...` or `a.c(3,9): fatal error C1083: ...`
    _ErrorPattern(
        FailureKind.COMPILE_ERROR,
        rf"^{_FILE}[:(](?P<line>\d+)(?:[:,.][\d.-]+)?\)?: ?"
        r"(?:fatal |catastrophic |internal compiler )?(?i:error)(?: \w+\d)?: (?P<text>.+)",
    ),
    # The Fortran compiler: `a.f90:3:9:`, then some lines of source, and then `Error: ...`
    _ErrorPattern(
        FailureKind.COMPILE_ERROR,
        rf"^{_FILE}:(?P<line>\d+):\d+:\n"
        r"(?:.*\n){1,6}?"
        r"(?:Fatal )?Error: (?P<text>.+)",
    ),
    # Cython: `a.pyx:3:9: undeclared name not builtin: x`
    _ErrorPattern(
        FailureKind.COMPILE_ERROR, r"^(?P<file>[^:\n]+\.p[xy][dix]):(?P<line>\d+):\d+: (?P<text>.+)"
    ),
    _ErrorPattern(FailureKind.COMPILE_ERROR, r"^(?P<text>nvcc fatal.+)"),
    # GNU ld, with debug information: `ld: a.c:3:(.text+0x9): undefined reference to ...`
    _ErrorPattern(
        FailureKind.LINK_ERROR,
        r"(?:^|: |\.obj:)(?P<file>(?:[A-Za-z]:)?[^:\n]+):(?P<line>\d+):(?:\(\S+\):)? "
        r"(?P<text>undefined reference to.+)",
    ),
    # lld, with debug information: `undefined symbol: f`, and then `>>> referenced by a.c:3`
    _ErrorPattern(
        FailureKind.LINK_ERROR,
        r"(?P<text>undefined symbol:.+)\n"
        r">>> referenced by (?:.*\()?(?P<file>[^(\n]+):(?P<line>\d+)\)?$",
    ),
    # Any linker, without a place in the source.
    _ErrorPattern(
        FailureKind.LINK_ERROR,
        r"(?P<text>(?:undefined reference to|error: undefined symbol:|multiple definition of"
        r"|cannot find -l|unable to find library|unresolved external symbol).+)",
    ),
    _ErrorPattern(FailureKind.LINK_ERROR, r"^nvlink (?:error|fatal) +: (?P<text>.+)"),
    # Any other complaint of a linker: `ld: cannot find a.obj: No such file or directory`
    _ErrorPattern(
        FailureKind.LINK_ERROR,
        rf"^[ \t]*{_LINKER} ?: (?!.*(?:warning|[Ii]n function|NOTE|skipping incompatible))"
        r"(?P<text>.+)",
    ),
    # A compiler, about its command line: `cc1: fatal error: a.c: No such file or directory`
    _ErrorPattern(
        FailureKind.COMPILE_ERROR,
        rf"^[ \t]*{_COMPILER}: (?:fatal )?error: (?!linker command failed)(?P<text>.+)",
    ),
    # CMake names a missing input before the command that has needed it.
    _ErrorPattern(FailureKind.CONFIGURE_ERROR, r"^CMake Error: (?P<text>File .+ does not exist)"),
    # CMake, at a place that is not in one of its own modules.
    _ErrorPattern(
        FailureKind.CONFIGURE_ERROR,
        rf"^CMake Error at (?!.*/Modules/){_FILE}:(?P<line>\d+).*\n\s*(?P<text>.+)",
    ),
    # CMake, anywhere else.
    _ErrorPattern(FailureKind.CONFIGURE_ERROR, r"^CMake Error(?:: |.*\n\s*)(?P<text>.+)"),
    # make's own errors: `Makefile:4: *** why.  Stop.` and `make: *** No rule to make target ...`
    _ErrorPattern(FailureKind.OTHER, rf"^{_FILE}:(?P<line>\d+): \*\*\* (?P<text>.+)\.  Stop\.$"),
    _ErrorPattern(
        FailureKind.OTHER,
        rf"^{_MAKE}: \*\*\* (?P<text>.+(?=\.  Stop\.$)|No rule to make target .+(?=\.$))",
    ),
    _ErrorPattern(FailureKind.OTHER, MISSING_PROGRAM),
)

# Any other tool: `tool: error: ...` or `ValueError: ...`. Autoconf's `error: in '/folder':` only
# introduces the real one.
_OTHER_ERROR = re.compile(
    r"^[ \t]*(?P<text>(?:\S+ ?:? )?(?:[Ff]atal [Ee]rror|[Ee]rror|ERROR|[\w.]+(?:Error|Exception)):"
    r"\s+(?!in [`'].*':$).+)",
    re.MULTILINE,
)
RECOVERY = r"(?i:fall(?:ing|s)?[ -]?back|using (?:the )?(?:default|CPU)|continuing|ignoring)"
"""The words with which a program says that it goes on without something."""
# These only repeat that some other program has failed.
_ECHO_OF_FAILURE = re.compile(
    r"returned (?:non-zero|\d+) exit status|(?:failed|exited) with (?:exit )?(?:code|status)"
    r"|subprocess exited|[ :](?:make|build|compilation|command) failed\W*$",
    re.IGNORECASE,
)
_PYTHON_FRAME = re.compile(r'^ *File "(?P<file>.+)", line (?P<line>\d+)', re.MULTILINE)

# The body consists of indented lines and empty lines.
_CMAKE_ERROR = re.compile(r"^(?P<heading>CMake Error.*\n)(?P<body>(?:(?:  .*)?\n)*)", re.MULTILINE)
_CMAKE_LINE_WRAP = re.compile(r"(?<=\S)\n  (?=\S)")
# "Cannot find source file:" has the file in the next paragraph, and a list may follow as well.
_CMAKE_CONTINUATION = re.compile(
    r"(?:(?<=file:)|(?<=COMPILER:)|(?<=links to:))\n\n +|\n+ +(?=- \S)"
)

# gcc's lines before an error in a template, and clang's and nvcc's after it.
_INSTANTIATION = re.compile(
    rf"^{_FILE}:(?P<line>\d+):\d+: +(?:(?:recursively )?required (?:from|by)|in .constexpr. exp"
    r"|note: .*(?:requested|required) here|note: in (?:expansion|call to))"
    r"|instantiation of .* at line (?P<other_line>\d+) of (?P<other_file>.+)",
    re.MULTILINE,
)
_ANY_COMPILE_ERROR = re.compile(r"^.*[:)] (?:fatal )?error:", re.MULTILINE)


class Place(NamedTuple):
    """A line of a file, as a tool has named it."""

    file: str
    line: str


class FirstError(Struct, frozen=True):
    """The message in a tool's output that best explains why the tool has failed."""

    kind: FailureKind
    text: str
    places: list[Place]
    """The line that the message names, if any, and then the lines that have led to that one."""
    line_index: int
    """The position of the message's first line among the lines of the output."""

    @property
    def headline(self) -> str:
        """The text, after the file and the line that it is about, if it names any."""
        if not self.places:
            return self.text
        return f"{self.places[0].file}:{self.places[0].line}: {self.text}"


def find_first_error(output: str) -> FirstError | None:
    """Return the error that is nearest to the cause of a failure, if any has a known form."""
    unwrapped = _CMAKE_ERROR.sub(_unwrap_cmake_error, output)
    for pattern in _ERROR_PATTERNS:
        match = re.search(pattern.regex, unwrapped, re.MULTILINE)
        if match:
            return _parse_error_match(match, pattern.kind)

    matches = [
        match
        for match in _OTHER_ERROR.finditer(output)
        if not is_echo_of_failure(match["text"]) and not re.search(RECOVERY, match["text"])
    ]
    if not matches:
        return None
    return _parse_error_match(matches[0], FailureKind.OTHER)


def get_missing_program(complaint: re.Match[str]) -> str:
    """Return the program that a match of MISSING_PROGRAM names."""
    return (complaint["text"] or complaint["other_text"]).partition(": ")[0]


def is_echo_of_failure(line: str) -> bool:
    """Return whether a line says no more than that some program has failed."""
    return bool(_ECHO_OF_FAILURE.search(line))


def _parse_error_match(match: re.Match[str], kind: FailureKind) -> FirstError:
    groups = match.groupdict()
    text_group = "text" if groups["text"] else "other_text"
    file = groups.get("file", "").strip()
    # A compiler names the file before its message, but a linker may name it on a later line.
    first_group = "file" if file and kind is not FailureKind.LINK_ERROR else text_group
    output = match.string
    start = match.start(first_group)

    places = [Place(file, groups["line"])] if file else []
    if file and kind is FailureKind.COMPILE_ERROR:
        places += _list_instantiations(output, match.end())
    elif match.re is _OTHER_ERROR and re.match(r"[\w.]+(Error|Exception):", groups["text"]):
        places += _list_python_frames(output[:start])
    return FirstError(
        kind=kind,
        text=" ".join(groups[text_group].removeprefix("error: ").split()),
        places=places,
        line_index=output.count("\n", 0, start),
    )


def _list_instantiations(output: str, error_end: int) -> list[Place]:
    """Return the lines that have made the compiler use a template or a macro, innermost first."""
    next_error = _ANY_COMPILE_ERROR.search(output, error_end)
    end = next_error.start() if next_error else len(output)
    start = max(output.rfind(": In instantiation of", 0, error_end), 0)
    return [
        Place(match["file"] or match["other_file"], match["line"] or match["other_line"])
        for match in _INSTANTIATION.finditer(output, start, end)
    ]


def _list_python_frames(output: str) -> list[Place]:
    """Return the frames of the traceback that ends an output, innermost first."""
    _, found, traceback = output.rpartition("Traceback (most recent call last):")
    if not found:
        return []
    places = [Place(match["file"], match["line"]) for match in _PYTHON_FRAME.finditer(traceback)]
    # setuptools runs the text of setup.py, which then has no file name.
    return [place for place in reversed(places) if not place.file.startswith("<")]


def _unwrap_cmake_error(match: re.Match[str]) -> str:
    """Return an error of CMake's with each paragraph on one line, and as many lines in all."""
    body = _CMAKE_CONTINUATION.sub(" ", _CMAKE_LINE_WRAP.sub(" ", match["body"]))
    lost_lines = match["body"].count("\n") - body.count("\n")
    return match["heading"] + body + "\n" * lost_lines
