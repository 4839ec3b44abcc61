"""How each runtime's programs find and preload shared libraries."""

from pathlib import Path

import pytest

from manycell.artifacts.headers import make_program_signature
from manycell.platforms.platform import PLATFORMS
from manycell.runtimes import loader
from manycell.runtimes.crashes import CrashSupport
from manycell.runtimes.loader import Loader, find_library
from manycell.runtimes.qemu.runtime import QemuLoader
from manycell.runtimes.wine.runtime import WineLoader

LINUX = PLATFORMS["linux", "x86", 64]
LINUX_32 = PLATFORMS["linux", "x86", 32]
WINDOWS = PLATFORMS["windows", "x86", 64]


def write_binary(file, platform):
    """Write a file that has only the first bytes of a platform's binaries."""
    signature, _ = make_program_signature(platform)
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(signature)
    return file


def test_the_search_passes_over_other_platforms_and_missing_folders(tmp_path):
    narrow = write_binary(tmp_path / "lib32/libz.so.1", LINUX_32)
    wide = write_binary(tmp_path / "lib64/libz.so.1", LINUX)
    folders = [tmp_path / "missing", narrow.parent, wide.parent]
    assert find_library("libz.so.1", folders, LINUX) == wide
    assert find_library("@rpath/libz.so.1", folders, LINUX_32) == narrow
    assert find_library("libm.so.6", folders, LINUX) is None


def test_an_absolute_name_is_not_searched_for(tmp_path):
    library = write_binary(tmp_path / "libz.so.1", LINUX)
    assert find_library(str(library), [], LINUX) == library
    assert find_library("/nowhere/libz.so.1", [tmp_path], LINUX) is None


def test_wines_own_zlib_does_not_count_as_a_part_of_windows(tmp_path):
    write_binary(tmp_path / "kernel32.dll", WINDOWS)
    write_binary(tmp_path / "zlib1.dll", WINDOWS)
    wine_loader = WineLoader(WINDOWS, (tmp_path,))
    assert wine_loader.has_library("KERNEL32.dll")
    assert not wine_loader.has_library("ZLIB1.dll")


def test_added_folders_come_first():
    env = {"LD_LIBRARY_PATH": "/old", "WINEPATH": "C:\\old"}
    Loader(LINUX).add_folders(env, [Path("/a"), Path("/b")])
    WineLoader(WINDOWS).add_folders(env, [Path("/a/b")])
    assert env == {"LD_LIBRARY_PATH": "/a:/b:/old", "WINEPATH": "Z:\\a\\b;C:\\old"}


@pytest.mark.parametrize(("name", "is_added"), [("libmine.so.1", True), ("libhost.so.1", False)])
def test_a_private_folder_must_not_hide_a_library_of_the_host(
    monkeypatch, tmp_path, name, is_added
):
    listing = "1 libs found in cache\n\tlibhost.so.1 (libc6,x86-64) => /opt/libhost.so.1"
    monkeypatch.setattr(loader, "_read_loader_cache", lambda: listing)
    write_binary(tmp_path / name, LINUX)
    env = {}
    Loader(LINUX, private_folder=tmp_path).add_folders(env, [tmp_path])
    assert ("LD_LIBRARY_PATH" in env) == is_added


def test_a_library_with_a_space_in_its_path_is_preloaded_by_name():
    files = [Path("/a/liba.so"), Path("/my dir/libb.so")]
    assert Loader(LINUX).list_preload_variables(files, {"LD_LIBRARY_PATH": "/old"}) == {
        "LD_LIBRARY_PATH": "/my dir:/old",
        "LD_PRELOAD": "/a/liba.so:libb.so",
    }


def test_under_qemu_only_the_emulated_program_preloads():
    variables = QemuLoader(LINUX).list_preload_variables([Path("/a/liba.so")], {})
    assert variables == {"QEMU_SET_ENV": "LD_PRELOAD=/a/liba.so"}


@pytest.mark.parametrize(
    ("helper", "added"),
    [
        (None, {}),
        (Path("/a/h.so"), {"LD_PRELOAD": "/a/h.so", "MANYCELL_CRASH_NOTES": "/notes"}),
        (
            Path("/my dir/h.so"),
            {"LD_PRELOAD": "h.so", "LD_LIBRARY_PATH": "/my dir", "MANYCELL_CRASH_NOTES": "/notes"},
        ),
    ],
)
def test_the_helper_for_stacks_is_preloaded(helper, added):
    env = CrashSupport().enable_stacks({"A": "1"}, Loader(LINUX), lambda: helper, Path("/notes"))
    assert env == {"A": "1", **added}
