"""Parsing what ASan, UBSan, TSan, valgrind and compute-sanitizer write."""

import re
from collections.abc import Iterator

from msgspec import Struct

from manycell.diagnosis.symbols import StackFrame

VALGRIND_BEGIN = "manycell-begin"
VALGRIND_END = "manycell-end"
"""valgrind is told to put these lines around each error."""

# The kinds of report that are no error at one line of the code.
LEAK = "leak"
SIGNAL = "signal"
TROUBLE = "trouble"
"""The tool itself could not work."""

Stack = tuple[StackFrame, ...]
"""The innermost frame comes first."""


class SanitizerReport(Struct, frozen=True):
    """One thing that a sanitizer has found."""

    tool: str
    kind: str
    """The tool's own short name for the error; or LEAK, SIGNAL or TROUBLE."""
    headline: str
    stacks: tuple[Stack, ...]
    text: str
    leaked_bytes: int = 0


# The first line of a report of ASan, UBSan or TSan. There is one alternative for each of:
#   a.c:3:5: runtime error: signed integer overflow
#   Direct leak of 8 byte(s) in 1 object(s) allocated from:
#   ==12==ERROR: AddressSanitizer: heap-buffer-overflow on address ...
#   ==12==LeakSanitizer has encountered a fatal error.
_HEADER = re.compile(
    r"^(?:(?P<place>.+?): runtime error: (?P<undefined>.*)"
    r"|(?:Direct|Indirect) leak of (?P<leaked>\d+) byte.*"
    r"|(?:==\d+== ?)?(?P<level>ERROR|WARNING|FATAL): (?P<tool>\w+Sanitizer): (?P<error>.*)"
    r"|(?P<trouble>(?:==\d+==)?(?:\w+Sanitizer has encountered a fatal|ASan runtime does not"
    r"|Shadow memory range interleaves|\w+Sanitizer: (?:CHECK failed|failed to (?:read|parse))"
    r"|ERROR: \w+Sanitizer failed to ).*))$",
    re.MULTILINE,
)
_END_OF_REPORT = re.compile(r"(?m)^(?:Shadow bytes around|={18}|-{18})")
# Such as "    #1 0x55d1 in main /src/a.c:12:3" or "    #0 sum a.c:4 (liba.so+0x11b2)".
_COMPILER_FRAME = re.compile(
    r"^ +#\d+ (?:0x[\da-f]+ +(?:in )?)?(?P<function>[^/]*?) ?"
    r"(?:(?P<file>/.+?|[^ ]+?):(?P<line>\d+)(?::\d+)?|<null>|/[^(]*?)? ?"
    r"(?:\((?P<module>[^()]*)\+0x[\da-f]+\))?(?: \(BuildId: \w+\))?$"
)
_SIGNAL_NAMES = ("SEGV", "BUS", "ILL", "FPE", "ABRT", "TRAP", "stack-overflow")

# Such as "   by 0x1091A4: main (/src/a.c:12)" or "   at 0x48417B4: malloc (in /usr/lib/x.so)".
_VALGRIND_FRAME = re.compile(
    r"^ +(?:at|by) 0x[\dA-F]+: (?P<function>.*?)"
    r"(?: \((?:in (?P<module>/.*)|(?P<file>/.*|[^ ()]*):(?P<line>\d+))\))?$"
)
_VALGRIND_ERROR = re.compile(rf"(?s){VALGRIND_BEGIN}\n(?:Thread \d+.*?:\n)?(.*?){VALGRIND_END}")
_VALGRIND_SIGNAL = re.compile(r"(?s)default action of signal \d+ \(SIG(\w+)\).*?\n\n")
_VALGRIND_TROUBLE = re.compile(r"(?m)^(?:valgrind: +\S|FATAL: |vex \w+->IR).*")

# Older versions write "at 0x70 in a.cu:8:add(int*)", and newer ones "at add(int*)+0x70 in a.cu:8".
_DEVICE_FRAME = re.compile(
    r"\bat 0x[\da-f]+ in (?P<old_file>[^:]+):(?P<old_line>\d+):(?P<old_function>.+)"
    r"|(?:\bat|Device Frame:) ?(?:0x[\da-f]+ in )?(?P<function>.+?)(?:\+0x[\da-f]+)? in "
    r"(?P<file>.+?):(?P<line>\d+)"
)
# A line with the indented ones below it.
_GPU_PARAGRAPH = re.compile(r"(?m)^\S.*(?:\n[ \t].*)*")
_NO_CUDA_CALL = "Target application terminated before first instrumented API call"
# The last three are about how a program has ended, which its own exit code tells more exactly.
_GPU_NOTICE = re.compile(
    r"COMPUTE-SANITIZER|\w+ SUMMARY|Program hit|Target application returned"
    rf"|process didn't terminate successfully|{_NO_CUDA_CALL}"
)
_IN_KERNEL = re.compile(r"\bat \S|by thread|Host API memory access")


def parse_reports(text: str, file_name: str = "") -> Iterator[SanitizerReport]:
    """Yield the reports in a text. The name of its file says which tool has written it."""
    if "valgrind" in file_name:
        return _parse_valgrind(text)
    if file_name.startswith("gpu"):
        return _parse_compute_sanitizer(text)
    return _parse_compiler_sanitizers(text)


def has_seen_cuda_call(log: bytes) -> bool:
    """Return whether a log of compute-sanitizer is about a program that has used CUDA."""
    return _NO_CUDA_CALL.encode() not in log


def _parse_stacks(text: str, frame_pattern: re.Pattern[str]) -> tuple[Stack, ...]:
    """Return each run of lines that are frames."""
    stacks: list[list[StackFrame]] = [[]]
    for line in text.splitlines():
        frame = frame_pattern.search(line)
        if frame:
            stacks[-1].append(_read_frame(frame))
        elif stacks[-1]:
            stacks.append([])
    return tuple(tuple(stack) for stack in stacks if stack)


def _read_frame(frame: re.Match[str]) -> StackFrame:
    parts = {name.removeprefix("old_"): text for name, text in frame.groupdict().items() if text}
    return StackFrame(
        function=parts.get("function", ""),
        file=parts.get("file", ""),
        line=int(parts.get("line", 0)),
        module=parts.get("module", ""),
    )


def _parse_compiler_sanitizers(text: str) -> Iterator[SanitizerReport]:
    headers = list(_HEADER.finditer(text))
    ends = [header.start() for header in headers[1:]] + [len(text)]
    for header, end in zip(headers, ends, strict=False):
        whole = _END_OF_REPORT.split(text[header.start() : end])[0]
        stacks = _parse_stacks(whole, _COMPILER_FRAME)
        body = whole.strip()
        if header["undefined"]:
            yield _make_ubsan_report(header, stacks, body)
        elif header["leaked"]:
            yield _make_leak_report("LeakSanitizer", int(header["leaked"]), stacks, body)
        elif header["trouble"] or header["level"] == "FATAL":
            headline = re.sub(r"^==\d+== ?", "", header[0])
            yield SanitizerReport("the sanitizer", TROUBLE, headline, (), body)
        elif not header["error"].startswith("detected memory leaks"):
            # The error's name is followed by addresses and threads.
            name = re.split(r" on | \(|:| 0x", header["error"].removeprefix("attempting "))[0]
            kind = SIGNAL if name in _SIGNAL_NAMES else name
            yield SanitizerReport(header["tool"], kind, name, stacks, body)


def _make_ubsan_report(
    header: re.Match[str], stacks: tuple[Stack, ...], body: str
) -> SanitizerReport:
    """Return a report whose stack starts with the header's place, which is the most exact."""
    stack = stacks[0] if stacks else ()
    top = StackFrame(stack[0].function if stack else "")
    place = re.match(r"(.+?):(\d+)", header["place"])
    if place:
        top = top._replace(file=place[1], line=int(place[2]))
    summary = re.search(r"SUMMARY: \w+: ([a-z-]+)", body)
    kind = summary[1] if summary else "undefined-behavior"
    return SanitizerReport("UBSan", kind, header["undefined"], ((top, *stack), *stacks[1:]), body)


def _make_leak_report(
    tool: str, size: int, stacks: tuple[Stack, ...], body: str
) -> SanitizerReport:
    return SanitizerReport(tool, LEAK, f"{size} bytes leak", stacks, body, size)


def _parse_valgrind(text: str) -> Iterator[SanitizerReport]:
    plain = re.sub(r"(?m)^==\d+== ?", "", text)
    for body in _VALGRIND_ERROR.findall(plain):
        headline = body.partition("\n")[0]
        stacks = _parse_stacks(body, _VALGRIND_FRAME)
        leak = re.match(r"([\d,]+) .*definitely lost", headline)
        if leak:
            yield _make_leak_report("valgrind", int(leak[1].replace(",", "")), stacks, body)
        elif "uninitialised" in headline:
            yield SanitizerReport("valgrind", "uninitialised value", headline, stacks, body)
        else:
            kind = headline.partition(" of size")[0]
            yield SanitizerReport("valgrind", kind, headline, stacks, body)
    for signal in _VALGRIND_SIGNAL.finditer(f"{plain}\n\n"):
        stacks = _parse_stacks(signal[0], _VALGRIND_FRAME)
        yield SanitizerReport("valgrind", SIGNAL, signal[1], stacks, signal[0])
    trouble = _VALGRIND_TROUBLE.search(plain)
    if trouble:
        yield SanitizerReport("valgrind", TROUBLE, trouble[0], (), plain)


def _parse_compute_sanitizer(text: str) -> Iterator[SanitizerReport]:
    plain = re.sub(r"(?m)^========= ?", "", text)
    for body in _GPU_PARAGRAPH.findall(plain):
        first_line = re.sub(r"^(?:Error|Warning): ", "", body.partition("\n")[0])
        if _GPU_NOTICE.match(first_line):
            continue
        on_device = body.partition("Saved host backtrace")[0]
        kind = TROUBLE
        if _IN_KERNEL.search(on_device):
            kind = re.split(r" of size| between| at |\. ", first_line)[0]
        headline = first_line.partition(" between")[0]
        stacks = _parse_stacks(on_device, _DEVICE_FRAME)
        yield SanitizerReport("compute-sanitizer", kind, headline, stacks, body)
