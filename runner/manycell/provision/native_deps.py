"""The setting `native_deps`: libraries for a cell's target, from conda-forge or Debian."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.artifacts import magic
from manycell.axes import LIBC, SANITIZER, Cell, combine_contributions
from manycell.axes.libc import Libc
from manycell.config.settings import NativeDeps
from manycell.host import machine
from manycell.platforms.platform import REFERENCE_HOST, Platform
from manycell.provision import relocation
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import Unavailable
from manycell.system.files import link_or_copy
from manycell.system.process import Launcher

# The toolchain brings these, and a second copy on the search path would not fit it.
_TOOLCHAIN_PACKAGES = (
    "libc6*",
    "libc-dev*",
    "linux-libc-dev",
    "libcrypt*",
    "libnsl*",
    "libtirpc*",
    "rpcsvc-*",
    "libgcc-*",
    "libstdc++*",
    "mingw-w64-*",
    "gcc*",
    "dpkg",
    "tar",
    "perl*",
)
_LIBRARY_NAME = re.compile(rb"\0(lib[\w.+-]+\.so[\d.]*)(?=\0)")
_GLIBC_VERSION = re.compile(rb"\0GLIBC_2\.(\d+)")


class SearchPaths(Struct, frozen=True):
    """The folders in which a build finds a cell's native dependencies."""

    roots: tuple[Path, ...] = ()
    """The installation prefixes, which hold folders such as `include` and `lib`."""
    includes: tuple[Path, ...] = ()
    libraries: tuple[Path, ...] = ()

    @property
    def pkg_config_folders(self) -> tuple[Path, ...]:
        """The folders with files for pkg-config."""
        return _keep_existing(folder / "pkgconfig" for folder in self.libraries)


def list_native_dep_bundles(deps: NativeDeps, cell: Cell, libc: Libc) -> list[Bundle]:
    """Return one bundle for each registry that `deps` names.

    `libc` is the C library that the cell runs on, which an instrument may have chosen for it.
    """
    _check_available(deps, cell, libc)
    bundles = []
    if deps.conda:
        bundles.append(_make_conda_bundle(deps.conda, cell, libc))
    if deps.debian:
        bundles.append(_make_debian_bundle(deps.debian, cell.platform))
    return bundles


def _check_available(deps: NativeDeps, cell: Cell, libc: Libc) -> None:
    """Raise Unavailable if a registry that `deps` names has no libraries for such a cell at all."""
    if deps.conda and cell.platform.bits == 32:
        raise Unavailable(
            "conda-forge has no 32-bit packages; give this cell `native_deps: debian` instead"
        )
    advice = "leave them out of this cell's `native_deps`"
    if deps.debian and not cell[LIBC].is_default:
        raise Unavailable(f"Debian has no libraries for {libc}; {advice}")
    if deps.conda and libc.is_musl:
        raise Unavailable(f"conda-forge has no libraries for {libc}; {advice}")


def _make_conda_bundle(specs: tuple[str, ...], cell: Cell, libc: Libc) -> Bundle:
    bundle = Bundle(
        name=", ".join(specs),
        registry="conda",
        specs=(*specs, *combine_contributions(cell).constraints, *libc.conda_specs),
        platform=cell.platform.conda,
        setting="native_deps",
    )
    if cell.platform.system.needs_libraries_side_by_side:
        return replace(bundle, post_unpack=_add_import_libraries, revision=2)
    return bundle


def _add_import_libraries(folder: Path, launcher: Launcher) -> None:
    """Give each DLL that has no import library, such as OpenBLAS, the name of one for MinGW.

    MinGW's linkers read a DLL as well as an import library, but CMake looks only for the latter.
    """
    lib = folder / "Library/lib"
    for dll in sorted(folder.glob("Library/bin/*.dll")):
        name = dll.stem.removeprefix("lib")
        usual_names = [f"lib{name}.dll.a", f"{name}.lib", f"lib{name}.lib"]
        if not any((lib / usual).exists() for usual in usual_names):
            lib.mkdir(exist_ok=True)
            link_or_copy(dll, lib / f"lib{name}.dll.a")


def _make_debian_bundle(specs: tuple[str, ...], platform: Platform) -> Bundle:
    return Bundle(
        name=", ".join(specs),
        registry="debian",
        specs=specs,
        # Debian files its libraries for another system under the host's processor.
        platform=platform.debian or machine.detect_host().debian,
        release=platform.release or REFERENCE_HOST.release,
        excluded=_TOOLCHAIN_PACKAGES,
        setting="native_deps",
    )


def fetch_native_deps(
    bundles: Iterable[Bundle],
    platform: Platform,
    system_folders: Sequence[Path],
    provisioner: Provisioner,
) -> SearchPaths:
    """Fetch a cell's native dependencies, and return the folders in which a build finds them.

    `system_folders` have the target's C library and the like, unless those are the host's.
    """
    roots: list[Path] = []
    includes: list[Path] = []
    libraries: list[Path] = []
    for bundle in bundles:
        folder = provisioner.fetch_bundle(bundle)
        if bundle.registry == "debian" and platform.debian:
            folder = relocation.relocate_libraries(folder, platform, system_folders, provisioner)
            # Debian keeps each processor's files in folders of their own.
            multiarch_includes = folder / "usr/include" / platform.multiarch
            includes.append(multiarch_includes)
            includes += sorted(multiarch_includes.glob("openblas-*"))
            libraries += tree.list_library_folders(folder, platform)
        for root in _list_prefixes(bundle, folder, platform):
            roots.append(root)
            includes.append(root / "include")
            libraries += [root / name for name in platform.system.library_folders]
    return SearchPaths(
        roots=_keep_existing(roots),
        includes=_keep_existing(includes),
        libraries=_keep_existing(libraries),
    )


def check_glibc_fits(paths: SearchPaths, libc: Libc, cell: Cell) -> None:
    """Raise Unavailable if a library is too new for the glibc that an instrument has chosen."""
    if libc == cell[LIBC] or not libc.version:
        return
    newest_minor = int(libc.version.partition(".")[2])
    for library, content in _read_linkable_libraries(paths):
        needed_minors = map(int, _GLIBC_VERSION.findall(content))
        if max(needed_minors, default=0) > newest_minor:
            tool = cell.get_text(SANITIZER)
            raise Unavailable(
                f"a fetched {tool} needs {libc}, which is too old for {library}; give "
                f"this cell `native_deps: conda` instead, or install {tool} with its headers"
            )


def _read_linkable_libraries(paths: SearchPaths) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the content of each library that `-l` finds, and of those that they need.

    A package brings others too, which nothing will load.
    """
    unread = {file.name: file for folder in paths.libraries for file in folder.glob("*.so*")}
    pending = [name for name in unread if name.endswith(".so")]
    while pending:
        file = unread.pop(pending.pop(), None)
        if file and magic.is_elf(file):
            content = file.read_bytes()
            yield file.name, content
            pending += map(os.fsdecode, _LIBRARY_NAME.findall(content))


def _list_prefixes(bundle: Bundle, folder: Path, platform: Platform) -> list[Path]:
    """Return the installation prefixes inside the folder of an unpacked bundle."""
    if bundle.registry == "conda":
        # CUDA's packages install into targets/x86_64-linux and the like.
        return [folder / platform.system.conda_prefix, *sorted(folder.glob("targets/*"))]
    if platform.debian:
        return [folder / "usr"]
    return [folder / "usr" / platform.triple]


def _keep_existing(folders: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(folder for folder in folders if folder.is_dir())
