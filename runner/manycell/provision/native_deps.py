"""Native libraries for one cell's target, from conda-forge or Debian."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from manycell.axes import LIBC, Cell, contribution
from manycell.config.settings import NativeDeps
from manycell.host import machine
from manycell.platforms.platform import REFERENCE
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import Unavailable

# The toolchain brings these, and a second copy on the search path would not fit it.
_FROM_TOOLCHAIN = (
    *("libc6*", "libc-dev*", "linux-libc-dev", "libcrypt*", "libnsl*", "libtirpc*", "rpcsvc-*"),
    *("libgcc-*", "libstdc++*", "mingw-w64-*", "gcc*", "dpkg", "tar", "perl*"),
)


class SearchPaths(Struct, frozen=True):
    roots: tuple[Path, ...] = ()
    includes: tuple[Path, ...] = ()
    libraries: tuple[Path, ...] = ()

    @property
    def pkg_config(self) -> tuple[Path, ...]:
        return _existing(folder / "pkgconfig" for folder in self.libraries)


def bundles(deps: NativeDeps, cell: Cell) -> Iterator[Bundle]:
    platform = cell.platform
    if deps.conda and platform.bits == 32:
        raise Unavailable(
            "conda-forge has no 32-bit packages; give this cell `native_deps: debian` instead"
        )
    if (cell[LIBC] and deps.debian) or (cell[LIBC].is_musl and deps.conda):
        raise Unavailable(
            f"{'Debian' if deps.debian else 'conda-forge'} has no libraries for {cell[LIBC]}; "
            "leave them out of this cell's `native_deps`"
        )
    if deps.conda:
        specs = (*deps.conda, *contribution(cell).constraints)
        yield Bundle(", ".join(deps.conda), "conda", specs, platform.conda, setting="native_deps")
    if deps.debian:
        # Debian's libraries for another system are filed under the host's processor.
        name = ", ".join(deps.debian)
        architecture = platform.debian or machine.host().debian
        yield Bundle(
            name,
            "debian",
            deps.debian,
            architecture,
            release=platform.release or REFERENCE.release,
            without=_FROM_TOOLCHAIN,
            setting="native_deps",
        )


def prepare(deps: NativeDeps, cell: Cell, provisioner: Provisioner) -> SearchPaths:
    platform = cell.platform
    roots = list[Path]()
    includes = list[Path]()
    libraries = list[Path]()
    for bundle in bundles(deps, cell):
        folder = provisioner.get(bundle)
        if bundle.registry == "conda":
            own = [folder / platform.system.conda_prefix, *sorted(folder.glob("targets/*"))]
        elif platform.debian:
            own = [folder / "usr"]
            multiarch = folder / "usr/include" / platform.multiarch
            includes += [multiarch, *sorted(multiarch.glob("openblas-*"))]
            libraries += tree.library_folders(folder, platform)
        else:
            own = [folder / "usr" / platform.triple]
        roots += own
        includes += [root / "include" for root in own]
        libraries += [root / name for root in own for name in platform.system.library_folders]
    return SearchPaths(_existing(roots), _existing(includes), _existing(libraries))


def _existing(folders: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(folder for folder in folders if folder.is_dir())
