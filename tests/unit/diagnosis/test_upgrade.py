"""results.json as manycell 0.1.0 wrote it: failures are only words."""

import msgspec
import pytest
from samples import cell, run

from manycell.analysis import agreement
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import Stage, Test
from manycell.report.folder import ReportFolder


def reopened(folder, result, version="0.1.0"):
    (folder / "results.json").write_bytes(msgspec.json.encode(run(result, version=version)))
    return ReportFolder(folder).load().cells[0]


@pytest.mark.parametrize(
    ("message", "kind", "subject"),
    [
        ("a.dll needs b.dll, which will not be found", FailureKind.MISSING_DEPENDENCY, "b.dll"),
        (
            "a.so is 64-bit x86 ELF, and the cell is 32-bit x86 ELF",
            FailureKind.WRONG_PLATFORM,
            "a.so",
        ),
        ("no library exports answer", FailureKind.NOT_EXPORTED, "answer"),
        ("CUDA 13.0.88 cannot compile for sm_60. In", FailureKind.UNKNOWN_SM, "60"),
        ("building failed: tablegen9: not found", FailureKind.MISSING_TOOL, "tablegen9"),
        ("building failed (exit code 2)", FailureKind.OTHER, ""),
    ],
)
def test_a_stage_gets_its_kind(tmp_path, message, kind, subject):
    old = cell("linux-64-gcc", stages=[Stage("build", "failed", 0, message)])
    assert reopened(tmp_path, old).stages[0].failure == Failure(kind, subject)


def test_only_the_tests_of_old_results_are_classified(tmp_path):
    crashed = cell("linux-64-gcc", Test("s", "t", "crashed", 0, "SIGILL in half (a.so)"))
    assert reopened(tmp_path, crashed).tests[0].failure.kind == FailureKind.ILLEGAL_INSTRUCTION
    assert reopened(tmp_path, crashed, "0.2.0") == crashed


def test_an_outvoted_test_can_have_its_own_outcome_back(tmp_path):
    old = Test("s", "t", "failed", 0, "known\ncell.agree('x') differs: 1", outcome_alone="xfailed")
    restored = agreement.restore_own_outcomes(reopened(tmp_path, cell("linux-64-gcc", old)))
    assert restored.tests == [Test("s", "t", "xfailed", 0, "known")]


def test_a_kind_of_a_later_release_still_opens():
    assert msgspec.json.decode(b'{"kind": "data_race"}', type=Failure).kind == FailureKind.OTHER


def test_the_events_of_a_killed_old_run_are_recovered(tmp_path):
    begun = run(cell("linux-64-gcc", stages=[]), version="0.1.0", interrupted=True)
    (tmp_path / "results.json").write_bytes(msgspec.json.encode(begun))
    (tmp_path / "events.jsonl").write_text(
        '{"type":"Learned","cell":"linux-64-gcc","runtime":"qemu","facts":{"python":"3.11.7"}}\n'
        '{"type":"Tested","cell":"linux-64-gcc","tests":[{"suite":"s","id":"t",'
        '"outcome":"crashed","seconds":0,"message":"SIGILL"}]}\n'
        '{"type":"CellEnded","cell":"linux-64-gcc"}\n{"type":"Stage'
    )
    (found,) = ReportFolder(tmp_path).load().cells
    assert (found.status, found.runtime, found.facts["python"]) == ("failed", "qemu", "3.11.7")
    assert found.tests[0].failure == Failure(FailureKind.ILLEGAL_INSTRUCTION, "SIGILL")
