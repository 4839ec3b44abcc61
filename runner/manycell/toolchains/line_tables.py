"""Lines of shell with which a compiler's wrapper gives every binary the lines of its sources.

They are in the wrapper because many Makefiles drop CFLAGS, and many release builds strip.
"""

from manycell.system.process import Argv
from manycell.system.scripts import quoted

# First, so that the build's own -g wins. Text that a script may read stays as it is.
_ASKING = 'case " $* " in *" -"[ESM]" "*|*" -MM "*) ;; *) [ $# -lt 2 ] || set -- {} "$@";; esac'
# valgrind before 3.20, which some projects' tests start, stops at clang's DWARF 5.
_FLAGS = {"clang": "-gdwarf-4 -g1"}
# A word may follow -Xlinker, so it is replaced by one that ld ignores.
_UNSTRIPPED = """case " $* " in *[\\ ,]-[sS][\\ ,]*|*,--strip-*)
    for mc_word do
        shift
        case $mc_word in
            -s|-Wl,-[sS]|-Wl,--strip-all|-Wl,--strip-debug) mc_word=-g;;
            -Wl,*,-[sS]|-Wl,*,--strip-all) mc_word=${mc_word%,*};;
            -Wl,-[sS],*|-Wl,--strip-all,*) mc_word=-Wl,${mc_word#-Wl,*,};;
        esac
        set -- "$@" "$mc_word"
    done
esac"""
# Which symbols an object file has decides how it links.
_KEEPING = """case " $* " in *" -"[NKRw]*|*-symbol*|*-section*|*.[oa]" "*|*".obj "*) ;;
    *) case $({} --help) in *keep-section*)
        set -- '--keep-section=.debug_*' "$@"
    esac
esac"""


def keeping(family: str, role: str, command: Argv) -> str:
    if role == "strip":
        return _KEEPING.format(quoted(command))
    asking = _ASKING.format(_FLAGS.get(family, "-g1"))
    return f"{_UNSTRIPPED}\n{asking}" if role in ("c", "cxx", "fortran") else ""
