"""The setting `native_deps`: libraries for a cell's target, from conda-forge or Debian."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from manycell.axes import LIBC, Cell, combine_contributions
from manycell.config.settings import NativeDeps
from manycell.host import machine
from manycell.platforms.platform import REFERENCE_HOST, Platform
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import Unavailable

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


def list_native_dep_bundles(deps: NativeDeps, cell: Cell) -> Iterator[Bundle]:
    """Yield one bundle for each registry that `deps` names."""
    _check_available(deps, cell)
    platform = cell.platform
    if deps.conda:
        yield Bundle(
            name=", ".join(deps.conda),
            registry="conda",
            specs=(*deps.conda, *combine_contributions(cell).constraints),
            platform=platform.conda,
            setting="native_deps",
        )
    if deps.debian:
        yield Bundle(
            name=", ".join(deps.debian),
            registry="debian",
            specs=deps.debian,
            # Debian files its libraries for another system under the host's processor.
            platform=platform.debian or machine.detect_host().debian,
            release=platform.release or REFERENCE_HOST.release,
            excluded=_TOOLCHAIN_PACKAGES,
            setting="native_deps",
        )


def _check_available(deps: NativeDeps, cell: Cell) -> None:
    """Raise Unavailable if a registry that `deps` names has no libraries for such a cell at all."""
    if deps.conda and cell.platform.bits == 32:
        raise Unavailable(
            "conda-forge has no 32-bit packages; give this cell `native_deps: debian` instead"
        )
    libc = cell[LIBC]
    advice = "leave them out of this cell's `native_deps`"
    if deps.debian and not libc.is_default:
        raise Unavailable(f"Debian has no libraries for {libc}; {advice}")
    if deps.conda and libc.is_musl:
        raise Unavailable(f"conda-forge has no libraries for {libc}; {advice}")


def fetch_native_deps(deps: NativeDeps, cell: Cell, provisioner: Provisioner) -> SearchPaths:
    """Fetch a cell's native dependencies, and return the folders in which a build finds them."""
    platform = cell.platform
    roots: list[Path] = []
    includes: list[Path] = []
    libraries: list[Path] = []
    for bundle in list_native_dep_bundles(deps, cell):
        folder = provisioner.fetch_bundle(bundle)
        if bundle.registry == "debian" and platform.debian:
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
