"""How often `manycell compare` is wrong, on a machine that other work keeps busy.

python benchmarks/alarms.py [RUNS]
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from common import CMAKE, environment, write

SOURCE = """
static unsigned spin(int n) {{ unsigned x = 3; while (n--) x = x * x + 7; return x | 1; }}
volatile int usual = 100000, changed = {};
unsigned same(void) {{ return spin(usual); }}
unsigned more(void) {{ return spin(changed); }}
"""
TESTS = """
import pytest
@pytest.mark.parametrize("name", ["same", "more"])
def test_speed(benchmark, cell, name): assert benchmark(getattr(cell.load("demo"), name))
"""


def main() -> None:
    files = {"CMakeLists.txt": CMAKE, "demo.c": SOURCE.format(100_000), "test_speed.py": TESTS}
    verdicts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as top:
        project = write(Path(top), files | {"matrix.yaml": "suites: {a: {kind: benchmark}}"})
        for words in ("init -q", "add .", "-c user.name=x -c user.email=x commit -qm x"):
            subprocess.run(["git", *words.split()], cwd=project, check=True)
        write(project, {"demo.c": SOURCE.format(110_000)})
        load = [
            subprocess.Popen([sys.executable, "-c", "while 1: pass"])
            for _ in range(os.cpu_count() or 1)
        ]
        try:
            for _ in range(int(sys.argv[1]) if sys.argv[1:] else 40):
                command = ["manycell", "compare", "HEAD", "--json"]
                done = subprocess.run(command, cwd=project, env=environment(), capture_output=True)
                verdicts.update(
                    (row["id"][-5:-1], row["verdict"])
                    for row in json.loads(done.stdout)["comparisons"]
                )
        finally:
            for process in load:
                process.kill()
    for (name, verdict), count in sorted(verdicts.items()):
        print(f"{'the same work' if name == 'same' else '10% more work'}: {verdict} {count} times")


if __name__ == "__main__":
    main()
