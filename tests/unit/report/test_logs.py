import pytest
from samples import cell

from manycell.model.results import Stage, Test
from manycell.report import logs


def part(folder, text, stage="build", message="failed", log="a.log", output=""):
    (folder / "a.log").write_text(text)
    return logs.read_log_excerpt(
        folder, cell("linux-64-gcc"), Stage(stage, "failed", 0, message, output, log=log)
    )


def test_the_part_is_around_the_error_that_has_stopped_the_stage(tmp_path):
    probe = "$ ./configure\nt.c:1:1: error: on purpose\n"
    text = (
        probe + "$ make\n" + "cc\n" * 500 + "a.c:3:1: error: no x\n" + "b.c:1:1: error: no\n" * 500
    )
    found = part(tmp_path, text, output="a.c:3:1: error: no x\n")
    assert (found.error_line, found.total_lines, len(found.lines)) == (504, 1004, 200)
    assert found.lines[found.error_line - found.first_line] == "a.c:3:1: error: no x"


def test_a_suites_log_opens_at_its_first_failure_and_any_other_at_its_end(tmp_path):
    assert part(tmp_path, "$ t --no-FAIL\nok 1\nnot ok 2\nok 3\n", "test:s", "").error_line == 3
    assert part(tmp_path, "one\n" + "x" * 9999).lines == ["one", "x" * 1000 + " [...]"]
    assert part(tmp_path, "one\ntwo\n").error_line == 2


def test_a_crash_is_an_error_and_a_test_that_passed_on_its_retry_is_not(tmp_path):
    (tmp_path / "a.log").write_text(
        "#1: moody ..***Failed\n#2: crash ..***Exception: SegFault\nend"
    )
    flaky = cell("linux-64-gcc", Test("s", "moody", "flaky", 0, ""))
    assert (
        logs.read_log_excerpt(tmp_path, flaky, Stage("test:s", "failed", 0, log="a.log")).error_line
        == 2
    )


@pytest.mark.timeout(10)
def test_one_very_long_word_takes_no_time(tmp_path):
    text = "x" * 200_000 + "\nValueError: no\nend"
    assert part(tmp_path, text, "test:s", "").error_line == 2


def test_a_log_that_is_gone_or_outside_the_folder_is_left_out(tmp_path):
    (tmp_path / "private").write_text("secret")
    (reports := tmp_path / "reports").mkdir()
    assert part(reports, "", log="../private") is part(reports, "", log="gone.log") is None
