"""Native libraries for one cell's target, from conda-forge or Debian."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from manycell.axes.cell import Cell
from manycell.axes.registry import contribution
from manycell.config.settings import NativeDeps
from manycell.host import machine
from manycell.provision import debian
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Supplies
from manycell.system.errors import Unavailable

# The toolchain brings these, and a second copy on the search path would not fit it.
_FROM_TOOLCHAIN = (
    *("libc6*", "libc-dev*", "linux-libc-dev", "libcrypt*", "libnsl*", "libtirpc*", "rpcsvc-*"),
    *("libgcc-*", "libstdc++*", "mingw-w64-*", "gcc*", "dpkg", "tar", "perl*"),
)


@dataclass(frozen=True)
class Prefixes:
    roots: tuple[Path, ...] = ()
    includes: tuple[Path, ...] = ()
    libraries: tuple[Path, ...] = ()

    @property
    def pkg_config(self) -> tuple[Path, ...]:
        return _existing(folder / "pkgconfig" for folder in self.libraries)


def bundles(wanted: NativeDeps, cell: Cell) -> list[Bundle]:
    platform, found = cell.platform, []
    if wanted.conda:
        if platform.bits == 32:
            raise Unavailable(
                "conda-forge has no 32-bit packages; give this cell `native_deps: debian` instead"
            )
        specs = (*wanted.conda, *contribution(cell).constraints)
        found.append(Bundle(", ".join(wanted.conda), "conda", specs, platform.conda))
    if wanted.debian:
        # Debian's libraries for Windows are filed under the host's processor.
        architecture = (platform if platform.os == "linux" else machine.host()).debian
        name = ", ".join(wanted.debian)
        found.append(Bundle(name, "debian", wanted.debian, architecture, without=_FROM_TOOLCHAIN))
    return found


def prepare(wanted: NativeDeps, cell: Cell, supplies: Supplies) -> Prefixes:
    platform = cell.platform
    roots: list[Path] = []
    includes: list[Path] = []
    libraries: list[Path] = []
    for bundle in bundles(wanted, cell):
        folder = supplies.get(bundle)
        if bundle.registry == "conda":
            own = [folder / "Library"] if platform.os == "windows" else [folder]
            own += sorted(folder.glob("targets/*"))
        elif platform.os == "linux":
            own = [folder / "usr"]
            multiarch = folder / "usr/include" / platform.multiarch
            includes += [multiarch, *sorted(multiarch.glob("openblas-*"))]
            libraries += debian.library_folders(folder, platform)
        else:
            own = [folder / "usr" / platform.triple]
        roots += own
        includes += [root / "include" for root in own]
        kinds = ("lib", "bin") if platform.os == "windows" else ("lib",)
        libraries += [root / kind for root in own for kind in kinds]
    return Prefixes(_existing(roots), _existing(includes), _existing(libraries))


def _existing(folders: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(folder for folder in folders if folder.is_dir())
