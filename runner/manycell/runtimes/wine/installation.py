"""Debian's Wine in a private folder, and a first prefix for it."""

import filecmp
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from manycell.artifacts import pe
from manycell.platforms.platform import PLATFORMS, Platform
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError
from manycell.system.files import link_or_copy, remove_path, write_atomic
from manycell.system.keys import compute_sha256
from manycell.system.process import Argv, Launcher, Process, environment, query_program
from manycell.system.scripts import make_wrapper_script
from manycell.toolchains.base import Compilers

BOOT_SECONDS = 600
BOOT_PROCESSES = 60
# Without `wbemprox=d` Python 3.12 crashes in platform.platform(); without Microsoft's ucrtbase,
# NumPy 2 does. The rest would open windows or look for downloads.
OVERRIDES = "mscoree,mshtml=;winemenubuilder.exe=d;wbemprox=d;ucrtbase=n,b"
WITH_DEBUGGER = "MANYCELL_WINEDBG"
# With their own FreeType, fontconfig and GnuTLS, the programs load nothing of the host's.
_ALONE = ("libwine", "libz-mingw-w64", "libfontconfig1", "libc-bin")
# Without libgcc_s a 32-bit program dies when a thread exits, and returns 0.
_LIBRARIES = ("libc6", "libgcc-s1", "libunwind8", "libfreetype6", "libexpat1", "libgnutls30")


def bundle(platform: Platform) -> Bundle:
    # Without it one start in thousands fails without a word: the kernel has put the loader's heap
    # where Windows keeps a page. A 32-bit heap cannot lie that far off.
    preloader = ["wine64-preloader"] * (platform.bits == 64)
    alone = f"wine{platform.bits}", *preloader, *_ALONE
    return Bundle(
        f"Wine ({platform.bits}-bit)",
        "debian",
        (*alone, *_LIBRARIES),
        PLATFORMS["linux", "x86", platform.bits].debian,
        platform.release,
        alone,
        post_unpack=lambda folder, launcher: WineInstallation(folder, platform.bits).finish(
            launcher
        ),
    )


class WineInstallation(Struct, frozen=True):
    root: Path
    bits: int

    @property
    def loader(self) -> Path:
        return self.root / "usr/lib/wine" / ("wine64" if self.bits == 64 else "wine")

    @property
    def server(self) -> Path:
        return self.root / f"usr/lib/wine/wineserver{self.bits}"

    @property
    def _linux(self) -> Platform:
        return PLATFORMS["linux", "x86", self.bits]

    @property
    def dlls(self) -> Path:
        return next(self.root.glob("usr/lib/*/wine/*-windows/ntdll.dll")).parent

    @property
    def dynamic_loader(self) -> Path:
        return tree.find_loader(self.root, self._linux)

    def finish(self, launcher: Launcher) -> None:
        for file in self.dlls.iterdir():
            write_atomic(file, pe.strip_debug_sections(file.read_bytes()))
        # This script starts the system's wineserver by its absolute path.
        self.server.with_name("wineserver").unlink(missing_ok=True)
        # Debian's installer marks MinGW's zlib as one of Wine's own DLLs.
        triple = PLATFORMS["windows", "x86", self.bits].triple
        zlib = (self.root / "usr" / triple / "lib/zlib1.dll").read_bytes()
        marked = zlib[:64] + b"Wine builtin DLL".ljust(32, b"\0") + zlib[96:]
        write_atomic(self.dlls / "zlib1.dll", marked)
        for program in (self.loader, self.server):
            tree.bind_program(program, self.root, self._linux, launcher)
        # Wine 10 looks for its data one folder further down.
        if not (data := self.root / "usr/share/wine/wine").exists():
            data.symlink_to(".")
        # fontconfig would complain of a host that has no settings for it.
        write_atomic(
            self.root / "fonts.conf", "<fontconfig><cachedir>/nowhere</cachedir></fontconfig>"
        )

    def script(self, program: Path, prefix: Path) -> str:
        env = {
            "WINEPREFIX": str(prefix),
            "WINEARCH": f"win{self.bits}",
            "WINELOADER": str(self.loader),
            "WINESERVER": str(self.server),
            # Otherwise a program that lacks a DLL ends without a word.
            "WINEDEBUG": "-all,err+module",
            "WINEDLLOVERRIDES": OVERRIDES,
            # Wine translates file names through the locale.
            "LC_ALL": "C.UTF-8",
            "LOCPATH": str(self.root / "usr/lib/locale"),
            "FONTCONFIG_FILE": str(self.root / "fonts.conf"),
            "PYTHONUTF8": "1",
        }
        quiet = f'[ -n "${WITH_DEBUGGER}" ] || WINEDLLOVERRIDES="$WINEDLLOVERRIDES;winedbg.exe=d"'
        # Debian's Wine 10 aborts if the variable is set.
        untidy = "" if any(self.dlls.parent.glob("*/libwine.so.*")) else "\nunset TMPDIR"
        return make_wrapper_script([program], env, before=quiet + untidy)

    def write_scripts(self, folder: Path) -> None:
        for name, program in (("wine", self.loader), ("wineserver", self.server)):
            write_atomic(folder / name, self.script(program, folder / "prefix"), executable=True)

    def can_load(self, library: str) -> bool:
        options = ["--preload", library, "--list", str(self.server)]
        listing = query_program([self.dynamic_loader, *options]) or ""
        return f"{library} => /" in listing and "not found" not in listing

    def boot(self, folder: Path, launcher: Launcher) -> None:
        """Make `folder`/prefix."""
        check_fonts(self.can_load)
        self.write_scripts(folder)
        (scratch := folder / "scratch").mkdir()
        env = environment.get_basic_variables() | {"HOME": str(scratch), "TMPDIR": str(scratch)}
        steps = "./wine wineboot -i && ./wine winecfg -v win10 && ./wineserver -w"
        write_atomic(folder / "boot", f"#!/bin/sh\n{steps}\n", executable=True)
        finished = launcher.run(
            [folder / "boot"], env=env, cwd=folder, timeout=BOOT_SECONDS, watch=too_many_processes
        )
        if not finished.ok or not (folder / "prefix/system.reg").exists():
            raise StageError(
                f"Wine's first start failed ({finished.exit_description})", finished.output
            )
        remove_path(scratch)
        self._link_copies(folder / "prefix/drive_c")

    def _link_copies(self, drive: Path) -> None:
        """Nearly all of a new prefix is copies of Wine's own DLLs."""
        originals = {file.name: file for file in self.dlls.iterdir()}
        for copy in [file for file in drive.rglob("*.*") if file.name in originals]:
            if filecmp.cmp(originals[copy.name], copy, shallow=False):
                copy.unlink()
                link_or_copy(originals[copy.name], copy)


def lacking_dlls(compilers: Compilers, provisioner: Provisioner) -> Path:
    """A folder with what Windows has, and Debian's Wine does not."""
    source = Path(__file__).with_name("bcryptprimitives.c")

    def make(folder: Path) -> None:
        options = ["-shared", "-Wl,--kill-at", "-ladvapi32", "-o", f"{source.stem}.dll"]
        command: Argv = [compilers.c, source, *options, *compilers.ldflags]
        env = compilers.added_to(environment.get_basic_variables())
        provisioner.launcher.check_output(
            f"building {source.stem}.dll", command, env=env, cwd=folder
        )

    return provisioner.derive_folder(
        "dlls", (compilers.key, compute_sha256(source)), make, version=1
    )


def check_fonts(can_load: Callable[[str], bool]) -> None:
    if can_load("libfreetype.so.6") and not can_load("libfontconfig.so.1"):
        raise StageError(
            "Wine can load FreeType but not fontconfig, and would start processes without end. "
            "Run `manycell clean --cache`"
        )


def too_many_processes(process: Process) -> str | None:
    count = process.count_processes()
    return f"it started {count} processes" if count > BOOT_PROCESSES else None
