"""The libraries that sanitized code runs with, for each compiler and each target."""

import os
import shutil
from collections.abc import Iterable, Sequence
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
from manycell.system.process import probe
from manycell.toolchains import clang, sysroot
from manycell.toolchains.base import Compilers, own_file

_OF_CLANG = {"asan": "asan", "ubsan": "ubsan_standalone", "tsan": "tsan"}
_OF_DEBIANS_GCC = {"asan": "libasan8", "ubsan": "libubsan1", "tsan": "libtsan2"}


class SanitizerLibraries(Struct, frozen=True):
    files: tuple[Path, ...] = ()
    """In the order in which a process must load them."""
    link_first: tuple[str, ...] = ()
    second: str = ""
    """gcc's UBSan, where it runs beside ASan. The two have separate settings."""


def symbolizer(compilers: Compilers) -> Path | None:
    """gcc's libraries read debug information themselves."""
    found = _is_clang(compilers) and probe([compilers.c, "-print-prog-name=llvm-symbolizer"])
    return Path(found) if found and os.path.isabs(found) else None


def _is_clang(compilers: Compilers) -> bool:
    return compilers.c.name.startswith("clang")


def _stems(names: Sequence[str], compilers: Compilers) -> list[str]:
    if not _is_clang(compilers):
        return [f"lib{name}" for name in names]
    # Each of clang's other libraries has UBSan in it.
    needed = [name for name in names if name != "ubsan"] or names
    return [f"libclang_rt.{_OF_CLANG[name]}" for name in needed]


def _among(folders: Iterable[Path], stem: str, platform: Platform) -> Path | None:
    files = (file for folder in folders for file in sorted(folder.rglob(f"{stem}[-.]*")))
    shared = (file for file in files if ".so" in file.suffixes and is_binary_for(file, platform))
    return next(shared, None)


def of_compiler(names: Sequence[str], compilers: Compilers, platform: Platform) -> list[Path]:
    """As far as the compiler has them."""
    stems = _stems(names, compilers)
    is_clang = _is_clang(compilers)
    own = [
        Path(text) for text in [is_clang and probe([compilers.c, "-print-resource-dir"])] if text
    ]
    found = (
        own_file(compilers.c, f"{stem}.so", platform) or _among(own, stem, platform)
        for stem in stems
    )
    return list(filter(None, found))


class LibrarySource(Struct, frozen=True):
    cell: Cell

    @property
    def _bundle(self) -> Bundle | None:
        """None where the compiler brings them."""
        platform = self.cell.platform
        (family, version) = self.cell[COMPILER]
        major = (version or str(clang.USUAL_VERSION)).partition(".")[0]
        if family == "clang" and platform == machine.host():
            spec = f"compiler-rt_{platform.conda}={version or major}"
            name = "compiler-rt"
            return Bundle(f"{name} {major}", "conda", (spec,), platform.conda, alone=(name,))
        if platform == machine.host() or not self.cell[COMPILER].is_built_in:
            return None
        names = tuple(_OF_DEBIANS_GCC[name] for name in self.cell[SANITIZER].compiled)
        names = (f"libclang-rt-{major}-dev",) if family == "clang" else names
        title = f"{family}'s sanitizers"
        return Bundle(title, "debian", names, platform.debian, platform.release, alone=names)

    def bundles(self) -> list[Bundle]:
        return list(filter(None, [self._bundle]))

    def prepare(self, provisioner: Provisioner, compilers: Compilers) -> SanitizerLibraries:
        platform = self.cell.platform
        names = self.cell[SANITIZER].compiled
        stems = _stems(names, compilers)
        files = []
        if bundle := self._bundle:
            found = (_among([provisioner.get(bundle)], stem, platform) for stem in stems)
            files = list(filter(None, found))
        if len(files := files or of_compiler(names, compilers, platform)) < len(stems):
            raise Unavailable(
                f"{self.cell.text(COMPILER)} has no shared library of {' and '.join(names)} for "
                f"{platform}; install it, or give the cell another compiler"
            )
        if bundle and bundle.registry == "debian":
            files = self._bound(files, provisioner)
        folders = dict.fromkeys(file.parent for file in files)
        words = [word for folder in folders for word in ("-Xlinker", f"-rpath={folder}")]
        if _is_clang(compilers):
            # By itself it would link programs with a static copy, and libraries with none.
            words += ["-fno-sanitize-link-runtime", "-Wl,--push-state,--no-as-needed"]
            words += [*map(str, files), "-Wl,--pop-state"]
            # They need C++'s library, which ld would not look for in a link of C.
            if cxx := own_file(compilers.c, "libstdc++.so", platform):
                words += ["-Xlinker", f"-rpath-link={cxx.parent}"]
        elif bundle:
            words += [f"-L{folder}" for folder in folders]
        return SanitizerLibraries(tuple(files), tuple(words), second_of(files))

    def _bound(self, files: list[Path], provisioner: Provisioner) -> list[Path]:
        """Copies that find the sysroot's libraries, with the names that gcc links by."""
        platform = self.cell.platform
        root = provisioner.get(sysroot.bundle(platform))
        names = [file.name for file in files]

        def make(folder: Path) -> None:
            for file in files:
                shutil.copy(file, folder)
                if file.suffix != ".so":
                    (folder / f"{file.name.partition('.so')[0]}.so").symlink_to(file.name)
            tree.bind_libraries([folder / name for name in names], root, platform, launcher)

        launcher = provisioner.launcher
        folder = provisioner.derive("sanitizers", (files, root), make, version=1)
        return [folder / name for name in names]


def second_of(files: Sequence[Path]) -> str:
    return "".join(str(file) for file in files[1:] if file.name.startswith("libubsan"))
