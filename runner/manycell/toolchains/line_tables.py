"""Lines of shell with which a compiler's wrapper gives every binary the lines of its sources.

They are in the wrapper because many Makefiles drop CFLAGS, and many release builds strip.
"""

from manycell.system.process import Argv
from manycell.system.scripts import quoted

# First, so that the build's own -g wins. Text that a script may read stays as it is.
_ASKING = 'case " $* " in *" -"[ESM]" "*|*" -MM "*) ;; *) [ $# -lt 2 ] || set -- -g1 "$@";; esac'
_STRIPPING = ("-s", "-Wl,-s", "-Wl,-S", "-Wl,--strip-all", "-Wl,--strip-debug")
# The word may follow -Xlinker, so it is replaced by one that ld ignores.
_UNSTRIPPED = f"""case " $* " in {"|".join(f'*" {word} "*' for word in _STRIPPING)})
    for mc_word do
        shift
        case $mc_word in {"|".join(_STRIPPING)}) mc_word=-g;; esac
        set -- "$@" "$mc_word"
    done
esac"""
_KEEP = "'--keep-section=.debug_*' --wildcard '--keep-symbol=*'"


def keeping(role: str, command: Argv) -> str:
    if role == "strip":
        return f'case $({quoted(command)} --help) in *keep-section*) set -- {_KEEP} "$@";; esac'
    return f"{_UNSTRIPPED}\n{_ASKING}" if role in ("c", "cxx", "fortran") else ""
