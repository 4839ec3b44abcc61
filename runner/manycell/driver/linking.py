"""What the driver adds to a link, and does after it."""

import os

from manycell.driver import programs, tags
from manycell.driver.command_line import CommandLine, pair_with_previous
from manycell.driver.orders import DriverOrders, ProgramAdapter

_LIBRARY_ENDINGS = (".a", ".lib", ".dll")


def list_first_words(orders: DriverOrders, line: CommandLine) -> list[str]:
    """Return the linker options that go before the build's own, so the build can override them."""
    words: list[str] = []
    makes_program = "-shared" not in line.words
    adapter = orders.adapter
    if adapter and adapter.loader and line.links_dynamically:
        if makes_program:
            words += _make_linker_option("--dynamic-linker", adapter.loader)
        if _list_run_paths(orders):
            # The new tag is RUNPATH, which lets LD_LIBRARY_PATH come first and is not inherited.
            choice = "disable" if adapter.inherits_run_paths else "enable"
            words.append(f"-Wl,--{choice}-new-dtags")
    if line.links_binary:
        for additions in orders.additions:
            words += additions.link_first
            if makes_program:
                words += additions.program_link_first
    elif line.links:
        for additions in orders.additions:
            words += additions.partial_link_first
    return words


def list_last_words(orders: DriverOrders, line: CommandLine) -> list[str]:
    """Return the words that go after the build's own."""
    words: list[str] = []
    if line.links_dynamically:
        for folder in _list_run_paths(orders):
            words += _make_linker_option("-rpath", folder)
    if line.links_binary and not line.is_probe:
        for additions in orders.additions:
            words += additions.link_last
    if line.links:
        words += tags.list_script_options(orders, line)
    return words


def _list_run_paths(orders: DriverOrders) -> list[str]:
    folders = list(orders.adapter.run_paths) if orders.adapter else []
    for additions in orders.additions:
        folders += additions.run_paths
    return folders


def _make_linker_option(option: str, path: str) -> list[str]:
    # Not -Wl, since a path can have a comma in it. zig takes no equals sign.
    return ["-Xlinker", option, "-Xlinker", path]


def unwrap_linker_files(words: list[str]) -> list[str]:
    """Return the words with the files after -Xlinker as the compiler's own inputs."""
    unwrapped: list[str] = []
    language = "none"
    for previous, word in pair_with_previous(words):
        if previous == "-x":
            language = word
        if previous != "-Xlinker" or not word.endswith((".o", ".a")):
            unwrapped.append(word)
        elif language == "none":
            unwrapped[-1] = word
        else:
            unwrapped[-1:] = ["-x", "none", word, "-x", language]
    return unwrapped


def respell_libraries(words: list[str], line: CommandLine) -> list[str]:
    """Return the words with each `-l` in the letter case of its library's file.

    Windows finds Ws2_32 as ws2_32. MinGW's own libraries are all in lower case.
    """
    present = _list_library_names(line.list_values("-L"))
    by_lower_case = {name.lower(): name for name in present}
    respelt = []
    for word in words:
        name = word.removeprefix("-l")
        if word.startswith("-l") and not name.startswith(":") and name not in present:
            respelt.append("-l" + by_lower_case.get(name.lower(), name.lower()))
        else:
            respelt.append(word)
    return respelt


def _list_library_names(folders: list[str]) -> set[str]:
    """Return the names by which `-l` finds the libraries of these folders."""
    names = set()
    for folder in filter(os.path.isdir, folders):
        for file in os.listdir(folder):
            if file.endswith(_LIBRARY_ENDINGS):
                stem = file.rpartition(".")[0].removesuffix(".dll")
                names |= {stem, stem.removeprefix("lib")}
    return names


def watch_outputs(line: CommandLine) -> programs.WatchedFiles:
    """Note the state of the files that a link may write."""
    if line.output:
        return programs.WatchedFiles([line.output, f"{line.output}.exe"])
    return programs.WatchedFiles(["a.out", "a.exe"])


def log_outputs(orders: DriverOrders, outputs: programs.WatchedFiles) -> None:
    """Log the fingerprint of each file that a link has written."""
    if orders.link_log:
        from manycell.driver import fingerprints

        fingerprints.log_fingerprints(orders.link_log, outputs.list_changed())


def adapt_outputs(
    adapter: ProgramAdapter, outputs: programs.WatchedFiles, line: CommandLine
) -> None:
    """Adapt each file that a link has written, so that it starts on this host by its path."""
    # CMake learns the binary format from its CompilerId program, so that must stay an ELF file.
    if os.path.basename(os.getcwd()).startswith("CompilerId"):
        return
    # The variable is set when the build itself runs under Wine. Such a build can start Windows
    # programs as they are, and could not delete a symlink whose target has gone.
    if "MANYCELL_FORWARD_SCRIPT" in os.environ:
        return
    for file in outputs.list_changed():
        programs.adapt_file(adapter, file, is_program="-static-pie" in line.words)
