"""Count how often `manycell compare` and pytest-benchmark are wrong, while each core is busy.

python benchmarks/alarms.py [RUNS]

Each kernel has three forms. `same` does the same work in the commit and in the working tree, so to
call it slower is a false alarm. In the working tree `more` does 5% more work, and `slight` 1%.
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
volatile int same = 100, more = 100 + 5 * IS_NEW, slight = 100 + IS_NEW;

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

#define FORM(name, form) unsigned name##_##form(void) { return name(form); }
#define FORMS(name) FORM(name, same) FORM(name, more) FORM(name, slight)
FORMS(compute) FORMS(memory) FORMS(threads) FORM(brief, same) FORM(brief, more)

/* One more round of the loop would be 2.5%. */
unsigned brief_slight(void) {
    if (IS_NEW) __asm__ volatile("nop; nop");
    return brief(same);
}
"""
TESTS = f"""
import ctypes, os, pytest
demo = ctypes.CDLL(os.path.join(os.environ["MANYCELL_LIB_DIR"], "libdemo.so"))
@pytest.mark.parametrize("form", ["same", "more", "slight"])
@pytest.mark.parametrize("kernel", {list(KERNEL_TITLES)})
def test_speed(benchmark, kernel, form): assert benchmark(getattr(demo, kernel + "_" + form))
"""
MATRIX = """
matrix: {include: [{os: linux}, {arch: aarch64}]}
build: {ldflags: -pthread}
suites: {a: {kind: benchmark}}
"""
MAX_SECONDS_PER_BENCHMARK = 2
NATIVE_CELL = "linux-64-gcc"
EMULATED_CELL = "linux-64-gcc-aarch64"
TESTS_BY_CELL = {NATIVE_CELL: "not slight", EMULATED_CELL: "compute"}
"""pytest's `-k` for each cell."""


class Verdict(NamedTuple):
    """What one tool has said of one benchmark."""

    tool: str
    cell: str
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
                for cell, tests in TESTS_BY_CELL.items():
                    counts.update(compare_with_manycell(project, cell, tests))
                    counts.update(compare_with_pytest_benchmark(project, cell, tests))
                counts.update(
                    compare_with_manycell(project, NATIVE_CELL, "not more", "--by", "instructions")
                )
    print_table(counts)


def write_project(project: Path) -> None:
    """Write and commit the project, and then give the forms their extra work."""
    files = {
        "CMakeLists.txt": CMAKE_LISTS,
        "demo.c": SOURCE.replace("IS_NEW", "0"),
        "test_speed.py": TESTS,
        "matrix.yaml": MATRIX,
    }
    write_files(project, files)
    commit_all_files(project)
    write_files(project, {"demo.c": SOURCE.replace("IS_NEW", "1")})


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


def compare_with_manycell(project: Path, cell: str, tests: str, *options: str) -> list[Verdict]:
    """Return the verdicts of one `manycell compare`."""
    command = ["manycell", "compare", "HEAD", cell, "--json", *options]
    command += ["--max-seconds", str(MAX_SECONDS_PER_BENCHMARK), "--", "-k", tests]
    process = subprocess.run(
        command, cwd=project, env=build_environment(), capture_output=True, text=True
    )
    tool = " ".join(["manycell", *options])
    verdicts = []
    for comparison in json.loads(process.stdout)["comparisons"]:
        # Example of an id: test_speed.py::test_speed[memory-same]
        benchmark = comparison["id"].partition("[")[2].removesuffix("]")
        verdicts.append(Verdict(tool, cell, benchmark, comparison["verdict"]))
    return verdicts


def compare_with_pytest_benchmark(project: Path, cell: str, tests: str) -> list[Verdict]:
    """Return the verdicts of pytest-benchmark on the libraries that `manycell compare` has built.

    A run of the old library is saved, and a run of the new one is judged by it.
    """
    new_cell = project / ".manycell/cells" / cell
    old_cell = get_old_cell_folder(project, cell)

    with tempfile.TemporaryDirectory() as storage:
        pytest = [str(new_cell / "venv/bin/python"), "-m", "pytest", "test_speed.py", "-k", tests]
        pytest += ["--benchmark-max-time=0.25", f"--benchmark-storage={storage}"]
        run_with_library([*pytest, "--benchmark-save=old"], project, old_cell / "lib")
        compare_options = ["--benchmark-compare", "--benchmark-compare-fail=median:4%"]
        output = run_with_library([*pytest, *compare_options], project, new_cell / "lib")
    assert "Comparing against benchmarks from" in output, output

    slower_benchmarks = re.findall(r"test_speed\[(\S+)\] .* has failed", output)
    verdicts = []
    for benchmark in set(re.findall(r"test_speed\[(\S+)\]", output)):
        outcome = "slower" if benchmark in slower_benchmarks else "unchanged"
        # With its limit of 4%, it is not asked to catch 1%.
        if not benchmark.endswith("slight"):
            verdicts.append(Verdict("pytest-benchmark", cell, benchmark, outcome))
    return verdicts


def get_old_cell_folder(project: Path, cell: str) -> Path:
    """Return the folder in which `manycell compare` builds a cell of the revision."""
    return project / ".manycell/revision/own" / project.name / ".manycell/cells" / cell


def run_with_library(command: list[str], project: Path, library_folder: Path) -> str:
    """Run a command whose tests load the library from this folder, and return all its output."""
    env = build_environment() | {"MANYCELL_LIB_DIR": str(library_folder)}
    process = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
    return process.stdout + process.stderr


def print_table(counts: Counter[Verdict]) -> None:
    """Print how often each tool was right and wrong about each kernel."""
    print_table_header(
        ["kernel", "tool"], ["false alarms", "5% more: caught", "inconclusive", "1% more: caught"]
    )
    rows = [(NATIVE_CELL, kernel, title) for kernel, title in KERNEL_TITLES.items()]
    rows.append((EMULATED_CELL, "compute", "compute-bound, under QEMU"))
    for cell, kernel, title in rows:
        for tool in ("manycell", "manycell --by instructions", "pytest-benchmark"):
            same, more, slight = (
                count_outcomes(counts, tool, cell, f"{kernel}-{form}")
                for form in ("same", "more", "slight")
            )
            if same:
                caught = [more["slower"], more["inconclusive"]] if more else ["", ""]
                caught.append(slight["slower"] if slight else "")
                print_table_row(title, tool, same["slower"], *caught)


def count_outcomes(counts: Counter[Verdict], tool: str, cell: str, benchmark: str) -> Counter[str]:
    """Return how often a tool has given each verdict on a benchmark."""
    wanted = (tool, cell, benchmark)
    return Counter({key.outcome: number for key, number in counts.items() if key[:3] == wanted})


if __name__ == "__main__":
    main()
