"""Meson, with a machine file written for the cell."""

import json
import sys
from pathlib import Path

from msgspec.structs import replace

from manycell.builders import ninja
from manycell.builders.base import BuildOutput, BuildSteps, BuildSystem, MesonContext
from manycell.builders.environment import BuildEnvironment
from manycell.builders.tools import MESON, NINJA
from manycell.system.files import write_atomic

_TOOLS = {"cxx": "cpp"} | {
    role: role for role in ("c", "fortran", "ar", "ranlib", "strip", "windres")
}
_LINKED = ("library", "module", "executable")
_LANGUAGES = {"CFLAGS": "c", "CXXFLAGS": "cpp", "FFLAGS": "fortran", "CUDAFLAGS": "cuda"}
# Ninja starts this file again when a meson.build changes.
_STARTER = """import sys
sys.path.insert(0, {folder!a})
from mesonbuild.mesonmain import main
sys.exit(main())
"""


class Meson(BuildSystem):
    tools = MESON, NINJA
    keeps_times = False

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        package, program = (tool.get(steps.provisioner) for tool in self.tools)
        script = _STARTER.format(folder=str(package.parent))
        tree = build.folders.build_tree
        meson = steps.provisioner.ensure_scripts("meson", {"meson.py": script}) / "meson.py"
        env = variables(build, build.variables(tools=[program]))

        def configure(is_new: bool) -> list[str | Path]:
            defines = [f"-D{name}={value}" for name, value in build.settings.options.items()]
            options = [*arguments(build), *defines] if is_new else ["--reconfigure"]
            return [sys.executable, meson, "setup", *options, tree, build.folders.source]

        def artifacts() -> list[Path]:
            targets = json.loads((tree / "meson-info/intro-targets.json").read_bytes())
            made = [target["filename"][0] for target in targets if target["type"].endswith(_LINKED)]
            return list(filter(Path.exists, map(Path, made)))

        project = ninja.NinjaProject(
            program, env, meson, None, configure, artifacts, lambda: ["meson-test-prereq"]
        )
        for_meson = MesonContext([sys.executable, meson], program)
        return replace(ninja.build(project, steps), for_meson=for_meson)


def variables(build: BuildEnvironment, env: dict[str, str]) -> dict[str, str]:
    """The machine file has the flags; Meson would add those of the environment a second time."""
    return {name: value for name, value in env.items() if name not in build.flags()}


def arguments(build: BuildEnvironment) -> list[str]:
    file = build.folders.build_tree / "manycell-machine.ini"
    write_atomic(file, _machine_file(build))
    kind = "cross" if build.has_own_system else "native"
    return [f"--{kind}-file={file}", *type_options(build)]


def type_options(build: BuildEnvironment) -> list[str]:
    asserts = build.settings.asserts
    ndebug = [] if asserts is None else [f"-Db_ndebug={str(not asserts).lower()}"]
    return [f"-Dbuildtype={build.build_type.meson}", *ndebug]


def _machine_file(build: BuildEnvironment) -> str:
    platform = build.platform
    tools = build.compilers.tools
    flags = build.flags()
    binaries = {name: tools[role] for role, name in _TOOLS.items() if role in tools}
    if build.toolkit:
        binaries["cuda"] = build.toolkit.nvcc
        targets = build.toolkit.architecture_flags(build.settings.cuda_architectures)
        flags["CUDAFLAGS"] += [f"-ccbin={tools['cxx']}", *targets]
    options: dict[str, object] = {}
    for variable, language in _LANGUAGES.items():
        options[f"{language}_args"] = flags[variable]
        if language != "cuda":
            options[f"{language}_link_args"] = flags["LDFLAGS"]
    sections: dict[str, dict[str, object]] = {"binaries": {**binaries}, "built-in options": options}
    if build.has_own_system:
        sections["host_machine"] = {
            "system": platform.system.meson,
            "cpu_family": platform.meson,
            "cpu": platform.processor,
            "endian": platform.byte_order,
        }
        # 64-bit Windows runs 32-bit programs itself.
        runs_directly = build.runtime and not build.runtime.emulator
        sections["properties"] = {"needs_exe_wrapper": not runs_directly}
        sections["binaries"]["pkg-config"] = "pkg-config"
        if build.runtime and build.runtime.emulator:
            sections["binaries"]["exe_wrapper"] = build.runtime.emulator
    return "".join(
        f"[{title}]\n" + "".join(f"{name} = {_literal(value)}\n" for name, value in entries.items())
        for title, entries in sections.items()
    )


def _literal(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    # A machine file knows no escapes, but three quotes can hold one.
    text = value.as_posix() if isinstance(value, Path) else str(value)
    return f"'''{text}'''" if "'" in text else f"'{text}'"
