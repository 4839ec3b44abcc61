import zipfile
from pathlib import Path

import psutil
from samples import plan_in, write

from manycell.pipeline.secrets import delete_files_with_secrets

SECRET = "made-up-value"


def list_files(folder):
    return sorted(
        file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()
    )


def test_only_the_files_that_may_hold_a_secret_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    plan = plan_in(tmp_path, "pass_env: TOKEN")
    files = {
        "build/a.o": f"x{SECRET}x",
        "build/b.o": "x",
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
