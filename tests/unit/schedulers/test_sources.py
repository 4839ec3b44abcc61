"""These tests check that a project's files arrive on a Dask worker as the user has them."""

import os
import shutil

import pytest
from samples import commit, plan_in, updated_copy, write

from manycell.schedulers.cluster import sources


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    """Give the worker an empty cache."""
    folder = tmp_path / "cache"
    monkeypatch.setenv("MANYCELL_CACHE", str(folder))
    return folder


def send_to_worker(project_folder, worker_folder):
    """Pack and unpack a project, and return the folders of a cell's copy of it on the worker."""
    plan = plan_in(project_folder)
    packed = sources.pack_sources([plan])
    for content_hash, file in packed.files_by_hash.items():
        sources.store_contents({content_hash: file.read_bytes()})
    shipment = packed.shipments[plan.id]
    workers_plan = sources.unpack_shipment(shipment, sources.strip_snapshot(plan), worker_folder)
    copy = updated_copy(workers_plan)
    copy.save()
    return copy.folders


def test_a_workers_copy_follows_links_modes_and_removals(tmp_path):
    root = write(tmp_path / "project", {"one/v.h": "1", "two/v.h": "2", "go.sh": ""})
    (root / "now").symlink_to("one")

    first_copy = send_to_worker(root, tmp_path / "worker").project
    assert (first_copy / "now/v.h").read_text() == "1"
    assert not os.access(first_copy / "go.sh", os.X_OK)
    assert (first_copy / "one").exists()

    (root / "now").unlink()
    (root / "now").symlink_to("two")
    (root / "go.sh").chmod(0o755)
    shutil.rmtree(root / "one")

    second_copy = send_to_worker(root, tmp_path / "worker").project
    assert (second_copy / "now/v.h").read_text() == "2"
    assert os.access(second_copy / "go.sh", os.X_OK)
    assert not (second_copy / "one").exists()


def test_a_worker_gets_the_root_without_what_git_ignores(tmp_path, cache_folder):
    files = {".gitignore": "*.env", "app/a.env": "secret", "app/t.c": "", "common/u.c": ""}
    top = commit(tmp_path / "top", files)

    folders = send_to_worker(top / "app", tmp_path / "worker")

    assert (folders.project / "../common/u.c").exists()
    stored_contents = [file.read_text() for file in cache_folder.rglob("*/*/*")]
    assert "secret" not in stored_contents
    assert folders.translate_to_users_paths(f"{folders.project}/t.c") == f"{top}/app/t.c"
