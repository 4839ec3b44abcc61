import pytest

from manycell.instruments.tracing import llvm_ir, readers
from manycell.instruments.tracing.llvm_ir import Operand


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("ptr noundef nonnull align 4 dereferenceable(4) %19", ("ptr", "%19")),
        ("i32 noundef signext -1", ("i32", "-1")),
        ('ptr @"a b"', ("ptr", '@"a b"')),
        ("ptr noundef inttoptr (i64 -1 to ptr)", ("ptr", "inttoptr (i64 -1 to ptr)")),
        ("<4 x i32> %3", None),
        ("ptr addrspace(1) %3", None),
    ],
)
def test_a_value_is_told_from_its_attributes(text, value):
    assert llvm_ir.scalar(text) == value


def test_arguments_end_at_their_bracket():
    text = 'ptr getelementptr ([4 x i64], ptr @"a,)", i64 1), { i8, i8 } %2) #3, !dbg !4'
    assert llvm_ir.split(text) == [
        'ptr getelementptr ([4 x i64], ptr @"a,)", i64 1)',
        "{ i8, i8 } %2",
    ]


def test_two_ways_meet_behind_a_loop_and_never_at_an_abort():
    body = ["  br label %1", "1:", "  br i1 %c, label %2, label %4", "2:"]
    body += ["  br i1 %d, label %1, label %3", "3:", "  unreachable", "4:", "  ret void"]
    assert llvm_ir.blocks_after(body)[:3] == [0b10010, 0b10000, 0b10010]


@pytest.mark.parametrize(
    ("function", "text", "pointers"),
    [
        ("printf", "%d %s %% %.2s", [2]),
        ("printf", "%*s", []),
        ("_Py_BuildValue_SizeT", "iy#", [2]),
        ("free", "", []),
    ],
)
def test_only_what_a_format_surely_reads_is_read(function, text, pointers):
    kinds = ["ptr", "i32", "ptr", "ptr" if "%" in text else "i64"]
    arguments = [Operand(kind, f"@{number}") for number, kind in enumerate(kinds)]
    assert [each.pointer for each in readers.of(function, arguments, {"@0": text})] == pointers
