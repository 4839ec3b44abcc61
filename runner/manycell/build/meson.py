"""Meson, with a machine file written for the cell."""

import json
import sys
from pathlib import Path

from manycell.build.job import Built, Job
from manycell.build.tools import MESON, NINJA
from manycell.provision.bundle import Bundle
from manycell.system.files import digest, ensure_folder, write_atomic

TYPES = {
    "release": "release",
    "debug": "debug",
    "relwithdebinfo": "debugoptimized",
    "minsizerel": "minsize",
}
_TOOLS = {
    "c": "c",
    "cxx": "cpp",
    **{it: it for it in ("fortran", "ar", "ranlib", "strip", "windres")},
}
_LANGUAGES = {"CFLAGS": "c", "CXXFLAGS": "cpp", "FFLAGS": "fortran", "CUDAFLAGS": "cuda"}
# Ninja starts this file again when a meson.build changes.
_STARTER = """import sys
sys.path.insert(0, {folder!a})
from mesonbuild.mesonmain import main
sys.exit(main())
"""


class Meson:
    def bundles(self) -> list[Bundle]:
        return [*MESON.bundles(), *NINJA.bundles()]

    def build(self, job: Job) -> Built:
        ninja, package = NINJA.get(job.supplies), MESON.get(job.supplies)
        starter = job.supplies.scripts(
            "meson", {"meson.py": _STARTER.format(folder=str(package.parent))}
        )
        env = variables(job, job.variables(tools=[ninja]))

        def configure(tree: Path) -> None:
            options = [f"-D{name}={value}" for name, value in job.settings.options.items()]
            command: list[str | Path] = [
                sys.executable,
                starter / "meson.py",
                "setup",
                *arguments(job),
                *options,
            ]
            job.step("configuring", [*command, tree, job.source], env)

        ensure_folder(job.tree, digest(job.key, starter), configure)
        job.step("building", [ninja, f"-j{job.cores}"], env)
        targets = json.loads((job.tree / "meson-info/intro-targets.json").read_bytes())
        made = [it for it in targets if it["type"].endswith(("library", "module", "executable"))]
        return Built([file for it in made if (file := Path(it["filename"][0])).exists()])


def variables(job: Job, env: dict[str, str]) -> dict[str, str]:
    """The machine file has the flags; Meson would add those of the environment a second time."""
    return {name: value for name, value in env.items() if name not in job.flags()}


def arguments(job: Job) -> list[str]:
    file = job.work / "meson.ini"
    write_atomic(file, _machine_file(job))
    kind = "cross" if job.foreign else "native"
    return [f"--{kind}-file={file}", f"-Dbuildtype={TYPES[job.settings.type]}"]


def _machine_file(job: Job) -> str:
    platform, tools, flags = job.platform, job.compilers.tools, job.flags()
    binaries = {name: tools[role] for role, name in _TOOLS.items() if role in tools}
    if job.toolkit:
        binaries["cuda"] = job.toolkit.nvcc
        flags["CUDAFLAGS"] += [
            f"-ccbin={tools['cxx']}",
            *job.toolkit.architecture_flags(job.settings.cuda_architectures),
        ]
    options: dict[str, object] = {}
    for variable, language in _LANGUAGES.items():
        options[f"{language}_args"] = flags[variable]
        if language != "cuda":
            options[f"{language}_link_args"] = flags["LDFLAGS"]
    sections: dict[str, dict[str, object]] = {"binaries": {**binaries}, "built-in options": options}
    if job.foreign:
        families = {"i686": "x86", "armv7l": "arm"}
        sections["host_machine"] = {
            "system": "darwin" if platform.os == "macos" else platform.os,
            "cpu_family": families.get(platform.processor, platform.processor),
            "cpu": platform.processor,
            "endian": platform.byte_order,
        }
        sections["properties"] = {"needs_exe_wrapper": True}
        sections["binaries"]["pkg-config"] = "pkg-config"
        if job.runtime and job.runtime.emulator:
            sections["binaries"]["exe_wrapper"] = job.runtime.emulator
    return "".join(
        f"[{title}]\n" + "".join(f"{name} = {_literal(it)}\n" for name, it in entries.items())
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
