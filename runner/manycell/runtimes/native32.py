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
from manycell.runtimes.base import PreparedRuntime, Runtime, RuntimeSource
from manycell.runtimes.host_bypass import make_host_bypass
from manycell.runtimes.loader import Loader
from manycell.runtimes.python import PythonSupport, make_python_prefix
from manycell.system.errors import Unavailable
from manycell.system.process import Argv, MachineView, query_program
from manycell.system.scripts import UnquotedWord, make_wrapper_script, quote_command
from manycell.toolchains import sysroot
from manycell.toolchains.base import Compilers

# These lines start a program directly if it names the sysroot's loader, or none at all. With the
# loader as the command, the program's /proc/self/exe would be the loader.
_START_DIRECTLY = """
has() {{ command -p grep -qF -e "$1" -- "$2"; }}
if [ -f "$1" ] && {{ has {loader} "$1" || ! has /ld-linux "$1"; }}; then
    case $1 in */*) exec "$@";; *) exec ./"$@";; esac
fi
"""


def make_loader_command(root: Path, platform: Platform) -> list[str | Path]:
    """Return a command for a script, which runs a program through a sysroot's dynamic loader.

    The loader looks for libraries in LD_LIBRARY_PATH and the sysroot, and not among the host's.
    """
    folders = tree.list_library_folders(root, platform)
    sysroot_path = quote_command([":".join(map(str, folders))])
    library_path = UnquotedWord('"${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}"' + sysroot_path)
    return [tree.find_loader(root, platform), "--inhibit-cache", "--library-path", library_path]


def check_kernel_runs_32_bit(loader: Path) -> None:
    """Raise Unavailable unless the kernel starts this 32-bit dynamic loader."""
    if query_program([loader, "--version"]) is None:
        raise Unavailable(
            "this host's kernel does not start 32-bit programs; boot it with ia32_emulation=1, or "
            "run the cell on another"
        )


class Native32Runtime(Runtime, frozen=True, kw_only=True):
    """The runtime whose `emulator` only calls the sysroot's loader, for programs that need it."""

    root: Path
    """The sysroot."""

    def make_command(self, argv: Argv) -> list[str | Path]:
        if self._names_sysroot_loader(Path(argv[0])):
            return list(argv)
        return super().make_command(argv)

    def _names_sysroot_loader(self, program: Path) -> bool:
        if not is_binary_for(program, self.platform):
            return False
        return elf.read_interpreter(program) == str(tree.find_loader(self.root, self.platform))

    def make_variables(self, env: Mapping[str, str]) -> dict[str, str]:
        name = self.platform.system.library_path_variable
        # Libraries that the cell has not linked, such as `native_deps`, need the 32-bit libm too.
        library_path = str(self.root / sysroot.BASIC_LIBRARIES_FOLDER)
        if env.get(name):
            library_path = env[name] + os.pathsep + library_path
        return super().make_variables(env) | {name: library_path}


class Native32Python(PythonSupport, frozen=True, kw_only=True):
    """The support for a 32-bit Python, of which a copy is made that names the sysroot's loader."""

    platform: Platform
    root: Path
    """The sysroot."""

    def make_startable(self, python: Path, provisioner: Provisioner) -> Path:
        real_python = python.resolve()
        if not is_binary_for(real_python, self.platform):
            return python

        def write_bound_copy(file: Path) -> None:
            shutil.copy(real_python, file)
            if elf.read_interpreter(file):
                tree.bind_program(file, self.root, self.platform, provisioner.launcher)

        return make_python_prefix(real_python, write_bound_copy, self.root, provisioner)


class Native32Source(RuntimeSource, frozen=True):
    """The source of the runtime for 32-bit x86, which needs only a sysroot."""

    def list_bundles(self) -> list[Bundle]:
        return [sysroot.make_sysroot_bundle(self.platform)]

    @property
    def start_description(self) -> str:
        return "the sysroot's loader, which they are linked with"

    def prepare(
        self, provisioner: Provisioner, work: Path, compilers: Compilers
    ) -> PreparedRuntime:
        platform = self.platform
        root = provisioner.fetch_bundle(sysroot.make_sysroot_bundle(platform))
        library_folders = tree.list_library_folders(root, platform)
        loader = tree.find_loader(root, platform)
        check_kernel_runs_32_bit(loader)

        shortcuts = make_host_bypass(platform)
        shortcuts += _START_DIRECTLY.format(loader=quote_command([loader]))
        script = make_wrapper_script(make_loader_command(root, platform), before=shortcuts)
        script_folder = provisioner.ensure_scripts("run", {"run": script})

        runtime = Native32Runtime(
            loader=Loader(platform=platform, system_folders=library_folders),
            python=Native32Python(platform=platform, root=root),
            emulator=script_folder / "run",
            view=MachineView(is_32_bit=True),
            adapter=ProgramAdapter(loader=str(loader), run_paths=tuple(map(str, library_folders))),
            root=root,
        )
        return PreparedRuntime(runtime=runtime)
