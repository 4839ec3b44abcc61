"""The shell scripts that start a program under QEMU.

Their variables start with `mc_`, since each would overwrite one of that name in the program's
environment.
"""

import shlex
from pathlib import Path

from manycell.platforms.platform import Platform
from manycell.runtimes.base import QEMU_VARIABLE
from manycell.runtimes.host_bypass import make_host_bypass
from manycell.system.files import read_text
from manycell.system.process import Argv
from manycell.system.scripts import UnquotedWord, make_wrapper_script, quote_command

STORE_VARIABLE = "MANYCELL_PROGRAMS"
"""The variable that names the cell's folder for the files that QEMU loads."""

# The path that was started.
_PROGRAM = UnquotedWord('"$mc_program"')
# The name that it was called by, which QEMU's option -0 makes the program's argv[0].
_NAME = UnquotedWord('"$mc_name"')
# The file that QEMU loads, where that is not the one that was started.
_FILE = UnquotedWord('"$mc_file"')

# QEMU looks the path up again for /proc/self/exe, when the program may have changed its folder.
_MAKE_PATH_ABSOLUTE = "case $mc_program in /*) ;; *) mc_program=$PWD/$mc_program;; esac\n"
# A launcher is three lines of shell and then the real program. These lines copy the program into
# the store, once for each version of the launcher, and name the copy in mc_file.
_EXTRACT_FROM_LAUNCHER = """
mc_file=$mc_store/$(command -p stat -Lc %d-%i-%s-%.9Z "$mc_program")
[ -f "$mc_file" ] || {
    command -p tail -n +4 "$mc_program" > "$mc_file.$$" && command -p chmod +x "$mc_file.$$" &&
        command -p mv -f "$mc_file.$$" "$mc_file"
} || exit 126
"""
# QEMU must load mc_file, and yet /proc/self/exe and $ORIGIN must lead to mc_program. It loads what
# the kernel makes of its argument, and answers with what realpath() makes of it. For a deleted
# file that is still open the two differ: the kernel has the file, and realpath() follows its name.
# So these lines open a link to mc_file on a free descriptor, delete the link, and point the name
# "<link> (deleted)" at mc_program.
_DISGUISE_FILE_AS_PROGRAM = """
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


def make_emulator_script(qemu: Argv, platform: Platform) -> str:
    """Return the script behind $MANYCELL_EMULATOR, which takes a program and its arguments."""
    lines = make_host_bypass(platform)
    # A first argument that is no file may be an option for QEMU.
    lines += f'[ -f "$1" ] || exec {quote_command(qemu)} "$@"\n'
    lines += "mc_program=$1 mc_name=$1; shift\n"
    lines += _MAKE_PATH_ABSOLUTE
    return _make_qemu_script(qemu, ["-0", _NAME, _PROGRAM], lines)


def make_handler_script(qemu: Argv) -> str:
    """Return the script that binfmt_misc or enter.c starts.

    It takes a program, the name that it was called by, and its arguments.
    """
    lines = "mc_program=$1 mc_name=$2; shift 2\n" + _MAKE_PATH_ABSOLUTE
    return _make_qemu_script(qemu, ["-0", _NAME, _PROGRAM], lines)


def make_launch_script(qemu: Argv, store: Path) -> str:
    """Return the script that a launcher starts, which takes that launcher and its arguments."""
    lines = f"mc_store={quote_command([store])}; mc_program=$1 mc_name=$1; shift\n"
    lines += _MAKE_PATH_ABSOLUTE + _EXTRACT_FROM_LAUNCHER + _DISGUISE_FILE_AS_PROGRAM
    return _make_qemu_script(qemu, ["-0", _NAME, _FILE], lines)


def make_python_script(qemu: Argv, loader_command: Argv, real_python: Path) -> str:
    """Return a script that starts a Python under QEMU, through a sysroot's loader if one is given.

    The Python goes by the name of the script, so that it finds its virtualenv.
    """
    script_name = UnquotedWord('"$0"')
    if not loader_command:
        return _make_qemu_script(qemu, ["-0", script_name, real_python], "")
    loader, *loader_options = loader_command
    lines = f"mc_store=${STORE_VARIABLE} mc_file={quote_command([loader])} mc_program=$0\n"
    lines += _MAKE_PATH_ABSOLUTE + _DISGUISE_FILE_AS_PROGRAM
    arguments: Argv = [_FILE, *loader_options, "--argv0", script_name, real_python]
    return _make_qemu_script(qemu, arguments, lines)


def _make_qemu_script(qemu: Argv, arguments: Argv, lines: str) -> str:
    """Return a script that runs some lines of shell, and then QEMU or what takes its place."""
    program, *options = qemu
    lines += f"mc_qemu=${{{QEMU_VARIABLE}:-{quote_command([program])}}}\n"
    return make_wrapper_script([UnquotedWord('"$mc_qemu"'), *options, *arguments], before=lines)


def read_real_python(script: Path) -> Path:
    """Return the Python that a script of `make_python_script` starts."""
    last_line = read_text(script).splitlines()[-1]
    # The line ends with the Python and "$@".
    return Path(shlex.split(last_line)[-2])
