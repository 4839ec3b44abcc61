import os

import pytest
from samples import write

from manycell.explain.flags import find_fixing_flag


@pytest.fixture
def sources(lab):
    """The compilers' log's names for a.c, b.c and c.c, as a cell has built them."""
    names = ("a.c", "b.c", "c.c")
    plan = lab.run_once(lab.make_subject()).plan
    write(plan.folders.project, dict.fromkeys(names, ""))
    lab.sources = [os.path.relpath(plan.folders.project / name, plan.work) for name in names]
    return lab.sources


def pass_with(flags, needed_sources):
    """Return an answer that passes if one of the flags is given for all of those sources."""

    def answer(plan):
        for added in plan.variant.instruments:
            if flags.intersection(added.flags) and set(needed_sources) <= set(added.sources):
                return "passed"
        return "failed"

    return answer


def search(lab):
    subject = lab.make_subject()
    fix = find_fixing_flag(subject, lab.run_once(subject), passing=[])
    return fix, subject.evidence


@pytest.mark.parametrize(("index", "name"), [(0, "a.c"), (1, "b.c"), (2, "c.c")])
def test_the_most_telling_flag_and_its_file_are_found(lab, sources, index, name):
    lab.answer = pass_with({"-fwrapv", "-O0"}, [sources[index]])
    fix, evidence = search(lab)
    assert (str(fix.change), fix.file) == ("-fwrapv", name)
    assert evidence == [
        "passes with -fwrapv",
        f"passes with -fwrapv on {name} alone",
    ]


def test_no_file_is_blamed_where_two_need_the_flag(lab, sources):
    lab.answer = pass_with({"-O0"}, sources[1:])
    fix, evidence = search(lab)
    assert (str(fix.change), fix.file) == ("-O0", "")
    assert evidence[-1] == "no single file is enough to compile with -O0"


def test_a_file_that_the_build_makes_is_called_generated(lab):
    lab.sources = ["build/parser.c"]
    lab.answer = pass_with({"-O0"}, lab.sources)
    fix, _ = search(lab)
    assert fix.file == "the generated parser.c"


def test_one_lucky_pass_or_an_unclear_trial_is_no_fix(lab, sources):
    lab.answer_in_turn("failed", "passed", "failed", "skipped", "failed")
    assert search(lab) == (
        None,
        [
            "still fails with -fwrapv",
            "gives no answer with -fno-strict-aliasing: skipped: skipped",
            "still fails with -O0",
        ],
    )


def test_an_unclear_trial_ends_the_search_for_the_file(lab, sources):
    lab.answer_in_turn("failed", "passed", "passed", "skipped")
    fix, _ = search(lab)
    assert (str(fix.change), fix.file) == ("-fwrapv", "")


def test_all_trials_share_a_folder_and_leave_out_what_the_test_does_not_run(lab, sources):
    subject = lab.make_subject()
    find_fixing_flag(subject, lab.run_once(subject), passing=[], idle_sources=sources[:2])
    trials = lab.plans[-3:]
    assert len({plan.work for plan in trials}) == 1
    assert {plan.variant.instruments[0].sources for plan in trials} == {(sources[2],)}
