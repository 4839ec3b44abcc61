import os
import threading

import pytest
from samples import plan_in

from manycell.model import events
from manycell.model.failures import DiagnosedError, Failure, FailureKind
from manycell.model.results import Test
from manycell.pipeline.stages import StageRunner, StageStopped
from manycell.provision.store import Store
from manycell.schedulers.leases import CellLeases, SharedMachine
from manycell.system.errors import Interrupted, StageError, Unavailable


@pytest.fixture
def stages(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "first/second")
    plan = plan_in(tmp_path, "pass_env: [TOKEN, HOME]")
    seen = []
    runner = StageRunner(
        plan, CellLeases(SharedMachine(1, 1), threading.Event()), Store(tmp_path), seen.append
    )
    runner.seen = seen
    runner.folders = plan.folders
    return runner


@pytest.mark.parametrize(
    ("error", "status", "kind"),
    [
        (Unavailable("no MSVC"), "skipped", FailureKind.OTHER),
        (Interrupted(), "interrupted", FailureKind.OTHER),
        (
            StageError("failed", "undefined reference to `f'"),
            "failed",
            FailureKind.UNDEFINED_SYMBOL,
        ),
        (
            DiagnosedError("__int128", Failure(FailureKind.NOT_EXPORTED)),
            "failed",
            FailureKind.NOT_EXPORTED,
        ),
        (OSError(28, "No space left"), "failed", FailureKind.OTHER),
        (KeyError("a bug"), "failed", FailureKind.OTHER),
    ],
)
def test_whatever_a_stage_raises_is_recorded(stages, error, status, kind):
    def step(context):
        raise error

    with pytest.raises(Interrupted if status == "interrupted" else StageStopped):
        stages.run("build", step)
    assert (stages.seen[-1].stage.status, stages.seen[-1].stage.failure.kind) == (status, kind)


def test_no_part_of_a_secret_becomes_a_subject(stages):
    messages = [
        f"AttributeError: function '{name}' not found" for name in ("first/second", "answer")
    ]
    stages.emit(events.TestsRecorded("c", [Test("s", "t", "failed", 0, text) for text in messages]))
    assert [test.failure.subject for test in stages.seen[0].tests] == ["", "answer"]


def test_the_home_folder_is_not_masked(stages):
    path = f"{os.environ['HOME']}/x"
    stages.emit(events.TestsRecorded("c", [Test("s", "t", "passed", 0, path)]))
    assert stages.seen[0].tests[0].message == path


def test_a_kept_file_is_masked(stages):
    stages.emit(events.FileKept("c", "a.bin", b"\xff first/second"))
    assert stages.seen[0].content == b"\xff [$TOKEN]"


def test_what_leaves_a_cell_has_the_users_paths(stages, tmp_path):
    copy = stages.folders.project
    test = Test("s", f"t[{copy}/a]", "failed", 0, f"in {copy}", output=f"{copy}/a.c:1 {copy}/../b")
    stages.emit(events.TestsRecorded("c", [test]))
    (test,) = stages.seen[0].tests
    assert (test.id, test.message) == (f"t[{tmp_path}/a]", f"in {tmp_path}")
    assert test.output == f"{tmp_path}/a.c:1 {tmp_path}/../b"
