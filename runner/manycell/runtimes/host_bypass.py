"""The start of each emulator's script, which lets the host's own programs run as they are.

CMake puts the emulator in front of scripts too, and of the host's Python.
"""

from manycell.artifacts import headers
from manycell.host import machine
from manycell.platforms.platform import Platform

# This matches `#!` as od prints it.
_SHEBANG_PATTERN = '" 23 21"*'
_BYPASS_LINES = """\
[ ! -f "$1" ] || case $(command -p od -An -tx1 -N20 -w20 -- "$1") in
{patterns}) case $1 in */*) exec "$@";; *) exec ./"$@";; esac;;
esac
"""


def make_host_bypass(platform: Platform) -> str:
    """Return lines of shell that start `$1` directly if it is a script or a program of the host."""
    host = machine.detect_host()
    patterns = [_SHEBANG_PATTERN]
    # In a `cpu` cell of the host's own platform, such a program is one to emulate.
    if platform != host:
        patterns.append(headers.make_od_pattern(host))
    return _BYPASS_LINES.format(patterns="|".join(patterns))
