"""The instructions of PTX that compute, compare and convert."""

from collections.abc import Callable

from manycell.instruments.gpu_emulation.translation.ptx_text import (
    PtxInstruction,
    count_bits,
    is_float,
    list_vector_parts,
    name_type,
)

# In these expressions a, b, c and d are the operands' values, and T is their type.
_FOR_ANY_NUMBER = {
    "add": "a + b",
    "sub": "a - b",
    "mul": "a * b",
    "neg": "-a",
    "abs": "take_absolute(a)",
    "min": "choose_smaller(a, b)",
    "max": "choose_larger(a, b)",
}
_FOR_FLOATS = {
    **_FOR_ANY_NUMBER,
    "fma": "multiply_add(a, b, c)",
    "mad": "multiply_add(a, b, c)",
    "div": "a / b",
    "rcp": "1 / a",
    "sqrt": "T(__builtin_sqrt(a))",
    "rsqrt": "T(1 / __builtin_sqrt(a))",
    "ex2": "T(__builtin_exp2(a))",
    "lg2": "T(__builtin_log2(a))",
    "sin": "T(__builtin_sin(a))",
    "cos": "T(__builtin_cos(a))",
    "tanh": "T(__builtin_tanh(a))",
    "copysign": "T(__builtin_copysign(b, a))",
}
_FOR_INTEGERS = {
    **_FOR_ANY_NUMBER,
    "mad": "a * b + c",
    "mul.hi": "multiply_high(a, b)",
    "mad.hi": "multiply_high(a, b) + c",
    "div": "divide(a, b)",
    "rem": "take_remainder(a, b)",
    "and": "a & b",
    "or": "a | b",
    "xor": "a ^ b",
    "not": "a ^ T(-1)",
    "cnot": "!a",
    "popc": "__builtin_popcountg(a)",
    "clz": "__builtin_clzg(a, int(8 * sizeof(T)))",
    "brev": "__builtin_elementwise_bitreverse(a)",
    "bfe": "extract_field(a, b, c)",
    "bfi": "insert_field(a, b, c, d)",
    "bfind": "find_highest_bit(a)",
    "lop3": "apply_truth_table(a, b, c, d)",
    "prmt": "permute_bytes(a, b, c)",
}
_COMPARISONS = {
    "eq": "a == b",
    "ne": "a < b || a > b",
    "lt": "a < b",
    "le": "a <= b",
    "gt": "a > b",
    "ge": "a >= b",
    "lo": "a < b",
    "ls": "a <= b",
    "hi": "a > b",
    "hs": "a >= b",
    "equ": "!(a < b || a > b)",
    "neu": "a != b",
    "ltu": "!(a >= b)",
    "leu": "!(a > b)",
    "gtu": "!(a <= b)",
    "geu": "!(a < b)",
    "num": "a == a && b == b",
    "nan": "a != a || b != b",
}
_ON_PARTS = {
    "vadd": "a + b",
    "vsub": "a - b",
    "vabsdiff": "take_absolute(a - b)",
    "vavrg": "(a + b + (a + b >= 0)) >> 1",
    "vmin": "choose_smaller(a, b)",
    "vmax": "choose_larger(a, b)",
}
_ROUNDINGS = {
    "rn": "Rounding::rn",
    "rz": "Rounding::rz",
    "rm": "Rounding::rd",
    "rp": "Rounding::ru",
}


def _spell_call(
    expression: str, type_: str, values: list[str], rounding: str = "Rounding::rn"
) -> str:
    """Return an expression's value, where a, b, c and d have these values."""
    parameters = ", ".join(f"auto {name}" for name in "abcd"[: len(values)])
    body = f"using T = {name_type(type_)}::Value; return {expression};"
    return f"compute_rounded({rounding}, []({parameters}) {{ {body} }}, {', '.join(values)})"


def _for_each_half(
    instruction: PtxInstruction, type_: str, operands: list[str], spell: Callable[[list[str]], str]
) -> str:
    """Return the bits that `spell` gives for the operands' values, or for both halves of pairs."""
    values = [instruction.spell_value(operand, type_) for operand in operands]
    if not type_.endswith("x2"):
        return spell(values)
    upper = [f"{name_type(type_)}::read({instruction.spell_bits(each)} >> 16)" for each in operands]
    return f"join_halves({spell(values)}, {spell(upper)})"


def _take_finish(instruction: PtxInstruction, type_: str) -> str:
    """Take the modifiers that change a floating-point result, and return a template for that."""
    template = "{}"
    if instruction.take("ftz") and type_ == "f32":
        template = "flush_to_zero({})"
    if instruction.take("sat"):
        template = f"saturate({template})"
    if instruction.take("relu"):
        template = f"clamp_negative({template})"
    return template


def _compute(instruction: PtxInstruction) -> str:
    [type_] = instruction.types
    target, *sources = instruction.operands
    if is_float(type_):
        return _compute_float(instruction, type_, target, sources)
    half = instruction.take("lo", "hi", "wide")
    expression = _FOR_INTEGERS[instruction.opcode + (".hi" if half == "hi" else "")]
    values = [instruction.spell_value(source, type_) for source in sources]
    if half == "wide":
        type_ = f"{type_[0]}{2 * count_bits(type_)}"
        values = [f"{name_type(type_)}::Value({value})" for value in values[:2]]
        values += [instruction.spell_value(source, type_) for source in sources[2:]]
    result = _spell_call(expression, type_, values)
    return instruction.assign(target, f"{name_type(type_)}::write({result})")


def _compute_float(instruction: PtxInstruction, type_: str, target: str, sources: list[str]) -> str:
    instruction.take("approx", "full")
    rounding = _ROUNDINGS[instruction.take(*_ROUNDINGS) or "rn"]
    read = "flush_to_zero({})" if "ftz" in instruction.modifiers and type_ == "f32" else "{}"
    finish = _take_finish(instruction, type_)
    expression = _FOR_FLOATS[instruction.opcode]
    if instruction.take("NaN"):
        expression = f"a != a || b != b ? a + b : {expression}"

    def spell(values: list[str]) -> str:
        result = _spell_call(expression, type_, list(map(read.format, values)), rounding)
        return f"{name_type(type_)}::write({finish.format(result)}, {rounding})"

    return instruction.assign(target, _for_each_half(instruction, type_, sources, spell))


def _shift(instruction: PtxInstruction) -> str:
    [type_] = instruction.types
    target, source, count = instruction.operands
    function = "shift_left" if instruction.opcode == "shl" else "shift_right"
    arguments = f"{instruction.spell_value(source, type_)}, {instruction.spell_value(count, 'u32')}"
    return instruction.assign(target, f"{name_type(type_)}::write({function}({arguments}))")


def _shift_funnel(instruction: PtxInstruction) -> str:
    target, *sources = instruction.operands
    count = {"clamp": "(c < 32 ? c : 32)", "wrap": "c % 32"}[instruction.take("clamp", "wrap")]
    shift = {"l": f"<< {count} >> 32", "r": f">> {count}"}[instruction.take("l", "r")]
    values = [instruction.spell_value(source, "u32") for source in sources]
    return instruction.assign(
        target, _spell_call(f"u32((u64(b) << 32 | a) {shift})", "u32", values)
    )


def _make_mask(instruction: PtxInstruction) -> str:
    target, *sources = instruction.operands
    instruction.take("clamp")
    values = [instruction.spell_value(source, "u32") for source in sources]
    return instruction.assign(
        target, _spell_call("shift_left(shift_left(1u, b) - 1, a)", "u32", values)
    )


def _shift_and_add(instruction: PtxInstruction) -> str:
    """Translate the one form of `vshl` and `vshr` that CUB has."""
    if instruction.name.partition(".")[2] != "u32.u32.u32.clamp.add":
        raise instruction.refuse()
    instruction.take("clamp", "add")
    target, *sources = instruction.operands
    function = "shift_left" if instruction.opcode == "vshl" else "shift_right"
    values = [instruction.spell_value(source, "u32") for source in sources]
    return instruction.assign(target, _spell_call(f"{function}(a, b) + c", "u32", values))


def _move(instruction: PtxInstruction) -> str:
    [type_] = instruction.types
    target, source = instruction.operands
    targets = list_vector_parts(target)
    sources = list_vector_parts(source)
    if len(sources) > 1:
        width = count_bits(type_) // len(sources)
        parts = [
            f"u64(u{width}({instruction.spell_bits(part)})) << {width * number}"
            for number, part in enumerate(sources)
        ]
        return instruction.assign(target, " | ".join(parts))
    if len(targets) == 1:
        return instruction.assign(target, _spell_copy(instruction, source, type_))
    width = count_bits(type_) // len(targets)
    statements = [f"const u64 whole = {instruction.spell_bits(source)};"]
    for number, part in enumerate(targets):
        statements.append(instruction.assign(part, f"u{width}(whole >> {width * number})"))
    return " ".join(statements)


def _spell_copy(instruction: PtxInstruction, operand: str, type_: str) -> str:
    return f"{name_type(type_)}::write({instruction.spell_value(operand, type_)})"


def _select(instruction: PtxInstruction) -> str:
    [type_] = instruction.types
    target, first, second, condition = instruction.operands
    choices = [_spell_copy(instruction, operand, type_) for operand in (first, second)]
    return instruction.assign(
        target, f"{instruction.spell_bits(condition)} ? {' : '.join(choices)}"
    )


def _compare_to_predicate(instruction: PtxInstruction) -> str:
    [type_] = instruction.types
    target, *sources = instruction.operands
    if type_.endswith("x2") or len(sources) != 2:
        raise instruction.refuse()
    values = [instruction.spell_value(source, type_) for source in sources]
    comparison = _COMPARISONS[instruction.take(*_COMPARISONS)]
    holds, _, fails = target.replace(" ", "").partition("|")
    statements = [
        f"const bool holds = {_spell_call(comparison, type_, values)};",
        instruction.assign(holds, "holds"),
        instruction.assign(fails or "_", "!holds"),
    ]
    return " ".join(statements)


def _compare_to_number(instruction: PtxInstruction) -> str:
    result_type, type_ = instruction.types
    target, first, second = instruction.operands
    comparison = _COMPARISONS[instruction.take(*_COMPARISONS)]
    true = f"{name_type(result_type)}::write({1 if is_float(result_type) else -1})"

    def spell(values: list[str]) -> str:
        return f"({_spell_call(comparison, type_, values)} ? {true} : 0)"

    return instruction.assign(target, _for_each_half(instruction, type_, [first, second], spell))


def _convert(instruction: PtxInstruction) -> str:
    to_type, from_type = instruction.types
    target, *sources = instruction.operands
    to_struct = name_type(to_type)
    values = [instruction.spell_value(source, from_type) for source in sources]
    to_whole = instruction.take(*(f"{name}i" for name in _ROUNDINGS))
    rounding = _ROUNDINGS[instruction.take(*_ROUNDINGS) or to_whole[:2] or "rn"]
    if is_float(to_type):
        if to_whole:
            values = [
                f"{to_struct}::Value(round_to_whole({value}, {rounding}))" for value in values
            ]
        finish = _take_finish(instruction, to_type)
        results = [f"{to_struct}::write({finish.format(value)}, {rounding})" for value in values]
        if to_type.endswith("x2"):
            upper, lower = results
            return instruction.assign(target, f"join_halves({lower}, {upper})")
        [result] = results
        return instruction.assign(target, result)

    [value] = values
    is_saturating = instruction.take("sat")
    if is_float(from_type):
        from_double = "true" if from_type == "f64" else "false"
        value = f"convert_to_integer<{to_struct}::Value>({value}, {rounding}, {from_double})"
    elif is_saturating:
        value = f"clamp_to<{to_struct}::Value>({value})"
    return instruction.assign(target, f"{to_struct}::write({value})")


def _multiply_parts(instruction: PtxInstruction) -> str:
    """Translate `dp4a` and `dp2a`, the dot products of bytes and half words."""
    first_type, second_type = instruction.types
    target, first, second, addend = instruction.operands
    count = int(instruction.opcode[2])
    start = 2 if instruction.take("lo", "hi") == "hi" else 0
    terms = [instruction.spell_value(addend, "u32")]
    for number in range(count):
        left = f"take_part<{first_type[0]}{32 // count}>({instruction.spell_bits(first)}, {number})"
        right = f"take_part<{second_type[0]}8>({instruction.spell_bits(second)}, {start + number})"
        terms.append(f"{left} * {right}")
    return instruction.assign(target, " + ".join(terms))


def _compute_parts(instruction: PtxInstruction) -> str:
    """Translate an instruction such as `vadd4`, which works on each byte or half word."""
    [type_] = set(instruction.types)
    target, first, second, addend = instruction.operands
    part = f"{type_[0]}{32 // int(instruction.opcode[-1])}"
    if instruction.opcode.startswith("vset"):
        expression = _COMPARISONS[instruction.take(*_COMPARISONS)]
    else:
        expression = _ON_PARTS[instruction.opcode[:-1]]
    if instruction.take("sat"):
        expression = f"clamp_to<{part}>({expression})"
    compute = f"[](s32 a, s32 b) {{ return s32({expression}); }}"
    arguments = f"{instruction.spell_bits(first)}, {instruction.spell_bits(second)}, {compute}"
    if instruction.take("add"):
        total = f"add_parts<{part}>({arguments}) + {instruction.spell_value(addend, 'u32')}"
        return instruction.assign(target, total)
    return instruction.assign(target, f"pack_parts<{part}>({arguments})")


TRANSLATORS: dict[str, Callable[[PtxInstruction], str]] = {
    **dict.fromkeys([*_FOR_FLOATS, *_FOR_INTEGERS], _compute),
    **{f"{name}{count}": _compute_parts for name in [*_ON_PARTS, "vset"] for count in (2, 4)},
    "shl": _shift,
    "shr": _shift,
    "shf": _shift_funnel,
    "bmsk": _make_mask,
    "vshl": _shift_and_add,
    "vshr": _shift_and_add,
    "mov": _move,
    "selp": _select,
    "setp": _compare_to_predicate,
    "set": _compare_to_number,
    "cvt": _convert,
    "dp4a": _multiply_parts,
    "dp2a": _multiply_parts,
}
"""The function that returns the C++ for an instruction, by its opcode."""
