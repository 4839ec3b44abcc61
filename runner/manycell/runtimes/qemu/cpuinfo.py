"""Writing the /proc/cpuinfo of a CPU model. QEMU would show a program the host's."""

import re

# Linux's name for each bit of the registers that cpuid.c prints, in its order and from the lowest
# bit. A `-` is a bit that is not shown.
_FLAG_NAMES_BY_REGISTER = (
    # Leaf 1, EDX.
    "fpu vme de pse tsc msr pae mce cx8 apic - sep mtrr pge mca cmov pat pse36 pn clflush - dts "
    "acpi mmx fxsr sse sse2 ss ht",
    # Leaf 1, ECX.
    "pni pclmulqdq - monitor - vmx - - - ssse3 - - fma cx16 - - - pcid - sse4_1 sse4_2 x2apic "
    "movbe popcnt - aes xsave - avx f16c rdrand hypervisor",
    # Leaf 7, EBX.
    "fsgsbase - - bmi1 hle avx2 - smep bmi2 erms invpcid rtm - - mpx - avx512f avx512dq rdseed adx "
    "smap avx512ifma - clflushopt clwb - avx512pf avx512er avx512cd sha_ni avx512bw avx512vl",
    # Leaf 7, ECX.
    "- avx512vbmi umip pku - - avx512_vbmi2 - gfni vaes vpclmulqdq",
    # Leaf 0x80000001, EDX.
    "- - - - - - - - - - - syscall - - - - - - - - nx - mmxext - - fxsr_opt pdpe1gb rdtscp - lm "
    "3dnowext 3dnow",
    # Leaf 0x80000001, ECX.
    "lahf_lm - svm - cr8_legacy abm sse4a misalignsse 3dnowprefetch - - xop - - - - fma4",
)


def format_cpuinfo(cpuid_output: str, core_count: int) -> str:
    """Return /proc/cpuinfo as Linux would write it, from what cpuid.c has printed."""
    # Warnings of QEMU's may come before these lines.
    vendor, model_name, numbers = cpuid_output.splitlines()[-3:]
    signature, *registers = [int(number, 16) for number in numbers.split()]
    stepping = _extract_bits(signature, lowest=0, count=4)
    base_model = _extract_bits(signature, lowest=4, count=4)
    base_family = _extract_bits(signature, lowest=8, count=4)
    extended_model = _extract_bits(signature, lowest=16, count=4)
    extended_family = _extract_bits(signature, lowest=20, count=8)
    shared_fields = {
        "vendor_id": vendor,
        "cpu family": base_family + extended_family,
        "model": 16 * extended_model + base_model,
        "model name": re.sub(" +", " ", model_name.strip()),
        "stepping": stepping,
        "cpu MHz": "2000.000",
        "physical id": 0,
        "siblings": core_count,
        "cpu cores": core_count,
        "flags": " ".join(_list_feature_flags(registers)),
    }

    lines = []
    for core in range(core_count):
        fields = {"processor": core, **shared_fields, "core id": core}
        lines += [f"{name}\t: {value}\n" for name, value in fields.items()]
        lines.append("\n")
    return "".join(lines)


def _list_feature_flags(registers: list[int]) -> list[str]:
    flags = []
    for register, names in zip(registers, _FLAG_NAMES_BY_REGISTER, strict=True):
        for bit, name in enumerate(names.split()):
            if name != "-" and _extract_bits(register, lowest=bit, count=1):
                flags.append(name)
    return flags


def _extract_bits(register: int, lowest: int, count: int) -> int:
    mask = (1 << count) - 1
    return (register >> lowest) & mask
