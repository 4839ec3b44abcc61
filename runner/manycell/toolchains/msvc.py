"""MSVC, found through vswhere and set up through vcvarsall."""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from manycell.axes.compiler import VISUAL_STUDIO_VERSIONS
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import read_text, write_atomic
from manycell.system.keys import identify_file
from manycell.system.process import environment, query_program
from manycell.toolchains.base import CompilerRequest, Compilers, Toolchain

_ARCH = {("x86", 64): "amd64", ("x86", 32): "x86", ("arm", 64): "arm64", ("arm", 32): "arm"}
# Each year's first toolset: 30 is 14.30.
_FIRST_TOOLSET = {"2017": 10, "2019": 20, "2022": 30, "2026": 50}
# A batch file avoids cmd's quoting rules, and `cmd /u` makes `set` write UTF-16.
_SCRIPT = (
    '@call "%MANYCELL_VCVARSALL%" %*\r\n@if errorlevel 1 exit /b 1\r\n@set > variables.txt\r\n'
)


def choose(request: CompilerRequest) -> "Msvc":
    if machine.detect_host().os != "windows":
        raise Unavailable("MSVC runs only on Windows; run the cell on a Windows host")
    usual = Path(os.environ.get("PROGRAMFILES(X86)") or os.environ.get("PROGRAMFILES", ""))
    vswhere = (
        machine.find_host_program("vswhere")
        or usual / "Microsoft Visual Studio/Installer/vswhere.exe"
    )
    options = vswhere_options(request)
    if request.newest and (every := query_program([vswhere, *options])):
        found = [each for line in every.splitlines() for each in _accepted(request, Path(line))]
        if found:
            return max(found, key=lambda msvc: msvc.toolset)
    # Where the toolkit accepts none, nvcc says so, unless it has -allow-unsupported-compiler.
    answer = query_program([vswhere, "-latest", *options])
    if not answer:
        raise Unavailable(
            f"vswhere finds no Visual Studio {request.version or ''}".strip()
            + "; install its Build Tools with the C++ workload"
        )
    return Msvc(request, Path(answer.splitlines()[0]))


def _accepted(request: CompilerRequest, installation: Path) -> Iterator["Msvc"]:
    """One Visual Studio can hold older toolsets beside its own."""
    first = _FIRST_TOOLSET.get(request.version or "", 0)
    target = "arm64" if request.platform.arch == "arm" else "x64"
    for cl in installation.glob(f"VC/Tools/MSVC/14.*/bin/*/{target}/cl.exe"):
        toolset = cl.parents[3].name
        minor = toolset.split(".")[1]
        if minor.isdecimal() and first <= int(minor) <= (request.newest or 0):
            yield Msvc(request, installation, toolset)


def vswhere_options(request: CompilerRequest) -> list[str]:
    tools = "ARM64" if request.platform.arch == "arm" else "x86.x64"
    options = ["-products", "*", "-utf8", "-property", "installationPath"]
    options += ["-requires", f"Microsoft.VisualStudio.Component.VC.Tools.{tools}"]
    if request.version:
        major = VISUAL_STUDIO_VERSIONS[request.version]
        options += ["-version", f"[{major}.0,{major + 1}.0)"]
    return options


def vcvarsall_argument(host: Platform, target: Platform) -> str:
    names = [_ARCH[platform.arch, platform.bits] for platform in (host, target)]
    return "_".join(dict.fromkeys(names))


class Msvc(Toolchain, frozen=True):
    request: CompilerRequest
    installation: Path
    toolset: str = ""
    """Such as 14.39.33519. Empty for the installation's usual one."""

    def prepare(self, provisioner: Provisioner) -> Compilers:
        env = self._variables(provisioner)
        if not (cl := shutil.which("cl", path=env.get("PATH", ""))):
            raise Unavailable(
                f"{self.installation} has no compiler for {self.request.platform.processor}; "
                "add it with the Visual Studio Installer"
            )
        env |= {"DISTUTILS_USE_SDK": "1", "VSLANG": "1033"}
        tools = {"c": Path(cl), "cxx": Path(cl)}
        return Compilers(tools, "host", env=env, ldflags=("/Brepro",))

    def _variables(self, provisioner: Provisioner) -> dict[str, str]:
        """What vcvarsall changes. That takes seconds, so it is kept until the compiler changes."""
        script = self.installation / "VC/Auxiliary/Build/vcvarsall.bat"
        arguments = [vcvarsall_argument(machine.detect_host(), self.request.platform)]
        arguments += [f"-vcvars_ver={self.toolset}"] if self.toolset else []
        before = environment.get_basic_variables() | environment.select_variables(["TEMP", "TMP"])
        before |= {"MANYCELL_VCVARSALL": str(script), "VSCMD_SKIP_SENDTELEMETRY": "1"}

        def ask(folder: Path) -> None:
            write_atomic(folder / "ask.bat", _SCRIPT)
            command = [before.get("COMSPEC", "cmd.exe"), "/d", "/u", "/c", ".\\ask.bat"]
            provisioner.launcher.check_output(
                "vcvarsall", [*command, *arguments], env=before, cwd=folder
            )
            lines = read_text(folder / "variables.txt").splitlines()
            pairs = (line.partition("=") for line in lines)
            (folder / "variables.txt").unlink()
            after = {name.upper(): value for name, _, value in pairs if name}
            changed = {name: value for name, value in after.items() if before.get(name) != value}
            write_atomic(folder / "variables.json", json.dumps(changed))

        if not script.exists():
            raise StageError(f"there is no {script}. Repair Visual Studio with its installer")
        versions = [identify_file(file) for file in sorted(script.parent.glob("*.*"))]
        folder = provisioner.derive_folder(
            "msvc", (versions, arguments, before.get("PATH")), ask, version=1
        )
        return dict(json.loads((folder / "variables.json").read_bytes()))
