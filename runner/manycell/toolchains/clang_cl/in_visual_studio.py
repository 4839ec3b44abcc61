"""clang-cl on a Windows host, where it has the headers and libraries of Visual Studio."""

import shutil
from pathlib import Path

from msgspec.structs import replace

from manycell.host import machine
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import Unavailable
from manycell.system.keys import identify_file
from manycell.system.process import environment, query_program
from manycell.toolchains.base import CompilerRequest, Compilers, Toolchain
from manycell.toolchains.clang_cl.sdk import spell_msvc_triple
from manycell.toolchains.msvc import Msvc, choose_msvc


class InstalledClangCl(Toolchain, frozen=True):
    """An installed clang-cl, in the environment of an installed MSVC."""

    program: Path
    msvc: Msvc

    def prepare(self, provisioner: Provisioner) -> Compilers:
        of_msvc = self.msvc.prepare(provisioner)
        resources = (query_program([self.program, "-print-resource-dir"]) or "").strip()
        # clang-cl reads this variable. Under another name it would not find its own headers.
        options = [f"--target={spell_msvc_triple(self.msvc.request.platform)}"]
        options.append(f"-resource-dir={resources}")
        env = of_msvc.env | {"CL": environment.join_shell_words(options)}
        environment.prepend_to_search_path(
            env, "PATH", [self._ensure_copy_named_cl(provisioner), self.program.parent]
        )
        tools = {"c": self.program, "cxx": self.program}
        return replace(of_msvc, tools=tools, env=env, sdk_origin="Visual Studio's")

    def _ensure_copy_named_cl(self, provisioner: Provisioner) -> Path:
        """Return a folder with clang-cl as cl.exe, which is all that setuptools will start."""

        def copy_program(folder: Path) -> None:
            shutil.copy(self.program, folder / "cl.exe")

        inputs = identify_file(self.program)
        return provisioner.derive_folder("clang-cl", inputs, copy_program, version=1)


def choose_installed_clang_cl(request: CompilerRequest) -> InstalledClangCl:
    """Return the clang-cl of the newest Visual Studio, or else the one on PATH."""
    msvc = choose_msvc(replace(request, version=None))
    folder_name = "ARM64" if machine.detect_host().arch == "arm" else "x64"
    bundled = msvc.installation / "VC/Tools/Llvm" / folder_name / "bin/clang-cl.exe"
    program = bundled if bundled.exists() else machine.find_host_program("clang-cl")
    if not program:
        raise Unavailable(
            "this host has no clang-cl; add the C++ Clang tools with the Visual Studio Installer"
        )
    return InstalledClangCl(program=program, msvc=msvc)
