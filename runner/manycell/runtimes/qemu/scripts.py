"""The shell scripts that start a program under QEMU.

A variable of theirs would overwrite one of that name in the program's environment, hence `mc_`.
"""

import shlex
from pathlib import Path

from manycell.platforms.platform import Platform
from manycell.runtimes.lookalikes import passing_the_hosts
from manycell.system.files import read_text
from manycell.system.process import Argv
from manycell.system.scripts import UnquotedWord, make_wrapper_script, quote_command

PROGRAMS = "MANYCELL_PROGRAMS"
_PROGRAM = UnquotedWord('"$mc_program"')
_NAME = UnquotedWord('"$mc_name"')
# QEMU looks the path up again for /proc/self/exe, when the program may have changed its folder.
_ABSOLUTE = "case $mc_program in /*) ;; *) mc_program=$PWD/$mc_program;; esac\n"
_TAKE_OUT = """
mc_file=$mc_store/$(command -p stat -Lc %d-%i-%s-%.9Z "$mc_program")
[ -f "$mc_file" ] || {
    command -p tail -n +4 "$mc_program" > "$mc_file.$$" && command -p chmod +x "$mc_file.$$" &&
        command -p mv -f "$mc_file.$$" "$mc_file"
} || exit 126
"""
# QEMU must load one file, and yet /proc/self/exe and $ORIGIN must lead to another. It loads what
# the kernel makes of its argument, and answers with what realpath() makes of it. For a deleted
# file that is still open the two differ: the kernel has the file, and realpath() follows its name.
_POSE = """
for mc_n in 7 6 5 8 9 4 3; do
    [ -d "$mc_store" ] && [ ! -e /proc/self/fd/$mc_n ] || continue
    command -p ln -f "$mc_file" "$mc_store/$$" 2> /dev/null ||
        command -p cp "$mc_file" "$mc_store/$$" || break
    eval "exec $mc_n< \\"\\$mc_store/\\$\\$\\""
    command -p rm "$mc_store/$$" && command -p ln -sfn "$mc_program" "$mc_store/$$ (deleted)"
    mc_file=/proc/self/fd/$mc_n
    break
done
"""


def run(qemu: Argv, platform: Platform) -> str:
    """$MANYCELL_EMULATOR. What is no file may be an option for QEMU."""
    start = f'[ -f "$1" ] || exec {quote_command(qemu)} "$@"\nmc_program=$1 mc_name=$1; shift\n'
    return make_wrapper_script(
        [*qemu, "-0", _NAME, _PROGRAM], before=passing_the_hosts(platform) + start + _ABSOLUTE
    )


def handler(qemu: Argv) -> str:
    """It takes a program, the name that it was called by, and its arguments."""
    start = "mc_program=$1 mc_name=$2; shift 2\n"
    return make_wrapper_script([*qemu, "-0", _NAME, _PROGRAM], before=start + _ABSOLUTE)


def launch(qemu: Argv, store: Path) -> str:
    """It takes a launcher and the arguments. The program is taken out of the launcher once."""
    start = f"mc_store={quote_command([store])}; mc_program=$1 mc_name=$1; shift\n"
    lines = start + _ABSOLUTE + _TAKE_OUT + _POSE
    return make_wrapper_script([*qemu, "-0", _NAME, UnquotedWord('"$mc_file"')], before=lines)


def python(qemu: Argv, loader: Argv, real: Path) -> str:
    """It goes by the name of the script, so that it finds its virtualenv."""
    own_name = UnquotedWord('"$0"')
    if not loader:
        return make_wrapper_script([*qemu, "-0", own_name, real])
    start = f"mc_store=${PROGRAMS} mc_file={quote_command(loader[:1])} mc_program=$0\n"
    command: Argv = [*qemu, UnquotedWord('"$mc_file"'), *loader[1:], "--argv0", own_name, real]
    return make_wrapper_script(command, before=start + _ABSOLUTE + _POSE)


def python_in(script: Path) -> Path:
    """The real one, which is the last word before the arguments."""
    return Path(shlex.split(read_text(script).splitlines()[-1])[-2])
