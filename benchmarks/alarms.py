"""Count how often `manycell compare` and pytest-benchmark are wrong, while each core is busy.

python benchmarks/alarms.py [RUNS]

Each kernel has two forms. `same` does the same work in the commit and in the working tree, so to
call it slower is a false alarm. `more` does 5% more work in the working tree.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from common import (
    CMAKE_LISTS,
    build_environment,
    commit_all_files,
    parse_repetitions,
    print_table_header,
    print_table_row,
    write_files,
)

KERNEL_TITLES = {
    "compute": "compute-bound",
    "memory": "memory-bound",
    "threads": "two threads",
    "brief": "50 ns",
}
SOURCE = """
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline))
volatile int same = 100, more = PERCENT;

APART static unsigned spin(long n) { unsigned x = 3; while (n--) x = x * x + 7; return x | 1; }
APART static unsigned compute(int percent) { return spin(1000 * percent); }
APART static unsigned brief(int percent) { return spin(2 * percent / 5); }

/* 128 MB, which no cache holds. */
APART static unsigned memory(int percent) {
    static unsigned *data;
    unsigned sum = 1, each = 320000;
    if (!data) data = memset(malloc(4 * 105 * each), 2, 4 * 105 * each);
    for (unsigned i = 0; i < percent * each; i += 16) sum += data[i];
    return sum;
}

static void *half(void *n) { return (void *)(long)spin((long)n); }
APART static unsigned threads(int percent) {
    pthread_t other;
    void *answer;
    pthread_create(&other, NULL, half, (void *)(20000L * percent));
    unsigned own = spin(20000L * percent);
    pthread_join(other, &answer);
    return own | (unsigned)(long)answer;
}

#define BOTH(name) unsigned name##_same(void) { return name(same); } \\
                   unsigned name##_more(void) { return name(more); }
BOTH(compute) BOTH(memory) BOTH(threads) BOTH(brief)
"""
TESTS = f"""
import ctypes, os, pytest
demo = ctypes.CDLL(os.path.join(os.environ["MANYCELL_LIB_DIR"], "libdemo.so"))
@pytest.mark.parametrize("form", ["same", "more"])
@pytest.mark.parametrize("kernel", {list(KERNEL_TITLES)})
def test_speed(benchmark, kernel, form): assert benchmark(getattr(demo, kernel + "_" + form))
"""
MATRIX = "build: {ldflags: -pthread}\nsuites: {a: {kind: benchmark}}"
MAX_SECONDS_PER_BENCHMARK = 2
CELL_FOLDER = ".manycell/cells/linux-64-gcc"


class Verdict(NamedTuple):
    """What one tool has said of one benchmark."""

    tool: str
    benchmark: str
    """A kernel and its form, such as "memory-same"."""
    outcome: str
    """One of "slower", "faster", "unchanged" and "inconclusive"."""


def main() -> None:
    """Let both tools compare the two versions many times, and print a table of their verdicts."""
    run_count = parse_repetitions(__doc__, name="RUNS", default=40)
    counts: Counter[Verdict] = Counter()
    with tempfile.TemporaryDirectory() as temporary_folder:
        project = Path(temporary_folder)
        write_project(project)
        with keep_all_cores_busy():
            for _ in range(run_count):
                counts.update(compare_with_manycell(project))
                counts.update(compare_with_pytest_benchmark(project))
    print_table(counts)


def write_project(project: Path) -> None:
    """Write and commit the project, and then give the `more` forms 5% more work."""
    files = {
        "CMakeLists.txt": CMAKE_LISTS,
        "demo.c": SOURCE.replace("PERCENT", "100"),
        "test_speed.py": TESTS,
        "matrix.yaml": MATRIX,
    }
    write_files(project, files)
    commit_all_files(project)
    write_files(project, {"demo.c": SOURCE.replace("PERCENT", "105")})


@contextmanager
def keep_all_cores_busy() -> Iterator[None]:
    """Run an endless loop on each core for the length of a `with` block."""
    command = [sys.executable, "-c", "while 1: pass"]
    processes = [subprocess.Popen(command) for _ in range(os.cpu_count() or 1)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()


def compare_with_manycell(project: Path) -> list[Verdict]:
    """Return the verdicts of one `manycell compare`."""
    command = f"manycell compare HEAD --json --max-seconds {MAX_SECONDS_PER_BENCHMARK}"
    process = subprocess.run(
        command.split(), cwd=project, env=build_environment(), capture_output=True, text=True
    )
    verdicts = []
    for comparison in json.loads(process.stdout)["comparisons"]:
        # Example of an id: test_speed.py::test_speed[memory-same]
        benchmark = comparison["id"].partition("[")[2].removesuffix("]")
        verdicts.append(Verdict("manycell", benchmark, comparison["verdict"]))
    return verdicts


def compare_with_pytest_benchmark(project: Path) -> list[Verdict]:
    """Return the verdicts of pytest-benchmark on the libraries that `manycell compare` has built.

    A run of the old library is saved, and a run of the new one is judged by it.
    """
    new_cell = project / CELL_FOLDER
    old_cell = get_old_checkout(project) / CELL_FOLDER

    with tempfile.TemporaryDirectory() as storage:
        pytest = [str(new_cell / "venv/bin/python"), "-m", "pytest", "test_speed.py"]
        pytest += ["--benchmark-max-time=0.25", f"--benchmark-storage={storage}"]
        run_with_library([*pytest, "--benchmark-save=old"], project, old_cell / "lib")
        compare_options = ["--benchmark-compare", "--benchmark-compare-fail=median:4%"]
        output = run_with_library([*pytest, *compare_options], project, new_cell / "lib")
    assert "Comparing against benchmarks from" in output, output

    slower_benchmarks = re.findall(r"test_speed\[(\S+)\] .* has failed", output)
    verdicts = []
    for kernel in KERNEL_TITLES:
        for benchmark in (f"{kernel}-same", f"{kernel}-more"):
            outcome = "slower" if benchmark in slower_benchmarks else "unchanged"
            verdicts.append(Verdict("pytest-benchmark", benchmark, outcome))
    return verdicts


def get_old_checkout(project: Path) -> Path:
    """Return the folder into which `manycell compare` checks out the revision."""
    return project / ".manycell/revision" / project.name


def run_with_library(command: list[str], project: Path, library_folder: Path) -> str:
    """Run a command whose tests load the library from this folder, and return all its output."""
    env = build_environment() | {"MANYCELL_LIB_DIR": str(library_folder)}
    process = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
    return process.stdout + process.stderr


def print_table(counts: Counter[Verdict]) -> None:
    """Print how often each tool was right and wrong about each kernel."""
    print_table_header(
        ["kernel", "tool"], ["false alarms", "5% slower: caught", "inconclusive", "missed"]
    )
    for kernel, title in KERNEL_TITLES.items():
        same = f"{kernel}-same"
        more = f"{kernel}-more"
        for tool in ("manycell", "pytest-benchmark"):
            false_alarms = counts[Verdict(tool, same, "slower")]
            caught = counts[Verdict(tool, more, "slower")]
            inconclusive = counts[Verdict(tool, more, "inconclusive")]
            missed = counts[Verdict(tool, more, "unchanged")]
            missed += counts[Verdict(tool, more, "faster")]
            print_table_row(title, tool, false_alarms, caught, inconclusive, missed)


if __name__ == "__main__":
    main()
