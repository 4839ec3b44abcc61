import os
import time

import msgspec
import pytest

from manycell.model import events
from manycell.model.event_masking import mask_event
from manycell.model.failures import Failure, FailureKind
from manycell.model.masking import SecretMasker
from manycell.model.results import Stage, Test

TOKEN = "ghp_9fK2mQ7xLw4ZbN8vRt1YcH5jD3sA6uE0pGiO"
PROJECT_PATHS = ["/home/me/demo/tests/test_k.py", "/home/me/demo/test/my postgres.c"]


def through(event, **passed):
    return mask_event(event, SecretMasker(passed, PROJECT_PATHS))


def message(text, **passed):
    return through(
        events.StageEnded("c", Stage("build", "failed", 0, text)), **passed
    ).stage.message


def test_no_text_of_an_event_keeps_a_passed_value():
    word = "hunter22"
    failure = Failure(FailureKind.MISSING_TOOL, "hunter22")
    for event in (
        events.TestsRecorded(
            "c", [Test("s", f"t[{word}]", "failed", 0.5, word, word, word, word, failure=failure)]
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
        (f"'{TOKEN[:12]}...{TOKEN[-13:]}'", {"A": TOKEN}, "'[$A]...[$A]'"),
        (f"{TOKEN} {TOKEN[:12]}other", {"A": TOKEN, "B": f"{TOKEN[:12]}other"}, "[$A] [$B]"),
        ("=éäöüßéäè=", {"A": "éäöüßéäö"}, "=[$A]="),
        (
            "https://a.org/ https://me:pw@b",
            {"A": "https://a:b@c.org/"},
            "https://a.org/ https://***@b",
        ),
        ("https://me:pw@b", {"A": "see https://c.org/"}, "[$A]***@b"),
        ("          x", {"A": "{\n          key\n}"}, "          x"),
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
    mask_text = SecretMasker({"KEY": value}).mask_text_with_hex
    assert mask_text(f"{value}, 6b 65 79 ff") == "[$KEY], [$KEY]"


@pytest.mark.parametrize("offset", range(4))
def test_each_piece_of_eight_is_masked_wherever_it_lies(offset):
    masker = SecretMasker({"A": TOKEN})
    padding = "#" * offset
    for start in range(len(TOKEN) - 7):
        assert masker.mask_text(padding + TOKEN[start : start + 8]) == f"{padding}[$A]"
        shorter = padding + TOKEN[start : start + 7]
        assert masker.mask_text(shorter) == shorter
    assert masker.mask_text_with_hex(TOKEN[9:17].encode().hex(" ")) == "[$A]"


def test_a_large_output_is_masked_quickly_however_long_the_secret():
    key = os.urandom(2000).hex()
    output = os.urandom(4_000_000).hex().replace("0", " ").replace("1", "\n").encode()
    started = time.process_time()
    masked = SecretMasker({"KEY": key}).mask_bytes(output + b" " + key[100:120].encode())
    assert time.process_time() - started < 5
    assert masked.endswith(b" [$KEY]")


@pytest.mark.parametrize(
    ("secret", "text", "shown"),
    [
        ("test", "tests/test_k.py:3: password=test", "tests/test_k.py:3: password=[$KEY]"),
        ("test", "test/x, in test_k.py. test123", "test/x, in test_k.py. [$KEY]123"),
        ("postgres", "my postgres.c has postgres", "my postgres.c has [$KEY]"),
        (
            "/home/me/demo/x.pem",
            "/home/me/demo/x.pem /home/me/demo/k.c",
            "[$KEY] /home/me/demo/k.c",
        ),
        ("/home/me/demo", "/home/me/demo/tests", "/home/me/demo/tests"),
    ],
)
def test_the_projects_paths_are_not_masked(secret, text, shown):
    assert message(text, KEY=secret) == shown


@pytest.mark.parametrize(
    "passed",
    [{"KEY": "test"}, {"KEY": "test_open"}, {"MODEL": "resnet-50"}, {"KEY": "a-resnet-50"}],
)
def test_a_tests_id_is_not_masked(passed):
    test_id = "tests/test_k.py::test_open[test-x,resnet-50]"
    test = Test("s", test_id, "failed", 0, "FAILED test_k.py::test_open", location="test_k.py:1")
    event = events.TestsRecorded("c", [test])
    assert through(event, **passed) == event


def test_a_token_among_the_parameters_is_masked_and_merges_no_tests():
    masker = SecretMasker({"A": f"{TOKEN}\nsecond line"})
    shown = [masker.admit_test_id(f"t[{line}]") for line in (TOKEN, "second line")]
    assert shown == ["t[[$A:2]]", "t[[$A:3]]"]


@pytest.mark.parametrize(
    ("name", "secret", "parameter", "shown"),
    [
        ("LOGIN", "alice:Tr0ub4dor-3xyz", "alice:Tr0ub4dor-3xyz", "[$LOGIN]"),
        ("KEY", "Sommer-ä-Xk29", "Sommer-\\xe4-Xk29", "[$KEY:3]"),
        ("KEY", TOKEN, TOKEN[:-1], "[$KEY:0-39]"),
        ("DB", "postgres://me:Xk29vQ77a@localhost", "Xk29vQ77a", "[$DB:14-23]"),
        ("DB", "postgres://me:Xk29vQ77a@localhost", "localhost", "localhost"),
    ],
)
def test_a_password_among_the_parameters_is_masked_in_any_form(name, secret, parameter, shown):
    assert SecretMasker({name: secret}).admit_test_id(f"t[{parameter}]") == f"t[{shown}]"


def test_a_short_word_is_not_masked_inside_another():
    assert message("pytest 'a\\ntest'", KEY="test") == "pytest 'a\\n[$KEY]'"
