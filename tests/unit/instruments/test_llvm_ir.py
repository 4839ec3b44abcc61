"""The parts of the rewriter that read single lines of IR."""

import pytest

from manycell.instruments import llvm_ir
from manycell.instruments.llvm_ir import Operand
from manycell.instruments.tracing import formats, readers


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
    assert llvm_ir.parse_scalar(text) == value


def test_arguments_end_at_their_bracket():
    text = 'ptr getelementptr ([4 x i64], ptr @"a,)", i64 1), { i8, i8 } %2) #3, !dbg !4'
    assert llvm_ir.split_operands(text) == [
        'ptr getelementptr ([4 x i64], ptr @"a,)", i64 1)',
        "{ i8, i8 } %2",
    ]


def test_two_ways_meet_behind_a_loop_and_never_at_an_abort():
    body = [
        "  br label %1",
        "1:",
        "  br i1 %c, label %2, label %4",
        "2:",
        "  br i1 %d, label %1, label %3",
        "3:",
        "  unreachable",
        "4:",
        "  ret void",
    ]
    assert llvm_ir.find_post_dominators(body)[:3] == [0b10010, 0b10000, 0b10010]


@pytest.mark.parametrize(
    ("function", "format_text", "other_types", "pointers"),
    [
        ("printf", "%d %s %% %.2s", ["i32", "ptr", "ptr"], [2]),
        ("printf", "%*s", ["i32", "ptr"], []),
        ("vprintf", "%s", ["ptr"], []),
        ("_Py_BuildValue_SizeT", "iy#", ["i32", "ptr", "i64"], [2]),
        ("free", "", [], []),
    ],
)
def test_only_what_a_format_surely_reads_is_read(function, format_text, other_types, pointers):
    arguments = [Operand("ptr", "@format")]
    arguments += [Operand(other_type, "%1") for other_type in other_types]
    units = formats.find_format_units(function, arguments, {"@format": format_text})
    reads = readers.find_buffer_reads(function, arguments, units)
    assert [read.pointer for read in reads] == pointers


def test_a_function_with_a_known_name_and_other_parameters_is_not_taken_to_read():
    arguments = [Operand("i32", "%1"), Operand("ptr", "%2"), Operand("i64", "%3")]
    assert readers.find_buffer_reads("write", arguments, {})
    assert not readers.find_buffer_reads("write", arguments[:2], {})


@pytest.mark.parametrize(
    ("function", "format_text", "types"),
    [
        (
            "printf",
            "%ld %s %08llX %zu",
            [("long", True), None, ("long long", False), ("pointer", False)],
        ),
        ("Py_BuildValue", "(lOK)", [("long", True), None, ("long long", False)]),
    ],
)
def test_a_format_gives_the_types_of_its_integers(function, format_text, types):
    units = formats.find_format_units(function, [Operand("ptr", "@f")], {"@f": format_text})
    assert [unit.integer for unit in units.values()] == types
