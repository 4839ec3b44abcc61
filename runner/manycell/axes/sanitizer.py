"""The axis `sanitizer`: the tools that watch for memory errors, undefined behaviour or races."""

import re

from msgspec import Struct

from manycell.axes.base import WORDS_FOR_NONE, Axis, AxisValues, Contribution
from manycell.axes.cell import Cell
from manycell.axes.compiler import COMPILER
from manycell.axes.cpu import CPU
from manycell.axes.cuda import CUDA

COMPILED_SANITIZERS = {
    "asan": "address",
    # gcc's `undefined` lacks float-cast-overflow, which clang's includes.
    "ubsan": "undefined,float-cast-overflow",
    "tsan": "thread",
}
"""The sanitizers that the compiler builds into the code, each with its value of -fsanitize."""
SANITIZER_VARIABLES = (
    "?SAN_OPTIONS",
    "UBSAN_OPTIONS",
    "VALGRIND_OPTS",
    "COMPUTE_SANITIZER_OPTIONS",
)
"""Globs of the user's variables that reach a sanitized cell without `pass_env`."""

_GPU_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
"""The tools of NVIDIA's compute-sanitizer."""
_VALUES = ("none", *COMPILED_SANITIZERS, "asan+ubsan", "valgrind", *_GPU_TOOLS)
_ALIASES = {"address": "asan", "undefined": "ubsan", "thread": "tsan"}
# Matches what separates the names in "asan+ubsan" and "address, undefined".
_NAME_SEPARATOR = re.compile(r" *[+,] *")

_SLOWDOWNS = {"asan": 3, "ubsan": 2, "tsan": 10, "valgrind": 20} | dict.fromkeys(_GPU_TOOLS, 20)
_STACK_TRACE_FLAGS = (
    "-g",
    "-fno-omit-frame-pointer",
    # Without this, a function that ends in a call to malloc would be in no stack.
    "-fno-optimize-sibling-calls",
    "-funwind-tables",
)


class Sanitizers(Struct, frozen=True):
    """The sanitizers of one cell. The object is false if there are none."""

    names: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.names)

    @property
    def compiled(self) -> tuple[str, ...]:
        """The names of the sanitizers that the compiler builds into the code."""
        return tuple(name for name in self.names if name in COMPILED_SANITIZERS)

    @property
    def has_valgrind(self) -> bool:
        """Whether the cell's programs run under valgrind."""
        return "valgrind" in self.names

    @property
    def gpu_tool(self) -> str | None:
        """The tool of compute-sanitizer that the cell uses, such as "memcheck", if any."""
        for name in self.names:
            if name in _GPU_TOOLS:
                return name
        return None

    @property
    def has_shadow_memory(self) -> bool:
        """Whether a sanitizer replaces malloc, and so must be the first library of a process."""
        return "asan" in self.names or "tsan" in self.names

    @property
    def slowdown(self) -> int:
        """The factor by which the sanitizers are expected to slow a test down."""
        return max((_SLOWDOWNS[name] for name in self.names), default=1)


class SanitizerAxis(Axis[Sanitizers]):
    """The axis `sanitizer`. Only asan and ubsan can share a cell."""

    name = "sanitizer"
    schema = {"type": ["string", "boolean", "null"], "examples": list(_VALUES)}
    unset_text = "none"

    def parse(self, text: str) -> str:
        if text.lower() in (*WORDS_FOR_NONE, "default"):
            return self.unset_text
        names = {_ALIASES.get(word, word) for word in _NAME_SEPARATOR.split(text.lower())}
        canonical = "+".join(sorted(names))
        if canonical in _VALUES:
            return canonical
        if names.issubset(_VALUES):
            raise ValueError(f"the sanitizers in '{text}' cannot share a cell. Give each its own.")
        raise self.build_unknown_value_error(text, [*_VALUES, *_ALIASES])

    def convert(self, text: str) -> Sanitizers:
        if text == self.unset_text:
            return Sanitizers()
        return Sanitizers(tuple(text.split("+")))

    def format_label(self, text: str) -> str:
        return text.replace("+", "-")

    def explain_impossible(self, cell: Cell, given: AxisValues) -> str | None:
        sanitizers = cell[SANITIZER]
        if sanitizers.gpu_tool:
            return None if cell[CUDA] else f"{sanitizers.gpu_tool} is for cells with CUDA"
        if sanitizers.compiled and cell[COMPILER].family == "mingw":
            return "MinGW has no sanitizer libraries"
        for name in sanitizers.names:
            if name not in cell.platform.sanitizers.split(","):
                return f"{name} does not run in {cell.platform} cells"
            if cell[CPU] and name != "ubsan":
                return f"{name} does not run under QEMU, which plays the {cell[CPU]}"
        return None

    def contribute(self, cell: Cell) -> Contribution:
        sanitizers = cell[SANITIZER]
        if not sanitizers:
            return Contribution()
        if sanitizers.gpu_tool:
            return Contribution(env={"NVCC_APPEND_FLAGS": "-lineinfo"})

        flags = [f"-fsanitize={COMPILED_SANITIZERS[name]}" for name in sanitizers.compiled]
        flags += _STACK_TRACE_FLAGS
        if sanitizers.has_valgrind:
            # valgrind before 3.20 cannot read clang's DWARF 5.
            flags.append("-gdwarf-4")
        else:
            flags.append("-frecord-gcc-switches")
        return Contribution(forced_flags=tuple(flags))


SANITIZER = SanitizerAxis()
