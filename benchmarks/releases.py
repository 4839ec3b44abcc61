"""Run `manycell init` and `manycell run`, untouched, on other people's releases. Print a table.

python benchmarks/releases.py FOLDER [--fresh [N]] [--only NAME]... [-- ARGUMENTS OF RUN]

corpus.py has the rule that chooses them. `--fresh` takes the next ten in its order, and `--fresh 2`
the ten after those.
"""

import argparse
import json
import subprocess
import sys
from contextlib import suppress
from itertools import islice
from pathlib import Path

from corpus import GROUPS, Corpus

LONGEST_SECONDS = 600
MANYCELL = [sys.executable, "-Pm", "manycell"]
# For each group, how many the corpus has, and how many fresh ones follow. Meson has only four.
COUNTS = dict(zip(GROUPS, [(6, 2), (5, 2), (4, 0), (5, 2)], strict=True)) | {"python": (20, 4)}


def choose(folder: Path, fresh: int) -> list[tuple[str, str]]:
    """Kept in the folder, so that later runs see the same releases."""
    if not (file := folder / (f"fresh-{fresh}.json" if fresh else "corpus.json")).exists():
        corpus = Corpus(folder)
        chosen = []
        for group, (count, more) in COUNTS.items():
            projects = corpus.python() if group == "python" else corpus.native(group)
            places = (count + more * (fresh - 1), count + more * fresh) if fresh else (0, count)
            chosen += [(group, project.name) for project in islice(projects, *places)]
        file.write_text(json.dumps(chosen))
    return json.loads(file.read_text())


def describe(cell: dict) -> str:
    passed = sum(test["outcome"] == "passed" for test in cell["tests"])
    if cell["status"] == "passed":
        return f"{passed:,}"
    left = sum(test["outcome"] == "not_run" for test in cell["tests"])
    counts = f"{passed:,}" + f", and {left:,} not run" * bool(left)
    return f"{counts}; {cell['status']}: {cell['reason'][:150]}".replace("|", "\\|")


def first_cells(project: Path) -> list[str]:
    """linux-64, linux-32, windows-64 and s390x, each with the Python that `init` gave it."""
    listed = subprocess.run([*MANYCELL, "list"], cwd=project, capture_output=True, check=False)
    return listed.stdout.decode().split()[:4]


def try_out(project: Path, arguments: list[str]) -> list[str]:
    for name in ("matrix.yaml", "reports/results.json"):
        (project / name).unlink(missing_ok=True)
    with project.with_name(f"{project.name}.log").open("w") as log:
        subprocess.run([*MANYCELL, "init"], cwd=project, stdout=log, stderr=log, check=False)
        command = [*MANYCELL, "run", *(arguments or first_cells(project))]
        with subprocess.Popen(command, cwd=project, stdout=log, stderr=log) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(LONGEST_SECONDS)
            # It then writes the results that it has.
            process.terminate()
    if not (results := project / "reports/results.json").exists():
        return [f"no results; see {log.name}"]
    return list(map(describe, json.loads(results.read_bytes())["cells"]))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fresh", type=int, nargs="?", const=1, default=0)
    parser.add_argument("--only", action="append", help="a project, or a group such as cmake")
    parser.add_argument("arguments", nargs="*", help="by default the four cells of the table")
    options = parser.parse_intermixed_args()
    (folder := options.folder.absolute()).mkdir(parents=True, exist_ok=True)
    for group, name in choose(folder, options.fresh):
        if not options.only or {group, name} & set(options.only):
            cells = try_out(folder / name, options.arguments)
            print(f"| {name} | {group} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
