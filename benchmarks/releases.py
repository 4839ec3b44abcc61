"""Run `manycell init` and `manycell run`, untouched, on other people's releases. Print a table.

python benchmarks/releases.py FOLDER [--fresh [N]] [--only NAME]... [-- ARGUMENTS OF RUN]

corpus.py has the rule that chooses them. `--fresh` takes the next ten in its order, and `--fresh 2`
the ten after those. The last column says whether linux-64 has the verdict of the project's bare
commands, and the exit code is 1 if it has not.
"""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bare_commands import find_bare_verdict
from common import MANYCELL_COMMAND, print_table_row
from corpus import Corpus

from manycell.model.results import CellResult
from manycell.report.folder import ReportFolder

MAX_RUN_SECONDS = 600
MAX_REASON_LENGTH = 150
DEFAULT_CELL_COUNT = 5


class GroupSize(NamedTuple):
    """The number of releases that one build system, or Python, contributes."""

    in_corpus: int
    in_each_fresh_batch: int


GROUP_SIZES = {
    "autotools": GroupSize(in_corpus=6, in_each_fresh_batch=2),
    "cmake": GroupSize(in_corpus=5, in_each_fresh_batch=2),
    # The rule finds only four projects that use Meson.
    "meson": GroupSize(in_corpus=4, in_each_fresh_batch=0),
    "make": GroupSize(in_corpus=5, in_each_fresh_batch=2),
    "python": GroupSize(in_corpus=20, in_each_fresh_batch=4),
}


class Release(NamedTuple):
    """A project that has been chosen, and unpacked into the folder of its name."""

    group: str
    name: str


def main() -> None:
    """Print a row for each chosen release, with a column for each cell."""
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fresh", type=int, nargs="?", const=1, default=0)
    parser.add_argument("--only", action="append", help="a project, or a group such as cmake")
    parser.add_argument("arguments", nargs="*", help="by default the five cells of the table")
    options = parser.parse_intermixed_args()

    folder = options.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    differing_names = []
    for group, name in ensure_releases(folder, batch=options.fresh):
        if options.only and group not in options.only and name not in options.only:
            continue
        cell_results = try_release(folder / name, options.arguments)
        columns = list(map(describe_cell_result, cell_results)) or [f"no results; see {name}.log"]
        native = find_plain_cell(cell_results)
        if native:
            bare_verdict = find_bare_verdict(folder / name)
            is_same = bare_verdict == native.status
            columns.append("as bare" if is_same else f"DIFFERS: bare commands {bare_verdict}")
            if not is_same:
                differing_names.append(name)
        print_table_row(name, group, *columns)
    if differing_names:
        sys.exit(f"linux-64 has another verdict than the bare commands in: {differing_names}")


def find_plain_cell(cell_results: list[CellResult]) -> CellResult | None:
    """Return the result of the cell that is like the host, if it has run."""
    for cell_result in cell_results:
        if re.fullmatch(r"linux-64-gcc(-py[\d.]+)?", cell_result.id):
            return cell_result
    return None


def ensure_releases(folder: Path, batch: int) -> list[Release]:
    """Return the releases of a batch. Batch 0 is the corpus, and the others are the fresh ones.

    The choice is stored in the folder, so that later runs see the same releases.
    """
    choice_file = folder / ("corpus.json" if batch == 0 else f"fresh-{batch}.json")
    if not choice_file.exists():
        choice_file.write_text(json.dumps(fetch_releases(folder, batch)))
    return [Release(group, name) for group, name in json.loads(choice_file.read_text())]


def fetch_releases(folder: Path, batch: int) -> list[Release]:
    """Choose the releases of a batch, and unpack them into a folder."""
    corpus = Corpus(folder)
    releases = []
    for group, size in GROUP_SIZES.items():
        if group == "python":
            projects = corpus.fetch_python_projects()
        else:
            projects = corpus.fetch_native_projects(group)
        end = size.in_corpus + size.in_each_fresh_batch * batch
        start = 0 if batch == 0 else end - size.in_each_fresh_batch
        for project in islice(projects, start, end):
            releases.append(Release(group, project.name))
    return releases


def try_release(project: Path, run_arguments: list[str]) -> list[CellResult]:
    """Run `manycell init` and `manycell run` in a project, and return the cells' results."""
    results_file = project / "reports/results.json"
    results_file.unlink(missing_ok=True)
    (project / "matrix.yaml").unlink(missing_ok=True)

    log_file = project.with_name(f"{project.name}.log")
    with log_file.open("w") as log:
        subprocess.run([*MANYCELL_COMMAND, "init"], cwd=project, stdout=log, stderr=log)
        arguments = run_arguments or list_default_cell_ids(project)
        command = [*MANYCELL_COMMAND, "run", *arguments]
        with subprocess.Popen(command, cwd=project, stdout=log, stderr=log) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(MAX_RUN_SECONDS)
            # If manycell is still running, it now writes the results that it has.
            process.terminate()

    if not results_file.exists():
        return []
    return ReportFolder(results_file.parent).load().cells


def list_default_cell_ids(project: Path) -> list[str]:
    """Return the ids for linux-64, linux-32, two of windows-64 and s390x, which `init` lists first.

    They are looked up, because each includes the Python that `init` has chosen.
    """
    command = [*MANYCELL_COMMAND, "list"]
    process = subprocess.run(command, cwd=project, capture_output=True, text=True)
    return process.stdout.split()[:DEFAULT_CELL_COUNT]


def describe_cell_result(cell_result: CellResult) -> str:
    """Return the number of tests that have passed, and what went wrong if the cell has not."""
    outcome_counts = Counter(test.outcome for test in cell_result.tests)
    description = f"{outcome_counts['passed']:,}"
    if cell_result.status == "passed":
        return description
    if outcome_counts["not_run"]:
        description += f", and {outcome_counts['not_run']:,} not run"
    reason = cell_result.reason or ""
    description += f"; {cell_result.status}: {reason[:MAX_REASON_LENGTH]}"
    # A bare | would end the table's column.
    return description.replace("|", "\\|")


if __name__ == "__main__":
    main()
