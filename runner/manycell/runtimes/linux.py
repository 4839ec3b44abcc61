"""Linux programs that need help to start: 32-bit ones, and those for another processor."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from manycell.host import machine
from manycell.platforms.headers import is_binary_for
from manycell.platforms.platform import Platform
from manycell.provision import debian, sysroot
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Expanded, Supplies, wrapper
from manycell.runtimes.base import PythonSource, Runtime
from manycell.runtimes.native import Native
from manycell.system.errors import StageError
from manycell.system.files import identity, write_atomic

_OWN_NAME = Expanded('"$0"')


@dataclass
class Started(Runtime):
    start_python: Sequence[str | Path] = ()

    def interpreter(self, python: Path, supplies: Supplies) -> Path:
        """A script in a prefix of its own, since the host cannot start the real executable."""
        if not is_binary_for(real := python.resolve(), self.platform):
            return python
        script = wrapper([*self.start_python, real])

        def make(prefix: Path) -> None:
            write_atomic(prefix / "bin/python3", script, executable=True)
            for name in ("lib", "lib64", "include"):
                if (folder := real.parent.with_name(name)).exists():
                    (prefix / name).symlink_to(folder)

        return supplies.derive("python", (script, identity(real)), make) / "bin/python3"


def _loader(root: Path, folders: Sequence[Path]) -> list[str | Path]:
    """The root's own dynamic loader, told to look there and not among the host's libraries."""
    loaders = [file for folder in folders for file in folder.glob("ld*.so.[0-9]")]
    if not loaders:
        raise StageError(f"{root} has no dynamic loader. Run `manycell clean --cache`")
    own = shlex.quote(":".join(map(str, folders)))
    search = Expanded(f'"${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}"{own}')
    return [loaders[0], "--inhibit-cache", "--library-path", search]


def _debian_python(platform: Platform) -> PythonSource:
    return PythonSource(bundle=sysroot.bundle(platform), globs=("usr/bin/python3",))


def _script(supplies: Supplies, command: Sequence[str | Path]) -> Path:
    return supplies.scripts("run", {"run": wrapper(command)}) / "run"


@dataclass(frozen=True)
class Narrow:
    """32-bit x86 on a 64-bit kernel, which runs it without any emulator."""

    platform: Platform
    name = "native"
    slowdown = 1
    emulated = False
    needs = ("setarch",)

    def bundles(self) -> list[Bundle]:
        return [sysroot.bundle(self.platform)]

    def prepare(self, supplies: Supplies, work: Path) -> Runtime:
        root = supplies.get(sysroot.bundle(self.platform))
        folders = debian.library_folders(root, self.platform)
        if not (setarch := machine.program("setarch")):
            raise StageError("32-bit cells need `setarch`. Install util-linux")
        # Without setarch, `platform.machine()` would say x86_64.
        start = [setarch, "i686", *_loader(root, folders)]
        emulator = _script(supplies, start)
        return Started(self.platform, emulator, folders, [*start, "--argv0", _OWN_NAME])

    def python(self, version: str | None) -> PythonSource:
        return _debian_python(self.platform)


@dataclass(frozen=True)
class Qemu:
    platform: Platform
    cpu: str | None
    name = "qemu"
    slowdown = 10
    emulated = True
    needs = ()

    @property
    def _installed(self) -> Path | None:
        return machine.tool(f"qemu-{self.platform.qemu}-static", f"qemu-{self.platform.qemu}")

    @property
    def _foreign(self) -> bool:
        return self.platform != machine.host()

    def _qemu(self) -> Bundle:
        return debian.for_host("QEMU", "qemu-user-static")

    def bundles(self) -> list[Bundle]:
        root = [sysroot.bundle(self.platform)] if self._foreign else []
        return root if self._installed else [self._qemu(), *root]

    def prepare(self, supplies: Supplies, work: Path) -> Runtime:
        name = f"qemu-{self.platform.qemu}-static"
        qemu: list[str | Path] = [self._installed or supplies.get(self._qemu()) / "usr/bin" / name]
        # With the check on, each start would warn of features that concern only kernels.
        qemu += ["-cpu", f"{self.cpu},check=off"] if self.cpu else []
        if not self._foreign:
            return Started(self.platform, _script(supplies, qemu), (), [*qemu, "-0", _OWN_NAME])
        root = supplies.get(sysroot.bundle(self.platform))
        folders = debian.library_folders(root, self.platform)
        # Python goes without -L, which would also redirect the files that its tests open.
        python = [*qemu, *_loader(root, folders), "--argv0", _OWN_NAME]
        return Started(self.platform, _script(supplies, [*qemu, "-L", root]), folders, python)

    def python(self, version: str | None) -> PythonSource:
        if self._foreign:
            return _debian_python(self.platform)
        return Native(self.platform).python(version)
