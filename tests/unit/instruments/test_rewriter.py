"""The rewriter, on the IR that clang has made of the samples in recordings/."""

import re
from pathlib import Path

import pytest

from manycell.instruments.tracing.precision import EXTENDED, FUSED
from manycell.instruments.tracing.rewriter import rewrite_module
from manycell.instruments.tracing.sites import BYTE_POINTER, FIELD, Site, make_site_id

RECORDINGS = Path(__file__).with_name("recordings")
C_MODULE = (RECORDINGS / "sample.c.ll").read_text()
CPP_MODULE = (RECORDINGS / "sample.cpp.ll").read_text()
UNIT = 7


def rewrite(text=C_MODULE, precision=""):
    return rewrite_module(text, UNIT, lambda file: "project" in Path(file).parts, precision)


def find_sites(module, function, role=None) -> list[Site]:
    sites = [site for site in module.sites if site.function == function]
    return [site for site in sites if role in (None, site.role)]


def get_body(module, function):
    return re.search(rf"(?ms)^define [^\n]*@{function}\(.*?^}}", module.text)[0]


def test_each_value_gets_a_site_that_knows_its_line_and_its_operands():
    module = rewrite()
    on_return_line = [site for site in find_sites(module, "add") if site.line == 10]
    assert [(site.role, site.name, site.type) for site in on_return_line] == [
        ("load", "", "i64"),
        ("load", "", "i32"),
        ("cast", "sext", "i64"),
        ("compute", "add nsw", "i64"),
        ("return", "", "i64"),
    ]
    total, _, cast, addition, result = on_return_line
    assert [module.sites[index] for index in addition.operands] == [total, cast]
    assert result.signed


def test_variables_are_described_as_the_source_declares_them():
    module = rewrite()
    variables = {site.variable.name: site.variable for site in module.sites if site.variable}
    calls = variables["calls"]
    assert (calls.type, calls.bits, calls.signed, calls.is_local) == ("size_t", 64, False, False)
    more = variables["more"]
    assert (more.type, more.bits, more.signed, more.is_local) == ("int", 32, True, True)
    assert variables["bytes"].type == BYTE_POINTER
    parameters = find_sites(module, "add", "param")
    assert [site.variable.name for site in parameters] == ["total", "more"]


def test_the_original_instructions_stay_in_their_order():
    kept = [line for line in rewrite().text.splitlines() if "manycell" not in line]
    instructions = [line for line in kept if line.startswith(" ")]
    assert instructions == [line for line in C_MODULE.splitlines() if line.startswith(" ")]


def test_a_load_of_a_field_knows_where_its_address_comes_from():
    module = rewrite()
    load = next(site for site in find_sites(module, "is_inside", "load") if site.type == "i32")
    assert [module.sites[index].name for index in load.pointers] == [FIELD]


def test_the_ways_of_a_branch_meet_in_the_block_of_the_return():
    module = rewrite()
    first_branch = find_sites(module, "is_inside", "branch")[0]
    (result,) = find_sites(module, "is_inside", "return")
    assert int(first_branch.post_dominators, 16) == 1 << result.block


def test_a_label_on_the_first_block_does_not_change_the_sites():
    # clang writes one with -fno-discard-value-names.
    with_labels = re.sub(r"(?m)^define .*$", r"\g<0>\nentry:", C_MODULE)
    assert rewrite(with_labels).sites == rewrite().sites


def test_the_bytes_that_library_functions_read_are_recorded_before_the_call():
    sites = find_sites(rewrite(), "read_word")
    steps = [site.role for site in sites if site.role in ("length", "bytes", "copy", "call")]
    assert steps == ["length", "bytes", "copy", "length", "bytes", "call"]


def test_only_what_leaves_the_native_code_is_flagged_as_output():
    module = rewrite()
    outputs = []
    for number in re.findall(r"call void @manycell_record\w*\(i64 (\d+)", module.text):
        if int(number) & (1 << 32):
            site = module.sites[int(number) % 2**32 - make_site_id(UNIT, 0)]
            outputs.append((site.function, site.role))
    assert outputs == [("read_word", "argument"), ("read_word", "length"), ("main", "return")]


def test_inline_assembly_is_not_taken_for_a_call():
    assert [site.role for site in find_sites(rewrite(), "main")] == ["enter", "store", "return"]


def test_of_other_peoples_code_only_templates_are_traced():
    assert {site.function for site in rewrite(CPP_MODULE).sites} == {"guarded", "twice<int>"}


def test_the_result_of_an_invoke_is_recorded_in_the_next_block():
    sites = [site for site in rewrite(CPP_MODULE).sites if "may_throw" in site.name]
    call, result = sites
    assert (call.role, result.role) == ("call", "result")
    assert result.block == call.block + 1
    assert result.line == call.line


@pytest.mark.parametrize(
    ("precision", "wide_type", "is_comparison_wide"),
    [(EXTENDED, "x86_fp80", True), (FUSED, "fp128", False)],
)
def test_a_product_reaches_the_next_statement_unrounded(precision, wide_type, is_comparison_wide):
    body = get_body(rewrite(precision=precision), "is_zero")
    product = re.search(rf"(%\S+) = fmul {wide_type} ", body)[1]
    shadow = re.search(rf"store {wide_type} {product}, ptr (%\S+)", body)[1]
    loaded = re.search(rf"(%\S+) = load {wide_type}, ptr {shadow}\n", body)[1]
    assert f"fsub {wide_type} {loaded}," in body
    assert (f"fcmp oeq {wide_type}" in body) == is_comparison_wide
