"""How often `manycell compare` is wrong, beside pytest-benchmark, while other work loads each core.

python benchmarks/alarms.py [RUNS]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from common import CMAKE, environment, write

# Each kernel has two forms. In the working tree, `more` does 5% more of the same work.
KERNELS = {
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
@pytest.mark.parametrize("kernel", {list(KERNELS)})
def test_speed(benchmark, kernel, form): assert benchmark(getattr(demo, kernel + "_" + form))
"""
MATRIX = "build: {ldflags: -pthread}\nsuites: {a: {kind: benchmark}}"
SECONDS = 2
Verdict = tuple[str, str, str]
"""A tool, a benchmark such as `memory-same`, and what the tool said of it."""


def output(command: str, project: Path, **env: str) -> str:
    done = subprocess.run(
        command.split(), cwd=project, env=environment() | env, capture_output=True
    )
    return (done.stdout + done.stderr * ("--json" not in command)).decode()


def of_manycell(project: Path) -> Iterator[Verdict]:
    answer = output(f"manycell compare HEAD --json --max-seconds {SECONDS}", project)
    for row in json.loads(answer)["comparisons"]:
        yield "manycell", row["id"].partition("[")[2][:-1], row["verdict"]


def of_pytest_benchmark(project: Path) -> Iterator[Verdict]:
    """One run of the libraries that `compare` has built is saved, and the other judged by it."""
    new = project / ".manycell/cells/linux-64-gcc"
    old = project / ".manycell/revision/tree" / new.relative_to(project)
    with tempfile.TemporaryDirectory() as storage:
        pytest = f"{new}/venv/bin/python -m pytest test_speed.py --benchmark-max-time=0.25 --benchmark-storage={storage}"
        output(f"{pytest} --benchmark-save=old", project, MANYCELL_LIB_DIR=f"{old}/lib")
        judging = "--benchmark-compare --benchmark-compare-fail=median:4%"
        said = output(f"{pytest} {judging}", project, MANYCELL_LIB_DIR=f"{new}/lib")
    assert "Comparing against benchmarks from" in said, said
    slower = re.findall(r"test_speed\[(\S+)\] .* has failed", said)
    for name in (f"{kernel}-{form}" for kernel in KERNELS for form in ("same", "more")):
        yield "pytest-benchmark", name, "slower" if name in slower else "unchanged"


def main() -> None:
    files = {
        "CMakeLists.txt": CMAKE,
        "demo.c": SOURCE.replace("PERCENT", "100"),
        "test_speed.py": TESTS,
    }
    verdicts = Counter[Verdict]()
    with tempfile.TemporaryDirectory() as top:
        project = write(Path(top), files | {"matrix.yaml": MATRIX})
        for words in ("init -q", "add .", "-c user.name=x -c user.email=x commit -qm x"):
            subprocess.run(["git", *words.split()], cwd=project, check=True)
        write(project, {"demo.c": SOURCE.replace("PERCENT", "105")})
        busy = [sys.executable, "-c", "while 1: pass"]
        load = [subprocess.Popen(busy) for _ in range(os.cpu_count() or 1)]
        try:
            for _ in range(int(sys.argv[1]) if sys.argv[1:] else 40):
                verdicts.update([*of_manycell(project), *of_pytest_benchmark(project)])
        finally:
            for process in load:
                process.kill()
    print("| kernel | tool | false alarms | 5% slower: caught | inconclusive | missed |")
    print("|---|---|--:|--:|--:|--:|")
    for kernel, title in KERNELS.items():
        for tool in ("manycell", "pytest-benchmark"):
            said = [
                verdicts[tool, f"{kernel}-more", word]
                for word in ("slower", "inconclusive", "unchanged", "faster")
            ]
            counts = verdicts[tool, f"{kernel}-same", "slower"], *said[:2], sum(said[2:])
            print(f"| {title} | {tool} | {' | '.join(map(str, counts))} |")


if __name__ == "__main__":
    main()
