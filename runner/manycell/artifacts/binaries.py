"""Reading ELF, PE and Mach-O files."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from manycell.artifacts import magic
from manycell.artifacts.headers import find_arch
from manycell.model.results import Binary

READER_VERSION = 1
"""Raise it when `read` gives another answer for the same file, since answers are cached."""
_FATBIN_MAGIC = 0xBA55ED50
_ONE_ARCHITECTURE = 1 << 20
_ONE_FAMILY = 1 << 21
_SANITIZER_CALLS = {"asan": "__asan_init", "tsan": "__tsan_init", "ubsan": "__ubsan_handle_"}
# The compiler's own endings, for a part or a variant of a function.
CLONE = re.compile(r"( \[clone )?\.(cold|part|isra|constprop|lto_priv)\b.*")


def _parse(file: Path) -> Any:
    import lief

    lief.logging.disable()
    return lief.parse(magic.read_launched_program(str(file)) or file)


def read(file: Path) -> Binary | None:
    """None if it is no linked program or shared library."""
    if not (parsed := _parse(file)) or parsed.format.name not in _READERS:
        return None
    binary = _READERS[parsed.format.name](file.name, parsed)
    fat = [bytes(part.content) for part in parsed.sections if str(part.name).startswith(".nv_fatb")]
    targets = sorted({target for data in fat for target in _sm_targets(data)})
    return binary and replace(binary, exports=sorted(set(binary.exports)), sm_targets=targets)


def _arch(binary_format: str, machine: Any) -> str:
    """lief gives a bare number for a processor that it has no name for."""
    known = find_arch(binary_format, getattr(machine, "value", machine))
    return known or getattr(machine, "name", str(machine)).lower()


def _dotted(numbers: Any) -> str:
    return ".".join(map(str, numbers))


def _elf(name: str, elf: Any) -> Binary | None:
    if elf.header.file_type.name not in ("DYN", "EXEC"):
        return None
    entries = {entry.tag.name: entry for entry in elf.dynamic_entries}
    libraries = elf.symbols_version_requirement
    needed = " ".join(need.name for each in libraries for need in each.get_auxiliary_symbols())
    glibc = [tuple(map(int, text.split("."))) for text in re.findall(r"\bGLIBC_([\d.]+)", needed)]
    paths = [entries[tag].paths for tag in ("RPATH", "RUNPATH") if tag in entries]
    return Binary(
        name,
        "executable" if elf.has_interpreter or elf.header.file_type.name == "EXEC" else "library",
        "ELF",
        _arch("ELF", elf.header.machine_type),
        64 if elf.header.identity_class.name == "ELF64" else 32,
        soname=entries["SONAME"].name if "SONAME" in entries else None,
        version=name.partition(".so.")[2] or None,
        dependencies=list(elf.libraries),
        exports=[symbol.name for symbol in elf.dynamic_symbols if symbol.exported and symbol.shndx],
        minimum_os=f"glibc {_dotted(max(glibc))}" if glibc else None,
        search_paths=[folder for folders in paths for folder in folders],
        sanitizers=_sanitizers(elf),
    )


def _sanitizers(elf: Any) -> list[str]:
    """Code with nothing to check calls no part of UBSan, so its recorded flags count too."""
    names = " ".join(str(symbol.name) for symbol in elf.dynamic_symbols)
    section = elf.get_section(".GCC.command.line")
    flags = bytes(section.content) if section else b""
    found = {name for name, symbol in _SANITIZER_CALLS.items() if symbol in names}
    if b"-fsanitize=undefined" in flags and not re.search(rb"-fno-sanitize=(all|undef)", flags):
        found.add("ubsan")
    return sorted(found)


def _pe(name: str, pe: Any) -> Binary:
    header = pe.optional_header
    table = pe.get_export()
    version = (header.major_image_version, header.minor_image_version)
    return Binary(
        name,
        "library" if pe.header.characteristics & 0x2000 else "executable",
        "PE",
        _arch("PE", pe.header.machine),
        64 if header.magic.name == "PE32_PLUS" else 32,
        soname=table.name if table else None,
        version=_dotted(version) if any(version) else None,
        dependencies=[library.name for library in pe.imports],
        exports=[entry.name for entry in table.entries if entry.name] if table else [],
    )


def _macho(name: str, macho: Any) -> Binary | None:
    if (kind := macho.header.file_type.name) not in ("EXECUTE", "DYLIB", "BUNDLE"):
        return None
    # lief lists a library's own name among those that it loads.
    own = next((dylib for dylib in macho.libraries if dylib.command.name == "ID_DYLIB"), None)
    minimum = macho.build_version.minos if macho.has_build_version else None
    return Binary(
        name,
        "executable" if kind == "EXECUTE" else "library",
        "Mach-O",
        _arch("Mach-O", macho.header.cpu_type),
        64 if macho.header.is_64bit else 32,
        soname=own.name if own else None,
        version=_dotted(own.current_version) if own else None,
        dependencies=[dylib.name for dylib in macho.libraries if dylib.command.name != "ID_DYLIB"],
        exports=[symbol.name.removeprefix("_") for symbol in macho.exported_symbols],
        minimum_os=f"macOS {_dotted(minimum[:2])}" if minimum else None,
        search_paths=[rpath.path for rpath in macho.rpaths],
    )


_READERS = {"ELF": _elf, "PE": _pe, "MACHO": _macho}


def _sm_targets(data: bytes) -> Iterator[str]:
    """A fat binary is a header and then entries, each with its kind, size and architecture."""
    start = 0
    while (start := data.find(struct.pack("<I", _FATBIN_MAGIC), start)) >= 0:
        header_size, size = struct.unpack_from("<HQ", data, start + 6)
        entry = start + header_size
        start = start + max(header_size + size, 4)
        while entry + 32 <= min(start, len(data)):
            kind, own_size, payload, number = struct.unpack_from("<H2xIQ12xI", data, entry)
            flags = int.from_bytes(data[entry + 40 : entry + 44], "little")
            ending = "a" if flags & _ONE_ARCHITECTURE else "f" if flags & _ONE_FAMILY else ""
            yield f"{'compute' if kind == 1 else 'sm'}_{number}{ending}"
            entry += max(own_size + payload, 32)


def image_base(file: Path) -> int:
    """The address that its debug information takes it to be loaded at."""
    return int(parsed.imagebase) if file.is_file() and (parsed := _parse(file)) else 0


def function_at(file: Path, offset: int) -> str | None:
    """The function that holds an address, given as an offset from where the file was loaded."""
    if not file.is_file() or not (parsed := _parse(file)):
        return None
    if parsed.format.name == "ELF":
        for symbol in parsed.symbols:
            # On 32-bit Arm the lowest bit of the address marks Thumb code.
            if (
                symbol.is_function
                and 0 <= parsed.imagebase + offset - (symbol.value & ~1) < symbol.size
            ):
                return CLONE.sub("", str(symbol.demangled_name or symbol.name))
        return None
    if parsed.format.name != "PE":
        return None
    # Exports alone would blame a neighbour for a static function, so they are the last resort.
    sections = [section.virtual_address for section in parsed.sections]
    prefix = "_" if parsed.optional_header.magic.name == "PE32" else ""
    starts = [
        (sections[symbol.section_idx - 1] + symbol.value, symbol.name.removeprefix(prefix))
        for symbol in parsed.symbols
        if symbol.is_function and 0 < symbol.section_idx <= len(sections)
    ] or [(export.address, f"or after {export.name}") for export in parsed.exported_functions]
    return max(
        ((at, CLONE.sub("", str(name))) for at, name in starts if at <= offset), default=(0, None)
    )[1]
