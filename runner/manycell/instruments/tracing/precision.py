"""Imitating the two ways in which an optimising gcc keeps more digits than a `double` has.

x87 holds sums, products and local variables in 80 bits. A fused multiply-add does not round its
product. Unoptimised code does neither across statements, so a trace would not show the failure.
"""

import re
from collections.abc import Sequence

from manycell.instruments.tracing.llvm_ir import NAME

EXTENDED = "extended"
FUSED = "fused"
_WIDE = {EXTENDED: "x86_fp80", FUSED: "fp128"}
_REAL = "(float|double)"
_ARITHMETIC = re.compile(rf"  (%\S+) = (fadd|fsub|fmul|fdiv) (?:\w+ )*?{_REAL} (\S+), ([^,]+)")
_COMPARISON = re.compile(rf"  (%\S+) = fcmp ((?:\w+ )+?){_REAL} (\S+), ([^,]+)")
_CONVERSION = re.compile(rf"  (%\S+) = (fpto[su]i|fpext) {_REAL} (\S+) to (\w+)")
_LOAD = re.compile(rf"  (%\S+) = load {_REAL}, ptr ({NAME}),")
_STORE = re.compile(rf"  store {_REAL} (\S+), ptr ({NAME}),")


class ExtraPrecision:
    def __init__(self, model: str, body: Sequence[str]) -> None:
        self._model = model
        self._wide = _WIDE[model]
        self._count = 0
        self._twins: dict[str, str] = {}
        declared = re.findall(rf"(?m)^  (%\S+) = alloca {_REAL},", "\n".join(body))
        plain = re.compile(rf"{_LOAD.pattern}|{_STORE.pattern}|  \S+ = alloca |    #dbg")
        escaping = set(re.findall(NAME, " ".join(line for line in body if not plain.match(line))))
        self._shadows = {name: self._name() for name, _ in declared if name not in escaping}

    def _name(self) -> str:
        self._count += 1
        return f"%wide.{self._count}"

    def opening(self) -> list[str]:
        return [f"  {shadow} = alloca {self._wide}" for shadow in self._shadows.values()]

    def _widened(self, kind: str, value: str, lines: list[str], *, rounded: bool = False) -> str:
        if value in self._twins and not rounded:
            return self._twins[value]
        lines.append(f"  {(name := self._name())} = fpext {kind} {value} to {self._wide}")
        return name

    def rewritten(self, line: str) -> list[str]:
        lines = list[str]()
        wide = self._wide
        if found := _ARITHMETIC.match(line):
            return self._arithmetic(*found.groups()) or [line]
        if (found := _LOAD.match(line)) and found[3] in self._shadows:
            self._twins[found[1]] = twin = self._name()
            lines.append(f"  {twin} = load {wide}, ptr {self._shadows[found[3]]}")
        elif (found := _STORE.match(line)) and found[3] in self._shadows:
            twin = self._widened(found[1], found[2], lines)
            lines.append(f"  store {wide} {twin}, ptr {self._shadows[found[3]]}")
        elif self._model == EXTENDED and (found := _COMPARISON.match(line)):
            first, second = (self._widened(found[3], found[n], lines) for n in (4, 5))
            line = f"  {found[1]} = fcmp {found[2]}{wide} {first}, {second}"
        elif self._model == EXTENDED and (found := _CONVERSION.match(line)):
            twin = self._widened(found[3], found[4], lines)
            if found[2] == "fpext":
                self._twins[found[1]] = twin
            else:
                line = f"  {found[1]} = {found[2]} {wide} {twin} to {found[5]}"
        return [*lines, line]

    def _arithmetic(self, *parts: str) -> list[str]:
        result, op, kind, *operands = parts
        lines = list[str]()
        is_fused = self._model == FUSED
        if is_fused and op == "fdiv":
            return []
        # Of two products in one sum, only one can be fused.
        kept = next((value for value in operands if value in self._twins and op != "fmul"), None)
        first, second = (
            self._widened(kind, value, lines, rounded=is_fused and value != kept)
            for value in operands
        )
        lines.append(f"  {(twin := self._name())} = {op} {self._wide} {first}, {second}")
        if not is_fused or op == "fmul":
            self._twins[result] = twin
        return [*lines, f"  {result} = fptrunc {self._wide} {twin} to {kind}"]
