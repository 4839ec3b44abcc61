"""Runs around a cell's compilers and binutils, so that the programs they write start at once.

`./configure` and `make check` start a program as soon as it is linked. This runs at each link, so
it imports little.
"""

import os
import sys

from manycell.artifacts.magic import read_launched_program
from manycell.runtimes.launchers import ProgramAdapter
from manycell.toolchains.command_line import expanded, links, run

_NO_LOADER = {"-static", "--static", "-static-pie", "-r"}


def link(adapter: ProgramAdapter, command: list[str]) -> int:
    words = expanded(command[1:])
    if not links(words):
        return run([*command, *adapter.flags])
    if adapter.flags and "-r" not in words:
        first = [*adapter.link_first, *(() if "-shared" in words else adapter.in_programs)]
        command = [command[0], *first, *command[1:], *adapter.flags]
    asked = ",".join(word.partition("=")[2] for word in words if word.startswith("-fsanitize="))
    for name in set(asked.split(",")).intersection(adapter.refused):
        print(
            f"error: -fsanitize={name} cannot run under QEMU. Leave it out of `cpu` cells",
            file=sys.stderr,
        )
        return 1
    if (adapter.interpreter or adapter.search) and not _NO_LOADER.intersection(words):
        command = [command[0], *_first(adapter, words), *command[1:], *_last(adapter)]
    if adapter.wine:
        command = _libraries_in_any_case(command, words)
    output = _output(words)
    files = [output, f"{output}.exe"] if output else ["a.out", "a.exe"]
    before = list(map(_state, files))
    code = run(command)
    # From its first trial, CMake learns that programs are ELF files.
    is_trial = os.path.basename(os.getcwd()).startswith("CompilerId")
    # A build under Wine starts programs itself, and could not delete a link whose file has gone.
    if code == 0 and not is_trial and "MANYCELL_FORWARD_SCRIPT" not in os.environ:
        for file in _changed(files, before):
            adapter.adapt(file, is_program="-static-pie" in words)
    return code


def look_through(adapter: ProgramAdapter, command: list[str]) -> int:
    """A tool such as strip or nm is given each program in the place of its launcher."""
    programs = {word: found for word in command[1:] if (found := read_launched_program(word))}
    if not programs:
        return _run_and_adapt(adapter, command)
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        copies = {word: f"{folder}/{n}/{os.path.basename(word)}" for n, word in enumerate(programs)}
        for word, copy in copies.items():
            os.mkdir(os.path.dirname(copy))
            with open(os.open(copy, os.O_WRONLY | os.O_CREAT, 0o755), "wb") as file:
                file.write(programs[word])
        code = _run_and_adapt(adapter, [copies.get(word, word) for word in command])
        for word, copy in copies.items():
            if changed := read_launched_program(copy):
                adapter.write_launcher(os.path.realpath(word), changed)
    return code


def _run_and_adapt(adapter: ProgramAdapter, command: list[str]) -> int:
    files = [] if "--only-keep-debug" in command else command[1:]
    names = [os.path.basename(file) for file in files if file.endswith(".exe")]
    files += [
        os.path.join(folder, name) for folder in files if os.path.isdir(folder) for name in names
    ]
    before = list(map(_state, files))
    code = run(command)
    for file in _changed(files, before):
        adapter.adapt(os.path.realpath(file))
    return code


def _first(adapter: ProgramAdapter, words: list[str]) -> list[str]:
    """The build's own options win over these. A RUNPATH lets LD_LIBRARY_PATH come first."""
    if not adapter.interpreter:
        return []
    loader = _for_ld("--dynamic-linker", adapter.interpreter) * ("-shared" not in words)
    tags = "-Wl,--disable-new-dtags" if adapter.is_inherited else "-Wl,--enable-new-dtags"
    return loader + [tags] * bool(adapter.search)


def _last(adapter: ProgramAdapter) -> list[str]:
    return [word for folder in adapter.search for word in _for_ld("-rpath", folder)]


def _for_ld(option: str, path: str) -> list[str]:
    """A path can have a comma in it, and zig takes no equals sign."""
    return ["-Xlinker", option, "-Xlinker", path]


def _libraries_in_any_case(command: list[str], words: list[str]) -> list[str]:
    """Windows finds Ws2_32 as ws2_32. MinGW's own libraries are all in lower case."""
    pairs = zip(["", *words], words, strict=False)
    folders = [word.removeprefix("-L") for last, word in pairs if last == "-L" or word[:2] == "-L"]
    files = [file for folder in folders if os.path.isdir(folder) for file in os.listdir(folder)]
    libraries = (file for file in files if file.endswith((".a", ".lib", ".dll")))
    stems = {file.rpartition(".")[0].removesuffix(".dll") for file in libraries}
    present = stems | {stem.removeprefix("lib") for stem in stems}
    spelt = {name.lower(): name for name in present}

    def respelt(word: str) -> str:
        if not word.startswith("-l") or word.startswith("-l:") or word[2:] in present:
            return word
        return "-l" + spelt.get(word[2:].lower(), word[2:].lower())

    # A response file stays one unless something in it changes.
    changed = list(map(respelt, words))
    return command if changed == words else [command[0], *changed]


def _output(words: list[str]) -> str:
    output = ""
    for last, word in zip(["", *words], words, strict=False):
        if last in ("-o", "--output"):
            output = word
        elif word.startswith(("-o", "--output=", "-Wl,-o,")) and word != "-o":
            output = word.removeprefix("-o").removeprefix("--output=").removeprefix("-Wl,-o,")
    return output


def _state(file: str) -> object:
    status = os.stat(file) if os.path.exists(file) else None
    return status and (status.st_ino, status.st_size, status.st_ctime_ns)


def _changed(files: list[str], before: list[object]) -> list[str]:
    return [file for file, state in zip(files, before, strict=True) if _state(file) != state]


def main(adapter: ProgramAdapter) -> None:
    sys.exit({"link": link, "look": look_through}[sys.argv[1]](adapter, sys.argv[2:]))
