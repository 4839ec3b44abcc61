import os
import shutil

from samples import matrix, write

from manycell.pipeline.plan import Options, Plan
from manycell.schedulers.cluster import sources


def test_a_workers_copy_follows_links_modes_and_removals(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYCELL_CACHE", str(tmp_path / "cache"))
    root = write(tmp_path / "project", {"one/v.h": "1", "two/v.h": "2", "go.sh": ""})
    read, copy = matrix("{}"), tmp_path / "copy"
    plan = Plan(read.cells[0], read.settings(read.cells[0]), str(root / "matrix.yaml"), Options())

    def send():
        snapshot, files = sources.take([plan])
        sources.keep({content: file.read_bytes() for content, file in files.items()})
        sources.lay_out(snapshot, copy)
        return (copy / "now/v.h").read_text(), os.access(copy / "go.sh", os.X_OK)

    (root / "now").symlink_to("one")
    assert send() == ("1", False)
    (root / "now").unlink()
    (root / "now").symlink_to("two")
    (root / "go.sh").chmod(0o755)
    shutil.rmtree(root / "one")
    assert send() == ("2", True)
    assert sorted(os.listdir(copy)) == ["go.sh", "now", "two"]
