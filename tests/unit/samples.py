"""Matrices from text, and results made by hand."""

from pathlib import Path
from textwrap import dedent

from manycell.axes import COMPILER, resolve
from manycell.config import file
from manycell.model.results import FORMAT, CellResult, Run, Stage, Test
from manycell.model.status import judged
from manycell.platforms.platform import PLATFORMS

LINUX = PLATFORMS["linux", "x86", 64]


def matrix(text, host=LINUX):
    data = text if isinstance(text, bytes) else dedent(text).encode()
    return file.read(data, Path("matrix.yaml"), host)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(dedent(text).lstrip("\n"))
    return root


def ids(text, host=LINUX):
    return [cell.id for cell in matrix(text, host).cells]


def cell(name, *outcomes, stages=None, **axes):
    """`name` is os-bits-compiler. Each outcome is that of test_0, test_1 and so on."""
    given = dict(zip(("os", "bits", "compiler"), name.split("-", 2), strict=True)) | axes
    own = {axis: value for axis, value in axes.items() if axis not in ("arch", "cuda", "cpu")}
    made = resolve(given, LINUX, own)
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
        facts=made.platform.expected_facts | {"compiler": made[COMPILER].reports_as},
        stages=usual if stages is None else stages,
        tests=tests,
        finished=True,
        runtime="native",
        rerun=["manycell", "run", made.id],
    )
    return judged(result)


def run(*cells, **fields):
    return Run(FORMAT, 666, list(cells), **{"started": "2026-01-02T03:04:05.678+00:00"} | fields)
