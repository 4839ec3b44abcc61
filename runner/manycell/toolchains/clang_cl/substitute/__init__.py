"""An SDK for clang-cl that needs none of Microsoft's headers or libraries.

It is made once, in the cache: the headers and most libraries from mingw-w64, the C runtime's
libraries from the exports of Microsoft's DLLs and from `crt/` and `debug_crt/`, and the C++
library from libc++.
"""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from manycell.host import machine
from manycell.platforms.platform import DEBIAN_13_CODENAME
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.keys import hash_own_folder
from manycell.toolchains import zig
from manycell.toolchains.clang_cl.sdk import Sdk, SdkSource
from manycell.toolchains.clang_cl.substitute import headers, libcxx, libraries
from manycell.toolchains.microsoft_runtime import RUNTIME_BUNDLE

_ORIGIN = "manycell's substitute, from mingw-w64"
_DEBIAN_RELEASE = DEBIAN_13_CODENAME
"""It has mingw-w64 12, which knows more of Windows 10 than the 10 of Debian 12 does."""


class SubstituteSdk(SdkSource, frozen=True):
    """The source of that SDK."""

    has_cxx: bool
    """Whether to add the C++ library, which takes long to build."""

    def list_bundles(self) -> list[Bundle]:
        bundles = [self._headers_bundle, self._libraries_bundle, RUNTIME_BUNDLE]
        return [*bundles, zig.make_zig_bundle()] if self.has_cxx else bundles

    @property
    def _headers_bundle(self) -> Bundle:
        return self._make_bundle("mingw-w64's headers", "mingw-w64-common")

    @property
    def _libraries_bundle(self) -> Bundle:
        processor = self.platform.processor.replace("_", "-")
        name = f"mingw-w64's libraries ({self.platform.bits}-bit)"
        return self._make_bundle(name, f"mingw-w64-{processor}-dev")

    def _make_bundle(self, name: str, package: str) -> Bundle:
        return Bundle(
            name=name,
            registry="debian",
            specs=(package,),
            platform=machine.detect_host().debian,
            release=_DEBIAN_RELEASE,
            no_deps=(package,),
        )

    def prepare(self, llvm: Path, provisioner: Provisioner) -> Sdk:
        own_files = hash_own_folder(headers.OWN_FOLDER)
        mingw_headers = (
            provisioner.fetch_bundle(self._headers_bundle) / "usr/share/mingw-w64/include"
        )
        header_folder = provisioner.derive_folder(
            "windows-headers",
            (mingw_headers, own_files),
            partial(headers.derive_headers, mingw_headers),
            version=1,
        )
        sdk = Sdk(self.platform, _ORIGIN, header_folders=(header_folder,), is_substitute=True)

        mingw = provisioner.fetch_bundle(self._libraries_bundle)
        build = libraries.LibraryBuild(
            sdk=sdk,
            llvm=llvm,
            mingw_libraries=mingw / "usr" / self.platform.triple / "lib",
            microsoft_dlls=provisioner.fetch_bundle(RUNTIME_BUNDLE),
        )
        library_folder = provisioner.derive_folder(
            "windows-libraries", build, partial(build.fill_folder, provisioner), version=1
        )
        sdk = replace(sdk, library_folders=(library_folder,), dll_folders=(library_folder,))
        return libcxx.add_libcxx(sdk, llvm, provisioner) if self.has_cxx else sdk
