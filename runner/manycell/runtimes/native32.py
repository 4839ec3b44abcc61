"""32-bit x86 on a 64-bit kernel. Programs name the sysroot's loader, and need no emulator."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from manycell.artifacts import elf
from manycell.artifacts.headers import is_binary_for
from manycell.driver.orders import ProgramAdapter
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.provisioner import Provisioner
from manycell.runtimes import lookalikes, prefix
from manycell.runtimes.base import Runtime, RuntimeSource
from manycell.system.errors import Unavailable
from manycell.system.process import Argv, MachineView, probe
from manycell.system.scripts import Expanded, quoted, wrapper
from manycell.toolchains import sysroot
from manycell.toolchains.base import Compilers

_VIEW = MachineView(is_32_bit=True)
# Through the loader as a command, /proc/self/exe would be the loader.
_DIRECTLY = """
has() {{ command -p grep -qF -e "$1" -- "$2"; }}
if [ -f "$1" ] && {{ has {loader} "$1" || ! has /ld-linux "$1"; }}; then
    case $1 in */*) exec "$@";; *) exec ./"$@";; esac
fi
"""


def through_loader(root: Path, platform: Platform) -> list[str | Path]:
    """The root's own dynamic loader, told to look there and not among the host's libraries."""
    own = quoted([":".join(map(str, tree.library_folders(root, platform)))])
    search = Expanded(f'"${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}"{own}')
    return [tree.loader(root, platform), "--inhibit-cache", "--library-path", search]


def check_kernel(loader: Path) -> None:
    if probe([loader, "--version"]) is None:
        raise Unavailable(
            "this host's kernel does not start 32-bit programs; boot it with ia32_emulation=1, or "
            "run the cell on another"
        )


class Runtime32(Runtime, frozen=True):
    root: Path = Path()

    def command(self, argv: Argv) -> list[str | Path]:
        program = Path(argv[0])
        own = str(tree.loader(self.root, self.platform))
        is_ready = is_binary_for(program, self.platform) and elf.read_interpreter(program) == own
        return [*argv] if is_ready else super().command(argv)

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """Libraries that the cell has not linked, such as `native_deps`, need libm too."""
        name = self.platform.system.library_variable
        search = filter(None, [env.get(name), str(self.root / sysroot.BASICS)])
        return super().variables(env) | {name: os.pathsep.join(search)}

    def interpreter(self, python: Path, provisioner: Provisioner) -> Path:
        if not is_binary_for(real := python.resolve(), self.platform):
            return python

        def write(file: Path) -> None:
            shutil.copy(real, file)
            if elf.read_interpreter(file):
                tree.bind(file, self.root, self.platform, provisioner.launcher)

        return prefix.with_executable(real, write, self.root, provisioner)


class Native32(RuntimeSource, frozen=True):
    def bundles(self) -> list[Bundle]:
        return [sysroot.bundle(self.platform)]

    @property
    def start(self) -> str:
        return "the sysroot's loader, which they are linked with"

    def prepare(self, provisioner: Provisioner, work: Path, compilers: Compilers) -> Runtime:
        root = provisioner.get(sysroot.bundle(self.platform))
        folders = tree.library_folders(root, self.platform)
        loader = tree.loader(root, self.platform)
        check_kernel(loader)
        directly = lookalikes.passing_the_hosts(self.platform) + _DIRECTLY.format(
            loader=quoted([loader])
        )
        script = wrapper(through_loader(root, self.platform), before=directly)
        emulator = provisioner.scripts("run", {"run": script}) / "run"
        adapter = ProgramAdapter(loader=str(loader), run_paths=tuple(map(str, folders)))
        return Runtime32(self.platform, emulator, folders, _VIEW, adapter, root=root)
