"""The folder `wine` of a cell: its own prefix, and the scripts that start programs in it.

Beside `prefix` and the scripts `wine` and `wineserver` of the installation, it holds:

- `run`, the emulator, which takes a program and its arguments;
- `handler`, for binfmt_misc or the exec hook, which also takes the name that it was called by;
- `stay-awake`, which keeps Wine running until it is killed.
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from manycell.platforms.platform import Platform
from manycell.runtimes.host_bypass import make_host_bypass
from manycell.runtimes.wine.installation import WineInstallation
from manycell.system.files import remove_path, write_atomic
from manycell.system.folders import COMPLETION_MARKER, ensure_folder
from manycell.system.keys import compute_key, identify_file
from manycell.system.scripts import UnquotedWord, make_wrapper_script, quote_command

_USERS_FOLDER = "drive_c/users"
# With the server and Wine's services up, a program starts in a seventh of the time. The script
# creates the file `awake` once they are.
_STAY_AWAKE_SCRIPT = """#!/bin/sh
./wineserver -p && ./wine cmd /c exit && : > awake && exec sleep 2147483647
"""
# Otherwise the services that a program starts would hold its output open for seconds after its end.
_START_SERVICES = """! {server} -p < /dev/null > /dev/null 2>&1 ||
    {wine} cmd /c exit < /dev/null > /dev/null 2>&1"""
# These lines drop the name that a program was called by, and prefer its name with `.exe`.
_ADD_EXE_SUFFIX = """mc_program=$1; shift 2
[ ! "$mc_program" -ef "$mc_program.exe" ] || mc_program=$mc_program.exe"""


def ensure_cell_folder(
    folder: Path,
    platform: Platform,
    wine: WineInstallation,
    first_prefix: Path,
    system_dlls: Sequence[Path],
) -> None:
    """Fill a cell's folder for Wine, unless an earlier run has done so with the same files.

    `system_dlls` are added to Wine's own, or replace those of their names.
    """
    run_script = _make_run_script(folder, platform)
    handler_script = make_wrapper_script(
        [folder / "run", UnquotedWord('"$mc_program"')], before=_ADD_EXE_SUFFIX
    )

    def fill_folder(folder: Path) -> None:
        _clone_prefix(first_prefix, folder / "prefix", system_dlls)
        wine.write_scripts(folder)
        write_atomic(folder / "run", run_script, executable=True)
        write_atomic(folder / "handler", handler_script, executable=True)
        write_atomic(folder / "stay-awake", _STAY_AWAKE_SCRIPT, executable=True)

    key = compute_key(
        identify_file(first_prefix.parent / COMPLETION_MARKER),
        system_dlls,
        wine.make_script(wine.loader, folder),
        run_script,
        handler_script,
    )
    ensure_folder(folder, key, fill_folder)
    _forget_server_folder(folder / "prefix")


def reset_user_files(prefix: Path, first_prefix: Path) -> None:
    """Empty the users' folders in a prefix, and restore its registry."""
    remove_path(prefix / _USERS_FOLDER)
    # Wine's links such as Documents lead out of the prefix, so they become folders too.
    for parent, folder_names, link_names in os.walk(first_prefix / _USERS_FOLDER):
        relative_parent = Path(parent).relative_to(first_prefix)
        for name in folder_names + link_names:
            (prefix / relative_parent / name).mkdir(parents=True)
    for name in ("user.reg", "system.reg"):
        shutil.copy2(first_prefix / name, prefix / name)
    _forget_server_folder(prefix)


def _forget_server_folder(prefix: Path) -> None:
    """Remove the file that names the server's folder, which is gone once TMPDIR is emptied."""
    (prefix / "wineserver").unlink(missing_ok=True)


def _make_run_script(folder: Path, platform: Platform) -> str:
    start_services = _START_SERVICES.format(
        server=quote_command([folder / "wineserver"]), wine=quote_command([folder / "wine"])
    )
    lines = make_host_bypass(platform) + start_services
    return make_wrapper_script([folder / "wine"], before=lines)


def _clone_prefix(first_prefix: Path, prefix: Path, system_dlls: Sequence[Path]) -> None:
    shutil.copytree(first_prefix, prefix, symlinks=True, copy_function=_share_or_copy)
    for dll in system_dlls:
        target = prefix / "drive_c/windows/system32" / dll.name
        # Wine's file is a link to the one in the cache.
        target.unlink(missing_ok=True)
        shutil.copy(dll, target)
    # The host's llvm-rc looks there for a Windows path, in the letter case that it is given.
    for drive in ("c:", "z:"):
        (prefix / "dosdevices" / drive.upper()).symlink_to(drive)
    # Otherwise Wine would update the prefix, and write through to the shared files.
    write_atomic(prefix / ".update-timestamp", "disable\n")


def _share_or_copy(source: str, target: str) -> None:
    """Copy one of the few files that programs change, or link one of the hundreds of others."""
    if source.endswith((".reg", ".ini")):
        shutil.copy2(source, target)
        return
    try:
        os.link(source, target)
    except OSError:
        os.symlink(source, target)
