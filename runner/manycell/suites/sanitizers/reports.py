"""Reading what ASan, UBSan, TSan, valgrind and compute-sanitizer write."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

BEGIN = "manycell-begin"
END = "manycell-end"
LEAK = "leak"
SIGNAL = "signal"
TROUBLE = "trouble"


class StackFrame(NamedTuple):
    function: str
    file: str = ""
    line: int = 0
    module: str = ""


class SanitizerReport(Struct, frozen=True):
    tool: str
    kind: str
    """The tool's own short name for the error; or LEAK, SIGNAL, or TROUBLE of the tool itself."""
    words: str
    stacks: tuple[tuple[StackFrame, ...], ...]
    """Each has its innermost frame first."""
    text: str
    size: int = 0
    """The bytes of a leak."""


_HEADER = re.compile(
    r"^(?:(?P<place>.+?): runtime error: (?P<undefined>.*)"
    r"|(?P<direct>Direct|Indirect) leak of (?P<size>\d+) byte.*"
    r"|(?:==\d+== ?)?(?P<level>ERROR|WARNING|FATAL): (?P<tool>\w+Sanitizer): (?P<error>.*)"
    r"|(?P<trouble>(?:==\d+==)?(?:\w+Sanitizer has encountered a fatal|ASan runtime does not"
    r"|Shadow memory range interleaves|\w+Sanitizer: (?:CHECK failed|failed to (?:read|parse))"
    r"|ERROR: \w+Sanitizer failed to ).*))$",
    re.MULTILINE,
)
_FRAME = re.compile(
    r"^ +#\d+ (?:0x[\da-f]+ +(?:in )?)?(?P<function>[^/]*?) ?"
    r"(?:(?P<file>/.+?|[^ ]+?):(?P<line>\d+)(?::\d+)?|<null>|/[^(]*?)? ?"
    r"(?:\((?P<module>[^()]*)\+0x[\da-f]+\))?(?: \(BuildId: \w+\))?$"
)
_SIGNALS = ("SEGV", "BUS", "ILL", "FPE", "ABRT", "TRAP", "stack-overflow")
_OF_VALGRIND = re.compile(
    r"^ +(?:at|by) 0x[\dA-F]+: (?P<function>.*?)"
    r"(?: \((?:in (?P<module>/.*)|(?P<file>/.*|[^ ()]*):(?P<line>\d+))\))?$"
)
_ON_DEVICE = re.compile(
    r"\bat 0x[\da-f]+ in (?P<old_file>[^:]+):(?P<old_line>\d+):(?P<old_function>.+)"
    r"|(?:\bat|Device Frame:) ?(?:0x[\da-f]+ in )?(?P<function>.+?)(?:\+0x[\da-f]+)? in "
    r"(?P<file>.+?):(?P<line>\d+)(?P<module>)"
)


def read(text: str, name: str = "") -> Iterator[SanitizerReport]:
    """`name` is that of the file, which says what wrote it."""
    if "valgrind" in name:
        return _of_valgrind(text)
    return _of_gpu_tool(text) if name.startswith("gpu") else _of_compilers(text)


def _frame(found: re.Match[str]) -> StackFrame:
    parts = {name.removeprefix("old_"): text for name, text in found.groupdict().items() if text}
    function, file, module = (parts.get(name, "") for name in ("function", "file", "module"))
    return StackFrame(function, file, int(parts.get("line", 0)), module)


def _stacks(text: str, pattern: re.Pattern[str]) -> tuple[tuple[StackFrame, ...], ...]:
    stacks: list[list[StackFrame]] = [[]]
    for line in text.splitlines():
        if found := pattern.search(line):
            stacks[-1].append(_frame(found))
        elif stacks[-1]:
            stacks.append([])
    return tuple(map(tuple, filter(None, stacks)))


def _of_compilers(text: str) -> Iterator[SanitizerReport]:
    headers = list(_HEADER.finditer(text))
    for header, end in zip(headers, [*(each.start() for each in headers[1:]), None], strict=False):
        body = re.split(r"(?m)^(?:Shadow bytes around|={18}|-{18})", text[header.start() : end])[0]
        stacks = _stacks(body, _FRAME)
        body = body.strip()
        if header["undefined"]:
            named = re.search(r"SUMMARY: \w+: ([a-z-]+)", body)
            place = re.match(r"(.+?):(\d+)", header["place"])
            first = StackFrame(stacks[0][0].function if stacks else "")
            first = first._replace(file=place[1], line=int(place[2])) if place else first
            stacks = ((first, *(stacks[0] if stacks else ())), *stacks[1:])
            kind = named[1] if named else "undefined-behavior"
            yield SanitizerReport("UBSan", kind, header["undefined"], stacks, body)
        elif header["direct"]:
            size = int(header["size"])
            yield SanitizerReport("LeakSanitizer", LEAK, f"{size} bytes leak", stacks, body, size)
        elif header["trouble"] or header["level"] == "FATAL":
            words = re.sub(r"^==\d+== ?", "", header[0])
            yield SanitizerReport("the sanitizer", TROUBLE, words, (), body)
        elif not header["error"].startswith("detected memory leaks"):
            words = re.split(r" on | \(|:| 0x", header["error"].removeprefix("attempting "))[0]
            kind = SIGNAL if words in _SIGNALS else words
            yield SanitizerReport(header["tool"], kind, words, stacks, body)


def _of_valgrind(text: str) -> Iterator[SanitizerReport]:
    plain = re.sub(r"(?m)^==\d+== ?", "", text)
    for body in re.findall(rf"(?s){BEGIN}\n(?:Thread \d+.*?:\n)?(.*?){END}", plain):
        words = body.partition("\n")[0]
        stacks = _stacks(body, _OF_VALGRIND)
        if leak := re.match(r"([\d,]+) .*definitely lost", words):
            size = int(leak[1].replace(",", ""))
            yield SanitizerReport("valgrind", LEAK, f"{size} bytes leak", stacks, body, size)
        else:
            kind = "uninitialised value" if "uninitialised" in words else words
            yield SanitizerReport("valgrind", kind.partition(" of size")[0], words, stacks, body)
    for found in re.finditer(
        r"(?s)default action of signal \d+ \(SIG(\w+)\).*?\n\n", f"{plain}\n\n"
    ):
        yield SanitizerReport(
            "valgrind", SIGNAL, found[1], _stacks(found[0], _OF_VALGRIND), found[0]
        )
    if trouble := re.search(r"(?m)^(?:valgrind: +\S|FATAL: |vex \w+->IR).*", plain):
        yield SanitizerReport("valgrind", TROUBLE, trouble[0], (), plain)


def _of_gpu_tool(text: str) -> Iterator[SanitizerReport]:
    plain = re.sub(r"(?m)^========= ?", "", text)
    for body in re.findall(r"(?m)^\S.*(?:\n[ \t].*)*", plain):
        words = re.sub(r"^(?:Error|Warning): ", "", body.partition("\n")[0])
        if re.match(r"COMPUTE-SANITIZER|\w+ SUMMARY|Program hit|Target application ret", words):
            continue
        on_device = body.partition("Saved host backtrace")[0]
        is_in_kernel = re.search(r"\bat \S|by thread|Host API memory access", on_device)
        kind = re.split(r" of size| between| at |\. ", words)[0] if is_in_kernel else TROUBLE
        words = words.partition(" between")[0]
        yield SanitizerReport(
            "compute-sanitizer", kind, words, _stacks(on_device, _ON_DEVICE), body
        )
