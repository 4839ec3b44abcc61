"""The parts of the GPU emulator that need no compiler. test_gpu_emulation.py runs the whole."""

import re

import pytest

from manycell.instruments.gpu_emulation import verdict
from manycell.instruments.gpu_emulation.nvidia_libraries import find_nvidia_libraries
from manycell.instruments.gpu_emulation.translation import accesses, retargeting, spelling
from manycell.instruments.gpu_emulation.translation.ptx_instructions import translate_ptx
from manycell.instruments.gpu_emulation.translation.ptx_text import UnknownPtx
from manycell.model import results


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("mma.sync.aligned.m8n8k4 {$0}, $1;", "tensor cores (mma.sync.aligned.m8n8k4)"),
        ("cp.async.bulk.shared.global [$0], [$1], 16;", "bulk copies"),
        ("add.sat.s32 $0, $1, $2;", "the PTX instruction add.sat.s32"),
        ("prmt.b32.f4e $0, $1, $2, $3;", "the PTX instruction prmt.b32.f4e"),
        ("mov.u32 $0, %smid;", "the PTX operand %smid"),
        ("mov.u32 $0, elsewhere;", "the PTX operand elsewhere"),
        ("{ .reg .pred p;", "several `asm` statements"),
        ("bra elsewhere;", "several `asm` statements"),
    ],
)
def test_ptx_that_is_not_wholly_understood_is_refused_by_name(text, named):
    with pytest.raises(UnknownPtx, match=re.escape(named)):
        translate_ptx(text)


@pytest.mark.parametrize(
    "type_",
    ["i32", "[4 x { i8, [2 x ptr] }]", '%"struct.A<[1], }>"', "<{ i8, i32 }>", "<4 x float>"],
)
def test_a_type_is_taken_whole(type_):
    assert spelling.take_type(f"{type_} zeroinitializer, align 4") == type_


def test_a_string_keeps_what_looks_like_a_name_or_an_address_space():
    line = '@.str = private constant [30 x i8] c"@x addrspace(3) noalias $y\\00"'
    module = retargeting.retarget_module(line, flushes_subnormals=False)
    assert line.replace("@.str", "@.str.device") in module.text


def test_each_access_gets_the_check_for_what_its_address_comes_from():
    module = [
        "@tile = internal global [4 x i32] undef, align 4",
        "define void @f(ptr %given) {",
        "  %own = alloca [2 x i16], align 2",
        "  %part = getelementptr [2 x i16], ptr %own, i64 0, i64 1",
        "  store i16 1, ptr %part, align 2",
        "  %a = load volatile i32, ptr getelementptr inbounds (i8, ptr @tile, i64 4), align 4",
        "  %b = atomicrmw add ptr %given, i64 1 seq_cst, align 8",
        "  call void @g(ptr byval(i32) align 4 %given)",
        "}",
    ]
    text = "\n".join(accesses.check_accesses(module, {"@tile": retargeting.Space.SHARED}))
    checks = re.findall(r"call ptr @manycell_(\w+)\(.*?, i64 (\d+), i32 (\d+), i32 (\d+)", text)
    assert checks == [
        ("reach_local", "2", "2", "2"),
        ("reach_shared", "4", "9", "4"),
        ("reach", "8", "7", "8"),
        ("reach", "4", "1", "4"),
    ]
    assert "atomicrmw add ptr %manycell.address.3, i64 1 seq_cst" in text


def test_only_nvidias_libraries_get_stand_ins(tmp_path):
    nvidias = {"libcublasLt.so.12", "libcuda.so", "libcudart.so", "libnppig.so", "libnvidia-ml.so"}
    for name in [*nvidias, "libcudamine.so", "libcurl.so", "libz.so.1", "libcublas_static.a"]:
        (tmp_path / name).touch()
    assert set(find_nvidia_libraries([tmp_path])) == nvidias


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ("/a b/t.cu:12: Failure", "failed"),
        ("t.cu:12: FAILED:", "failed"),
        ("t.cu:12: ERROR: CHECK( 1 == 2 ) is NOT correct!", "failed"),
        ('t.cu(12): error: in "sum": check 1 == 2 has failed', "failed"),
        ("t.cu:12:test_sum:FAIL: Expected 1 Was 2", "failed"),
        ("not ok 2 - sum", "failed"),
        ("not ok 2 - sum # TODO", "skipped"),
        ("t.cu:12: FAILED - but was ok:", "skipped"),
        ("t.cu:12: largest error: 1e-7", "skipped"),
    ],
)
def test_a_test_that_a_lack_has_ended_is_skipped_unless_a_check_had_failed(line, outcome):
    test = results.Test("suite", "sum", "failed", 0, "exit code 78", output=f"first\n{line}\nlast")
    judged = verdict.judge_unfinished_test(test, "the GPU emulator lacks graphs")
    assert (judged.outcome, judged.message[-12:]) == (outcome, "lacks graphs")
