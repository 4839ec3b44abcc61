"""The tool that watches a cell's code for memory errors, undefined behaviour or races."""

import re

from msgspec import Struct

from manycell.axes.base import NOTHING, Axis, Contribution, Texts
from manycell.axes.cell import Cell
from manycell.axes.compiler import COMPILER
from manycell.axes.cpu import CPU
from manycell.axes.cuda import CUDA

COMPILED = {"asan": "address", "ubsan": "undefined,float-cast-overflow", "tsan": "thread"}
"""With the value of -fsanitize. gcc's `undefined` lacks a check that clang's has."""
FOR_GPUS = ("memcheck", "racecheck", "initcheck", "synccheck")
VALUES = ("none", *COMPILED, "asan+ubsan", "valgrind", *FOR_GPUS)
SETTINGS = ("?SAN_OPTIONS", "UBSAN_OPTIONS", "VALGRIND_OPTS", "COMPUTE_SANITIZER_OPTIONS")
"""The user's variables that reach such a cell without `pass_env`."""
_ALIASES = {"address": "asan", "undefined": "ubsan", "thread": "tsan"}
_SLOWDOWNS = {"asan": 3, "ubsan": 2, "tsan": 10, "valgrind": 20} | dict.fromkeys(FOR_GPUS, 20)


class Sanitizers(Struct, frozen=True):
    names: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.names)

    @property
    def compiled(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name in COMPILED)

    @property
    def valgrind(self) -> bool:
        return "valgrind" in self.names

    @property
    def gpu_tool(self) -> str | None:
        """compute-sanitizer's name for it."""
        return next((name for name in self.names if name in FOR_GPUS), None)

    @property
    def has_shadow_memory(self) -> bool:
        """Then it replaces malloc, and must be the first library of a process."""
        return "asan" in self.names or "tsan" in self.names

    @property
    def slowdown(self) -> int:
        return max(map(_SLOWDOWNS.__getitem__, self.names), default=1)


class SanitizerAxis(Axis[Sanitizers]):
    name = "sanitizer"
    schema = {"type": ["string", "boolean", "null"], "examples": list(VALUES)}
    unset = "none"

    def parse(self, text: str) -> str:
        if text.lower() in (*NOTHING, "default"):
            return self.unset
        names = sorted({_ALIASES.get(word, word) for word in re.split(r" *[+,] *", text.lower())})
        if (usual := "+".join(names)) in VALUES:
            return usual
        if set(names) <= set(VALUES):
            raise ValueError(f"the sanitizers in '{text}' cannot share a cell. Give each its own.")
        return self.choose(text, {name: name for name in (*VALUES, *_ALIASES)})

    def value(self, text: str) -> Sanitizers:
        return Sanitizers(() if text == self.unset else tuple(text.split("+")))

    def label(self, text: str) -> str:
        return text.replace("+", "-")

    def why_impossible(self, cell: Cell, given: Texts) -> str | None:
        if not (chosen := cell[SANITIZER]):
            return None
        if chosen.gpu_tool:
            return None if cell[CUDA] else f"{chosen.gpu_tool} is for cells with CUDA"
        if cell[COMPILER].family == "mingw" and chosen.compiled:
            return "MinGW has no sanitizer libraries"
        for name in chosen.names:
            if name not in cell.platform.sanitizers.split(","):
                return f"{name} does not run in {cell.platform} cells"
            if cell[CPU] and name != "ubsan":
                return f"{name} does not run under QEMU, which plays the {cell[CPU]}"
        return None

    def contribute(self, cell: Cell) -> Contribution:
        chosen = cell[SANITIZER]
        if chosen.gpu_tool:
            return Contribution(env={"NVCC_APPEND_FLAGS": "-lineinfo"})
        flags = [f"-fsanitize={COMPILED[name]}" for name in chosen.compiled]
        # A function that ends in a call to malloc would be in no stack. valgrind before 3.20
        # cannot read clang's DWARF 5.
        flags += ["-g", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-funwind-tables"]
        flags += ["-gdwarf-4"] if chosen.valgrind else ["-frecord-gcc-switches"]
        return Contribution(forced=tuple(flags) if chosen else ())


SANITIZER = SanitizerAxis()
