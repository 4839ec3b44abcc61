"""How time and memory grow with the number of tests, and of cells."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from common import environment, measure, write

NO_BUILD = "build: {system: none}"
TESTS = "import pytest\n@pytest.mark.parametrize('n', range({}))\ndef test_n(n): assert n >= 0\n"
# The cells are cheap, so that the runner's own cost shows: each imports 40 results.
CASES = "".join(f'<testcase name="test_{n}"/>' for n in range(40))


def runner_alone(folder: Path) -> str:
    """The wall time, and the CPU time and peak memory of manycell's own process."""
    started = time.perf_counter()
    peak = 0
    cpu = 0.0
    child = psutil.Popen(
        ["manycell", "run"], cwd=folder, env=environment(), stdout=subprocess.DEVNULL
    )
    while child.status() != psutil.STATUS_ZOMBIE:
        peak = max(peak, child.memory_info().rss)
        cpu = sum(child.cpu_times()[:2])
        time.sleep(0.02)
    assert child.wait() == 0
    cells = json.loads((folder / "reports/results.json").read_bytes())["cells"]
    tests = sum(len(cell["tests"]) for cell in cells)
    return f"| {len(cells):,} | {tests:,} | {time.perf_counter() - started:.1f} s | {cpu:.1f} s | {peak / 1e6:.0f} MB |"


def main() -> None:
    print(
        "| cells | tests | wall time | the runner's CPU time | its peak memory |\n|--:|--:|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as top:
        project = write(Path(top, "tests"), {"matrix.yaml": NO_BUILD, "test_n.py": TESTS.format(1)})
        measure("manycell run", project)
        for tests in (10_000, 100_000):
            print(runner_alone(write(project, {"test_n.py": TESTS.format(tests)})), flush=True)
        for cells in (100, 1000):
            matrix = f"{NO_BUILD}\nmatrix: {{n: {list(range(cells))}}}\nsuites: {{a: {{command: 'cp cases.xml {{junit}}'}}}}"
            files = {"matrix.yaml": matrix, "cases.xml": f"<testsuite>{CASES}</testsuite>"}
            print(runner_alone(write(Path(top, str(cells)), files)), flush=True)


if __name__ == "__main__":
    main()
