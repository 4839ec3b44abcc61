"""Naming the extension of an instruction set to which a machine instruction belongs."""

LONGEST_PREFIX = 8
"""The number of an instruction's bytes that are enough to name its extension."""

# Segment and address-size prefixes are the only ones that may come before VEX or EVEX.
_X86_PREFIXES = b"\x26\x2e\x36\x3e\x64\x65\x67"
_EVEX = 0x62
_SHORT_VEX = 0xC5
_LONG_VEX = 0xC4
_VEX_MAP_MASK = 0x1F
_MAP_0F = 1
_MAP_0F38 = 2
_MAP_0F3A = 3
_VEX_EXTENSIONS = (
    # The instructions on AVX-512's mask registers have no EVEX form.
    ("AVX-512", _MAP_0F, (*range(0x41, 0x4C), *range(0x90, 0x9A))),
    ("AVX-512", _MAP_0F3A, range(0x30, 0x34)),
    ("FMA", _MAP_0F38, range(0x96, 0xC0)),
    ("BMI", _MAP_0F38, range(0xF2, 0xF8)),
    ("BMI", _MAP_0F3A, (0xF0,)),
    ("F16C", _MAP_0F38, (0x13,)),
    ("F16C", _MAP_0F3A, (0x1D,)),
    ("AMX", _MAP_0F38, (0x49, 0x4B, 0x5C, 0x5E)),
)


def name_x86_extension(instruction: bytes) -> str | None:
    """Return the extension of the instruction that starts these bytes, if it is AVX or later."""
    code = instruction.lstrip(_X86_PREFIXES).ljust(LONGEST_PREFIX, b"\0")
    if code[0] == _EVEX:
        return "AVX-512"
    if code[0] == _SHORT_VEX:
        return _name_vex_extension(_MAP_0F, opcode=code[2])
    if code[0] == _LONG_VEX:
        return _name_vex_extension(code[1] & _VEX_MAP_MASK, opcode=code[3])
    return None


def _name_vex_extension(opcode_map: int, opcode: int) -> str:
    for name, extensions_map, opcodes in _VEX_EXTENSIONS:
        if opcode_map == extensions_map and opcode in opcodes:
            return name
    return "AVX"
