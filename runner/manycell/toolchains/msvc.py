"""MSVC, found through vswhere and set up through vcvarsall."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from manycell.axes.compiler import VISUAL_STUDIO_VERSIONS
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import read_text, write_atomic
from manycell.system.keys import identify_file
from manycell.system.process import Launcher, environment, query_program
from manycell.toolchains.base import CompilerRequest, Compilers, Toolchain

_VCVARSALL_ARCH_NAMES = {
    ("x86", 64): "amd64",
    ("x86", 32): "x86",
    ("arm", 64): "arm64",
    ("arm", 32): "arm",
}
# A toolset is known by its minor version: 30 is 14.30.
_LAST_MINOR_VERSION = 99
_ALL_TOOLSETS = range(_LAST_MINOR_VERSION + 1)
_TOOLSETS_BY_YEAR = {
    "2017": range(10, 20),
    "2019": range(20, 30),
    "2022": range(30, 50),
    "2026": range(50, _LAST_MINOR_VERSION + 1),
}
# A batch file avoids cmd's quoting rules.
_DUMP_VARIABLES_SCRIPT = (
    '@call "%MANYCELL_VCVARSALL%" %*\r\n@if errorlevel 1 exit /b 1\r\n@set > variables.txt\r\n'
)


class Msvc(Toolchain, frozen=True):
    """One toolset of an installed Visual Studio."""

    request: CompilerRequest
    installation: Path
    toolset: str = ""
    """The toolset's version, such as 14.39.33519, or empty for the installation's default."""

    def prepare(self, provisioner: Provisioner) -> Compilers:
        env = self._load_vcvars(provisioner)
        cl = shutil.which("cl", path=env.get("PATH", ""))
        if not cl:
            raise Unavailable(
                f"{self.installation} has no compiler for {self.request.platform.processor}; "
                "add it with the Visual Studio Installer"
            )
        # setuptools would otherwise look for a Visual Studio by itself.
        env["DISTUTILS_USE_SDK"] = "1"
        # This is English, in which the compiler's messages are parsed.
        env["VSLANG"] = "1033"
        tools = {"c": Path(cl), "cxx": Path(cl)}
        return Compilers(tools=tools, origin="host", env=env, ldflags=("/Brepro",))

    def _load_vcvars(self, provisioner: Provisioner) -> dict[str, str]:
        """Return the variables that vcvarsall sets or changes.

        It takes seconds, so the cache keeps them until Visual Studio changes.
        """
        vcvarsall = self.installation / "VC/Auxiliary/Build/vcvarsall.bat"
        if not vcvarsall.exists():
            raise StageError(f"there is no {vcvarsall}. Repair Visual Studio with its installer")
        arguments = [_format_vcvarsall_arch(machine.detect_host(), self.request.platform)]
        if self.toolset:
            arguments.append(f"-vcvars_ver={self.toolset}")
        env = environment.get_basic_variables() | environment.select_variables(["TEMP", "TMP"])
        env["MANYCELL_VCVARSALL"] = str(vcvarsall)
        env["VSCMD_SKIP_SENDTELEMETRY"] = "1"

        def store_variables(folder: Path) -> None:
            after = _run_vcvarsall(arguments, env, folder, provisioner.launcher)
            changed = {name: value for name, value in after.items() if env.get(name) != value}
            write_atomic(folder / "variables.json", json.dumps(changed))

        # An update of Visual Studio changes the files beside the script.
        identities = [identify_file(file) for file in sorted(vcvarsall.parent.glob("*.*"))]
        inputs = (identities, arguments, env.get("PATH"))
        folder = provisioner.derive_folder("msvc", inputs, store_variables, version=1)
        return dict(json.loads((folder / "variables.json").read_bytes()))


def _format_vcvarsall_arch(host: Platform, target: Platform) -> str:
    """Return vcvarsall's first argument, such as `amd64`, or `amd64_x86` for a cross build."""
    host_name = _VCVARSALL_ARCH_NAMES[host.arch, host.bits]
    target_name = _VCVARSALL_ARCH_NAMES[target.arch, target.bits]
    return host_name if host_name == target_name else f"{host_name}_{target_name}"


def _run_vcvarsall(
    arguments: list[str], env: Mapping[str, str], folder: Path, launcher: Launcher
) -> dict[str, str]:
    """Run vcvarsall in a scratch folder, and return all variables after it, named in capitals."""
    write_atomic(folder / "ask.bat", _DUMP_VARIABLES_SCRIPT)
    # /u makes `set` write UTF-16.
    command = [env.get("COMSPEC", "cmd.exe"), "/d", "/u", "/c", ".\\ask.bat", *arguments]
    launcher.check_output("vcvarsall", command, env=env, cwd=folder)

    dump = folder / "variables.txt"
    variables = {}
    for line in read_text(dump).splitlines():
        name, _, value = line.partition("=")
        if name:
            variables[name.upper()] = value
    dump.unlink()
    return variables


def choose_msvc(request: CompilerRequest) -> Msvc:
    """Return the newest installed MSVC that suits the request, or raise Unavailable.

    A year names a range of toolsets, which a later Visual Studio can hold beside its own.
    """
    if machine.detect_host().os != "windows":
        raise Unavailable(
            "MSVC runs only on Windows; run the cell on a Windows host, or add a cell with "
            "`compiler: clang-cl`, which has its flags, its macros and its ABI"
        )

    if request.newest_accepted:
        accepted = _find_newest_toolset(request, request.newest_accepted)
        if accepted:
            return accepted
    # If CUDA accepts no toolset, nvcc will say so, unless it has -allow-unsupported-compiler.
    msvc = _find_default_toolset(request) or _find_newest_toolset(request, _LAST_MINOR_VERSION)
    if msvc:
        return msvc
    if request.version:
        raise Unavailable(
            f"vswhere finds no Visual Studio {request.version}, nor its toolset in a later one; "
            "add that toolset with the Visual Studio Installer"
        )
    raise Unavailable(
        "vswhere finds no Visual Studio; install its Build Tools with the C++ workload"
    )


def _find_vswhere() -> Path:
    """Return the vswhere on PATH, or else the path at which Visual Studio installs it."""
    on_path = machine.find_host_program("vswhere")
    if on_path:
        return on_path
    program_files = os.environ.get("PROGRAMFILES(X86)") or os.environ.get("PROGRAMFILES", "")
    return Path(program_files, "Microsoft Visual Studio/Installer/vswhere.exe")


def _list_installations(*filters: str) -> list[Path]:
    """Return the folder of each Visual Studio that passes these options of vswhere."""
    options = ["-products", "*", "-utf8", "-property", "installationPath", *filters]
    listing = query_program([_find_vswhere(), *options]) or ""
    return [Path(line) for line in listing.splitlines()]


def _find_default_toolset(request: CompilerRequest) -> Msvc | None:
    """Return the own toolset of the requested year's Visual Studio, or of the newest one."""
    component = "ARM64" if request.platform.arch == "arm" else "x86.x64"
    filters = ["-latest", "-requires", f"Microsoft.VisualStudio.Component.VC.Tools.{component}"]
    if request.version:
        major = VISUAL_STUDIO_VERSIONS[request.version]
        filters += ["-version", f"[{major}.0,{major + 1}.0)"]
    installations = _list_installations(*filters)
    return Msvc(request=request, installation=installations[0]) if installations else None


def _find_newest_toolset(request: CompilerRequest, newest_minor: int) -> Msvc | None:
    """Return the requested year's newest toolset up to 14.`newest_minor`, in any Visual Studio."""
    minors = _TOOLSETS_BY_YEAR[request.version] if request.version else _ALL_TOOLSETS
    target = "arm64" if request.platform.arch == "arm" else "x64"
    found = []
    for installation in _list_installations():
        toolsets_folder = installation / "VC/Tools/MSVC"
        for cl in toolsets_folder.glob(f"14.*/bin/*/{target}/cl.exe"):
            toolset = cl.relative_to(toolsets_folder).parts[0]
            minor = toolset.split(".")[1]
            if minor.isdecimal() and int(minor) in minors and int(minor) <= newest_minor:
                found.append(Msvc(request=request, installation=installation, toolset=toolset))
    return max(found, key=lambda msvc: msvc.toolset, default=None)
