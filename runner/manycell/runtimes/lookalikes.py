"""Shell scripts that stand in for programs which would tell a build of the host's processor."""

from pathlib import Path

from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.runtimes.namespaces import CPUINFO_PATH
from manycell.system.scripts import make_wrapper_script, quote_command

_TEXT_TOOLS = ("cat", "grep", "egrep", "fgrep", "awk", "sed", "head", "tail", "cut", "sort")
_UNAME_SCRIPT = """\
#!/bin/sh
answer=$({real_uname} "$@") || exit
echo "$answer" | command -p sed 's/{host_processor}/{processor}/g'
"""
_ARCH_SCRIPT = """\
#!/bin/sh
echo {processor}
"""


def make_uname_scripts(platform: Platform) -> dict[str, str]:
    """Return `uname` and `arch` scripts that name a platform's processor, if the host's do not."""
    real_uname = machine.find_host_program("uname")
    host_processor = machine.detect_host().processor
    if not real_uname or platform.processor == host_processor:
        return {}
    uname_script = _UNAME_SCRIPT.format(
        real_uname=quote_command([real_uname]),
        host_processor=host_processor,
        processor=platform.processor,
    )
    return {"uname": uname_script, "arch": _ARCH_SCRIPT.format(processor=platform.processor)}


def make_cpuinfo_reader_scripts(cpuinfo: Path) -> dict[str, str]:
    """Return scripts for tools such as grep, which read this file when given /proc/cpuinfo.

    They serve where no namespace can put the file in its place.
    """
    swap_one = f'[ "$mc_word" != {CPUINFO_PATH} ] || mc_word={quote_command([cpuinfo])}'
    swap_all = f'for mc_word do shift; {swap_one}; set -- "$@" "$mc_word"; done'
    scripts = {}
    for name in _TEXT_TOOLS:
        real_tool = machine.find_host_program(name)
        if real_tool:
            scripts[name] = make_wrapper_script([real_tool], before=swap_all)
    return scripts
