"""The /proc/cpuinfo of a CPU model, from what cpuid.c printed under QEMU 7.2."""

import pytest

from manycell.runtimes.qemu.cpuinfo import format_cpuinfo

NEHALEM = """GenuineIntel
Intel Core i7 9xx (Nehalem Class Core i7)
106a3 78bfbfd 80982201 0 0 20100800 1
"""
HASWELL = """GenuineIntel
Intel Core Processor (Haswell)
306c4 78bfbfd fed83203 3a9 0 28100800 21
"""
EPYC = """AuthenticAMD
AMD EPYC Processor
800f12 78bfbfd fed8320b 9801a9 0 2dd3fbfd 75
"""


def read_cores(text):
    """Return the fields of each core in the text of a /proc/cpuinfo."""
    assert text.endswith("\n\n")
    cores = []
    for paragraph in text.strip().split("\n\n"):
        cores.append(dict(line.split("\t: ") for line in paragraph.splitlines()))
    return cores


def test_each_core_is_described():
    first, second = read_cores(format_cpuinfo(NEHALEM, 2))
    assert first == {
        "processor": "0",
        "vendor_id": "GenuineIntel",
        "cpu family": "6",
        "model": "26",
        "model name": "Intel Core i7 9xx (Nehalem Class Core i7)",
        "stepping": "3",
        "cpu MHz": "2000.000",
        "physical id": "0",
        "siblings": "2",
        "cpu cores": "2",
        "flags": "fpu de pse tsc msr pae mce cx8 apic sep mtrr pge mca cmov pat pse36 clflush mmx "
        "fxsr sse sse2 pni ssse3 cx16 sse4_1 sse4_2 popcnt hypervisor syscall nx lm lahf_lm",
        "core id": "0",
    }
    assert second == first | {"processor": "1", "core id": "1"}


@pytest.mark.parametrize(
    ("output", "family", "model", "stepping"), [(HASWELL, "6", "60", "4"), (EPYC, "23", "1", "2")]
)
def test_the_extended_family_and_model_count(output, family, model, stepping):
    (core,) = read_cores(format_cpuinfo(output, 1))
    assert (core["cpu family"], core["model"], core["stepping"]) == (family, model, stepping)


def test_a_haswell_has_avx2_and_no_avx512():
    (core,) = read_cores(format_cpuinfo(HASWELL, 1))
    flags = set(core["flags"].split())
    assert {"avx", "avx2", "fma", "f16c", "bmi1", "bmi2", "movbe", "abm"} <= flags
    assert not flags & {"avx512f", "sse4a", "-"}


def test_warnings_of_qemu_and_padding_in_the_name_are_dropped():
    output = "qemu: warning: no such feature\n" + EPYC.replace("AMD EPYC ", "  AMD   EPYC ")
    (core,) = read_cores(format_cpuinfo(output, 1))
    assert core["vendor_id"] == "AuthenticAMD"
    assert core["model name"] == "AMD EPYC Processor"
