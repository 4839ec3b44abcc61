"""Matrices from text, and results made by hand."""

import subprocess
import threading
from pathlib import Path
from textwrap import dedent

from msgspec.structs import replace

from manycell.axes import COMPILER, resolve_cell
from manycell.config import file
from manycell.model.options import RecordedOptions, TestFilters
from manycell.model.results import RESULTS_FORMAT, CellResult, Run, Stage, Test
from manycell.model.status import update_cell_status
from manycell.pipeline import planner
from manycell.pipeline.options import CellOptions
from manycell.pipeline.plan import get_work_root
from manycell.platforms.platform import PLATFORMS
from manycell.workspace.copy import CellCopy
from manycell.workspace.shared_data import SharedDataStore

LINUX = PLATFORMS["linux", "x86", 64]


def matrix(text, host=LINUX):
    data = text if isinstance(text, bytes) else dedent(text).encode()
    return file.parse_matrix(data, Path("matrix.yaml"), host)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(dedent(text).lstrip("\n"))
    return root


def plan_in(folder, text=None, warn=print, **options):
    """The plan of the first cell of the matrix file in that folder."""
    if text is not None or not (folder / "matrix.yaml").exists():
        write(folder, {"matrix.yaml": text or "{}"})
    read = file.load_matrix(folder / "matrix.yaml", LINUX)
    return planner.make_plans(read, read.cells, CellOptions(**options), warn)[0]


def updated_copy(plan, keeps_times=True):
    plan.work.mkdir(parents=True, exist_ok=True)
    data = SharedDataStore(get_work_root(plan.matrix_folder) / "data", threading.Event())
    copy = CellCopy(plan.folders, data, keeps_times=keeps_times, shares_data=plan.shares_data)
    copy.update()
    return copy


def git(folder, *words):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", *who, "-c", "protocol.file.allow=always", *words]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


def commit(folder, files=()):
    write(folder, dict(files))
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "a state"]):
        git(folder, *words)
    return folder


def ids(text, host=LINUX):
    return [cell.id for cell in matrix(text, host).cells]


def cell(name, *outcomes, stages=None, **axes):
    """`name` is os-bits-compiler. Each outcome is that of test_0, test_1 and so on."""
    given = dict(zip(("os", "bits", "compiler"), name.split("-", 2), strict=True)) | axes
    own = {axis: value for axis, value in axes.items() if axis not in ("arch", "cuda", "cpu")}
    made = resolve_cell(given, LINUX, own)
    tests = [
        outcome
        if isinstance(outcome, Test)
        else Test("s", f"t.py::test_{n}", outcome, 0.5, outcome)
        for n, outcome in enumerate(outcomes)
    ]
    usual = [Stage("build", "passed", 1), Stage("test:s", "passed", 1, kind="pytest")]
    result = CellResult(
        made.id,
        made.axes,
        facts=made.platform.expected_facts | {"compiler": made[COMPILER].reported_family},
        stages=usual if stages is None else stages,
        tests=tests,
        finished=True,
        runtime="native",
        rerun=["manycell", "run", made.id],
        options=RecordedOptions(cell_id=made.id),
    )
    return update_cell_status(result)


def with_options(result, filters=None, **options):
    """The result as if its cell had run with these options. `filters` has fields of TestFilters."""
    recorded = RecordedOptions(cell_id=result.id, filters=TestFilters(**filters or {}), **options)
    return replace(result, options=recorded)


def run(*cells, **fields):
    return Run(
        RESULTS_FORMAT, 666, list(cells), **{"started": "2026-01-02T03:04:05.678+00:00"} | fields
    )
