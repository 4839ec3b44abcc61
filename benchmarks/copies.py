"""What the cells' copies cost, for a project with many files and for one with large data.

python benchmarks/copies.py [MANYCELL]...

Name the programs to compare; by default it is this environment's.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import measure, write

MATRIX = "matrix: {n: [1, 2, 3, 4]}\nsuites: {a: {command: t}}\n"
SOURCE = {"t.c": "int main(void) { return 0; }\n", "matrix.yaml": MATRIX}
BUILDS = {
    "CMake": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(t C)\nadd_executable(t t.c)\n"
    },
    "make": {"Makefile": "t: t.c\n"},
}
MANY_FILES = {f"cases/{n // 100}/{n}.txt": f"{n}\n" * 200 for n in range(20_000)}
RERUNS = 5


def add_large_data(project: Path) -> None:
    for number in range(4):
        (project / f"{number}.bin").write_bytes(os.urandom(1_000_000) * 500)


def commit(project: Path) -> None:
    who = ["-c", "user.name=a", "-c", "user.email=a@example.invalid", "-c", "gc.auto=0"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "a state"]):
        subprocess.run(["git", *who, *words], cwd=project, check=True)


def describe_costs(program: str, project: Path) -> str:
    subprocess.run([program, "clean"], cwd=project, check=True, stdout=subprocess.DEVNULL)
    first = measure(f"{program} run", project).seconds
    again = statistics.median(measure(f"{program} run", project).seconds for _ in range(RERUNS))
    size = int(subprocess.check_output(["du", "-sB1", project / ".manycell"]).split()[0])
    return f"{first:.1f} s | {again:.2f} s | {size / 1e6:,.0f} MB"


def main() -> None:
    print("| project | program | first run | rerun | `.manycell/` |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as top:
        projects = {}
        for system, files in BUILDS.items():
            project = write(Path(top, system), SOURCE | files | MANY_FILES)
            commit(project)
            projects[f"20,000 files in git, {system}"] = project
        projects["2 GB of data, make"] = write(Path(top, "data"), SOURCE | BUILDS["make"])
        add_large_data(Path(top, "data"))
        for name, project in projects.items():
            for program in sys.argv[1:] or ["manycell"]:
                print(f"| {name} | {program} | {describe_costs(program, project)} |", flush=True)


if __name__ == "__main__":
    main()
