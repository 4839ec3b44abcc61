"""A cell's clone of the first prefix, and its scripts. A shell script stands in for Wine."""

import subprocess
from pathlib import Path

import pytest
from samples import write

from manycell.platforms.platform import PLATFORMS
from manycell.runtimes.wine import cell_folder
from manycell.runtimes.wine import runtime as wine_runtime
from manycell.runtimes.wine.installation import WineInstallation
from manycell.system.folders import COMPLETION_MARKER

WINDOWS = PLATFORMS["windows", "x86", 64]
SYSTEM32 = "drive_c/windows/system32"
FILES = {
    "debian/usr/lib/wine/wine64": '#!/bin/sh\necho "$@"; echo "$WINEPREFIX"; echo "$WINEDLLOVERRIDES"',
    "debian/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/ntdll.dll": "",
    f"first/{COMPLETION_MARKER}": "",
    "first/prefix/dosdevices/c:/file": "",
    "first/prefix/user.reg": "first",
    "first/prefix/system.reg": "first",
    f"first/prefix/{SYSTEM32}/kernel32.dll": "Wine's",
    f"first/prefix/{SYSTEM32}/ucrtbase.dll": "Wine's",
    "dlls/ucrtbase.dll": "extra",
    "dlls/bcryptprimitives.dll": "extra",
}


@pytest.fixture
def folder(tmp_path):
    """A cell's folder for Wine."""
    write(tmp_path, FILES)
    documents = tmp_path / "first/prefix/drive_c/users/me/Documents"
    documents.parent.mkdir(parents=True)
    documents.symlink_to(tmp_path / "dlls")
    wine = WineInstallation(root=tmp_path / "debian", bits=64)
    wine.loader.chmod(0o755)
    cell_folder.ensure_cell_folder(
        tmp_path / "cell", WINDOWS, wine, tmp_path / "first/prefix", list(tmp_path.glob("dlls/*"))
    )
    return tmp_path / "cell"


def test_the_clone_shares_the_dlls_and_has_its_own_registry(folder, tmp_path):
    clone = folder / "prefix"
    first = tmp_path / "first/prefix"
    assert (clone / SYSTEM32 / "kernel32.dll").samefile(first / SYSTEM32 / "kernel32.dll")
    assert not (clone / "user.reg").samefile(first / "user.reg")


def test_a_dll_that_replaces_wines_leaves_the_first_prefix_as_it_is(folder, tmp_path):
    assert (folder / "prefix" / SYSTEM32 / "bcryptprimitives.dll").read_text() == "extra"
    assert (folder / "prefix" / SYSTEM32 / "ucrtbase.dll").read_text() == "extra"
    assert (tmp_path / "first/prefix" / SYSTEM32 / "ucrtbase.dll").read_text() == "Wine's"


def test_a_reset_undoes_what_tests_wrote_and_leaves_no_link_out_of_the_prefix(folder, tmp_path):
    prefix = write(folder / "prefix", {"user.reg": "changed", "drive_c/users/me/notes": ""})
    cell_folder.reset_user_files(prefix, tmp_path / "first/prefix")
    home = prefix / "drive_c/users/me"
    assert list(home.rglob("*")) == [home / "Documents"]
    assert not (home / "Documents").is_symlink()
    assert (prefix / "user.reg").read_text() == "first"


def test_the_handler_starts_a_program_by_its_name_with_exe(folder, tmp_path):
    write(tmp_path, {"check.exe": "MZ"})
    (tmp_path / "check").symlink_to("check.exe")
    command = [folder / "handler", tmp_path / "check", "its name", "x"]
    arguments, prefix, _ = subprocess.check_output(command, text=True).splitlines()
    assert arguments == f"{tmp_path}/check.exe x"
    assert prefix == str(folder / "prefix")


@pytest.mark.parametrize(("env", "is_off"), [({}, True), ({"MANYCELL_WINEDBG": "1"}, False)])
def test_wines_debugger_is_off_unless_stacks_are_wanted(folder, env, is_off):
    output = subprocess.check_output([folder / "wine"], env=env, text=True)
    assert ("winedbg.exe=d" in output) == is_off


@pytest.mark.parametrize(
    ("path", "is_wines"),
    [("wine/prefix/system.reg", True), ("wine/prefix/drive_c/users/me/a", False), ("tmp/a", False)],
)
def test_wines_own_files_are_told_from_those_of_tests(path, is_wines):
    assert wine_runtime.is_wine_file(Path(path)) == is_wines
