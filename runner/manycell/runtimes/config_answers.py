"""A script that answers the options of `python3-config` for the Python that runs it.

That is a cell's Python, which can be old. The first argument is the search path of the target's
libraries, which may be empty, and the options follow.
"""

import os
import sys
import sysconfig


def get_config_text(name: str) -> str:
    return str(sysconfig.get_config_var(name) or "")


def convert_to_host_path(path: str) -> str:
    """Return a path for the compiler, which is the host's even if this Python runs under Wine."""
    has_drive = path[1:2] == ":"
    if has_drive:
        return path[2:].replace("\\", "/")
    return path


def format_include_flags() -> str:
    """Return the flags with which a compiler finds and reads Python.h."""
    is_for_windows = os.name == "nt"
    folder = sysconfig.get_path("include") if is_for_windows else get_config_text("INCLUDEPY")
    # Windows names the folder `Include`, and on the host's disk it is in lower case.
    flags = "-I" + convert_to_host_path(folder).replace("/Include", "/include")
    if is_for_windows and sys.maxsize > 2**32:
        # pyconfig.h defines this for MSVC alone.
        flags += " -DMS_WIN64="
    return flags


def format_libraries(embeds: bool) -> str:
    """Return the -l flags for an extension, or for a program that embeds Python."""
    libraries = f"{get_config_text('LIBS')} {get_config_text('SYSLIBS')}"
    # On Windows even an extension links with Python's DLL.
    if embeds or os.name == "nt":
        version = get_config_text("LDVERSION") or get_config_text("VERSION")
        return f"-lpython{version} {libraries}"
    return libraries


def format_linker_flags(embeds: bool, library_path: str) -> str:
    """Return the libraries together with the folders in which the linker finds them."""
    folder = os.path.join(sys.base_prefix, "libs") if os.name == "nt" else get_config_text("LIBDIR")
    flags = f"-L{convert_to_host_path(folder)} {format_libraries(embeds)}"
    if embeds and library_path:
        flags += f" -Wl,-rpath-link,{library_path}"
    return flags


def answer_option(option: str, embeds: bool, library_path: str) -> str:
    """Return the line for one option, or exit with the usage if the option is unknown."""
    answers = {
        "--prefix": convert_to_host_path(sys.base_prefix),
        "--exec-prefix": convert_to_host_path(sys.base_exec_prefix),
        "--includes": format_include_flags(),
        "--cflags": f"{format_include_flags()} {get_config_text('CFLAGS')}",
        "--libs": format_libraries(embeds),
        "--ldflags": format_linker_flags(embeds, library_path),
        "--extension-suffix": get_config_text("EXT_SUFFIX"),
        "--abiflags": getattr(sys, "abiflags", ""),
        "--configdir": get_config_text("LIBPL"),
    }
    if option not in answers:
        sys.exit(f"Usage: python3-config {'|'.join(answers)}|--embed")
    return answers[option].strip()


def main() -> None:
    library_path, *arguments = sys.argv[1:]
    embeds = "--embed" in arguments
    options = [argument for argument in arguments if argument != "--embed"]
    if not options:
        options = ["--help"]
    lines = [answer_option(option, embeds, library_path) for option in options]
    # Written as text, the lines would end in CR LF under Wine.
    sys.stdout.buffer.write(os.fsencode("\n".join(lines)))


if __name__ == "__main__":
    main()
