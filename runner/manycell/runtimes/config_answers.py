"""Run by a cell's Python, which can be old: answers the options of `python3-config`.

Before them comes the search path of the target's libraries.
"""

import os
import sys
import sysconfig


def variable(name: str) -> str:
    return str(sysconfig.get_config_var(name) or "")


def on_host(path: str) -> str:
    """The compiler is the host's, also where this Python runs under Wine."""
    return path[2:].replace("\\", "/") if path[1:2] == ":" else path


def answer(option: str, embeds: bool) -> str:
    version = variable("LDVERSION") or variable("VERSION")
    has_dll = os.name == "nt"
    headers = on_host(sysconfig.get_path("include") if has_dll else variable("INCLUDEPY"))
    folder = on_host(os.path.join(sys.base_prefix, "libs") if has_dll else variable("LIBDIR"))
    # pyconfig.h defines this for MSVC alone.
    includes = f"-I{headers.replace('/Include', '/include')}" + " -DMS_WIN64=" * (
        has_dll and sys.maxsize > 2**32
    )
    libs = f"-lpython{version} " * (embeds or has_dll) + f"{variable('LIBS')} {variable('SYSLIBS')}"
    answers = {
        "--prefix": on_host(sys.base_prefix),
        "--exec-prefix": on_host(sys.base_exec_prefix),
        "--includes": includes,
        "--cflags": f"{includes} {variable('CFLAGS')}",
        "--libs": libs,
        "--ldflags": f"-L{folder} {libs}"
        + f" -Wl,-rpath-link,{sys.argv[1]}" * bool(embeds and sys.argv[1]),
        "--extension-suffix": variable("EXT_SUFFIX"),
        "--abiflags": getattr(sys, "abiflags", ""),
        "--configdir": variable("LIBPL"),
    }
    if option not in answers:
        sys.exit(f"Usage: python3-config {'|'.join(answers)}|--embed")
    return answers[option].strip()


if __name__ == "__main__":
    options = [word for word in sys.argv[2:] if word != "--embed"] or ["--help"]
    lines = [answer(option, "--embed" in sys.argv) for option in options]
    sys.stdout.buffer.write(os.fsencode("\n".join(lines)))
