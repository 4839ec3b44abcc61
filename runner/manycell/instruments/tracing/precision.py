"""An imitation of the two ways in which an optimising gcc keeps more digits than a `double` has.

x87 holds sums, products and local variables in 80 bits. A fused multiply-add does not round its
product. Unoptimised code does neither across statements, so a trace would not show the failure.

The imitation computes each value in a wider type, and hands that *wide value* on to the next
operation. The original name gets the rounded value, so the code around it stays as it is. Each
local variable gets a *shadow*, a second variable that holds its wide value.
"""

import re
from collections.abc import Sequence

from manycell.instruments.llvm_ir import NAME

EXTENDED = "extended"
"""The model of x87's registers."""
FUSED = "fused"
"""The model of a fused multiply-add."""
_WIDE_TYPES = {EXTENDED: "x86_fp80", FUSED: "fp128"}

_TYPE = "(?P<type>float|double)"
_RESULT = r"  (?P<result>%\S+) ="
_TWO_OPERANDS = rf"{_TYPE} (?P<left>\S+), (?P<right>[^,]+)"
# Matches `  %3 = fmul contract double %1, %2`.
_ARITHMETIC = re.compile(rf"{_RESULT} (?P<opcode>fadd|fsub|fmul|fdiv) (?:\w+ )*?{_TWO_OPERANDS}")
# Matches `  %3 = fcmp oeq double %1, %2`.
_COMPARISON = re.compile(rf"{_RESULT} fcmp (?P<condition>\w+(?: \w+)*?) {_TWO_OPERANDS}")
# Matches `  %2 = fptosi double %1 to i32`.
_CONVERSION = re.compile(
    rf"{_RESULT} (?P<opcode>fpto[su]i|fpext) {_TYPE} (?P<value>\S+) to (?P<target_type>\w+)"
)
_LOAD = re.compile(rf"{_RESULT} load {_TYPE}, ptr (?P<address>{NAME}),")
_STORE = re.compile(rf"  store {_TYPE} (?P<value>\S+), ptr (?P<address>{NAME}),")
_FLOAT_VARIABLE = re.compile(rf"{_RESULT} alloca {_TYPE},")
# Matches the lines that declare a variable, to the compiler or to a debugger.
_DECLARATION = re.compile(r"  \S+ = alloca |    #dbg")


class ExtraPrecision:
    """The rewriter of one function's floating-point instructions, for one of the two models."""

    def __init__(self, model: str, body: Sequence[str]) -> None:
        self._model = model
        self._wide_type = _WIDE_TYPES[model]
        self._name_count = 0
        self._wide_values: dict[str, str] = {}
        """The name of the wide value for each value that has one."""
        self._shadows = {variable: self._make_name() for variable in _find_plain_variables(body)}

    def declare_shadows(self) -> list[str]:
        """Return the lines that must come at the start of the function."""
        return [f"  {shadow} = alloca {self._wide_type}" for shadow in self._shadows.values()]

    def rewrite_instruction(self, line: str) -> list[str]:
        """Return the lines that take the place of an instruction."""
        arithmetic = _ARITHMETIC.match(line)
        if arithmetic:
            return self._rewrite_arithmetic(arithmetic, line)
        load = _LOAD.match(line)
        if load and load["address"] in self._shadows:
            return [*self._load_shadow(load), line]
        store = _STORE.match(line)
        if store and store["address"] in self._shadows:
            return [*self._store_shadow(store), line]
        if self._model == FUSED:
            return [line]
        comparison = _COMPARISON.match(line)
        if comparison:
            return self._rewrite_comparison(comparison)
        conversion = _CONVERSION.match(line)
        if conversion:
            return self._rewrite_conversion(conversion, line)
        return [line]

    def _rewrite_arithmetic(self, match: re.Match[str], line: str) -> list[str]:
        opcode = match["opcode"]
        if self._model == FUSED and opcode == "fdiv":
            return [line]
        operands = [match["left"], match["right"]]
        unrounded = self._choose_unrounded_operands(opcode, operands)
        lines: list[str] = []
        wide_operands = []
        for operand in operands:
            if operand in unrounded:
                wide_operands.append(self._wide_values[operand])
            else:
                wide_operands.append(self._extend(match["type"], operand, lines))
        wide_result = self._make_name()
        lines.append(f"  {wide_result} = {opcode} {self._wide_type} {', '.join(wide_operands)}")
        lines.append(
            f"  {match['result']} = fptrunc {self._wide_type} {wide_result} to {match['type']}"
        )
        if self._model == EXTENDED or opcode == "fmul":
            self._wide_values[match["result"]] = wide_result
        return lines

    def _choose_unrounded_operands(self, opcode: str, operands: list[str]) -> list[str]:
        """Return the operands whose extra digits an operation sees."""
        with_wide_value = [operand for operand in operands if operand in self._wide_values]
        if self._model == EXTENDED:
            return with_wide_value
        if opcode == "fmul":
            return []
        # Of two products in one sum, only one can be fused.
        return with_wide_value[:1]

    def _load_shadow(self, load: re.Match[str]) -> list[str]:
        wide_value = self._make_name()
        self._wide_values[load["result"]] = wide_value
        return [f"  {wide_value} = load {self._wide_type}, ptr {self._shadows[load['address']]}"]

    def _store_shadow(self, store: re.Match[str]) -> list[str]:
        lines: list[str] = []
        wide_value = self._widen(store["type"], store["value"], lines)
        shadow = self._shadows[store["address"]]
        lines.append(f"  store {self._wide_type} {wide_value}, ptr {shadow}")
        return lines

    def _rewrite_comparison(self, match: re.Match[str]) -> list[str]:
        lines: list[str] = []
        left = self._widen(match["type"], match["left"], lines)
        right = self._widen(match["type"], match["right"], lines)
        lines.append(
            f"  {match['result']} = fcmp {match['condition']} {self._wide_type} {left}, {right}"
        )
        return lines

    def _rewrite_conversion(self, match: re.Match[str], line: str) -> list[str]:
        lines: list[str] = []
        wide_value = self._widen(match["type"], match["value"], lines)
        if match["opcode"] == "fpext":
            self._wide_values[match["result"]] = wide_value
            lines.append(line)
        else:
            conversion = f"{self._wide_type} {wide_value} to {match['target_type']}"
            lines.append(f"  {match['result']} = {match['opcode']} {conversion}")
        return lines

    def _widen(self, value_type: str, value: str, lines: list[str]) -> str:
        """Return a value's wide value. If it has none, add a line that extends the rounded one."""
        if value in self._wide_values:
            return self._wide_values[value]
        return self._extend(value_type, value, lines)

    def _extend(self, value_type: str, value: str, lines: list[str]) -> str:
        """Add a line that converts a rounded value to the wide type, and return the new name."""
        name = self._make_name()
        lines.append(f"  {name} = fpext {value_type} {value} to {self._wide_type}")
        return name

    def _make_name(self) -> str:
        self._name_count += 1
        return f"%wide.{self._name_count}"


def _find_plain_variables(body: Sequence[str]) -> list[str]:
    """Return the floating-point variables that are only loaded and stored.

    One whose address is used in another way might be changed without its shadow.
    """
    variables = []
    used_otherwise = set()
    for line in body:
        variable = _FLOAT_VARIABLE.match(line)
        if variable:
            variables.append(variable["result"])
        if not (_LOAD.match(line) or _STORE.match(line) or _DECLARATION.match(line)):
            used_otherwise.update(re.findall(NAME, line))
    return [name for name in variables if name not in used_otherwise]
