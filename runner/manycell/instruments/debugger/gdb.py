"""Finding a gdb for a cell's platform, and the gdb commands that start or attach to a program."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.debian import tree
from manycell.provision.debian.bundles import create_host_bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import Unavailable
from manycell.system.scripts import quote_command

# One of the user's arguments that makes the program run, such as "run" or "-ex=continue".
_RESUMING = re.compile(r"(?:--?(?:ex|eval-command)=)?(r|run|c|cont|continue|starti?)( .*)?")


class Gdb(Struct, frozen=True):
    """How to start a gdb."""

    command: list[str | Path]
    env: dict[str, str] = {}


def explain_unusable_gdb(platform: Platform) -> str | None:
    """Return why gdb cannot follow a platform's programs on this host, if it cannot."""
    if machine.detect_host().os != "linux":
        return (
            "`manycell debug` needs a Linux host. `manycell exec` opens a shell for your debugger"
        )
    if platform.os != "linux":
        return "gdb cannot follow a program under Wine, so the test cannot be stopped or stepped"
    return None


def find_gdb(platform: Platform, provisioner: Provisioner) -> Gdb:
    """Return the host's gdb if it reads a platform's programs, and otherwise fetch Debian's.

    conda-forge's gdb reads no foreign program.
    """
    host = machine.detect_host()
    names = ["gdb", "gdb-multiarch"] if platform.arch == host.arch else ["gdb-multiarch"]
    installed = machine.find_host_tool(*names)
    if installed:
        return Gdb([installed])
    if not host.debian:
        raise Unavailable("this host has no gdb. Install gdb-multiarch")
    root = provisioner.fetch_bundle(create_host_bundle("gdb", host.release, "gdb-multiarch"))
    command: list[str | Path] = [root / "usr/bin/gdb-multiarch", "-D", root / "usr/share/gdb"]
    return Gdb(command, tree.build_tree_environment(root, host) | {"PYTHONHOME": str(root / "usr")})


def list_settings(copy: Path, original: Path) -> list[str]:
    """Return gdb's first commands. It is to show the user's files, and not the cell's copy."""
    return [
        "set breakpoint pending on",
        # Python and test frameworks use these signals themselves.
        "handle SIGPIPE SIGURG SIGUSR1 SIGUSR2 nostop noprint",
        "set filename-display absolute",
        f"set substitute-path {_quote_for_gdb(copy)} {_quote_for_gdb(original)}",
    ]


def list_start_commands(env: Mapping[str, str], folder: Path) -> list[str]:
    """Return the commands with which gdb itself starts a program with exactly these variables."""
    # A line break would end the command.
    variables = [f"{name}={value}" for name, value in env.items() if "\n" not in value]
    return [
        # gdb's own `set environment` would trim the values, and give them to its shell too.
        f"set exec-wrapper {quote_command(['env', '-i', *variables])}",
        f"set cwd {folder}",
        "set disable-randomization off",
    ]


def list_attach_commands(
    platform: Platform, socket: Path, root: Path | None, library_folders: list[Path]
) -> list[str]:
    """Return the commands with which gdb takes over a program that waits in QEMU."""
    set_sysroot = f"set sysroot {root or '/'}"
    search_path = ":".join(map(str, [*library_folders, "/"]))
    commands = [set_sysroot, f"set solib-search-path {search_path}", f"target remote {socket}"]
    # The program has started already, so `run` is made to go on with it.
    commands += ["set confirm off", "define run", "continue", "end"]
    if platform.arch == "x86":
        commands += _list_register_fix(platform, socket.with_name("registers.xml"))
        commands.append(set_sysroot)
    return commands


def _list_register_fix(platform: Platform, file: Path) -> list[str]:
    """Return commands that add a register to QEMU's x86, without which gdb finds no library."""
    name = "orig_rax" if platform.bits == 64 else "orig_eax"
    register = f'<reg name="{name}" bitsize="{platform.bits}"/>'
    feature = f'<feature name="org.gnu.gdb.i386.linux">{register}</feature>'
    edit = quote_command(["sed", f"/i386.linux/,$b; s,</target>,{feature}&,"])
    return [
        f"pipe maint print xml-tdesc | {edit} > {quote_command([file])}",
        f"set tdesc filename {file}",
    ]


def add_run_command(arguments: list[str]) -> list[str]:
    """Return the user's arguments for gdb, with `-ex run` in front unless they start the test."""
    if any(map(_RESUMING.fullmatch, arguments)):
        return arguments
    return ["-ex", "run", *arguments]


def _quote_for_gdb(path: Path) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", str(path)) + '"'
