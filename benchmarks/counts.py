"""Measure how well instruction counts repeat, while each core is busy.

python benchmarks/counts.py [RUNS]

Each run is in a folder with a name of another length, which moves the stack and the heap.
"""

import json
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from alarms import keep_all_cores_busy
from common import (
    CMAKE_LISTS,
    build_environment,
    parse_repetitions,
    print_table_header,
    print_table_row,
    write_files,
)

KERNEL_TITLES = {
    "compute": "computes",
    "allocate": "allocates and frees 64 blocks, and computes",
    "churn": "only allocates and frees",
    "join": "starts a thread, and joins it",
    "contend": "two threads share a mutex",
    "spin_wait": "spins until a thread is done",
}
SOURCE = """
#include <pthread.h>
#include <stdlib.h>
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile int is_done;

unsigned compute(void) { volatile unsigned x = 3; for (int n = 50000; n--;) x = x * x + 7; return x; }

void churn(void) {
    void *volatile blocks[64];
    for (int i = 0; i < 64; i++) blocks[i] = malloc(100 + 40 * i);
    for (int i = 0; i < 64; i++) free(blocks[i]);
}
void allocate(void) { churn(); compute(); }

static void *work(void *unused) { compute(); is_done = 1; return 0; }
static void *lock_often(void *unused) {
    for (int n = 5000; n--;) { pthread_mutex_lock(&mutex); pthread_mutex_unlock(&mutex); }
    return 0;
}
static void *wait_for_work(void *unused) { while (!is_done); return 0; }
static void run_both(void *(*other)(void *), void *(*own)(void *)) {
    pthread_t thread;
    is_done = 0;
    pthread_create(&thread, 0, other, 0);
    own(0);
    pthread_join(thread, 0);
}
void join(void) { run_both(work, work); }
void contend(void) { run_both(lock_often, lock_often); }
void spin_wait(void) { run_both(work, wait_for_work); }
"""
TESTS = f"""
import pytest
@pytest.mark.parametrize("kernel", {list(KERNEL_TITLES)})
def test_speed(benchmark, cell, kernel): benchmark(getattr(cell.load("demo"), kernel))
"""
MATRIX = """
matrix: {include: [{os: linux}, {arch: aarch64}]}
build: {ldflags: -pthread}
suites: {a: {kind: benchmark, count: true, args: --benchmark-max-time=0.01}}
"""


def main() -> None:
    """Count the kernels many times, and print how far apart the counts of each are."""
    run_count = parse_repetitions(__doc__, name="RUNS", default=10)
    counts: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as temporary_folder, keep_all_cores_busy():
        for number in range(run_count):
            for cell in run_project(Path(temporary_folder, "p" * (1 + 7 * number))):
                for benchmark in cell["benchmarks"]:
                    kernel = benchmark["id"].partition("[")[2].removesuffix("]")
                    counts[cell["id"]][kernel].append(benchmark["instructions"])

    print_table_header(["a call"], list(counts))
    for kernel, title in KERNEL_TITLES.items():
        print_table_row(title, *(format_spread(of_cell[kernel]) for of_cell in counts.values()))


def run_project(project: Path) -> list[dict]:
    """Write the project, run it, and return its cells from results.json."""
    project.mkdir()
    files = {"CMakeLists.txt": CMAKE_LISTS, "demo.c": SOURCE, "test_speed.py": TESTS}
    write_files(project, files | {"matrix.yaml": MATRIX})
    subprocess.run(
        ["manycell", "run"], cwd=project, env=build_environment(), capture_output=True, check=True
    )
    return json.loads((project / "reports/results.json").read_bytes())["cells"]


def format_spread(counts: list[float]) -> str:
    """Return the difference between the largest count and the smallest, as a share of the median."""
    return f"{(max(counts) - min(counts)) / statistics.median(counts):.2%}"


if __name__ == "__main__":
    main()
