import os
import shutil

from samples import commit, plan_in, updated_copy, write

from manycell.schedulers.cluster import sources


def send(plan, folder):
    """The plan as a worker has it."""
    shipments, files = sources.pack([plan])
    sources.keep({content: file.read_bytes() for content, file in files.items()})
    return sources.unpack(shipments[plan.id], sources.without_files(plan), folder)


def test_a_workers_copy_follows_links_modes_and_removals(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYCELL_CACHE", str(tmp_path / "cache"))
    root = write(tmp_path / "project", {"one/v.h": "1", "two/v.h": "2", "go.sh": ""})

    def look():
        copy = updated_copy(send(plan_in(root), tmp_path / "worker"))
        copy.save()
        folder = copy.folders.project
        text = (folder / "now/v.h").read_text()
        return text, os.access(folder / "go.sh", os.X_OK), (folder / "one").exists()

    (root / "now").symlink_to("one")
    assert look() == ("1", False, True)
    (root / "now").unlink()
    (root / "now").symlink_to("two")
    (root / "go.sh").chmod(0o755)
    shutil.rmtree(root / "one")
    assert look() == ("2", True, False)


def test_a_worker_gets_the_root_without_what_git_ignores(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYCELL_CACHE", str(tmp_path / "cache"))
    files = {".gitignore": "*.env", "app/a.env": "secret", "app/t.c": "", "common/u.c": ""}
    top = commit(tmp_path / "top", files)
    folders = updated_copy(send(plan_in(top / "app"), tmp_path / "worker")).folders
    assert (folders.project / "../common/u.c").exists()
    assert not [
        file for file in (tmp_path / "cache").rglob("*/*/*") if file.read_text() == "secret"
    ]
    assert folders.with_users_paths(f"{folders.project}/t.c") == f"{top}/app/t.c"
