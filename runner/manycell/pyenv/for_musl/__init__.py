"""A Python for musl. No registry has one, so it is built once from Debian's source of CPython."""

from pathlib import Path

from manycell.host import machine
from manycell.platforms.platform import DEBIAN_13_PYTHON, REFERENCE_HOST, Platform
from manycell.provision.bundle import Bundle
from manycell.provision.debian.bundles import SOURCE_ARCHITECTURE
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.for_musl.build import DEBIAN_LIBRARIES, GLUE_SOURCE, CPythonBuild
from manycell.pyenv.python_source import PythonSource
from manycell.system.errors import Unavailable
from manycell.system.keys import compute_sha256
from manycell.system.process import environment
from manycell.toolchains import musl

_VERSION = DEBIAN_13_PYTHON


class MuslPython(PythonSource, frozen=True):
    """A Python that is built for musl when it is first needed. `bundle` is its source code."""

    platform: Platform = REFERENCE_HOST
    free_threaded: bool = False
    build_tools: list[Bundle] = []
    """The programs for the build that the host does not provide."""

    @property
    def _toolchain(self) -> musl.MuslToolchain:
        return musl.make_default_musl_toolchain(self.platform)

    @property
    def _libraries(self) -> Bundle:
        return Bundle(
            name="Python's libraries",
            registry="debian",
            specs=DEBIAN_LIBRARIES,
            platform=self.platform.debian,
            release=REFERENCE_HOST.release,
            no_deps=DEBIAN_LIBRARIES,
        )

    def list_bundles(self) -> list[Bundle]:
        return [
            *super().list_bundles(),
            self._libraries,
            *self._toolchain.list_bundles(),
            *self.build_tools,
        ]

    def locate(self, provisioner: Provisioner) -> Path:
        """Return the executable, after building it if the cache does not have it."""
        bundle_folders = [provisioner.fetch_bundle(bundle) for bundle in self.list_bundles()]
        inputs = (bundle_folders, self.free_threaded, compute_sha256(GLUE_SOURCE))
        prefix = provisioner.derive_folder(
            "musl-python", inputs, lambda folder: self._build(folder, provisioner), version=1
        )
        return prefix / "bin" / f"python{_VERSION}"

    def _build(self, prefix: Path, provisioner: Provisioner) -> None:
        assert self.bundle
        provisioner.warn(f"Python {_VERSION} is being built for musl. That takes minutes, once.")
        compilers = self._toolchain.prepare(provisioner)
        tool_folders = [provisioner.fetch_bundle(bundle) / "bin" for bundle in self.build_tools]
        build = CPythonBuild(
            source=next(provisioner.fetch_bundle(self.bundle).glob("Python-*")),
            libraries=provisioner.fetch_bundle(self._libraries),
            prefix=prefix,
            platform=self.platform,
            free_threaded=self.free_threaded,
            compilers=compilers,
            loader=musl.find_musl_loader(musl.fetch_musl_sysroot(provisioner, self.platform)),
            env=compilers.add_to_environment(environment.get_basic_variables(), tool_folders),
            launcher=provisioner.launcher,
        )
        build.build_and_install()


def choose_musl_python(platform: Platform, version: str | None, host_tools: bool) -> MuslPython:
    """Return the Python for musl, or raise Unavailable if another version is asked for."""
    free_threaded_version = f"{_VERSION}t"
    if version not in (None, _VERSION, free_threaded_version):
        raise Unavailable(
            f"the Python for musl is {_VERSION} and not {version}; give one with `interpreter:`"
        )
    source_code = Bundle(
        name=f"Python {_VERSION}'s source",
        registry="debian",
        specs=(f"python{_VERSION}",),
        platform=SOURCE_ARCHITECTURE,
        release=musl.DEBIAN_RELEASE,
    )
    build_tools = []
    if not host_tools or not machine.find_host_program("make"):
        make = Bundle(name="make", registry="conda", specs=("make",), platform=platform.conda)
        build_tools.append(make)
    return MuslPython(
        bundle=source_code,
        platform=platform,
        free_threaded=version == free_threaded_version,
        build_tools=build_tools,
    )
