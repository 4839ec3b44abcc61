"""MSVC, found through vswhere and set up through vcvarsall."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from manycell.axes.compiler import VISUAL_STUDIOS
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Supplies
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import identity, write_atomic
from manycell.system.process import environment, probe
from manycell.toolchains.base import Compilers, Wanted

_ARCH = {("x86", 64): "amd64", ("x86", 32): "x86", ("arm", 64): "arm64", ("arm", 32): "arm"}
# A batch file avoids cmd's quoting rules, and `cmd /u` makes `set` write UTF-16.
_SCRIPT = (
    '@call "%MANYCELL_VCVARSALL%" %1\r\n@if errorlevel 1 exit /b 1\r\n@set > variables.txt\r\n'
)


def choose(wanted: Wanted) -> "Msvc":
    if machine.host().os != "windows":
        raise Unavailable("MSVC runs only on Windows; run the cell on a Windows host")
    usual = Path(os.environ.get("PROGRAMFILES(X86)") or os.environ.get("PROGRAMFILES", ""))
    vswhere = machine.program("vswhere") or usual / "Microsoft Visual Studio/Installer/vswhere.exe"
    answer = probe([vswhere, *vswhere_options(wanted)])
    if not answer:
        raise Unavailable(
            f"vswhere finds no Visual Studio {wanted.version or ''}".strip()
            + "; install its Build Tools with the C++ workload"
        )
    return Msvc(wanted, Path(answer.splitlines()[0]))


def vswhere_options(wanted: Wanted) -> list[str]:
    tools = "ARM64" if wanted.platform.arch == "arm" else "x86.x64"
    options = ["-latest", "-products", "*", "-utf8", "-property", "installationPath"]
    options += ["-requires", f"Microsoft.VisualStudio.Component.VC.Tools.{tools}"]
    if wanted.version:
        major = VISUAL_STUDIOS[wanted.version]
        options += ["-version", f"[{major}.0,{major + 1}.0)"]
    return options


def vcvarsall_argument(host: Platform, target: Platform) -> str:
    names = [_ARCH[platform.arch, platform.bits] for platform in (host, target)]
    return "_".join(dict.fromkeys(names))


@dataclass(frozen=True)
class Msvc:
    wanted: Wanted
    installation: Path

    def bundles(self) -> list[Bundle]:
        return []

    def prepare(self, supplies: Supplies) -> Compilers:
        env = self._variables(supplies)
        if not (cl := shutil.which("cl", path=env.get("PATH", ""))):
            raise Unavailable(
                f"{self.installation} has no compiler for {self.wanted.platform.processor}; "
                "add it with the Visual Studio Installer"
            )
        env |= {"DISTUTILS_USE_SDK": "1", "VSLANG": "1033"}
        tools = {"c": Path(cl), "cxx": Path(cl)}
        return Compilers(tools, "host", env=env, ldflags=("/Brepro",), msvc_flags=True)

    def _variables(self, supplies: Supplies) -> dict[str, str]:
        """What vcvarsall changes. That takes seconds, so it is kept until the compiler changes."""
        script = self.installation / "VC/Auxiliary/Build/vcvarsall.bat"
        argument = vcvarsall_argument(machine.host(), self.wanted.platform)
        before = environment.for_cells() | environment.matching(["TEMP", "TMP"])
        before |= {"MANYCELL_VCVARSALL": str(script), "VSCMD_SKIP_SENDTELEMETRY": "1"}

        def ask(folder: Path) -> None:
            write_atomic(folder / "ask.bat", _SCRIPT)
            command = [before.get("COMSPEC", "cmd.exe"), "/d", "/u", "/c", ".\\ask.bat", argument]
            supplies.launcher.check("vcvarsall", command, env=before, cwd=folder)
            data = (folder / "variables.txt").read_bytes()
            (folder / "variables.txt").unlink()
            text = data.decode("utf-16-le" if b"\0" in data else "utf-8", "replace")
            pairs = (line.partition("=") for line in text.splitlines())
            after = {name.upper(): value for name, _, value in pairs if name}
            changed = {name: value for name, value in after.items() if before.get(name) != value}
            write_atomic(folder / "variables.json", json.dumps(changed))

        if not script.exists():
            raise StageError(f"there is no {script}. Repair Visual Studio with its installer")
        versions = [identity(file) for file in sorted(script.parent.glob("*.*"))]
        folder = supplies.derive("msvc", (versions, argument, before.get("PATH")), ask)
        return dict(json.loads((folder / "variables.json").read_bytes()))
