"""Telling the code that the driver has compiled from any other, and logging the other in links.

`bypass` needs a build's environment, which SCons clears, and knows only gcc and clang. So the
driver also tags its own ELF objects: it has the compiler record its options in a section. Unlike an
entry in a log, that tag also comes back from ccache.
"""

import os
import struct

from manycell.artifacts import archives, elf, magic
from manycell.driver.command_line import C_AND_CXX_ENDINGS, CommandLine

TAG_FLAG = "-frecord-gcc-switches"
TAG_SECTION = b".GCC.command.line"
LOG_NAME = "manycell-links.log"
"""The log's name in the build tree. Each line is a Python tuple, and stands for one link."""
_PREPROCESSED_ENDINGS = (".i", ".ii")
# The start-up code that a compiler adds to each link.
_START_UP_SOURCES = {"crtstuff.c", "init.c", "elf-init.c", "abi-note.c", "static-reloc.c"}

UntaggedFile = tuple[str, list[str], str]
"""A file's path, the names of its untagged C and C++ sources, and their compilers' marks."""


def wants_tag(line: CommandLine) -> bool:
    """Return whether a command compiles C or C++. In any other, clang would warn of the flag."""
    if "-E" in line.words:
        return False
    if line.sources or any(name.endswith(_PREPROCESSED_ENDINGS) for name in line.inputs):
        return True
    return any(name in ("c", "c++") for name in line.list_values("-x"))


def log_link(line: CommandLine, log: str, work: str) -> None:
    """Add a link to the log, with those of its inputs in the folder `work` that lack the tag."""
    inside = os.path.join(os.path.realpath(work), "")
    paths = [path for path in _list_linked_files(line) if path.startswith(inside)]
    untagged = [found for found in map(_read_linked_file, paths) if found[1]]
    try:
        # One unbuffered write, since links run side by side.
        with open(log, "ab", buffering=0) as opened:
            opened.write(f"{(os.path.basename(line.output), untagged)!a}\n".encode())
    except OSError:
        # A test may link as a user who cannot write here.
        return


def read_log(build_tree: str | os.PathLike[str]) -> list[tuple[str, list[UntaggedFile]]]:
    """Return the name of each link's output, and its untagged inputs, in the order of the links."""
    import ast

    try:
        with open(os.path.join(build_tree, LOG_NAME), encoding="ascii") as log:
            return [ast.literal_eval(entry) for entry in log]
    except FileNotFoundError:
        return []


def describe_untagged(path: str, contents: list[bytes]) -> UntaggedFile:
    """Return the sources and the marks of some ELF files, which `path` holds."""
    sources = []
    comments = set()
    for content in contents:
        try:
            names = elf.list_source_names(content)
            comment = elf.read_section(content, b".comment")
        except (struct.error, ValueError, IndexError):
            # A test may have damaged the file on purpose.
            continue
        if not elf.is_object(content):
            names = [name for name in names if name not in _START_UP_SOURCES]
        sources += [name for name in names if name.endswith(C_AND_CXX_ENDINGS)]
        comments.add(comment.decode(errors="replace"))
    return path, sources, "\0".join(sorted(comments))


def _list_linked_files(line: CommandLine) -> list[str]:
    """Return the real paths of the inputs, with each `-l` that a `-L` makes a static library."""
    folders = line.list_values("-L")
    files = [name for name in line.inputs if not name.startswith("-")]
    for name in line.list_values("-l"):
        stems = [f"{folder}/lib{name}" for folder in folders]
        candidates = [stem + ending for stem in stems for ending in (".so", ".a")]
        files += list(filter(os.path.isfile, candidates))[:1]
    return [os.path.realpath(file) for file in files if os.path.isfile(file)]


def _read_linked_file(path: str) -> UntaggedFile:
    """Describe the objects without the tag in an object file or a static library."""
    import mmap

    start = magic.read_start(path, 64)
    is_archive = start.startswith(magic.ARCHIVE)
    if not is_archive and not elf.is_object(start):
        return path, [], ""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        places = [slice(0, len(data))]
        if is_archive:
            try:
                places = [place for _, place in archives.list_members(data)]
            except (struct.error, ValueError):
                # The linker will say that the library is damaged.
                places = []
        # The names of the sections are near an object's end.
        contents = [
            data[place] for place in places if data.rfind(TAG_SECTION, place.start, place.stop) < 0
        ]
    return describe_untagged(path, list(filter(elf.is_object, contents)))
