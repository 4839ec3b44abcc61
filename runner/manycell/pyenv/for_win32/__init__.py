"""A Python for 32-bit Windows. No registry has one, so it is built once from Debian's source."""

from pathlib import Path

from manycell.platforms.platform import (
    DEBIAN_13_CODENAME,
    DEBIAN_13_PYTHON,
    DEBIAN_RELEASES,
    DEFAULT_PYTHON,
    Platform,
)
from manycell.provision.bundle import Bundle
from manycell.provision.debian.bundles import SOURCE_ARCHITECTURE
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.for_win32.build import Win32PythonBuild
from manycell.pyenv.python_source import PythonSource
from manycell.system.errors import Unavailable
from manycell.system.keys import hash_own_folder
from manycell.toolchains import clang
from manycell.toolchains.clang_cl.substitute import SubstituteSdk
from manycell.toolchains.clang_cl.toolchain import ClangCl

_RELEASES_BY_VERSION = {DEFAULT_PYTHON: DEBIAN_RELEASES[0], DEBIAN_13_PYTHON: DEBIAN_13_CODENAME}


class Win32Python(PythonSource, frozen=True, kw_only=True):
    """A Python that is built with clang-cl when it is first needed."""

    platform: Platform
    version: str
    for_host: PythonSource
    """A Python of the same version, which makes the byte code."""

    @property
    def _toolchain(self) -> ClangCl:
        sdk = SubstituteSdk(self.platform, has_cxx=False)
        return ClangCl(version=str(clang.DEFAULT_VERSION), sdk=sdk)

    def _make_source_bundle(self, title: str, package: str) -> Bundle:
        return Bundle(
            name=f"{title}'s source",
            registry="debian",
            specs=(package,),
            platform=SOURCE_ARCHITECTURE,
            release=_RELEASES_BY_VERSION[self.version],
        )

    def _list_source_bundles(self) -> list[Bundle]:
        return [
            self._make_source_bundle(f"Python {self.version}", f"python{self.version}"),
            self._make_source_bundle("zlib", "zlib"),
            self._make_source_bundle("libffi", "libffi"),
        ]

    def list_bundles(self) -> list[Bundle]:
        return [
            *self._list_source_bundles(),
            *self._toolchain.list_bundles(),
            *self.for_host.list_bundles(),
        ]

    def locate(self, provisioner: Provisioner) -> Path:
        """Return the executable, after building it if the cache does not have it."""
        python, zlib, libffi = (
            next(provisioner.fetch_bundle(bundle).glob("[!.]*"))
            for bundle in self._list_source_bundles()
        )
        llvm = self._toolchain.fetch_llvm(provisioner)
        sdk = self._toolchain.sdk.prepare(llvm, provisioner)

        def build_python(prefix: Path) -> None:
            host_python = self.for_host.locate(provisioner)
            build = Win32PythonBuild(
                self.version, python, zlib, libffi, llvm, sdk, host_python, prefix, provisioner
            )
            build.build_and_install()

        inputs = (python, zlib, libffi, llvm, sdk, hash_own_folder(Path(__file__).parent))
        return (
            provisioner.derive_folder("win32-python", inputs, build_python, version=1)
            / "python.exe"
        )


def choose_win32_version(platform: Platform, version: str | None) -> str:
    """Return the version to build for a cell, or raise Unavailable if it asks for another."""
    if not version:
        return DEBIAN_13_PYTHON if platform.release == DEBIAN_13_CODENAME else DEFAULT_PYTHON
    if version not in _RELEASES_BY_VERSION:
        raise Unavailable(
            f"the Python for 32-bit Windows is {' or '.join(_RELEASES_BY_VERSION)}, and not "
            f"{version}; give one with `interpreter:`, such as python.org's embeddable package"
        )
    return version
