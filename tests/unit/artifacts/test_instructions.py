import pytest

from manycell.artifacts.instructions import name_x86_extension


# The bytes are GNU as's.
@pytest.mark.parametrize(
    ("code", "extension"),
    [
        ("62 f2 7d 48 7c c7", "AVX-512"),  # vpbroadcastd %edi, %zmm0
        ("c5 f8 92 c8", "AVX-512"),  # kmovw %eax, %k1
        ("64 c5 fc 10 00", "AVX"),  # vmovups %fs:(%rax), %ymm0
        ("c4 e2 f1 a9 c2", "FMA"),  # vfmadd213sd %xmm2, %xmm1, %xmm0
        ("c4 e2 71 f7 c0", "BMI"),  # shlx %ecx, %eax, %eax
        ("0f 0b", None),  # ud2
        ("", None),
    ],
)
def test_an_instruction_is_known_by_its_first_bytes(code, extension):
    assert name_x86_extension(bytes.fromhex(code)) == extension
