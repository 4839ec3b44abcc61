"""Reading the PTX of one `asm` statement, and spelling its operands in C++."""

import re
from collections.abc import Iterator

from manycell.instruments.gpu_emulation.translation.lacking import name_lacking_feature
from manycell.instruments.llvm_ir import split_operands

_COMMENT = re.compile(r"//.*|/\*.*?\*/")
# Matches a brace, a label, or a statement such as `@!p add.s32 a, b, 1;`.
_STATEMENT = re.compile(
    r"\s*(?:(?P<brace>[{}])|(?P<label>[\w$]+):(?!:)|;"
    r"|(?:@(?P<guard>!?[\w%$]+)\s+)?(?P<name>[\w.:]+)(?P<operands>[^;]*);)"
)
_TYPE = re.compile(r"[bsu](?:8|16|32|64)|f32|f64|b?f16(?:x2)?|pred")
_OPERAND_NUMBER = re.compile(r"\$\{?(\d+)(?::\w+\})?")
_INTEGER = re.compile(r"(-?(?:0[xX][\da-fA-F]+|0[bB][01]+|\d+))U?")
_FLOAT_BITS = re.compile(r"0[fFdD]([\da-fA-F]+)")
_DECIMAL = re.compile(r"-?\d+\.\d*(?:[eE][-+]?\d+)?")
_ADDRESS = re.compile(r"\[\s*([^\s+\]]+)\s*(?:\+\s*([^\s\]]+)\s*)?\]")
_CONSTANT_REGISTER = re.compile(
    r"%(n?(?:tid|ctaid)\.[xyz]|laneid|warpid|lanemask_(?:eq|[lg][te])|dynamic_smem_size|envreg[12]"
    r"|reserved_smem_offset_1)"
)
_OTHER_REGISTERS = {
    "WARP_SZ": "u64(WARP_SIZE)",
    "%clock": "manycell_read_clock()",
    "%clock64": "manycell_read_clock()",
    "%globaltimer": "manycell_read_clock()",
}


class UnknownPtx(Exception):
    """The emulator lacks something that an `asm` statement has. The message names it."""


class PtxInstruction:
    """One instruction. Whoever translates it takes each modifier that it has understood."""

    def __init__(self, name: str, operands: str, registers: set[str]) -> None:
        self.name = name
        self.opcode, *words = name.split(".")
        self.types = [word for word in words if _TYPE.fullmatch(word)]
        self.modifiers = [word for word in words if word not in self.types]
        self.operands = list(filter(None, split_operands(operands)))
        self._registers = registers

    def refuse(self) -> UnknownPtx:
        """Return the error for this instruction."""
        return UnknownPtx(name_lacking_feature(self.name, "the PTX instruction"))

    def take(self, *choices: str) -> str:
        """Remove the modifiers that are among the choices, and return the first, if any."""
        taken = [word for word in self.modifiers if word in choices]
        self.modifiers = [word for word in self.modifiers if word not in choices]
        return taken[0] if taken else ""

    def spell_bits(self, operand: str) -> str:
        """Return a u64 with an operand's bits. For a register that is a variable."""
        numbered = _OPERAND_NUMBER.fullmatch(operand)
        if numbered:
            return f"operand_{numbered[1]}"
        if operand in self._registers:
            return name_in_cxx(operand)
        integer = _INTEGER.fullmatch(operand)
        if integer:
            return f"u64({integer[1]}ul)"
        float_bits = _FLOAT_BITS.fullmatch(operand)
        if float_bits:
            return f"u64(0x{float_bits[1]})"
        if operand.startswith("!"):
            return f"u64(!{self.spell_bits(operand[1:])})"
        if _CONSTANT_REGISTER.fullmatch(operand):
            return f"u64(nvvm_read_ptx_sreg_{operand[1:].replace('.', '_')}())"
        if operand in _OTHER_REGISTERS:
            return _OTHER_REGISTERS[operand]
        raise UnknownPtx(name_lacking_feature(operand, "the PTX operand"))

    def spell_value(self, operand: str, type_: str) -> str:
        """Return an operand as a value of one of PTX's types."""
        is_number = _DECIMAL.fullmatch(operand) or re.fullmatch(r"-?\d+", operand)
        if is_number and is_float(type_):
            return f"{name_type(type_)}::Value({operand})"
        return f"{name_type(type_)}::read({self.spell_bits(operand)})"

    def spell_address(self, operand: str, *, is_shared: bool) -> str:
        """Return a u64 with the generic address for an operand such as `[$1+4]`."""
        parts = _ADDRESS.fullmatch(operand)
        if not parts:
            raise self.refuse()
        address = self.spell_bits(parts[1])
        if parts[2]:
            address += f" + s32({self.spell_bits(parts[2])})"
        return f"widen_shared_address({address})" if is_shared else address

    def assign(self, operand: str, bits: str) -> str:
        """Return the statement that puts bits into a register, or nowhere for `_`."""
        if operand == "_":
            return f"(void)({bits});"
        variable = self.spell_bits(operand)
        if not variable.isidentifier():
            raise self.refuse()
        return f"{variable} = {bits};"


def read_statements(text: str) -> Iterator[re.Match[str]]:
    """Yield each brace, label and statement, as a match with the groups of `_STATEMENT`."""
    plain = _COMMENT.sub(" ", text.replace("$$", "$")).rstrip()
    position = 0
    while position < len(plain):
        statement = _STATEMENT.match(plain, position)
        if not statement:
            raise UnknownPtx(f"the PTX `{plain[position:].split()[0]}`")
        yield statement
        position = statement.end()


def list_declared_registers(declaration: str) -> list[str]:
    """Return the names that follow `.reg`, in a text such as ` .b32 a, t<2>`."""
    names = []
    for name in split_operands(re.sub(r"\.\w+", "", declaration)):
        numbered = re.fullmatch(r"(.+)<(\d+)>", name)
        if numbered:
            names += [f"{numbered[1]}{number}" for number in range(int(numbered[2]))]
        else:
            names.append(name)
    return names


def list_vector_parts(operand: str) -> list[str]:
    """Return the parts of an operand such as `{a, b}`. Any other operand is its only part."""
    return split_operands(operand[1:]) if operand.startswith("{") else [operand]


def name_in_cxx(name: str) -> str:
    """Return the name that a register or a label has in C++."""
    return "ptx_" + re.sub(r"\W", lambda letter: f"_{ord(letter[0])}_", name)


def name_type(type_: str) -> str:
    """Return the struct in device/ptx.h for a type. For a pair it is that of one half."""
    if type_ == "pred":
        return "Pred"
    return re.sub(r"^B(?=\d)", "U", type_.removesuffix("x2").upper())


def is_float(type_: str) -> bool:
    """Return whether a type is one for floating-point numbers, or for pairs of them."""
    return "f" in type_


def count_bits(type_: str) -> int:
    """Return the width of a type."""
    return 32 if type_.endswith("x2") else int(re.sub(r"\D", "", type_) or 1)
