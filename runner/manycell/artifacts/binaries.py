"""The reading of ELF, PE and Mach-O files with lief: what they are, and what is at an address."""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from msgspec.structs import replace

from manycell.artifacts import cubins, fatbin, instructions, magic, pe
from manycell.artifacts.headers import find_arch
from manycell.model.results import Binary, KernelUsage

READER_VERSION = 2
"""The version of the cached descriptions. Raise it when the same file gets another description."""
CLONE_SUFFIX = re.compile(r"( \[clone )?\.(cold|part|isra|constprop|lto_priv)\b.*")
"""The ending that a compiler gives to a part or a variant of a function.

It matches ".isra.0" in "work.isra.0", and " [clone .cold]" in "work() [clone .cold]".
"""

_LiefBinary: TypeAlias = Any
"""A file that lief has parsed. Its attributes depend on the file's format."""

_SYMBOLS_BY_SANITIZER = {"asan": "__asan_init", "tsan": "__tsan_init", "ubsan": "__ubsan_handle_"}
_UBSAN_TURNED_OFF = re.compile(rb"-fno-sanitize=(all|undef)")
_GLIBC_SYMBOL_VERSION = re.compile(r"\bGLIBC_([\d.]+)")
# nvcc, CUB and Thrust put hashes, versions and targets into names.
_STATIC_KERNEL_PREFIX = re.compile(r"^__nv_static_\w+?_(?=_Z)")
_HIDDEN_NAMESPACE = re.compile(
    r"(?:\(anonymous namespace\)|\b(?:THRUST|CUB)_\d+\w*|\b_V_\d+\w*|\b_INTERNAL\w+|\b__\d)::"
)
_THUMB_BIT = 1
"""The bit of a function's address that marks Thumb code on 32-bit Arm."""


class _FunctionStart(NamedTuple):
    """A function, and its offset from where the file is loaded."""

    offset: int
    name: str


class FunctionExtent(NamedTuple):
    """Where a function lies, as offsets into an ELF file or from a loaded PE file's start."""

    start: int
    end: int
    name: str


def describe_binary(file: Path) -> Binary | None:
    """Return the description of a linked program or shared library, or None for any other file."""
    parsed = _parse_binary(file)
    if not parsed:
        return None
    match parsed.format.name:
        case "ELF":
            binary = _describe_elf(file.name, parsed)
        case "PE":
            binary = _describe_pe(file.name, parsed)
        case "MACHO":
            binary = _describe_macho(file.name, parsed)
        case _:
            return None
    if binary is None:
        return None
    entries = _list_fatbin_entries(parsed)
    return replace(
        binary,
        exports=sorted(set(binary.exports)),
        sm_targets=sorted({entry.target for entry in entries}),
        kernels=_list_kernels(entries),
    )


def read_image_base(file: Path) -> int:
    """Return the address at which a binary's debug information takes it to be loaded, or 0."""
    if not file.is_file():
        return 0
    parsed = _parse_binary(file)
    return int(parsed.imagebase) if parsed else 0


def find_line_table(file: Path) -> range:
    """Return the offsets of an ELF binary's DWARF line table, which is empty if it has none."""
    parsed = _parse_binary(file) if file.is_file() else None
    if not parsed or parsed.format.name != "ELF" or not parsed.has_section(".debug_line"):
        return range(0)
    section = parsed.get_section(".debug_line")
    return range(section.offset, section.offset + section.size)


def find_function_at(file: Path, offset: int) -> str | None:
    """Return the name of the function at an offset from where a binary was loaded, if known."""
    if not file.is_file():
        return None
    parsed = _parse_binary(file)
    if not parsed:
        return None
    if parsed.format.name == "ELF":
        return _find_elf_function(parsed, offset)
    if parsed.format.name == "PE":
        return _find_pe_function(parsed, offset)
    return None


def list_function_extents(file: Path) -> list[FunctionExtent]:
    """Return the functions of an ELF or a PE file that have symbols, by their offsets."""
    parsed = _parse_binary(file) if file.is_file() else None
    if parsed and parsed.format.name == "ELF":
        return sorted(_list_elf_extents(parsed))
    if parsed and parsed.format.name == "PE":
        return sorted(_list_pe_extents(parsed))
    return []


def name_functions_at(file: Path, offsets: Iterable[int]) -> dict[int, str]:
    """Return the name of the function at each offset, as far as it is known."""
    extents = list_function_extents(file)
    names = {}
    for offset in offsets:
        index = bisect.bisect_right(extents, offset, key=lambda extent: extent.start) - 1
        if index >= 0 and offset < extents[index].end:
            names[offset] = extents[index].name
    return names


def _list_elf_extents(parsed: _LiefBinary) -> Iterator[FunctionExtent]:
    functions = [symbol for symbol in parsed.symbols if symbol.is_function and symbol.size]
    loaded_segments = [segment for segment in parsed.segments if segment.type.name == "LOAD"]
    for symbol, segment in itertools.product(functions, loaded_segments):
        offset_in_segment = (symbol.value & ~_THUMB_BIT) - segment.virtual_address
        if 0 <= offset_in_segment < segment.physical_size:
            start = segment.file_offset + offset_in_segment
            yield FunctionExtent(start, start + symbol.size, _name_elf_function(symbol))


def _list_pe_extents(parsed: _LiefBinary) -> Iterator[FunctionExtent]:
    """Yield each function as reaching to the next, since PE's symbols have no size."""
    end_of_image = _FunctionStart(parsed.optional_header.sizeof_image, "")
    starts = sorted(_list_pe_functions(parsed))
    for function, following in itertools.pairwise([*starts, end_of_image]):
        yield FunctionExtent(function.offset, following.offset, _demangle(function.name))


def name_extension_at(file: Path, offset: int) -> str | None:
    """Return the extension, such as "AVX-512", of the instruction at an offset, if it is known."""
    parsed = _parse_binary(file) if file.is_file() else None
    if not parsed or parsed.format.name not in ("ELF", "PE"):
        return None
    header = parsed.header
    machine = header.machine_type if parsed.format.name == "ELF" else header.machine
    if _name_arch(parsed.format.name, machine) != "x86":
        return None
    code = parsed.get_content_from_virtual_address(
        parsed.imagebase + offset, instructions.LONGEST_PREFIX
    )
    return instructions.name_x86_extension(bytes(code))


def forward_exports(dll: Path, other_dll: Path, prefix: str) -> bytes:
    """Return a DLL, changed to take each export from another that has it with a prefix."""
    import lief

    library = _parse_binary(dll)
    other = describe_binary(other_dll)
    assert isinstance(library, lief.PE.Binary) and other
    exports = library.get_export()
    assert exports
    for entry in exports.entries:
        if f"{prefix}{entry.name!s}" in other.exports:
            entry.set_forward_info(other_dll.stem, f"{prefix}{entry.name!s}")
    settings = lief.PE.Builder.config_t()
    settings.exports = True
    return library.write_to_bytes(settings)


def _parse_binary(file: Path) -> _LiefBinary | None:
    """Parse a binary, or the program inside a launcher. Return None if lief cannot."""
    import lief

    # It would list, as leaks, the objects that `cli.main` does not collect at its exit.
    lief.disable_leak_warning()

    lief.logging.disable()
    launched_program = magic.read_launched_program(file)
    return lief.parse(launched_program or file)


def _name_arch(binary_format: str, machine: Any) -> str:
    """Return manycell's name for a processor, or else lief's, or else the processor's number."""
    # lief gives the member of an enum, or a bare number for a processor that it has no name for.
    number = getattr(machine, "value", machine)
    liefs_name = getattr(machine, "name", str(machine))
    return find_arch(binary_format, number) or liefs_name.lower()


def _format_version(numbers: Iterable[int]) -> str:
    return ".".join(str(number) for number in numbers)


def _list_fatbin_entries(parsed: _LiefBinary) -> list[fatbin.FatbinEntry]:
    entries: list[fatbin.FatbinEntry] = []
    for section in parsed.sections:
        if str(section.name).startswith(fatbin.SECTION_PREFIX):
            entries += fatbin.list_entries(bytes(section.content))
    return entries


def _list_kernels(entries: list[fatbin.FatbinEntry]) -> list[KernelUsage]:
    """Return each kernel once for each target, although several sources may have a template's."""
    kernels = set()
    for entry in entries:
        # The figures are no reason to refuse a binary that has a form of a later toolkit.
        with suppress(*magic.DAMAGE):
            for kernel in cubins.list_kernels(entry.read_code()) if entry.is_machine_code else ():
                usage = KernelUsage(
                    name=_name_kernel(kernel.symbol),
                    sm=entry.target.removeprefix("sm_"),
                    registers=kernel.registers,
                    stack_bytes=kernel.stack_bytes,
                    shared_bytes=kernel.shared_bytes,
                )
                kernels.add(usage)
    return sorted(kernels)


def _name_kernel(mangled: str) -> str:
    """Return a kernel's name as the source has it, which is the same with any toolkit."""
    name = _demangle(_STATIC_KERNEL_PREFIX.sub("", mangled))
    return _HIDDEN_NAMESPACE.sub("", name).removeprefix("void ")


def _demangle(name: str) -> str:
    import lief

    symbol = lief.ELF.Symbol()
    symbol.name = name
    return str(symbol.demangled_name or symbol.name)


def _describe_elf(name: str, parsed: _LiefBinary) -> Binary | None:
    file_type = parsed.header.file_type.name
    if file_type not in ("DYN", "EXEC"):
        return None
    # A position-independent program has the type of a library, but names a loader.
    is_program = parsed.has_interpreter or file_type == "EXEC"
    dynamic_entries = {entry.tag.name: entry for entry in parsed.dynamic_entries}
    search_paths = []
    for tag in ("RPATH", "RUNPATH"):
        if tag in dynamic_entries:
            search_paths.extend(dynamic_entries[tag].paths)
    # A symbol without a section index is undefined.
    exports = [symbol.name for symbol in parsed.dynamic_symbols if symbol.exported and symbol.shndx]
    return Binary(
        name=name,
        kind="executable" if is_program else "library",
        format="ELF",
        arch=_name_arch("ELF", parsed.header.machine_type),
        bits=64 if parsed.header.identity_class.name == "ELF64" else 32,
        soname=dynamic_entries["SONAME"].name if "SONAME" in dynamic_entries else None,
        version=name.partition(".so.")[2] or None,
        dependencies=list(parsed.libraries),
        exports=exports,
        minimum_os=_find_minimum_glibc(parsed),
        search_paths=search_paths,
        sanitizers=_list_sanitizers(parsed),
    )


def _find_minimum_glibc(parsed: _LiefBinary) -> str | None:
    """Return the oldest glibc that has all the symbols that a file needs, as in "glibc 2.34"."""
    versions = []
    for library in parsed.symbols_version_requirement:
        for requirement in library.get_auxiliary_symbols():
            match = _GLIBC_SYMBOL_VERSION.search(requirement.name)
            if match:
                versions.append([int(number) for number in match[1].split(".")])
    if not versions:
        return None
    return f"glibc {_format_version(max(versions))}"


def _list_sanitizers(parsed: _LiefBinary) -> list[str]:
    """Return the sanitizers that an ELF file's code was compiled with."""
    symbols = " ".join(str(symbol.name) for symbol in parsed.dynamic_symbols)
    sanitizers = {name for name, symbol in _SYMBOLS_BY_SANITIZER.items() if symbol in symbols}
    # Code with nothing to check calls no part of UBSan, so its recorded flags count too.
    section = parsed.get_section(".GCC.command.line")
    flags = bytes(section.content) if section else b""
    if b"-fsanitize=undefined" in flags and not _UBSAN_TURNED_OFF.search(flags):
        sanitizers.add("ubsan")
    return sorted(sanitizers)


def _describe_pe(name: str, parsed: _LiefBinary) -> Binary:
    optional_header = parsed.optional_header
    version = (optional_header.major_image_version, optional_header.minor_image_version)
    export_table = parsed.get_export()
    exports = []
    if export_table:
        exports = [entry.name for entry in export_table.entries if entry.name]
    return Binary(
        name=name,
        kind="library" if parsed.header.characteristics & pe.IMAGE_FILE_DLL else "executable",
        format="PE",
        arch=_name_arch("PE", parsed.header.machine),
        bits=64 if optional_header.magic.name == "PE32_PLUS" else 32,
        soname=export_table.name if export_table else None,
        version=_format_version(version) if any(version) else None,
        dependencies=[library.name for library in parsed.imports],
        exports=exports,
    )


def _describe_macho(name: str, parsed: _LiefBinary) -> Binary | None:
    file_type = parsed.header.file_type.name
    if file_type not in ("EXECUTE", "DYLIB", "BUNDLE"):
        return None
    # lief lists a library's own name among those that it loads.
    itself = next((dylib for dylib in parsed.libraries if dylib.command.name == "ID_DYLIB"), None)
    dependencies = [dylib.name for dylib in parsed.libraries if dylib.command.name != "ID_DYLIB"]
    minimum_os = None
    if parsed.has_build_version:
        major, minor, _patch = parsed.build_version.minos
        minimum_os = f"macOS {major}.{minor}"
    return Binary(
        name=name,
        kind="executable" if file_type == "EXECUTE" else "library",
        format="Mach-O",
        arch=_name_arch("Mach-O", parsed.header.cpu_type),
        bits=64 if parsed.header.is_64bit else 32,
        soname=itself.name if itself else None,
        version=_format_version(itself.current_version) if itself else None,
        dependencies=dependencies,
        exports=[symbol.name.removeprefix("_") for symbol in parsed.exported_symbols],
        minimum_os=minimum_os,
        search_paths=[rpath.path for rpath in parsed.rpaths],
    )


def _find_elf_function(parsed: _LiefBinary, offset: int) -> str | None:
    address = parsed.imagebase + offset
    for symbol in parsed.symbols:
        start = symbol.value & ~_THUMB_BIT
        if symbol.is_function and start <= address < start + symbol.size:
            return _name_elf_function(symbol)
    return None


def _name_elf_function(symbol: Any) -> str:
    return CLONE_SUFFIX.sub("", str(symbol.demangled_name or symbol.name))


def _find_pe_function(parsed: _LiefBinary, offset: int) -> str | None:
    """Return the last function that starts at or before an offset. PE's symbols have no size."""
    candidates = [start for start in _list_pe_functions(parsed) if start.offset <= offset]
    if not candidates:
        return None
    return max(candidates).name


def _list_pe_functions(parsed: _LiefBinary) -> list[_FunctionStart]:
    section_offsets = [section.virtual_address for section in parsed.sections]
    # In 32-bit files, the name of a C function has an underscore in front.
    prefix = "_" if parsed.optional_header.magic.name == "PE32" else ""
    starts = []
    for symbol in parsed.symbols:
        # Sections are numbered from 1.
        if symbol.is_function and 1 <= symbol.section_idx <= len(section_offsets):
            offset = section_offsets[symbol.section_idx - 1] + symbol.value
            name = CLONE_SUFFIX.sub("", str(symbol.name.removeprefix(prefix)))
            starts.append(_FunctionStart(offset, name))
    if starts:
        return starts
    # Exports alone would blame a neighbour for a static function, so they are the last resort.
    return [
        _FunctionStart(export.address, CLONE_SUFFIX.sub("", f"or after {export.name}"))
        for export in parsed.exported_functions
    ]
