"""Stand-ins for the host's programs that would tell a script of the host's processor."""

from pathlib import Path

from manycell.artifacts import headers
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.runtimes.namespaces import CPUINFO
from manycell.system.scripts import make_wrapper_script, quote_command

_READERS = ("cat", "grep", "egrep", "fgrep", "awk", "sed", "head", "tail", "cut", "sort")


def uname(platform: Platform) -> dict[str, str]:
    real = machine.find_host_program("uname")
    own = machine.detect_host().processor
    if not real or platform.processor == own:
        return {}
    change = f"command -p sed 's/{own}/{platform.processor}/g'"
    lines = [
        "#!/bin/sh",
        f'answer=$({quote_command([real])} "$@") || exit',
        f'echo "$answer" | {change}',
    ]
    return {"uname": "\n".join([*lines, ""]), "arch": f"#!/bin/sh\necho {platform.processor}\n"}


def passing_the_hosts(platform: Platform) -> str:
    """Lines for an emulator. CMake puts it in front of scripts, and of the host's Python too."""
    host = machine.detect_host()
    starts = ['" 23 21"*']
    if host != platform:
        starts.append(headers.make_od_pattern(host))
    return (
        '[ ! -f "$1" ] || case $(command -p od -An -tx1 -N20 -w20 -- "$1") in\n'
        f'{"|".join(starts)}) case $1 in */*) exec "$@";; *) exec ./"$@";; esac;;\nesac\n'
    )


def cpuinfo_readers(shown: Path) -> dict[str, str]:
    """Where no namespace can put the file in its place."""
    swap = f'[ "$mc_word" != {CPUINFO} ] || mc_word={quote_command([shown])}'
    before = f'for mc_word do shift; {swap}; set -- "$@" "$mc_word"; done'
    return {
        name: make_wrapper_script([real], before=before)
        for name in _READERS
        if (real := machine.find_host_program(name))
    }
