"""Windows programs under Wine, with a prefix for each cell."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from manycell.driver.orders import ProgramAdapter
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.runtimes import lookalikes, namespaces, native32
from manycell.runtimes.base import PreparedRuntime, Runtime, RuntimeSource
from manycell.runtimes.crashes import CodeAddress, CrashSupport
from manycell.runtimes.loader import Loader
from manycell.runtimes.python import PythonSupport
from manycell.runtimes.wine import installation
from manycell.system import trees
from manycell.system.errors import StageError
from manycell.system.files import remove_path, write_atomic
from manycell.system.folders import COMPLETION_MARKER, ensure_folder
from manycell.system.keys import compute_key, identify_file
from manycell.system.process import UNCHANGED_VIEW, Launcher, MachineView, environment, exits
from manycell.system.scripts import UnquotedWord, make_wrapper_script, quote_command
from manycell.toolchains.base import Compilers

WAKE_SECONDS = 120
SYSTEM_FOLDER = Path("wine/prefix/drive_c/windows")
"""In the cell's folder."""
_USERS = "drive_c/users"
_FAULTS = {
    "page fault": 0xC0000005,
    "illegal instruction": 0xC000001D,
    "stack overflow": 0xC00000FD,
}
# With the server and Wine's services up, a program starts in a seventh of the time.
_STAY_AWAKE = """#!/bin/sh
./wineserver -p && ./wine cmd /c exit && : > awake && exec sleep 2147483647
"""
# Otherwise the services that a program starts would hold its output open for seconds after its end.
_WAKE = """! {server} -p < /dev/null > /dev/null 2>&1 ||
    {wine} cmd /c exit < /dev/null > /dev/null 2>&1"""
_WITH_ENDING = """mc_program=$1; shift 2
[ ! "$mc_program" -ef "$mc_program.exe" ] || mc_program=$mc_program.exe"""
_FRAME = re.compile(r"(?m)^(?:=>|  ) ?\d+ 0x([\da-f]+) ")
_MODULE = re.compile(r"(?m)^PE\s+([\da-f]+)- *([\da-f]+)\s+\S+\s+(\S.*?)\s*$")
# Wine 8 aborts in this function, which shutil uses from Python 3.12 on if it is there.
_PYTHON_FIX = "import _winapi; vars(_winapi).pop('CopyFile2', None)"


def spell_for_wine(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


class WineLoader(Loader, frozen=True):
    def add_folders(self, env: dict[str, str], folders: Iterable[Path]) -> None:
        environment.prepend_to_search_path(env, "WINEPATH", map(spell_for_wine, folders), ";")

    def has_library(self, name: str) -> bool:
        # Wine has this DLL, and Windows does not.
        return name.lower() != "zlib1.dll" and super().has_library(name)


class WineCrashSupport(CrashSupport, frozen=True):
    def enable_stacks(
        self,
        env: Mapping[str, str],
        loader: Loader,
        build_helper: Callable[[], Path | None],
        notes: Path,
    ) -> dict[str, str]:
        return {**env, installation.WITH_DEBUGGER: "1"}

    def read_printed_stack(self, output: str, folders: Sequence[Path]) -> list[CodeAddress]:
        stack, _, modules = output.rpartition("Backtrace:")[2].partition("Modules:")
        found = (file for folder in folders if modules for file in trees.walk_files(folder))
        binaries = [file for file in found if file.suffix in (".exe", ".dll")]
        # libtool's program of the same name, above .libs, only starts the real one.
        binaries.sort(key=lambda file: ".libs" in file.parts)
        files = {file.stem.lower(): file for file in binaries}
        addresses = []
        for address in (int(text, 16) for text in _FRAME.findall(stack)):
            for start, end, module in _MODULE.findall(modules):
                if int(start, 16) <= address < int(end, 16) and module.lower() in files:
                    addresses.append(CodeAddress(files[module.lower()], address - int(start, 16)))
        return addresses

    def find_crash(self, output: str, exit_code: int | None = None) -> str | None:
        """Wine's exit code keeps too little of the status, but it says what happened."""
        pattern = rf"wine: Unhandled ({'|'.join(_FAULTS)}|.+?(?= at)|.+)"
        if not (found := re.search(pattern, output)):
            aborted = exit_code != 0 and re.search(
                r"abnormal program termination|Assertion failed: ", output
            )
            return "SIGABRT" if aborted else None
        return exits.describe_exit_code(_FAULTS[found[1]]) if found[1] in _FAULTS else found[1]


class WineRuntime(Runtime, frozen=True, kw_only=True):
    folder: Path
    first_prefix: Path
    """The one in the cache, of which each cell has a clone."""
    for_building: tuple[Path, ...] = ()
    """Folders with DLLs that a program needs when the build starts it."""
    needs_pipes = has_own_programs = True

    def path(self, path: Path) -> str:
        return spell_for_wine(path)

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        search = filter(None, [env.get("WINEPATH"), *map(self.path, self.for_building)])
        return super().variables(env) | {"WINEPATH": ";".join(search)}

    def for_scripts(self, env: Mapping[str, str]) -> dict[str, str]:
        env = dict(env)
        if self.adapter and self.adapter.makes_pe_scripts:
            environment.prepend_to_search_path(
                env, "PYTHONPATH", [Path(__file__).with_name("for_host_python")]
            )
        return env

    def reset_home(self) -> None:
        prefix = self.folder / "prefix"
        remove_path(prefix / _USERS)
        # Wine's links such as Documents lead out of the prefix, so they become folders.
        for folder, folders, links in os.walk(self.first_prefix / _USERS):
            for name in (*folders, *links):
                (prefix / Path(folder, name).relative_to(self.first_prefix)).mkdir(parents=True)
        for name in ("user.reg", "system.reg"):
            shutil.copy2(self.first_prefix / name, prefix / name)
        # This file names the server's folder inside TMPDIR, which is emptied too.
        (prefix / "wineserver").unlink(missing_ok=True)

    @contextmanager
    def awake(self, launcher: Launcher, env: Mapping[str, str]) -> Iterator[None]:
        (signal := self.folder / "awake").unlink(missing_ok=True)
        # From inside one namespace, the server could not reach the processes of another.
        with launcher.with_view(UNCHANGED_VIEW).start(
            [self.folder / "stay-awake"], env=env, cwd=self.folder
        ) as holder:
            while not signal.exists():
                if holder.wait(0.02) or holder.seconds > WAKE_SECONDS:
                    raise StageError("Wine does not start. Try --recreate", holder.finish().output)
            yield


class Wine(RuntimeSource, frozen=True):
    name = "wine"
    slowdown = 3
    needs = ("sleep",)

    def bundles(self) -> list[Bundle]:
        return [installation.bundle(self.platform)]

    @property
    def start(self) -> str:
        return namespaces.way_to_start()

    def prepare(
        self, provisioner: Provisioner, work: Path, compilers: Compilers
    ) -> PreparedRuntime:
        wine = installation.WineInstallation(
            provisioner.fetch_bundle(self.bundles()[0]), self.platform.bits
        )
        if self.platform.bits == 32:
            native32.check_kernel(wine.dynamic_loader)
        first = provisioner.derive_folder(
            "wine", wine, partial(wine.boot, launcher=provisioner.launcher), version=1
        )
        folder = work / "wine"
        lacking = installation.lacking_dlls(compilers.plain, provisioner)
        waking = _WAKE.format(
            server=quote_command([folder / "wineserver"]), wine=quote_command([folder / "wine"])
        )
        run = make_wrapper_script(
            [folder / "wine"], before=lookalikes.passing_the_hosts(self.platform) + waking
        )
        handler = make_wrapper_script(
            [folder / "run", UnquotedWord('"$mc_program"')], before=_WITH_ENDING
        )

        def clone(_: Path) -> None:
            shutil.copytree(first / "prefix", folder / "prefix", True, copy_function=_share)
            for dll in lacking.glob("*.dll"):
                if not (target := work / SYSTEM_FOLDER / "system32" / dll.name).exists():
                    shutil.copy(dll, target)
            # Otherwise Wine would update the prefix, and write through to the shared files.
            write_atomic(folder / "prefix/.update-timestamp", "disable\n")
            wine.write_scripts(folder)
            write_atomic(folder / "run", run, executable=True)
            write_atomic(folder / "handler", handler, executable=True)
            write_atomic(folder / "stay-awake", _STAY_AWAKE, executable=True)

        inputs = (
            identify_file(first / COMPLETION_MARKER),
            lacking,
            wine.script(wine.loader, folder),
            run,
            handler,
        )
        ensure_folder(folder, compute_key(*inputs), clone)
        # This file names the server's folder inside TMPDIR, which each run empties.
        (folder / "prefix/wineserver").unlink(missing_ok=True)
        # Projects that know of cross builds look for these themselves.
        by_name = dict.fromkeys(("wine", "wine64"), make_wrapper_script([folder / "run"]))
        by_name["winepath"] = make_wrapper_script([folder / "run", "winepath"])
        has_binfmt = not namespaces.why_no_binfmt()
        binfmt_handlers = (namespaces.handler(self.platform, folder / "handler"),)
        runtime = WineRuntime(
            loader=WineLoader(self.platform, (wine.dlls, lacking)),
            crashes=WineCrashSupport(),
            python=PythonSupport(startup_fix=_PYTHON_FIX),
            emulator=folder / "run",
            view=MachineView(binfmt_handlers) if has_binfmt else UNCHANGED_VIEW,
            adapter=ProgramAdapter(
                wine_script=str(folder / "handler"),
                makes_pe_scripts=not has_binfmt,
                dll_folder=str(work / "dlls"),
            ),
            folder=folder,
            first_prefix=first / "prefix",
            for_building=(work / "dlls", *compilers.libraries),
        )
        origin = f"Wine {provisioner.get_version(self.bundles()[0])} (Debian)"
        return PreparedRuntime(runtime, lookalikes.uname(self.platform) | by_name, origin)


def needs(file: Path) -> bool:
    """Whether a file of the cell's folder is Wine's own. Tests write only to the user's folder."""
    return file.parts[0] == SYSTEM_FOLDER.parts[0] and "users" not in file.parts


def _share(source: str, target: str) -> None:
    """A prefix has hundreds of DLLs, and a few small files that programs change."""
    if source.endswith((".reg", ".ini")):
        shutil.copy2(source, target)
        return
    try:
        os.link(source, target)
    except OSError:
        os.symlink(source, target)
