"""The recorded traces in recordings/, unpacked so that they can be read like fresh ones."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from msgspec.structs import replace
from samples import plan_in

from manycell.explain.traces.code import TracedCode
from manycell.explain.traces.pair import TracePair
from manycell.explain.traces.trace import Trace

RECORDINGS = Path(__file__).with_name("recordings")


class Recording:
    """The sources and the traces of one case of recordings/cases.yaml."""

    def __init__(self, name: str, folder: Path) -> None:
        with zipfile.ZipFile(RECORDINGS / f"{name}.zip") as archive:
            archive.extractall(folder)
        self.project = folder / "project"
        self.failing = self._read_traces(folder / "failing")
        self.passing = self._read_traces(folder / "passing")

    def _read_traces(self, build: Path) -> list[Trace]:
        if not build.exists():
            return []
        folders = replace(plan_in(self.project).folders, work=build)
        shutil.copytree(self.project, folders.project)
        for table in build.glob("sites/*.json"):
            table.write_text(table.read_text().replace("{project}", folders.project.as_posix()))
        target = json.loads((build / "target.json").read_text())
        code = TracedCode(folders, target["facts"])
        return [Trace(file, code, target["byte_order"]) for file in sorted(build.glob("*.trace"))]

    def make_pair(self) -> TracePair:
        return TracePair(self.failing[0], self.passing[0])

    def read_line(self, location: str) -> str:
        """Return the source text at FILE:LINE, or nothing for no location."""
        if not location:
            return ""
        file, line = location.split(":")
        return (self.project / file).read_text().splitlines()[int(line) - 1].strip()


@pytest.fixture
def load_recording(tmp_path):
    if tmp_path.drive:
        pytest.skip("traces are only made on POSIX hosts")
    return lambda name: Recording(name, tmp_path)
