"""Debian's Wine in a private folder, and the first prefix, of which each cell gets a clone."""

import filecmp
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import Struct

from manycell.artifacts import pe
from manycell.platforms.platform import PLATFORMS, Platform
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.runtimes.base import QEMU_VARIABLE
from manycell.runtimes.wine import exec_hook
from manycell.system.errors import StageError
from manycell.system.files import link_or_copy, remove_path, write_atomic
from manycell.system.process import Argv, Launcher, Process, environment, query_program
from manycell.system.scripts import make_wrapper_script, quote_command
from manycell.toolchains.microsoft_runtime import RUNTIME_DLLS

DEBUGGER_VARIABLE = "MANYCELL_WINEDBG"
"""If this variable is set, a crash starts Wine's debugger, which prints the stack."""
MAX_BOOT_PROCESSES = 60
_BOOT_TIMEOUT_SECONDS = 600
_BOOT_SCRIPT = """\
#!/bin/sh
./wine wineboot -i && ./wine winecfg -v win10 && ./wineserver -w
"""
_DLL_OVERRIDES = (
    # These would open windows or look for downloads.
    "mscoree,mshtml=",
    "winemenubuilder.exe=d",
    # With this DLL, Python 3.12 crashes in platform.platform().
    "wbemprox=d",
    # Wine would prefer its own copies to Microsoft's.
    ",".join(RUNTIME_DLLS) + "=n,b",
)
# With their own FreeType, fontconfig and GnuTLS, the programs load nothing of the host's.
_PACKAGES_WITHOUT_DEPS = ("libwine", "libz-mingw-w64", "libfontconfig1", "libc-bin")
# Without libgcc_s a 32-bit program dies when a thread exits, and returns 0.
_PACKAGES_WITH_DEPS = (
    "libc6",
    "libgcc-s1",
    "libunwind8",
    "libfreetype6",
    "libexpat1",
    "libgnutls30",
)
# Wine knows its own DLLs by this text, which follows the DOS header.
BUILTIN_MARK = b"Wine builtin DLL".ljust(32, b"\0")
BUILTIN_MARK_OFFSET = 64


def make_wine_bundle(platform: Platform) -> Bundle:
    """Return the bundle of Debian's Wine for a Windows platform."""
    without_deps = [f"wine{platform.bits}"]
    if platform.bits == 64:
        # Without it one start in thousands fails with no message: the kernel has put the loader's
        # heap where Windows keeps a page. A 32-bit heap cannot lie that far off.
        without_deps.append("wine64-preloader")
    without_deps += _PACKAGES_WITHOUT_DEPS
    return Bundle(
        name=f"Wine ({platform.bits}-bit)",
        registry="debian",
        specs=(*without_deps, *_PACKAGES_WITH_DEPS),
        platform=PLATFORMS["linux", "x86", platform.bits].debian,
        release=platform.release,
        no_deps=tuple(without_deps),
        post_unpack=partial(_finish_wine, platform.bits),
    )


def _finish_wine(bits: int, folder: Path, launcher: Launcher) -> None:
    WineInstallation(root=folder, bits=bits).make_usable(launcher)


class WineInstallation(Struct, frozen=True):
    """The folder into which Debian's packages of Wine are unpacked."""

    root: Path
    bits: int

    @property
    def loader(self) -> Path:
        """The `wine` program."""
        name = "wine64" if self.bits == 64 else "wine"
        return self.root / "usr/lib/wine" / name

    @property
    def server(self) -> Path:
        """The `wineserver` program."""
        return self.root / f"usr/lib/wine/wineserver{self.bits}"

    @property
    def dll_folder(self) -> Path:
        """The folder with Wine's versions of the DLLs of Windows."""
        return next(self.root.glob("usr/lib/*/wine/*-windows/ntdll.dll")).parent

    @property
    def dynamic_loader(self) -> Path:
        """Linux's dynamic loader for Wine's own programs."""
        return tree.find_loader(self.root, self._linux_platform)

    @property
    def _linux_platform(self) -> Platform:
        return PLATFORMS["linux", "x86", self.bits]

    def make_usable(self, launcher: Launcher) -> None:
        """Make the freshly unpacked packages smaller, and make them work from this folder."""
        for file in self.dll_folder.iterdir():
            write_atomic(file, pe.strip_debug_sections(file.read_bytes()))
        # This script starts the system's wineserver by its absolute path.
        self.server.with_name("wineserver").unlink(missing_ok=True)
        self._install_zlib()
        for program in (self.loader, self.server):
            tree.bind_program(program, self.root, self._linux_platform, launcher)
        # Wine 10 looks for its data one folder further down.
        data_folder = self.root / "usr/share/wine/wine"
        if not data_folder.exists():
            data_folder.symlink_to(".")
        # fontconfig would complain of a host that has no settings for it.
        write_atomic(
            self.root / "fonts.conf", "<fontconfig><cachedir>/nowhere</cachedir></fontconfig>"
        )

    def _install_zlib(self) -> None:
        """Add MinGW's zlib, marked as one of Wine's own DLLs, as Debian's installer does."""
        triple = PLATFORMS["windows", "x86", self.bits].triple
        zlib = (self.root / "usr" / triple / "lib/zlib1.dll").read_bytes()
        mark_end = BUILTIN_MARK_OFFSET + len(BUILTIN_MARK)
        marked = zlib[:BUILTIN_MARK_OFFSET] + BUILTIN_MARK + zlib[mark_end:]
        write_atomic(self.dll_folder / "zlib1.dll", marked)

    def make_script(self, program: Path, prefix: Path) -> str:
        """Return a script that starts one of Wine's programs with all variables for a prefix."""
        env = {
            "WINEPREFIX": str(prefix),
            "WINEARCH": f"win{self.bits}",
            "WINELOADER": str(self.loader),
            "WINESERVER": str(self.server),
            # Otherwise a program that lacks a DLL, or that aborts, ends with no message.
            "WINEDEBUG": "-all,err+module,err+seh",
            "WINEDLLOVERRIDES": ";".join(_DLL_OVERRIDES),
            # Wine translates file names through the locale.
            "LC_ALL": "C.UTF-8",
            "LOCPATH": str(self.root / "usr/lib/locale"),
            "FONTCONFIG_FILE": str(self.root / "fonts.conf"),
            "PYTHONUTF8": "1",
            exec_hook.UNDER_WINE_VARIABLE: "1",
        }
        lines = [
            f'[ -n "${DEBUGGER_VARIABLE}" ] || WINEDLLOVERRIDES="$WINEDLLOVERRIDES;winedbg.exe=d"',
            # A 32-bit Wine would complain that it cannot load the hook.
            "unset LD_PRELOAD",
        ]
        # Debian's Wine 10 aborts if TMPDIR is set. Unlike Wine 8, it has no libwine.so.
        has_libwine = any(self.dll_folder.parent.glob("*/libwine.so.*"))
        if not has_libwine:
            lines.append("unset TMPDIR")
        if program == self.loader:
            # Wine would execute itself once more, and so leave that QEMU.
            lines.append(
                f'[ -z "${QEMU_VARIABLE}" ] || WINELOADERNOEXEC=1 '
                f'exec "${QEMU_VARIABLE}" {quote_command([program])} "$@"'
            )
        return make_wrapper_script([program], env, before="\n".join(lines))

    def write_scripts(self, folder: Path) -> None:
        """Write the scripts `wine` and `wineserver` into a folder, for the `prefix` in it."""
        prefix = folder / "prefix"
        write_atomic(folder / "wine", self.make_script(self.loader, prefix), executable=True)
        write_atomic(folder / "wineserver", self.make_script(self.server, prefix), executable=True)

    def can_load(self, library: str) -> bool:
        """Return whether Wine's programs find a Linux library, and all that it needs."""
        command: Argv = [self.dynamic_loader, "--preload", library, "--list", self.server]
        listing = query_program(command) or ""
        return f"{library} => /" in listing and "not found" not in listing

    def create_prefix(self, folder: Path, launcher: Launcher) -> None:
        """Start Wine for the first time, so that it makes `prefix` in a folder."""
        check_font_libraries(self.can_load)
        self.write_scripts(folder)
        write_atomic(folder / "boot", _BOOT_SCRIPT, executable=True)
        scratch = folder / "scratch"
        scratch.mkdir()
        env = environment.get_basic_variables() | {"HOME": str(scratch), "TMPDIR": str(scratch)}
        finished = launcher.run(
            [folder / "boot"],
            env=env,
            cwd=folder,
            timeout=_BOOT_TIMEOUT_SECONDS,
            watch=detect_runaway_boot,
        )
        if not finished.ok or not (folder / "prefix/system.reg").exists():
            raise StageError(
                f"Wine's first start failed ({finished.exit_description})", finished.output
            )
        remove_path(scratch)
        self._replace_copies_with_links(folder / "prefix/drive_c")

    def _replace_copies_with_links(self, drive: Path) -> None:
        """Link a new prefix to Wine's own DLLs. Nearly all of its size is copies of them."""
        originals = {file.name: file for file in self.dll_folder.iterdir()}
        for file in list(drive.rglob("*.*")):
            original = originals.get(file.name)
            if original and filecmp.cmp(original, file, shallow=False):
                file.unlink()
                link_or_copy(original, file)


def check_font_libraries(can_load: Callable[[str], bool]) -> None:
    """Raise an error if Wine has the set of font libraries with which it never stops starting."""
    if can_load("libfreetype.so.6") and not can_load("libfontconfig.so.1"):
        raise StageError(
            "Wine can load FreeType but not fontconfig, and would start processes without end. "
            "Run `manycell clean --cache`"
        )


def detect_runaway_boot(process: Process) -> str | None:
    """Return why Wine's first start must be ended, if it has far too many processes."""
    count = process.count_processes()
    if count > MAX_BOOT_PROCESSES:
        return f"it started {count} processes"
    return None
