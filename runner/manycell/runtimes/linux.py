"""Linux programs that need help to start: 32-bit ones, and those for another processor."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from manycell.host import machine
from manycell.platforms.headers import is_binary_for
from manycell.provision import debian
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.runtimes.base import Runtime, RuntimeSource
from manycell.system.errors import StageError
from manycell.system.files import identity, write_atomic
from manycell.system.scripts import Expanded, wrapper
from manycell.toolchains import sysroot

_OWN_NAME = Expanded('"$0"')


@dataclass(frozen=True)
class LinuxRuntime(Runtime):
    start_python: Sequence[str | Path] = ()

    def interpreter(self, python: Path, provisioner: Provisioner) -> Path:
        """A script in a prefix of its own, since the host cannot start the real executable."""
        if not is_binary_for(real := python.resolve(), self.platform):
            return python
        script = wrapper([*self.start_python, real])

        def make(prefix: Path) -> None:
            write_atomic(prefix / "bin/python3", script, executable=True)
            for name in ("lib", "lib64", "include"):
                if (folder := real.parent.with_name(name)).exists():
                    (prefix / name).symlink_to(folder)

        return provisioner.derive("python", (script, identity(real)), make) / "bin/python3"


def _loader(root: Path, folders: Sequence[Path]) -> list[str | Path]:
    """The root's own dynamic loader, told to look there and not among the host's libraries."""
    loaders = [file for folder in folders for file in folder.glob("ld*.so.[0-9]")]
    if not loaders:
        raise StageError(f"{root} has no dynamic loader. Run `manycell clean --cache`")
    own = shlex.quote(":".join(map(str, folders)))
    search = Expanded(f'"${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}"{own}')
    return [loaders[0], "--inhibit-cache", "--library-path", search]


def _script(provisioner: Provisioner, command: Sequence[str | Path]) -> Path:
    return provisioner.scripts("run", {"run": wrapper(command)}) / "run"


@dataclass(frozen=True)
class Native32(RuntimeSource):
    """32-bit x86 on a 64-bit kernel, which runs it without any emulator."""

    needs = ("setarch",)

    def bundles(self) -> list[Bundle]:
        return [sysroot.bundle(self.platform)]

    def prepare(self, provisioner: Provisioner, work: Path) -> Runtime:
        root = provisioner.get(sysroot.bundle(self.platform))
        folders = debian.library_folders(root, self.platform)
        if not (setarch := machine.program("setarch")):
            raise StageError("32-bit cells need `setarch`. Install util-linux")
        # Without setarch, `platform.machine()` would say x86_64.
        start = [setarch, "i686", *_loader(root, folders)]
        emulator = _script(provisioner, start)
        return LinuxRuntime(self.platform, emulator, folders, [*start, "--argv0", _OWN_NAME])


@dataclass(frozen=True)
class Qemu(RuntimeSource):
    cpu: str | None
    installed: Path | None
    name = "qemu"
    slowdown = 10
    emulated = True

    def bundles(self) -> list[Bundle]:
        root = [sysroot.bundle(self.platform)] if self.platform != machine.host() else []
        return root if self.installed else [debian.for_host("QEMU", "qemu-user-static"), *root]

    def prepare(self, provisioner: Provisioner, work: Path) -> Runtime:
        fetched = f"usr/bin/qemu-{self.platform.qemu}-static"
        qemu: list[str | Path] = [self.installed or provisioner.get(self.bundles()[0]) / fetched]
        # With the check on, each start would warn of features that concern only kernels.
        qemu += ["-cpu", f"{self.cpu},check=off"] if self.cpu else []
        if self.platform == machine.host():
            emulator = _script(provisioner, qemu)
            return LinuxRuntime(self.platform, emulator, (), [*qemu, "-0", _OWN_NAME])
        root = provisioner.get(sysroot.bundle(self.platform))
        folders = debian.library_folders(root, self.platform)
        # Python goes without -L, which would also redirect the files that its tests open.
        python = [*qemu, *_loader(root, folders), "--argv0", _OWN_NAME]
        emulator = _script(provisioner, [*qemu, "-L", root])
        return LinuxRuntime(self.platform, emulator, folders, python)
