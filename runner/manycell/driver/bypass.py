"""Marking the code that a build compiles past the driver, by a path such as /usr/bin/gcc.

A gcc looks for its compiler proper and its assembler in COMPILER_PATH first. One that has been
moved from the place that it was built for, as conda's has, does so only for the assembler. Every
clang edits its options as CCC_OVERRIDE_OPTIONS says. A cell sets both variables, so that such a
compiler notes its path in a log, and leaves a stamp in what it makes. The cell's own stubs unset
them. The stamp follows the code through archives and links, and changes nothing that runs.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from manycell.system.files import map_file, read_text

STAMP = "manycell-bypass"
"""The text that such code has in it. From gcc, " of " and the source's name follow."""
_FOLDER = "manycell-stamping"
_LOG_VARIABLE = "CC_PRINT_OPTIONS_FILE"
LOG_NAME = "manycell-bypass.log"
"""The name of the log, in the build tree."""

UNSET_VARIABLES = f"""case ${{COMPILER_PATH-}} in */{_FOLDER}) unset COMPILER_PATH;; esac
case ${{CCC_OVERRIDE_OPTIONS-}} in *{STAMP}*) unset CCC_OVERRIDE_OPTIONS CC_PRINT_OPTIONS;; esac"""
"""The lines of shell with which a stub keeps its own compiler from being stamped."""

_SOURCE_PATTERNS = "*.c|*.cc|*.cpp|*.cxx|*.C|*.[fF]|*.[fF][0-9][0-9]|*.for|*.FOR"
# This is the form in which clang writes the log.
_LOG_SOURCE = """printf ' "%s" "-cc1" "-triple" "%s" "-emit-obj" "-main-file-name" "%s"\\n' \\
    "$(command -v "$COLLECT_GCC")" "$("$COLLECT_GCC" -dumpmachine)" "$source" \\
    2> /dev/null >> "$CC_PRINT_OPTIONS_FILE"
"""
# Text from -E may be for something other than C, unless it is the first step of -save-temps, which
# has -fpch-preprocess.
_COMPILER_PROPER = f"""#!/bin/sh
unset COMPILER_PATH
real=$("$COLLECT_GCC" -print-prog-name="${{0##*/}}")
case " $* " in
    *" -E "*" -fpch-preprocess "*) ;;
    *" -E "*|*" -fsyntax-only "*) exec "$real" "$@";;
esac
source=
for word; do
    case $word in {_SOURCE_PATTERNS})
        source=${{source:-${{word##*/}}}};;
    esac
done
{_LOG_SOURCE}"""
_C_ENDING = """exec "$real" "$@" -include "${0%/*}/stamp.h"
"""
# Fortran has no inline assembly, so the stamp is added to the compiler's output.
_FORTRAN_ENDING = f""""$real" "$@" || exit
stamp=$(printf %s "{STAMP} of $source" | tr -d '"\\\\')
while [ $# -gt 1 ] && [ "$1" != -o ]; do shift; done
case $1:${{2-}} in
    -o:-) printf '.ident "%s"\\n' "$stamp";;
    -o:*) printf '.ident "%s"\\n' "$stamp" >> "$2";;
esac
"""
# It stamps for a gcc that has been moved. gcc names the input last, or none under -pipe, and the
# input's first `.file` names the source, with octal escapes. The stamp is one more input.
_ASSEMBLER = rf"""#!/bin/sh
[ -n "${{COLLECT_GCC-}}" ] || exec as "$@"
compiler_proper=$("$COLLECT_GCC" -print-prog-name=cc1)
unset COMPILER_PATH
real=$("$COLLECT_GCC" -print-prog-name=as)
case $compiler_proper in */{_FOLDER}/cc1) exec "$real" "$@";; esac
case $("$COLLECT_GCC" -dumpmachine) in *linux*|*mingw*) ;; *) exec "$real" "$@";; esac
input=
for word; do
    word_before=$input
    input=$word
done
if [ "$word_before" = -o ] || [ "$input" = - ]; then
    input=$(command -p mktemp) || exit
    trap 'command -p rm -f "$input"' EXIT
    command -p cat > "$input" || exit
    set -- "$@" "$input"
fi
escaped=$(command -p sed -n '/^[[:space:]]*\.file[[:space:]]*"\(.*\)"$/{{s//\1/p;q;}}' "$input")
source=$(printf %b "$escaped")
case $source in {_SOURCE_PATTERNS}) ;; *) "$real" "$@"; exit;; esac
{_LOG_SOURCE}printf '.ident "%s"\n' "{STAMP} of $escaped" | "$real" "$@" -
"""
# Code for a microcontroller is not the cell's to compile.
_STAMP_HEADER = f"""#pragma GCC system_header
#if defined __linux__ || defined _WIN32
__asm__(".ident \\"{STAMP} of " __BASE_FILE__ "\\"");
#endif
"""
FILES = {
    f"{_FOLDER}/cc1": _COMPILER_PROPER + _C_ENDING,
    f"{_FOLDER}/cc1plus": _COMPILER_PROPER + _C_ENDING,
    f"{_FOLDER}/f951": _COMPILER_PROPER + _FORTRAN_ENDING,
    f"{_FOLDER}/as": _ASSEMBLER,
    f"{_FOLDER}/stamp.h": _STAMP_HEADER,
}
"""The files that a cell's folder of stubs needs for this, by their paths there."""

_LOGGED_COMPILATION = re.compile(
    r'(?m)^ "(?P<compiler>[^"]+)" "-cc1" "-triple" "[^"]*(?:linux|mingw|windows|apple)[^"]*"'
    r'.* "-(?:emit-obj|emit-llvm-bc|S)".* "-main-file-name" "(?P<source>[^"]*)"'
)
_LONGEST_SOURCE_NAME = 4096


class Compilation(NamedTuple):
    """One source that has been compiled past the driver."""

    compiler: str
    """The compiler's path."""
    source: str
    """The source's name, without its folder."""


def make_variables(stubs: Path, build_tree: Path) -> dict[str, str]:
    """Return the variables with which compilers stamp their code. `stubs` has FILES."""
    clang_options = ("-Xclang", "-record-command-line", "-Xclang", STAMP, "-Qunused-arguments")
    return {
        "COMPILER_PATH": str(stubs / _FOLDER),
        # The `#` keeps clang from announcing its edits, and each `+` appends a word.
        "CCC_OVERRIDE_OPTIONS": "# " + " ".join(f"+{option}" for option in clang_options),
        "CC_PRINT_OPTIONS": "1",
        _LOG_VARIABLE: str(build_tree / LOG_NAME),
    }


def is_stamping() -> bool:
    """Return whether this process still has those variables, which a build may have cleared."""
    return _LOG_VARIABLE in os.environ


def read_log(build_tree: Path) -> list[Compilation]:
    """Return what has been compiled past the driver for an operating system, in its order."""
    log = build_tree / LOG_NAME
    if not log.exists():
        return []
    return list(map(Compilation._make, _LOGGED_COMPILATION.findall(read_text(log))))


def read_stamp(file: Path) -> str | None:
    """Return the source that a binary's stamp names, if any, or None if it has no stamp."""
    from_gcc = f"{STAMP} of ".encode()
    with map_file(file) as data:
        start = data.find(from_gcc)
        if start < 0:
            return "" if data.find(f"{STAMP}\0".encode()) >= 0 else None
        text = data[start : start + _LONGEST_SOURCE_NAME].partition(b"\0")[0]
        return os.fsdecode(text.removeprefix(from_gcc))
