"""Running a benchmark's program with clocks that show its instructions, and reading its profiles.

instruments/counting/counter.c does the counting. It takes a `CountingClock` in MANYCELL_COUNTER,
and appends to the file in MANYCELL_COUNTER_LOG. On request that log gets a profile for each long
*span*: what the program has executed between two readings of the clock. A profile is a line
"span INSTRUCTIONS", and a line "INSTRUCTIONS OFFSET FILE" for each block of code. At the exit,
each loaded file that may have the benchmark's code gets a line "loaded FILE". The line "end" then
says that the program has read the counter's clock, and has stayed under the counter throughout.
"""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from manycell.artifacts import binaries, magic
from manycell.plugin.protocol import COUNTING_CLOCK
from manycell.system.errors import Unavailable
from manycell.system.process import Argv

_NANOSECONDS_PER_SECOND = 1e9
_LOADED_MARK = "loaded "
_SPAN_LINE = re.compile(r"span (?P<instructions>\d+)")
_BLOCK_LINE = re.compile(r"(?P<instructions>\d+) (?P<offset>\d+) (?P<file>.*)")
_ALLOCATOR_FUNCTION = re.compile(
    r"(^|[_ ])(malloc|calloc|realloc|c?free|memalign|aligned_alloc)($|_)|^(Rtl\w*Heap|heap_)"
)
_C_LIBRARY_FILE = re.compile(r"libc[.-]|ld-musl")
_SPAN_TOLERANCE = 0.005
_NO_FILE = "generated code"
_DELETED_MARK = " (deleted)"


class TimerCode(NamedTuple):
    """The functions with which a harness pauses and resumes its timer. They are not counted."""

    file: Path
    pause: binaries.FunctionExtent
    resume: binaries.FunctionExtent


class CountingClock(NamedTuple):
    """Which of a program's clocks show instructions, and how."""

    clock_ids: tuple[int, ...]
    """Linux's numbers of the clocks."""
    tick: int = 100
    """The nanoseconds that one instruction takes.

    With 100, a harness that means to measure for half a second stops after 5 million instructions.
    """
    has_stopwatch: bool = False
    """Whether each reading starts or stops the measuring, so that profiles can leave pauses out."""
    is_python: bool = False
    """Whether the instructions of Python, and of the C library on its behalf, are left out."""
    shortest_profile: int = 5000
    """The fewest instructions of a span that gets a profile."""
    timer: TimerCode | None = None

    def convert_to_instructions(self, seconds: float) -> float:
        """Return the instructions that a program has taken for this time."""
        return seconds * _NANOSECONDS_PER_SECOND / self.tick


ALL_CLOCKS = CountingClock(clock_ids=tuple(range(8)))
CPU_STOPWATCH = CountingClock(clock_ids=(2, 3), has_stopwatch=True, shortest_profile=100_000)
_PYTHON_CLOCK = CountingClock((COUNTING_CLOCK,), tick=1, is_python=True, shortest_profile=1)
_PYTHON_CLOCK_UNDER_WINE = CountingClock((0,), tick=100, is_python=True, shortest_profile=1)
"""Windows has no clock to spare. This is the time of day, whose unit there is 100 ns."""


class InstructionCounter(Struct, frozen=True, kw_only=True):
    """The way to start one of a cell's programs so that its instructions are counted."""

    prefix: Argv = ()
    """What goes in front of a program that would run natively."""
    variables: Mapping[str, str] = {}
    is_usual_runtime: bool = False
    """Whether the cell's programs run under QEMU anyway, so that counting changes little."""
    is_under_wine: bool = False
    """Whether the programs are Windows's, whose CPU times come from no clock."""

    @property
    def python_clock(self) -> CountingClock:
        """The clock that plugin/counting.py reads."""
        return _PYTHON_CLOCK_UNDER_WINE if self.is_under_wine else _PYTHON_CLOCK

    def wrap_command(self, command: Argv) -> list[str | Path]:
        """Return a command that counts, or raise Unavailable if its program cannot be counted."""
        if self.prefix and not magic.is_elf(command[0]):
            name = Path(command[0]).name
            raise Unavailable(f"{name} is a script; make the benchmark's program the `command`")
        return [*self.prefix, *command]

    def make_variables(
        self, clock: CountingClock, log: Path, *, wants_profiles: bool
    ) -> dict[str, str]:
        """Return the variables for a counted command."""
        clock_bits = sum(1 << clock_id for clock_id in clock.clock_ids)
        fields: list[int | Path] = [
            clock_bits,
            clock.tick,
            int(clock.has_stopwatch),
            int(clock.is_python),
            clock.shortest_profile,
            int(wants_profiles),
        ]
        if clock.timer:
            file, pause, resume = clock.timer
            fields += [pause.start, pause.end, resume.start, resume.end, file]
        settings = " ".join(map(str, fields))
        return {**self.variables, "MANYCELL_COUNTER": settings, "MANYCELL_COUNTER_LOG": str(log)}


class CodePlace(NamedTuple):
    """A block of machine code."""

    file: str
    offset: int
    """Where it starts, in the terms of `binaries.FunctionExtent`."""


class SpanProfile(NamedTuple):
    """What a program has executed between two readings of its clock."""

    instructions: int
    instructions_by_place: Counter[CodePlace]

    def compute_function_shares(self) -> dict[str, float]:
        """Return each function's share of the instructions. Code without a name has its file's."""
        offsets_by_file = defaultdict(list)
        for place in self.instructions_by_place:
            offsets_by_file[place.file].append(place.offset)
        total = self.instructions_by_place.total()
        shares: dict[str, float] = defaultdict(float)
        for file, offsets in offsets_by_file.items():
            names = binaries.name_functions_at(Path(file), offsets)
            file_name = os.path.basename(file).removesuffix(_DELETED_MARK) or _NO_FILE
            for offset in offsets:
                instructions = self.instructions_by_place[CodePlace(file, offset)]
                shares[names.get(offset, file_name)] += instructions / total
        return dict(shares)


def sum_allocator_shares(shares: Mapping[str, float]) -> float:
    """Return the part of some functions' shares that may be the memory allocator's."""
    named = [share for name, share in shares.items() if _ALLOCATOR_FUNCTION.search(name)]
    # The allocator's inner functions have no symbols, and go by the name of the C library.
    unnamed = [share for name, share in shares.items() if _C_LIBRARY_FILE.match(name)]
    return sum(named) + sum(unnamed) if named else 0


class InstructionCount(NamedTuple):
    """The instructions of one call or iteration of a benchmark."""

    samples: Sequence[float]
    """One figure for each time that it was counted."""
    profile: SpanProfile | None = None


def find_spans_of_length(profiles: Sequence[SpanProfile], instructions: float) -> list[int]:
    """Return the indexes of the profiles with about this many instructions."""
    return [
        index
        for index, profile in enumerate(profiles)
        if math.isclose(profile.instructions, instructions, rel_tol=_SPAN_TOLERANCE)
    ]


class CounterLog(NamedTuple):
    """What the counter has written."""

    profiles: list[SpanProfile]
    """In the order of their spans."""
    loaded_files: list[Path]
    has_end: bool
    """Whether a program's figures can be counts. Otherwise they are from a real clock."""


def read_counter_log(file: Path) -> CounterLog:
    """Return the content of the counter's log, which need not exist."""
    # A process that was killed may have left its last line unfinished.
    lines = os.fsdecode(file.read_bytes()).split("\n")[:-1] if file.exists() else []
    profiles: list[SpanProfile] = []
    for line in lines:
        span = _SPAN_LINE.fullmatch(line)
        block = _BLOCK_LINE.fullmatch(line)
        if span:
            profiles.append(SpanProfile(int(span["instructions"]), Counter()))
        elif block and profiles:
            place = CodePlace(block["file"], int(block["offset"]))
            profiles[-1].instructions_by_place[place] += int(block["instructions"])
    loaded_files = [
        Path(line.removeprefix(_LOADED_MARK))
        for line in dict.fromkeys(lines)
        if line.startswith(_LOADED_MARK)
    ]
    return CounterLog(profiles, loaded_files, has_end="end" in lines)
