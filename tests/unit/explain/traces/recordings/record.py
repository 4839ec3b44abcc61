"""Record the traces of the programs in cases.yaml again.

    python tests/unit/explain/traces/recordings/record.py [CASE]...

That is needed after a change to the format of traces or of site tables. It runs `manycell explain`
on each program, and keeps the traces that this reads. Each CASE.zip holds:

    project/               the program's sources
    failing/, passing/     one folder for each traced build, with
        target.json        its byte order and its facts
        sites/N.json       its site tables, with {project} in the place of the sources' folder
        1.trace, 2.trace   its runs, in their order
"""

import contextlib
import json
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import yaml

from manycell import cli
from manycell.explain import cells, locating, tracing
from manycell.explain.traces.pair import TracePair
from manycell.explain.traces.trace import Trace

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[4] / "benchmarks"))
import planted  # noqa: E402

MAX_EVENTS = 10_000
"""A longer trace is not kept."""
EVENT_BYTES = 32
HEADER_BYTES = 98_344


class Recorder:
    """Stands between `explain` and the classes that read traces, and keeps what they are given."""

    def __init__(self):
        self.files_by_build = {}
        self.builds_by_trace = {}
        self.passing_build = None

    def read_trace(self, file, code, byte_order):
        trace = Trace(file, code, byte_order)
        build = file.parent
        self.builds_by_trace[id(trace)] = build
        if build not in self.files_by_build:
            self.files_by_build[build] = describe_build(build, code, byte_order)
        files = self.files_by_build[build]
        if len(trace) <= MAX_EVENTS:
            number = sum(name.endswith(".trace") for name in files) + 1
            with file.open("rb") as stream:
                files[f"{number}.trace"] = stream.read(HEADER_BYTES + EVENT_BYTES * len(trace))
        return trace

    def pair_traces(self, failing, passing):
        self.passing_build = self.builds_by_trace[id(passing)]
        return TracePair(failing, passing)


def describe_build(build, code, byte_order):
    """Return the files that a reader of a build's traces needs, by their names."""
    facts = {"pointer_bits": 8 * code.pointer_bytes, "char_signed": code.char_signed}
    files = {"target.json": json.dumps({"byte_order": byte_order, "facts": facts})}
    (build_file,) = build.glob("src/**/CMakeLists.txt")
    for table in build.glob("sites/*.json"):
        text = table.read_text().replace(str(build_file.parent), "{project}")
        assert '"/' not in text, "a site table has a path of this machine"
        files[f"sites/{table.name}"] = text
    return files


def record_case(name, case, project):
    planted.write_small_project(case, project)
    files = {}
    for source in project.rglob("*.c"):
        files[f"project/{source.relative_to(project)}"] = source.read_text()

    recorder = Recorder()
    with (
        contextlib.chdir(project),
        mock.patch.object(tracing, "Trace", recorder.read_trace),
        mock.patch.object(tracing, "TracePair", recorder.pair_traces),
    ):
        cli.invoke(["run", "--explain"])
    assert recorder.files_by_build, f"{name} was not traced"
    for build, build_files in recorder.files_by_build.items():
        side = "passing" if build == recorder.passing_build else "failing"
        for file_name, content in build_files.items():
            files[f"{side}/{file_name}"] = content

    with zipfile.ZipFile(HERE / f"{name}.zip", "w") as archive:
        for file_name in sorted(files):
            archive.writestr(zipfile.ZipInfo(file_name), files[file_name], zipfile.ZIP_DEFLATED)


def main():
    cases = yaml.safe_load((HERE / "cases.yaml").read_text())
    # Only the cells that a case names are to run.
    cells.MAX_ADDED_CELLS = 0
    locating.list_cells_to_compare = lambda known: cells.list_cells_to_compare(known)[:1]
    for name in sys.argv[1:] or cases:
        with tempfile.TemporaryDirectory() as folder:
            record_case(name, cases[name], Path(folder).resolve() / "project")


if __name__ == "__main__":
    main()
