import json
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from manycell import cli
from manycell.model.history import History
from manycell.provision import lock
from manycell.report.folder import ReportFolder
from manycell.system.errors import UsageError

STORED = Path(__file__).parents[1] / "format-1"


def without_additions(new, old):
    if isinstance(old, dict):
        return {key: without_additions(new[key], old[key]) for key in old}
    if isinstance(old, list):
        return [without_additions(*pair) for pair in zip(new, old, strict=True)]
    return new


def test_what_format_1_stored_opens_whole(tmp_path, monkeypatch):
    """These files stay as they are. A new format gets a folder of its own."""
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))
    before = json.loads(Path("results.json").read_text())
    assert cli.invoke(["report", "--reports", "."]) == 0
    after = json.loads(Path("results.json").read_text())
    assert without_additions(after["cells"], before["cells"]) == before["cells"]
    run = replace(ReportFolder(Path()).load(), started="2099")
    assert [past.cells[0].outcomes for past in History(STORED).read_other_runs(run)] == ["pf"]
    assert lock.read_lock(Path("matrix.lock")).hosts["linux-x86_64"].tools


@pytest.mark.parametrize(
    ("text", "advice"), [('{"format": 99}', "Upgrade"), ("{", "damaged"), (None, "Name a folder")]
)
def test_unreadable_results(tmp_path, text, advice):
    if text:
        (tmp_path / "results.json").write_text(text)
    with pytest.raises(UsageError, match=advice):
        ReportFolder(tmp_path).load()


def test_the_list_of_files_cannot_reach_outside(tmp_path):
    (tmp_path / "precious").write_text("x")
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports/manycell-files.txt").write_text("../precious\n")
    ReportFolder(tmp_path / "reports").clear()
    assert (tmp_path / "precious").exists()
