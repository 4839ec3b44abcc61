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
from manycell.runtimes import lookalikes
from manycell.runtimes.base import PreparedRuntime, Runtime, RuntimeSource
from manycell.runtimes.loader import Loader
from manycell.runtimes.python import PythonSupport, make_python_prefix
from manycell.system.errors import Unavailable
from manycell.system.process import Argv, MachineView, query_program
from manycell.system.scripts import UnquotedWord, make_wrapper_script, quote_command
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
    own = quote_command([":".join(map(str, tree.list_library_folders(root, platform)))])
    search = UnquotedWord(f'"${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}"{own}')
    return [tree.find_loader(root, platform), "--inhibit-cache", "--library-path", search]


def check_kernel(loader: Path) -> None:
    if query_program([loader, "--version"]) is None:
        raise Unavailable(
            "this host's kernel does not start 32-bit programs; boot it with ia32_emulation=1, or "
            "run the cell on another"
        )


class Runtime32(Runtime, frozen=True, kw_only=True):
    root: Path

    def command(self, argv: Argv) -> list[str | Path]:
        program = Path(argv[0])
        own = str(tree.find_loader(self.root, self.platform))
        is_ready = is_binary_for(program, self.platform) and elf.read_interpreter(program) == own
        return [*argv] if is_ready else super().command(argv)

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """Libraries that the cell has not linked, such as `native_deps`, need libm too."""
        name = self.platform.system.library_path_variable
        search = filter(None, [env.get(name), str(self.root / sysroot.BASICS)])
        return super().variables(env) | {name: os.pathsep.join(search)}


class Python32(PythonSupport, frozen=True, kw_only=True):
    platform: Platform
    root: Path

    def make_startable(self, python: Path, provisioner: Provisioner) -> Path:
        if not is_binary_for(real := python.resolve(), self.platform):
            return python

        def write(file: Path) -> None:
            shutil.copy(real, file)
            if elf.read_interpreter(file):
                tree.bind_program(file, self.root, self.platform, provisioner.launcher)

        return make_python_prefix(real, write, self.root, provisioner)


class Native32(RuntimeSource, frozen=True):
    def bundles(self) -> list[Bundle]:
        return [sysroot.bundle(self.platform)]

    @property
    def start(self) -> str:
        return "the sysroot's loader, which they are linked with"

    def prepare(
        self, provisioner: Provisioner, work: Path, compilers: Compilers
    ) -> PreparedRuntime:
        root = provisioner.fetch_bundle(sysroot.bundle(self.platform))
        folders = tree.list_library_folders(root, self.platform)
        loader = tree.find_loader(root, self.platform)
        check_kernel(loader)
        directly = lookalikes.passing_the_hosts(self.platform) + _DIRECTLY.format(
            loader=quote_command([loader])
        )
        script = make_wrapper_script(through_loader(root, self.platform), before=directly)
        emulator = provisioner.ensure_scripts("run", {"run": script}) / "run"
        adapter = ProgramAdapter(loader=str(loader), run_paths=tuple(map(str, folders)))
        runtime = Runtime32(
            loader=Loader(self.platform, folders),
            python=Python32(platform=self.platform, root=root),
            emulator=emulator,
            view=_VIEW,
            adapter=adapter,
            root=root,
        )
        return PreparedRuntime(runtime)
