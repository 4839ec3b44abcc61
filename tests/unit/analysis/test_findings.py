from manycell.analysis.findings import merge_experiment_findings
from manycell.model.results import Finding

BOTH = Finding(["a"], ["t", "u"], "found", "explanation")


def test_an_explanation_outlasts_a_later_try_that_found_nothing():
    assert merge_experiment_findings([BOTH], [Finding(["a"], ["t"], "nothing", "unexplained")]) == [
        BOTH
    ]


def test_a_new_one_replaces_only_what_it_covers_and_is_there_once():
    new = Finding(["a"], ["t"], "other", "explanation")
    assert merge_experiment_findings([BOTH], [new, new]) == [
        new,
        Finding(["a"], ["u"], "found", "explanation"),
    ]
