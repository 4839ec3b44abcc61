from pathlib import Path

from samples import cell, run

from manycell.analysis import problems
from manycell.analysis.finding_scope import recover_suites
from manycell.analysis.findings import analyse_run
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import Finding, Stage, Test
from manycell.report import contents, terminal

LONG = ("linux-32-gcc", "windows-64-mingw")


def failed(name, message="assert 1 == 2", outcome="failed", **more):
    return Test("s", name, outcome, 0, message, **more)


def grouped(*cells):
    return [(problem.cell_ids, problem.test_ids) for problem in problems.find_problems(run(*cells))]


def shown(whole):
    return "\n".join(
        terminal.format_terminal_summary(
            contents.build_contents(analyse_run(whole)), Path("reports")
        )
    )


def test_the_worst_come_first_and_each_is_there_once():
    crashes = [failed(name, "SIGSEGV", "crashed", native_location="a.c:3") for name in "bc"]
    broken = cell("linux-64-clang", stages=[Stage("build", "failed", 1, "no such header")])
    cells = [cell(LONG[0], failed("a"), *crashes), cell(LONG[1], failed("a", "assert 7 == 2"))]
    assert grouped(*cells, broken) == [
        (["linux-64-clang"], []),
        ([LONG[0]], ["b", "c"]),
        ([*LONG], ["a"]),
    ]


def test_tests_are_one_problem_only_if_they_fail_at_one_place():
    tests = [failed(name, location="t.py:4") for name in ("a[1]", "a[2]")]
    tests += [failed(name, "exit code 1") for name in "bc"]
    assert [tests for _, tests in grouped(cell(LONG[0], *tests))] == [
        ["a[1]", "a[2]"],
        ["b"],
        ["c"],
    ]


def test_a_block_says_what_where_why_and_what_to_run():
    cells = [cell(name, failed("t.py::a", location="t.py:4")) for name in LONG]
    cells.append(cell("linux-64-gcc", failed("t.py::a", "", "passed")))
    text = shown(run(*cells))
    assert text.count("FAILED") == 1
    parts = (
        "t.py:4: assert 1 == 2",
        ", ".join(LONG),
        "long is 32 bits",
        "int64_t",
        "rerun: manycell",
    )
    places = [text.index(part) for part in (*parts, "next: manycell explain linux-32-gcc --test")]
    assert places == sorted(places)
    found = Finding(
        [*LONG], ["t.py::a"], "`n` is 0", "explanation", "a.c:3", "n++;", ["tried"], "s"
    )
    text = shown(run(*cells, findings=[found]))
    assert all(part in text for part in ("a.c:3: `n` is 0", "n++;", "- tried"))
    assert "fails exactly" not in text and "next:" not in text


def test_aborts_in_one_helper_are_told_apart_by_their_stacks():
    abort = {"native_location": "a.c:3", "failure": Failure(FailureKind.CRASH, "SIGABRT")}
    stacks = {"a": "expect\ntotal", "b": "expect\nmask", "c": "expect\nmask"}
    tests = [failed(name, "", "crashed", details=stacks[name], **abort) for name in stacks]
    assert [tests for _, tests in grouped(cell(LONG[0], *tests))] == [["b", "c"], ["a"]]


def test_native_tests_with_the_same_output_are_one_problem():
    outputs = {"a": "cannot open config", "b": "cannot open config", "c": "FAIL", "d": "FAIL"}
    tests = [failed(name, "exit code 1", output=text) for name, text in outputs.items()]
    assert [tests for _, tests in grouped(cell(LONG[0], *tests))] == [["a", "b"], ["c"], ["d"]]


def broken(name, message, location="", kind=FailureKind.OTHER, subject=""):
    stage = Stage("build", "failed", 1, message, location=location, failure=Failure(kind, subject))
    return cell(name, stages=[stage])


def test_two_errors_of_make_are_two_problems():
    start = "build failed: Makefile:3: the command for 'a-long-name' ended after printing: no "
    assert len(grouped(broken(LONG[0], f"{start}x86.c"), broken(LONG[1], f"{start}x64.c"))) == 2


def test_a_fault_is_one_problem_in_the_words_of_any_compiler():
    kind = FailureKind.MISSING_HEADER
    gcc = broken(LONG[0], "a.c:1: u.h: No such file", "a.c:1", kind, "u.h")
    clang = broken(LONG[1], "b.c:2: 'u.h' file not found", "b.c:2", kind, "u.h")
    other = broken("linux-64-gcc", "a.c:1: v.h: No such file", "a.c:1", kind, "v.h")
    assert [cells for cells, _ in grouped(gcc, clang, other)] == [[*LONG], ["linux-64-gcc"]]


def test_one_crash_in_three_parameters_is_one_problem():
    crash = {"location": "t.py:4", "failure": Failure(FailureKind.CRASH, "SIGSEGV")}
    tests = [failed(f"a[{n}]", "SIGSEGV", "crashed", details=f"thread {n}", **crash) for n in "123"]
    assert len(grouped(cell(LONG[0], *tests))) == 1


def test_a_finding_stays_with_the_test_of_its_own_suite():
    def in_suites(name, first, second):
        return cell(name, Test("one", "t", first, 0, "no"), Test("two", "t", second, 0, "no!"))

    cells = [
        in_suites("linux-32-gcc", "failed", "failed"),
        in_suites("windows-64-mingw", "failed", "failed"),
        in_suites("linux-64-gcc", "passed", "failed"),
    ]
    entries = contents.build_contents(analyse_run(run(*cells))).failure_entries
    assert {(entry.failure.test.suite, bool(entry.findings)) for entry in entries} == {
        ("one", True),
        ("two", False),
    }


def test_a_stored_finding_without_a_suite_gets_that_of_its_test():
    stored = Finding([LONG[0]], ["a"], "why", "explanation")
    of_build = Finding([LONG[1]], [], "why", "explanation")
    whole = run(cell(LONG[0], failed("a")), broken(LONG[1], "no"), findings=[stored, of_build])
    assert recover_suites(whole).findings == [
        Finding([LONG[0]], ["a"], "why", "explanation", suite="s"),
        of_build,
    ]
