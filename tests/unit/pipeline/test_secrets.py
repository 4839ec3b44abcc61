import zipfile
from pathlib import Path

import psutil
import pytest
from samples import plan_in, write

from manycell import cli
from manycell.pipeline.secrets import sweep_secrets_afterwards
from manycell.pipeline.unswept import UnsweptFolder, delete_unswept_folders
from manycell.system.folders import ensure_folder, is_folder_complete
from manycell.system.locks import hold_lock_if_free

SECRET = "made-up-value"


def delete_files_with_secrets(plan):
    with sweep_secrets_afterwards(plan, plan.matrix_folder / ".manycell/locks" / plan.id):
        pass


def list_files(folder):
    return sorted(
        file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()
    )


def test_only_the_files_that_may_hold_a_secret_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    plan = plan_in(tmp_path, "pass_env: TOKEN")
    files = {
        "build/a.o": f"x{SECRET}x",
        "build/b.o": f"\0{SECRET[:8]}",
        "build/test.log": f"{SECRET[:8]}...",
        "build/empty": "",
        "tmp/a": "",
        "venv/a": SECRET,
    }
    write(plan.work, files)
    delete_files_with_secrets(plan)
    assert list_files(plan.work) == ["build/b.o", "build/empty", "venv/a"]


def write_wheel_with_secret(plan):
    plan.folders.build_tree.mkdir(parents=True)
    with zipfile.ZipFile(plan.folders.build_tree / "a.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("a.py", SECRET * 10)


def test_a_wheel_with_a_secret_is_deleted_with_the_virtualenv(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    plan = plan_in(tmp_path, "pass_env: TOKEN")
    write(plan.work, {"venv/a": ""})
    write_wheel_with_secret(plan)
    delete_files_with_secrets(plan)
    assert list_files(plan.work) == []


def test_the_wheel_is_deleted_also_where_an_open_file_cannot_be(tmp_path, monkeypatch):
    unlink = Path.unlink

    def unlink_as_on_windows(path, missing_ok=False):
        if str(path) in [file.path for file in psutil.Process().open_files()]:
            raise PermissionError(path)
        unlink(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", unlink_as_on_windows)
    monkeypatch.setenv("TOKEN", SECRET)
    plan = plan_in(tmp_path, "pass_env: TOKEN")
    write_wheel_with_secret(plan)
    delete_files_with_secrets(plan)
    assert list_files(plan.work) == []


def test_a_variable_that_every_cell_sees_is_no_secret(tmp_path, monkeypatch):
    plan = plan_in(tmp_path, "pass_env: PATH")
    monkeypatch.setenv("PATH", SECRET)
    write(plan.work, {"tmp/a": SECRET})
    delete_files_with_secrets(plan)
    assert list_files(plan.work) == ["tmp/a"]


def test_an_ordinary_value_deletes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("VERBOSE", "true")
    plan = plan_in(tmp_path, "pass_env: VERBOSE")
    write(plan.work, {"build/state": "true"})
    delete_files_with_secrets(plan)
    assert list_files(plan.work) == ["build/state"]


def test_a_source_that_happens_to_have_a_piece_stays(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE", "postgres://me:pw@localhost/db")
    write(tmp_path, {"a.c": "localhost"})
    plan = plan_in(tmp_path, "pass_env: DATABASE")
    write(plan.folders.project, {"a.c": "localhost", "a.log": "pw@localhost"})
    delete_files_with_secrets(plan)
    assert list_files(plan.folders.project) == ["a.c"]


def test_a_folder_that_loses_a_file_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    plan = plan_in(tmp_path, "pass_env: TOKEN")
    stubs = ensure_folder(plan.work / "stubs", "key", lambda new: write(new, {"bin/cc": SECRET}))
    delete_files_with_secrets(plan)
    assert not is_folder_complete(stubs, "key")


def mark_as_killed(plan):
    root = plan.matrix_folder / ".manycell"
    unswept = UnsweptFolder(root, plan.work, root / "locks" / plan.id)
    write(plan.work, {"build/a.o": SECRET})
    unswept.mark()
    return unswept


def test_the_next_command_deletes_what_a_killed_one_has_left(tmp_path):
    plan = plan_in(tmp_path)
    unswept = mark_as_killed(plan)
    with hold_lock_if_free(unswept.lock_file):
        assert cli.invoke(["list", "-c", str(tmp_path)]) == 0
    assert plan.work.exists()
    assert cli.invoke(["list", "-c", str(tmp_path)]) == 0
    assert not plan.work.exists()
    assert not unswept.is_marked


def test_a_cell_does_not_start_in_the_folder_that_a_killed_run_has_left(tmp_path):
    plan = plan_in(tmp_path)
    with sweep_secrets_afterwards(plan, mark_as_killed(plan).lock_file):
        assert not plan.work.exists()


@pytest.mark.parametrize("name", ["../mine", "link/a"])
def test_a_mark_deletes_nothing_outside_the_work_folder(tmp_path, name):
    write(tmp_path, {"mine/a": ""})
    root = tmp_path / ".manycell"
    UnsweptFolder(root, root / name, root / "lock").mark()
    (root / "link").symlink_to(tmp_path / "mine")
    delete_unswept_folders(root)
    assert (tmp_path / "mine/a").exists()


def test_a_secret_that_a_test_has_put_into_the_virtualenv_is_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    plan = plan_in(tmp_path, "pass_env: TOKEN")
    write(plan.work, {"venv/pyvenv.cfg": "", "venv/lib/auth.cfg": SECRET})
    delete_files_with_secrets(plan)
    assert list_files(plan.work) == ["venv/pyvenv.cfg"]
