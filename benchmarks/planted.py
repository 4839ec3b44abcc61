"""Plant each bug of planted.yaml, run `manycell explain` on it, and print a table and the score.

python benchmarks/planted.py FOLDER [--only NAME]... [--bugs FILE]

Each bug becomes a small project in FOLDER. real_bugs.py does the same with bugs of real releases.
"""

import argparse
import json
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path
from textwrap import indent
from typing import Literal, NamedTuple, TypedDict

import planted_templates as templates
import yaml
from common import MANYCELL_COMMAND, print_table_row, write_files

from manycell.model.results import CellResult
from manycell.report.folder import ReportFolder

BUG_MARKER = " /* BUG */"
LINE_TOLERANCE = 1
"""The number of lines by which a finding may miss the bug and still be right."""

Axes = dict[str, str | int]


class Bug(TypedDict, total=False):
    """An entry of planted.yaml."""

    kind: str
    fails: Axes
    """The axes of the cell that shows the bug."""
    passes: Axes
    """The axes of a cell that does not show it."""

    # It has `code`, and the body of a test in C (`check`) or Python (`pytest`).
    code: str
    check: str
    pytest: str
    system: str
    language: str


class Explanation(NamedTuple):
    """What `manycell explain` has said of a bug, and how long that took."""

    location: str
    """The `file:line` that was blamed, or "" if none was."""
    message: str
    seconds: float


def main() -> None:
    """Print a row for each bug, and then how often the line was right."""
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", action="append")
    parser.add_argument("--bugs", type=Path, default=Path(__file__).with_suffix(".yaml"))
    options = parser.parse_args()

    folder = options.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    verdict_counts: Counter[str] = Counter()
    for name, bug in yaml.safe_load(options.bugs.read_text()).items():
        if options.only and name not in options.only:
            continue
        verdict = try_bug(name, bug, folder)
        verdict_counts[verdict] += 1

    score = ", ".join(f"{count} {verdict}" for verdict, count in verdict_counts.items())
    print(f"Of {verdict_counts.total()}: {score}")


def try_bug(name: str, bug: Bug, folder: Path) -> str:
    """Plant a bug, have it explained, print its row, and return the verdict on the explanation."""
    project = folder / "planted" / name
    shutil.rmtree(project, ignore_errors=True)
    planted_location = write_small_project(bug, project)

    explanation = run_and_explain(project)
    verdict = judge_location(planted_location, explanation.location)
    print_table_row(
        name,
        bug["kind"],
        verdict,
        f"{explanation.seconds:.0f} s",
        planted_location,
        explanation.location,
        explanation.message,
    )
    return verdict


def write_small_project(bug: Bug, project: Path) -> str:
    """Write a small project around a bug's code, and return the bug's `file:line`."""
    build_system = bug.get("system", "cmake")
    is_python_package = build_system == "python"
    suffix = f".{bug.get('language', 'c')}"

    template = templates.BUILD_TEMPLATES[build_system]
    files = {}
    for name, text in template.files.items():
        files[name] = text.replace(templates.SUFFIX_PLACEHOLDER, suffix)

    source_name = f"src/lib{suffix}"
    source = templates.STANDARD_INCLUDES + bug["code"]
    if is_python_package:
        source = templates.PYTHON_INCLUDE + source + templates.PYTHON_MODULE_DEFINITION
    files[source_name] = source.replace(BUG_MARKER, "")

    if "check" in bug:
        suite_kind = template.suite_kind
        files[f"check{suffix}"] = render_c_test(bug["check"])
    else:
        suite_kind = "pytest"
        files["test_lib.py"] = render_python_test(bug["pytest"], is_package=is_python_package)

    matrix = {"matrix": {"include": list_cells(bug)}, "suites": {"tests": {"kind": suite_kind}}}
    files["matrix.yaml"] = json.dumps(matrix)
    write_files(project, files)
    return f"{source_name}:{find_line_number(source, BUG_MARKER)}"


def render_c_test(body: str) -> str:
    """Return a C program whose `main` has this body."""
    return templates.STANDARD_INCLUDES + "int main(void) {\n" + indent(body, "    ") + "}\n"


def render_python_test(body: str, *, is_package: bool) -> str:
    """Return a pytest file whose one test has this body, in which `lib` is the code under test."""
    load_statement = "import lib" if is_package else "lib = cell.load('lib')"
    return templates.PYTEST_FILE_START + indent(f"{load_statement}\n{body}", "    ")


def list_cells(bug: Bug) -> list[Axes]:
    """Return the cell that shows a bug, and then one that does not, unless they are the same."""
    default_axes: Axes = {"os": "linux"}
    failing_axes = default_axes | bug.get("fails", {})
    passing_axes = default_axes | bug.get("passes", {})
    if failing_axes == passing_axes:
        return [failing_axes]
    return [failing_axes, passing_axes]


def find_line_number(text: str, part: str) -> int:
    """Return the number of the line on which `part` first starts in a text."""
    text_before = text.partition(part)[0]
    return text_before.count("\n") + 1


def run_and_explain(project: Path) -> Explanation:
    """Run a project's cells, and return the explanation of the first test that fails."""
    subprocess.run([*MANYCELL_COMMAND, "run"], cwd=project, capture_output=True)
    cell_results = ReportFolder(project / "reports").load().cells
    failing_result, *other_results = cell_results
    test_id = find_first_failed_test_id(failing_result)
    if test_id is None or any(result.status != "passed" for result in other_results):
        reasons = [result.reason for result in cell_results]
        message = f"it does not fail as planned: {reasons}"
        return Explanation(location="", message=message, seconds=0)

    command = [*MANYCELL_COMMAND, "explain", failing_result.id, "--json", "--test", test_id]
    start_time = time.monotonic()
    with project.with_suffix(".log").open("w") as log:
        process = subprocess.run(command, cwd=project, stdout=subprocess.PIPE, stderr=log)
    seconds = time.monotonic() - start_time
    finding = json.loads(process.stdout)[0]
    return Explanation(location=finding["location"], message=finding["message"], seconds=seconds)


def find_first_failed_test_id(cell_result: CellResult) -> str | None:
    """Return the id of a cell's first test that has failed, crashed or timed out, if any has."""
    for test in cell_result.tests:
        if test.outcome in ("failed", "crashed", "timeout"):
            return test.id
    return None


def judge_location(planted_location: str, found_location: str) -> Literal["right", "wrong", "none"]:
    """Return whether the `file:line` that was found is that of the planted bug."""
    if not found_location:
        return "none"
    planted_file, planted_line = planted_location.split(":")
    found_file, found_line = found_location.split(":")
    distance = abs(int(planted_line) - int(found_line))
    if planted_file == found_file and distance <= LINE_TOLERANCE:
        return "right"
    return "wrong"


if __name__ == "__main__":
    main()
