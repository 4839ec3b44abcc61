"""Measure how manycell's time and memory grow with the number of tests, and of cells.

python benchmarks/scaling.py
"""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from common import (
    build_environment,
    print_table_header,
    print_table_row,
    time_command,
    write_files,
)

TEST_COUNTS = (10_000, 100_000)
CELL_COUNTS = (100, 1000)
RESULTS_PER_CELL = 40
POLL_SECONDS = 0.02

NO_BUILD = "build: {system: none}"
TEST_FILE_TEMPLATE = """\
import pytest
@pytest.mark.parametrize('n', range({test_count}))
def test_n(n): assert n >= 0
"""


class RunCost(NamedTuple):
    """The cost of one run. The CPU time and the memory are those of manycell's own process."""

    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int


def main() -> None:
    """Print a row for each number of tests, and then for each number of cells."""
    print_table_header(
        [], ["cells", "tests", "wall time", "the runner's CPU time", "its peak memory"]
    )
    with tempfile.TemporaryDirectory() as temporary_folder:
        project = Path(temporary_folder, "tests")
        # The first run makes the virtualenv, and does not count.
        write_project_with_tests(project, test_count=1)
        time_command("manycell run", project)
        for test_count in TEST_COUNTS:
            write_project_with_tests(project, test_count)
            print_cost(project, measure_run(project))

        for cell_count in CELL_COUNTS:
            project = Path(temporary_folder, str(cell_count))
            write_project_with_cells(project, cell_count)
            print_cost(project, measure_run(project))


def write_project_with_tests(project: Path, test_count: int) -> None:
    """Write a project that has one cell with many pytest tests."""
    test_file = TEST_FILE_TEMPLATE.format(test_count=test_count)
    write_files(project, {"matrix.yaml": NO_BUILD, "test_n.py": test_file})


def write_project_with_cells(project: Path, cell_count: int) -> None:
    """Write a project whose cells only copy a file of results, so that manycell's cost shows."""
    matrix_lines = [
        NO_BUILD,
        f"matrix: {{n: {list(range(cell_count))}}}",
        "suites: {a: {command: 'cp cases.xml {junit}'}}",
    ]
    cases = "".join(f'<testcase name="test_{number}"/>' for number in range(RESULTS_PER_CELL))
    files = {"matrix.yaml": "\n".join(matrix_lines), "cases.xml": f"<testsuite>{cases}</testsuite>"}
    write_files(project, files)


def measure_run(project: Path) -> RunCost:
    """Run manycell in a project, and watch its process until it has ended."""
    start_time = time.perf_counter()
    process = psutil.Popen(
        ["manycell", "run"], cwd=project, env=build_environment(), stdout=subprocess.DEVNULL
    )
    peak_bytes = 0
    cpu_seconds = 0.0
    # The figures that the system gives after the end would include pytest's processes.
    while process.status() != psutil.STATUS_ZOMBIE:
        peak_bytes = max(peak_bytes, process.memory_info().rss)
        cpu_times = process.cpu_times()
        cpu_seconds = cpu_times.user + cpu_times.system
        time.sleep(POLL_SECONDS)
    exit_code = process.wait()
    assert exit_code == 0
    wall_seconds = time.perf_counter() - start_time
    return RunCost(wall_seconds=wall_seconds, cpu_seconds=cpu_seconds, peak_bytes=peak_bytes)


def print_cost(project: Path, cost: RunCost) -> None:
    """Print the size of a project's last run, and its cost."""
    cell_results = json.loads((project / "reports/results.json").read_bytes())["cells"]
    test_count = sum(len(cell_result["tests"]) for cell_result in cell_results)
    print_table_row(
        f"{len(cell_results):,}",
        f"{test_count:,}",
        f"{cost.wall_seconds:.1f} s",
        f"{cost.cpu_seconds:.1f} s",
        f"{cost.peak_bytes / 1e6:.0f} MB",
    )


if __name__ == "__main__":
    main()
