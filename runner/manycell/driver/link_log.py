"""The log of a cell's links, with the inputs of each that lack the tag of `tags`.

Each line is a Python dict, with the fields of an `Entry`.
"""

import mmap
import os

from manycell.artifacts import archives, elf, magic, pe
from manycell.driver.command_line import C_AND_CXX_ENDINGS, FORTRAN_ENDINGS, CommandLine
from manycell.driver.log import append_lines
from manycell.driver.orders import LinkLog, Record
from manycell.driver.tags import TAG

LOG_NAME = "manycell-links.log"
_SOURCE_ENDINGS = (*C_AND_CXX_ENDINGS, *FORTRAN_ENDINGS)
# The start-up code that a compiler adds to each link.
_START_UP_SOURCES = {"crtstuff.c", "init.c", "elf-init.c", "abi-note.c", "static-reloc.c"}


class UntaggedFile(Record):
    """An object, a library or a program with code that lacks the tag."""

    path: str
    sources: list[str]
    """The base names of that code's C, C++ and Fortran sources."""
    comment: str
    """The marks of its compilers."""


class Entry(Record):
    """One link, or one command that writes assembly."""

    output: str
    """The real path."""
    untagged_inputs: list[UntaggedFile]
    assembly_sources: list[str]
    """The sources that became assembly, which gets no tag because scripts read it."""


def log_link(log: LinkLog, line: CommandLine, work: str) -> None:
    """Add a link to the log."""
    _append_entry(log, line, list_untagged_inputs(log, line, work), [])


def list_untagged_inputs(log: LinkLog, line: CommandLine, work: str) -> list[UntaggedFile]:
    """Return those of a link's inputs in the folder `work` that have code without the tag."""
    inside = os.path.join(os.path.realpath(work), "")
    untagged = []
    for path in _list_linked_files(line):
        if path.startswith(inside):
            found = describe_untagged(path, _read_untagged_objects(path, log.own_mark))
            if found.sources:
                untagged.append(found)
    return untagged


def log_assembly(log: LinkLog, line: CommandLine) -> None:
    """Add a command with -S to the log."""
    _append_entry(log, line, [], [os.path.basename(name) for name in line.inputs])


def _append_entry(
    log: LinkLog, line: CommandLine, untagged: list[UntaggedFile], sources: list[str]
) -> None:
    entry = {
        "output": os.path.realpath(line.output or "a.out"),
        "untagged_inputs": list(map(vars, untagged)),
        "assembly_sources": sources,
    }
    append_lines(os.path.join(log.folder, LOG_NAME), [ascii(entry)])


def read_log(build_tree: str | os.PathLike[str]) -> list[Entry]:
    """Return the entries in their order."""
    import ast

    path = os.path.join(build_tree, LOG_NAME)
    if not os.path.exists(path):
        return []
    entries = []
    with open(path, encoding="ascii") as log:
        for fields in map(ast.literal_eval, log):
            fields["untagged_inputs"] = [UntaggedFile(**file) for file in fields["untagged_inputs"]]
            entries.append(Entry(**fields))
    return entries


def describe_untagged(path: str, contents: list[bytes]) -> UntaggedFile:
    """Return the sources and the marks of some files for Linux or Windows, which `path` holds."""
    sources = []
    comments = set()
    for content in contents:
        describe = _describe_elf if content.startswith(magic.ELF) else _describe_coff
        try:
            names, comment = describe(content)
        except magic.DAMAGE:
            # A test may have damaged the file on purpose.
            continue
        sources += [name for name in names if name.endswith(_SOURCE_ENDINGS)]
        comments.add(comment.decode(errors="replace"))
    return UntaggedFile(path=path, sources=sources, comment="\0".join(sorted(comments)))


def _describe_elf(content: bytes) -> tuple[list[str], bytes]:
    names = elf.list_source_names(content)
    if not elf.is_object(content):
        names = [name for name in names if name not in _START_UP_SOURCES]
    return names, elf.read_section(content, b".comment")


def _describe_coff(content: bytes) -> tuple[list[str], bytes]:
    """Return the sources and marks of a file for Windows. Without a mark, it may be the cell's."""
    from manycell.artifacts.marks import search_marks

    marks = search_marks(content)
    return (pe.list_source_names(content) if marks else []), b"\0".join(marks)


def _list_linked_files(line: CommandLine) -> list[str]:
    """Return the real paths of the inputs, with those behind `-Wl,` and those that `-l` finds."""
    files = [*line.inputs, *line.inputs_of_linker]
    folders = line.list_values("-L")
    for name in line.list_values("-l"):
        names = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"]
        candidates = [f"{folder}/{file}" for folder in folders for file in names]
        files += list(filter(os.path.isfile, candidates))[:1]

    paths = [os.path.realpath(file) for file in files if os.path.isfile(file)]
    for path in list(paths):
        if magic.read_start(path).startswith(magic.THIN_ARCHIVE):
            paths += _list_thin_members(path)
    return paths


def _list_thin_members(path: str) -> list[str]:
    with open(path, "rb") as file:
        try:
            names = archives.list_thin_members(file.read())
        except magic.DAMAGE:
            return []
    folder = os.path.dirname(path)
    return [os.path.realpath(os.path.join(folder, os.fsdecode(name))) for name in names]


def _read_untagged_objects(path: str, own_mark: bytes) -> list[bytes]:
    """Return the objects that are not the cell's own in an object file or a static library."""
    return read_objects(path, without=(TAG.encode(), own_mark) if own_mark else (TAG.encode(),))


def read_objects(path: str, without: tuple[bytes, ...] = ()) -> list[bytes]:
    """Return the objects of an object file or a static library that have none of some texts."""
    start = magic.read_start(path, elf.HEADER_SIZE)
    is_archive = start.startswith(magic.ARCHIVE)
    if not is_archive and not _is_object(start):
        return []
    contents = []
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            members = archives.list_members(data) if is_archive else [(b"", slice(0, len(data)))]
        except magic.DAMAGE:
            # The linker will say that the library is damaged.
            return []
        for _, place in members:
            # A tag and a mark are both near an object's end.
            if all(data.rfind(text, place.start, place.stop) < 0 for text in without):
                contents.append(data[place])
    return list(filter(_is_object, contents))


def _is_object(start: bytes) -> bool:
    return elf.is_object(start) or start.startswith(magic.X86_COFF_OBJECTS)
