"""The libraries that code with ASan, UBSan or TSan runs with, for each compiler and target."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from manycell.artifacts.headers import is_binary_for
from manycell.axes import COMPILER, SANITIZER, Cell
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import Unavailable
from manycell.system.process import query_program
from manycell.toolchains import clang, installed, sysroot
from manycell.toolchains.base import CompilerRequest, Compilers, find_compiler_library

_CLANG_LIBRARIES = {"asan": "asan", "ubsan": "ubsan_standalone", "tsan": "tsan"}
_DEBIAN_GCC_PACKAGES = {"asan": "libasan8", "ubsan": "libubsan1", "tsan": "libtsan2"}


class SanitizerLibraries(Struct, frozen=True):
    """The shared libraries of a cell's sanitizers."""

    files: Sequence[Path]
    """In the order in which a process must load them."""
    link_words: Sequence[str]
    """The options with which a binary is linked to them."""


def host_has_all(request: CompilerRequest, names: Sequence[str]) -> bool:
    """Return whether the host's compiler comes with these sanitizers.

    Distributions package them apart from the compiler, and clang's symbolizer too.
    """
    if request.family != "gcc":
        return False
    compiler = (
        installed.find_host_compiler(request) if request.platform == machine.detect_host() else None
    )
    if not compiler:
        return True
    return all(
        find_compiler_library(compiler.info.path, f"lib{name}.so", compiler.platform)
        for name in names
    )


def choose_bundle(cell: Cell) -> Bundle | None:
    """Return the packages with a cell's libraries, or None if its compiler brings them."""
    platform = cell.platform
    names = cell[SANITIZER].compiled
    compiler = cell[COMPILER]
    if not names:
        return None
    major = (compiler.version or str(clang.DEFAULT_VERSION)).partition(".")[0]
    if compiler.family == "clang" and platform == machine.detect_host():
        spec = f"compiler-rt_{platform.conda}={compiler.version or major}"
        title = f"compiler-rt {major}"
        return Bundle(title, "conda", (spec,), platform.conda, no_deps=("compiler-rt",))
    if platform == machine.detect_host() or not compiler.is_built_in:
        return None
    packages = tuple(_DEBIAN_GCC_PACKAGES[name] for name in names)
    if compiler.family == "clang":
        packages = (f"libclang-rt-{major}-dev",)
    title = f"{compiler.family}'s sanitizers"
    return Bundle(title, "debian", packages, platform.debian, platform.release, no_deps=packages)


def prepare_libraries(
    cell: Cell, compilers: Compilers, provisioner: Provisioner
) -> SanitizerLibraries:
    """Fetch or find a cell's libraries. Raise Unavailable if there are none for its compiler."""
    platform = cell.platform
    names = cell[SANITIZER].compiled
    stems = _list_stems(names, compilers)
    bundle = choose_bundle(cell)
    files = []
    if bundle:
        candidates = [
            _find_below(provisioner.fetch_bundle(bundle), stem, platform) for stem in stems
        ]
        files = [file for file in candidates if file]
    if not files:
        files = find_in_compiler(names, compilers, platform)
    if len(files) < len(stems):
        raise Unavailable(
            f"{cell.get_text(COMPILER)} has no shared library of {' and '.join(names)} for "
            f"{platform}; install it, or give the cell another compiler"
        )
    if bundle and bundle.registry == "debian":
        files = _bind_to_sysroot(files, platform, provisioner)

    folders = dict.fromkeys(file.parent for file in files)
    words = [word for folder in folders for word in ("-Xlinker", f"-rpath={folder}")]
    if _is_clang(compilers):
        words += _list_clang_link_words(files, compilers, platform)
    elif bundle:
        words += [f"-L{folder}" for folder in folders]
    return SanitizerLibraries(files, words)


def find_in_compiler(names: Sequence[str], compilers: Compilers, platform: Platform) -> list[Path]:
    """Return the libraries of these sanitizers, as far as the compiler itself has them."""
    resources = (
        query_program([compilers.c, "-print-resource-dir"]) if _is_clang(compilers) else None
    )
    files = []
    for stem in _list_stems(names, compilers):
        file = find_compiler_library(compilers.c, f"{stem}.so", platform)
        if not file and resources:
            file = _find_below(Path(resources), stem, platform)
        if file:
            files.append(file)
    return files


def find_gcc_ubsan_beside_asan(files: Sequence[Path]) -> Path | None:
    """Return gcc's UBSan if it is loaded second. It then has settings apart from ASan's."""
    return next((file for file in files[1:] if file.name.startswith("libubsan")), None)


def find_symbolizer(compilers: Compilers) -> Path | None:
    """Return the program that gives clang's reports their lines. gcc's libraries need none."""
    if not _is_clang(compilers):
        return None
    answer = query_program([compilers.c, "-print-prog-name=llvm-symbolizer"])
    return Path(answer) if answer and os.path.isabs(answer) else None


def list_no_runtime_words(compilers: Compilers) -> list[str]:
    """Return the options that keep a compiler from linking a static copy of a sanitizer.

    By itself clang puts one into programs, and even into the object file of a link with -r.
    """
    return ["-fno-sanitize-link-runtime"] if _is_clang(compilers) else []


def _is_clang(compilers: Compilers) -> bool:
    return compilers.c.name.startswith("clang")


def _list_stems(names: Sequence[str], compilers: Compilers) -> list[str]:
    if not _is_clang(compilers):
        return [f"lib{name}" for name in names]
    # Each of clang's other libraries has UBSan in it.
    needed = [name for name in names if name != "ubsan"] or names
    return [f"libclang_rt.{_CLANG_LIBRARIES[name]}" for name in needed]


def _find_below(folder: Path, stem: str, platform: Platform) -> Path | None:
    for file in sorted(folder.rglob(f"{stem}[-.]*")):
        if ".so" in file.suffixes and is_binary_for(file, platform):
            return file
    return None


def _list_clang_link_words(
    files: list[Path], compilers: Compilers, platform: Platform
) -> list[str]:
    words = [*list_no_runtime_words(compilers), "-Wl,--push-state,--no-as-needed"]
    words += [*map(str, files), "-Wl,--pop-state"]
    # The sanitizers' libraries need libstdc++, which ld would not look for when it links C.
    libstdcxx = find_compiler_library(compilers.c, "libstdc++.so", platform)
    if libstdcxx:
        words += ["-Xlinker", f"-rpath-link={libstdcxx.parent}"]
    return words


def _bind_to_sysroot(files: list[Path], platform: Platform, provisioner: Provisioner) -> list[Path]:
    """Return copies that find the sysroot's libraries, and have the names that gcc links by."""
    root = provisioner.fetch_bundle(sysroot.make_sysroot_bundle(platform))

    def copy_and_bind(folder: Path) -> None:
        for file in files:
            shutil.copy(file, folder)
            if file.suffix != ".so":
                (folder / f"{file.name.partition('.so')[0]}.so").symlink_to(file.name)
        copies = [folder / file.name for file in files]
        tree.bind_libraries(copies, root, platform, provisioner.launcher)

    folder = provisioner.derive_folder("sanitizers", (files, root), copy_and_bind, version=1)
    return [folder / file.name for file in files]
