import os

import msgspec
import pytest

from manycell.model import events
from manycell.model.failures import Failure, FailureKind
from manycell.model.masking import make_masking_sink, make_text_masker
from manycell.model.results import Stage, Test


def through(event, **passed):
    make_masking_sink((seen := []).append, passed)(event)
    return seen[0]


def message(text, **passed):
    return through(
        events.StageEnded("c", Stage("build", "failed", 0, text)), **passed
    ).stage.message


def test_no_text_of_an_event_keeps_a_passed_value():
    word = "hunter22"
    failure = Failure(FailureKind.MISSING_TOOL, "hunter22")
    for event in (
        events.TestsRecorded(
            "c", [Test("s", word, "failed", 0.5, word, word, word, word, failure=failure)]
        ),
        events.StageEnded(
            "c", Stage("build", "failed", 0.5, word, word, word, failure=failure), word
        ),
        events.CellInfoUpdated("c", flags=[f"-D{word}"], tools={"packages": word}),
        events.WarningIssued("c", word),
    ):
        before = msgspec.json.encode(event).decode()
        assert msgspec.json.encode(through(event, KEY=word)).decode() == before.replace(
            word, "[$KEY]"
        )


@pytest.mark.parametrize(
    ("text", "passed", "shown"),
    [
        ("gcc -j1", {"CC": "gcc", "N": "1"}, "gcc -j1"),
        ("abcd abcdef", {"A": "abcd", "B": "abcdef"}, "[$A] [$B]"),
        ("got second", {"PEM": "first\nsecond"}, "got [$PEM]"),
        (repr("a\\b\tc"), {"A": "a\\b\tc"}, "'[$A]'"),
        ("a.+b axb", {"A": "a.+b"}, "[$A] axb"),
        ("https://me:pw@host/x", {}, "https://***@host/x"),
    ],
)
def test_what_is_hidden(text, passed, shown):
    assert message(text, **passed) == shown


def test_a_proxys_password_in_a_tests_output_is_masked_without_pass_env():
    test = Test("s", "t", "failed", 0, "", output="https_proxy=http://me:pw@proxy")
    (masked_test,) = through(events.TestsRecorded("c", [test])).tests
    assert masked_test.output == "https_proxy=http://***@proxy"


def test_a_value_that_is_also_an_outcome_or_a_cell_breaks_no_record():
    event = events.TestsRecorded("linux", [Test("s", "t[http://a@h]", "passed", 0, "")])
    assert through(event, A="passed", B="linux") == event


@pytest.mark.skipif(os.name == "nt", reason="variables are not bytes on Windows")
def test_a_value_that_is_not_utf_8_is_masked_as_text_and_as_hex():
    value = os.fsdecode(b"key\xff")
    mask_text = make_text_masker({"KEY": value})
    assert mask_text(f"{value}, 6b 65 79 ff") == "[$KEY], [$KEY]"
