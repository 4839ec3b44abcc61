import threading

import pytest
from samples import matrix

from manycell.model import events
from manycell.model.results import Test
from manycell.pipeline.plan import Options, Plan
from manycell.pipeline.stages import StageRunner, StageStopped
from manycell.provision.store import Store
from manycell.schedulers.leases import CellLeases, SharedMachine
from manycell.system.errors import Interrupted, StageError, Unavailable
from manycell.system.failures import Failure, Kind


@pytest.fixture
def stages(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "first/second")
    read, seen = matrix("pass_env: TOKEN"), []
    plan = Plan(read.cells[0], read.settings(read.cells[0]), "matrix.yaml", Options())
    runner = StageRunner(
        plan, CellLeases(SharedMachine(1, 1), threading.Event()), Store(tmp_path), seen.append
    )
    runner.seen = seen
    return runner


@pytest.mark.parametrize(
    ("error", "status", "kind"),
    [
        (Unavailable("no MSVC"), "skipped", Kind.OTHER),
        (Interrupted(), "interrupted", Kind.OTHER),
        (StageError("failed", "undefined reference to `f'"), "failed", Kind.UNDEFINED_SYMBOL),
        (StageError("__int128", failure=Failure(Kind.NOT_EXPORTED)), "failed", Kind.NOT_EXPORTED),
        (OSError(28, "No space left"), "failed", Kind.OTHER),
        (KeyError("a bug"), "failed", Kind.OTHER),
    ],
)
def test_whatever_a_stage_raises_is_recorded(stages, error, status, kind):
    def step(before, context):
        raise error

    with pytest.raises(Interrupted if status == "interrupted" else StageStopped):
        stages.run("build", step, None)
    assert (stages.seen[-1].stage.status, stages.seen[-1].stage.failure.kind) == (status, kind)


def test_no_part_of_a_secret_becomes_a_subject(stages):
    messages = "function 'first/second' not found", "function 'answer' not found"
    stages.emit(events.TestsRecorded("c", [Test("s", "t", "failed", 0, text) for text in messages]))
    assert [test.failure.subject for test in stages.seen[0].tests] == ["", "answer"]
