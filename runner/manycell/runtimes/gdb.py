"""A gdb that reads a cell's programs, and the commands that bring one of them under it."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.debian import tree
from manycell.provision.debian.bundles import for_host
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import Unavailable
from manycell.system.scripts import quoted

_RESUMING = re.compile(r"(?:--?(?:ex|eval-command)=)?(r|run|c|cont|continue|starti?)( .*)?")
# Python and test frameworks use these signals themselves.
_SETTINGS = (
    "set breakpoint pending on",
    "handle SIGPIPE SIGURG SIGUSR1 SIGUSR2 nostop noprint",
    # Otherwise a frame names the build's copy of its file.
    "set filename-display absolute",
)


class Gdb(Struct, frozen=True):
    command: list[str | Path]
    env: dict[str, str] = {}


def why_not(platform: Platform) -> str | None:
    if machine.host().os != "linux":
        return (
            "`manycell debug` needs a Linux host. `manycell exec` opens a shell for your debugger"
        )
    if platform.os != "linux":
        return "gdb cannot follow a program under Wine, so the test cannot be stopped or stepped"
    return None


def choose(platform: Platform, provisioner: Provisioner) -> Gdb:
    """conda-forge's gdb reads no foreign program, so Debian's is fetched."""
    host = machine.host()
    if found := machine.tool(*["gdb"] * (platform.arch == host.arch), "gdb-multiarch"):
        return Gdb([found])
    if not host.debian:
        raise Unavailable("this host has no gdb. Install gdb-multiarch")
    root = provisioner.get(for_host("gdb", host.release, "gdb-multiarch"))
    command: list[str | Path] = [root / "usr/bin/gdb-multiarch", "-D", root / "usr/share/gdb"]
    return Gdb(command, tree.variables(root, host) | {"PYTHONHOME": str(root / "usr")})


def _quoted(path: Path) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", str(path)) + '"'


def with_sources(copies: Mapping[Path, Path]) -> list[str]:
    """So that it shows the files that the user edits, and not the build's copies."""
    lines = [f"set substitute-path {_quoted(copy)} {_quoted(own)}" for copy, own in copies.items()]
    return [*_SETTINGS, *lines]


def to_start(env: Mapping[str, str], folder: Path) -> list[str]:
    """For a program that the host runs. A line break would end a command."""
    # gdb's own `set environment` would trim the values, and give them to its shell too.
    variables = [f"{name}={value}" for name, value in env.items() if "\n" not in value]
    wrapper = f"set exec-wrapper {quoted(['env', '-i', *variables])}"
    return [wrapper, f"set cwd {folder}", "set disable-randomization off"]


def to_attach(
    platform: Platform, stub: Path, root: Path | None, libraries: list[Path]
) -> list[str]:
    """For one that waits in QEMU. It has started already, so `run` is made to go on with it."""
    sysroot = f"set sysroot {root or '/'}"
    lines = [sysroot, f"set solib-search-path {':'.join(map(str, [*libraries, '/']))}"]
    lines += [f"target remote {stub}", "set confirm off", "define run", "continue", "end"]
    if platform.arch != "x86":
        return lines
    return [*lines, *_with_libraries(platform, stub.with_name("registers.xml")), sysroot]


def _with_libraries(platform: Platform, file: Path) -> list[str]:
    """gdb looks for no library of an x86 target that lacks one register, as QEMU's does."""
    name = "orig_rax" if platform.bits == 64 else "orig_eax"
    register = f'<reg name="{name}" bitsize="{platform.bits}"/>'
    feature = f'<feature name="org.gnu.gdb.i386.linux">{register}</feature>'
    edit = quoted(["sed", f"/i386.linux/,$b; s,</target>,{feature}&,"])
    return [
        f"pipe maint print xml-tdesc | {edit} > {quoted([file])}",
        f"set tdesc filename {file}",
    ]


def with_users_words(words: list[str]) -> list[str]:
    """The test runs first, unless the user's own commands run it."""
    return words if any(map(_RESUMING.fullmatch, words)) else ["-ex", "run", *words]
