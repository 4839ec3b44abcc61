import pytest
from samples import cell, run

from manycell.analysis import causes
from manycell.diagnosis.symptoms import classify_record
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import Stage, Test

FOUR = ["linux-64-gcc", "linux-32-gcc", "windows-64-mingw", "linux-64-clang"]


def find(*cells):
    return [cause.finding for cause in causes.find_causes(run(*cells))]


def explain(failing, names=FOUR):
    cells = [cell(name, "failed" if name in failing else "passed") for name in names]
    return [finding.message.removeprefix("fails exactly where ") for finding in find(*cells)]


@pytest.mark.parametrize(
    ("failing", "expected"),
    [
        (["linux-32-gcc", "windows-64-mingw"], ["long is 32 bits"]),
        (["linux-32-gcc"], ["pointers are 32 bits"]),
        (["windows-64-mingw"], ["os is windows"]),
        (["linux-64-clang"], ["the compiler is clang"]),
        (["linux-64-gcc"], ["long is 64 bits and the compiler is gcc"]),
        (["linux-32-gcc", "linux-64-clang"], []),
        (FOUR, []),
        ([], []),
    ],
)
def test_the_simplest_separation(failing, expected):
    assert explain(failing) == expected


def test_several_fit_and_a_cell_would_tell_them_apart():
    assert explain(["linux-32-gcc"], FOUR[:2]) == [
        "pointers are 32 bits, or where long is 32 bits; windows-64-mingw would tell them apart"
    ]


def test_an_axis_that_only_some_cells_have_is_a_cause():
    (finding,) = find(cell("linux-64-gcc", "failed", blas="mkl"), cell("linux-64-gcc", "passed"))
    assert finding.message == "fails exactly where blas is mkl"


def test_a_cell_that_skipped_the_test_is_no_evidence():
    cells = [cell("linux-32-gcc", "failed"), cell("linux-64-gcc", "skipped")]
    assert find(*cells) == []


def test_users_axes_cuda_and_versions():
    def only(*cells):
        (finding,) = find(*cells)
        return finding.message.removeprefix("fails exactly where ")

    assert (
        only(cell("linux-64-gcc", "failed", opt="O3"), cell("linux-64-gcc", "passed", opt="O0"))
        == "opt is O3"
    )
    with_cuda = [cell("linux-64-gcc", "failed", cuda=version) for version in ("12.9", "13.0")]
    assert only(*with_cuda, cell("linux-64-gcc", "passed")) == "cuda is not none"
    assert "gcc-9" in only(cell("linux-64-gcc-9", "failed"), cell("linux-64-gcc-13", "passed"))


def test_the_same_failures_are_one_finding_and_two_kinds_are_two():
    cells = [cell("linux-32-gcc", "failed", "failed"), cell("linux-64-clang", "passed", "crashed")]
    cells += [cell(name, "passed", "passed") for name in ("linux-64-gcc", "windows-64-mingw")]
    assert [(finding.cells, finding.tests) for finding in find(*cells)] == [
        (["linux-32-gcc"], ["t.py::test_0"]),
        (["linux-32-gcc"], ["t.py::test_1"]),
        (["linux-64-clang"], ["t.py::test_1"]),
    ]
    assert find(*cells)[2].message == "fails in this way exactly where the compiler is clang"


def test_a_cause_holds_in_the_cells_that_fail_in_another_way_too():
    cells = [cell("linux-64-gcc", "passed"), failing("linux-32-gcc", "assert 1 == 2")]
    cells.append(failing("windows-64-mingw", "FileNotFoundError: a"))
    assert [finding.message for finding in find(*cells)] == [
        "fails in this way exactly where pointers are 32 bits",
        "fails in this way exactly where os is windows",
    ]


def test_an_expected_failure_counts_as_a_failure():
    cells = [cell("linux-64-gcc", "passed"), cell("linux-32-gcc", "xfailed")]
    (only,) = find(*cells, cell("windows-64-mingw", "failed"))
    assert only.message == "fails exactly where long is 32 bits"
    assert only.cells == ["windows-64-mingw"]


def test_the_target_is_not_blamed_for_what_the_hosts_processor_lacks():
    failure = Failure(FailureKind.ILLEGAL_INSTRUCTION, "AVX-512")
    crash = Test("s", "t.py::test_0", "crashed", 0, "SIGILL", failure=failure)
    good = cell("linux-64-gcc", "passed", arch="aarch64")
    assert find(good, cell("linux-64-gcc", crash)) == []
    (only,) = find(cell("linux-64-gcc", "passed"), cell("linux-64-gcc", crash, cpu="Haswell"))
    assert only.message == "fails exactly where cpu is Haswell"


def test_builds_and_imports_have_causes_too():
    broken = cell("windows-64-mingw", stages=[Stage("build", "failed", 1, "no such header")])
    unimportable = cell("linux-32-gcc", Test("s", "t.py", "error", 0, "ImportError"))
    found = find(broken, unimportable, cell("linux-64-gcc", "passed"))
    assert [finding.cells for finding in found] == [["windows-64-mingw"], ["linux-32-gcc"]]


def failing(name, message, outcome="failed"):
    return cell(name, classify_record(Test("s", "t.py::test_0", outcome, 0, message)))


@pytest.mark.parametrize(
    "message",
    [
        "sh: 1: ./t: not found",
        "./t: No such file or directory",
        "ImportError: a.so: undefined symbol: f",
        "sh: 1: flex: not found",
        "ModuleNotFoundError: No module named 'fcntl'",
        "OSError: [Errno 38] Function not implemented",
    ],
)
def test_no_data_type_is_blamed_for_what_it_cannot_cause(message):
    good = cell("linux-64-gcc", "passed")
    names = ("linux-32-gcc", "windows-64-mingw")
    assert find(good, *(failing(name, message) for name in names)) == []
    broken = classify_record(Stage("build", "failed", 1, message))
    assert find(good, *(cell(name, stages=[broken]) for name in names)) == []
    alone = [finding.message for finding in find(good, failing(names[1], message))]
    assert alone in ([], ["fails exactly where os is windows"])


def test_a_timeout_under_an_emulator_is_not_blamed_on_byte_order():
    (only,) = find(cell("linux-64-gcc", "passed"), cell("linux-64-gcc", "timeout", arch="s390x"))
    assert only.message == "fails exactly where arch is s390x"


def test_a_cell_that_has_run_is_not_suggested():
    cells = [cell("linux-32-gcc", "failed"), cell("linux-64-gcc", "passed")]
    (only,) = find(*cells, cell("windows-64-mingw", "skipped"))
    assert only.message.endswith("; windows-64-clang would tell them apart")
