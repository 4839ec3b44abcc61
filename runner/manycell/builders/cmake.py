"""CMake with Ninja."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from manycell.builders import ninja, presets
from manycell.builders.base import BuildOutput, BuildSteps, BuildSystem
from manycell.builders.environment import BuildEnvironment
from manycell.builders.tools import CMAKE, NINJA
from manycell.host import machine
from manycell.provision.layout import ensure_client_folder
from manycell.system.files import write_atomic
from manycell.system.keys import identify_file
from manycell.system.process import environment

# CMake 4 refuses projects that ask for an older one, although nearly all of them work.
ANY_AGE = {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"}
_TOOLS = {
    "c": "C_COMPILER",
    "cxx": "CXX_COMPILER",
    "fortran": "Fortran_COMPILER",
    "windres": "RC_COMPILER",
    **{name: name.upper() for name in ("ar", "ranlib", "strip", "nm", "objcopy", "dlltool")},
}
_LANGUAGES = {"CFLAGS": "C", "CXXFLAGS": "CXX", "FFLAGS": "Fortran", "CUDAFLAGS": "CUDA"}
_SET_BY_TYPE = re.compile(r"[-/](O\w*|g\d?|[DU]NDEBUG|Z[7iI])")
_PASSES_ON = ("-X", "--compiler-o", "--ptxas-o")
_FOR_TESTS = re.compile(r"(?i)((build|all|unit)[-_]?)*(check|tests?)")
# Such a project takes it that the target's programs cannot start, and they can.
_ONLY_NATIVELY = (
    r"(?i)\bif\s*\((?![^)]*EMULATOR)[^)]*NOT\s+CMAKE_CROSSCOMPILING\b(?:.*\n){0,4}.*test"
)
_FOR_INNER_BUILDS = "manycell-for-tests.cmake"
_API = Path(".cmake/api/v1")


class CMake(BuildSystem):
    tools = CMAKE, NINJA
    keeps_times = False

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        cmake, program = (tool.get(steps.provisioner) for tool in self.tools)
        env = ANY_AGE | build.variables(tools=[cmake, program])
        tree = build.folders.build_tree
        # ccache would tell compilers apart by the size and time of our small wrapper scripts.
        env.setdefault("CCACHE_COMPILERCHECK", f"string:{build.compilers.key}")
        if machine.find_host_tool("ccache"):
            env.setdefault(
                "CCACHE_DIR", str(ensure_client_folder(steps.provisioner.store.cache, "ccache"))
            )
        preset = presets.read(cmake, build, env, steps)
        options = _options(build, program, preset.options)

        def configure(is_new: bool) -> list[str | Path]:
            defines = []
            if is_new:
                write_atomic(tree / _API / "query/codemodel-v2", "")
                file = toolchain_file(build, emulator=True).as_posix()
                _write_for_inner_builds(build, file)
                given = options | {"CMAKE_TOOLCHAIN_FILE": file}
                defines = [f"-D{name}={value}" for name, value in given.items()]
            folders: list[str | Path] = ["-S", build.folders.source, "-B", tree]
            return [cmake, "-GNinja", "--no-warn-unused-cli", *defines, *folders]

        artifacts = partial(_artifacts, tree)
        project = ninja.NinjaProject(
            program,
            preset.env | env,
            identify_file(cmake),
            (options, preset.env),
            configure,
            artifacts,
            partial(_for_tests, tree),
        )
        return ninja.build(project, steps)


def _options(build: BuildEnvironment, program: Path, of_preset: dict[str, str]) -> dict[str, str]:
    kind = build.build_type.cmake
    options = {"CMAKE_BUILD_TYPE": kind, "CMAKE_MAKE_PROGRAM": program.as_posix()}
    if launcher := machine.find_host_tool("ccache"):
        options |= {f"CMAKE_{name}_COMPILER_LAUNCHER": launcher.as_posix() for name in ("C", "CXX")}
    chosen = {"CMAKE_BUILD_TYPE": kind} if build.settings.type else {}
    return options | of_preset | chosen | build.compilers.cmake | build.settings.options


def quote(*values: object) -> str:
    """One CMake argument: a list, if there are several values."""
    texts = (value.as_posix() if isinstance(value, Path) else str(value) for value in values)
    return '"' + re.sub(r'([\\"$])', r"\\\1", ";".join(texts)) + '"'


def toolchain_file(
    build: BuildEnvironment, *, emulator: bool, more_roots: Iterable[Path] = ()
) -> Path:
    tools = build.compilers.tools
    cached = {f"CMAKE_{name}": quote(tools[role]) for role, name in _TOOLS.items() if role in tools}
    if python := build.driver_python:
        cached |= {f"{name}_EXECUTABLE": quote(python) for name in ("PYTHON", "Python", "Python3")}
    plain = _cuda(build) | (_cross(build, emulator, more_roots) if build.has_own_system else {})
    text = _flags_again(build.flags())
    if (
        emulator
        and build.runtime
        and build.folders.source_files.has_script_matching(_ONLY_NATIVELY)
    ):
        text = f"set(CMAKE_CROSSCOMPILING FALSE)\n{text}"
    if build.runtime and build.runtime.adapter and build.runtime.adapter.hides_programs:
        text += Path(__file__).with_name("launchers.cmake").read_text()
    write_atomic(last := build.folders.build_tree / "manycell-flags.cmake", text)
    plain["CMAKE_PROJECT_INCLUDE"] = quote(last)
    lines = [f'set({name} {value} CACHE FILEPATH "")' for name, value in cached.items()]
    lines += [f"set({name} {value})" for name, value in plain.items()]
    for name, folders in (
        ("PREFIX", build.deps.roots),
        ("INCLUDE", build.deps.includes),
        ("LIBRARY", build.deps.libraries),
        ("IGNORE", tuple(map(Path, build.other_nvccs if not build.toolkit else ()))),
    ):
        lines += [f"list(APPEND CMAKE_{name}_PATH {quote(*folders)})"] if folders else []
    write_atomic(
        file := build.folders.build_tree / "manycell-toolchain.cmake", "\n".join(lines) + "\n"
    )
    return file


def _write_for_inner_builds(build: BuildEnvironment, toolchain: str) -> None:
    flags = build.flags()
    lines = [f"include({quote(toolchain)})"]
    uses = {"C": "CFLAGS", "CXX": "CXXFLAGS", "EXE_LINKER": "LDFLAGS", "SHARED_LINKER": "LDFLAGS"}
    for use, variable in uses.items():
        lines.append(
            f"set(CMAKE_{use}_FLAGS_INIT {quote(environment.join_shell_words(flags[variable]))})"
        )
    write_atomic(build.folders.build_tree / _FOR_INNER_BUILDS, "\n".join(lines) + "\n")


def for_inner_builds(tree: Path) -> dict[str, str]:
    """The variables with which a test that runs CMake itself builds for the cell."""
    file = tree / _FOR_INNER_BUILDS
    return ANY_AGE | {"CMAKE_TOOLCHAIN_FILE": file.as_posix()} if file.exists() else {}


def _cuda(build: BuildEnvironment) -> dict[str, str]:
    if not build.toolkit:
        disabled = (f"CMAKE_DISABLE_FIND_PACKAGE_{name}" for name in ("CUDA", "CUDAToolkit"))
        return {"CMAKE_CUDA_COMPILER": "NOTFOUND", **dict.fromkeys(disabled, "TRUE")}
    roots = dict.fromkeys(("CUDAToolkit_ROOT", "CUDA_TOOLKIT_ROOT_DIR"), quote(build.toolkit.root))
    if build.settings.cuda_architectures:
        roots["CMAKE_CUDA_ARCHITECTURES"] = quote(*build.settings.cuda_architectures)
    return roots


def _cross(build: BuildEnvironment, emulator: bool, more_roots: Iterable[Path]) -> dict[str, str]:
    platform = build.platform
    folders = build.folders
    settings = {"CMAKE_SYSTEM_PROCESSOR": platform.cmake}
    if platform.system is machine.detect_host().system and not platform.debian:
        # The host's own SDK serves each of its processors.
        return settings
    if build.foreign:
        settings |= {"CMAKE_SYSTEM_NAME": platform.system.cmake, **platform.system.cmake_variables}
    own = [folders.project, folders.source, folders.copy, folders.build_tree]
    own += [folders.users_project, *build.deps.roots, *more_roots]
    own += [folder.parent for folder in (*build.deps.libraries, *build.compilers.libraries)]
    if build.runtime and build.runtime.libc:
        own += [folder.parent for folder in build.runtime.loader.system_folders]
    elif build.runtime and platform.debian:
        own += [folder.parents[1] for folder in build.runtime.loader.system_folders]
        settings["CMAKE_LIBRARY_ARCHITECTURE"] = platform.multiarch
    # The host's own libraries must never be found for another platform.
    settings["CMAKE_FIND_ROOT_PATH"] = quote(*dict.fromkeys(own))
    for kind in ("LIBRARY", "INCLUDE", "PACKAGE"):
        settings[f"CMAKE_FIND_ROOT_PATH_MODE_{kind}"] = "ONLY"
    settings["CMAKE_FIND_ROOT_PATH_MODE_PROGRAM"] = "NEVER"
    if emulator and build.runtime and build.runtime.emulator:
        settings["CMAKE_CROSSCOMPILING_EMULATOR"] = quote(build.runtime.emulator)
    return settings


def _flags_again(flags: Mapping[str, list[str]]) -> str:
    """CMake puts the build type's flags after the user's, so those that they affect come again."""
    lines = ["include_guard(GLOBAL)"]
    for variable, language in _LANGUAGES.items():
        for before, flag in zip(["", *flags[variable]], flags[variable], strict=False):
            if _SET_BY_TYPE.fullmatch(flag) and not before.startswith(_PASSES_ON):
                lines.append(f"add_compile_options($<$<COMPILE_LANGUAGE:{language}>:{flag}>)")
    return "\n".join(lines) + "\n"


def _targets(tree: Path) -> dict[str, Any]:
    """By id. From CMake's own list, so that the file of a target that is gone does not count."""
    reply = tree / _API / "reply"
    index = json.loads(max(reply.glob("index-*.json")).read_bytes())
    model = json.loads((reply / index["reply"]["codemodel-v2"]["jsonFile"]).read_bytes())
    entries = model["configurations"][0]["targets"]
    return {entry["id"]: json.loads((reply / entry["jsonFile"]).read_bytes()) for entry in entries}


def _file(target: Any, tree: Path) -> Path | None:
    has_one = target["type"] != "OBJECT_LIBRARY" and target.get("artifacts")
    return tree / target["artifacts"][0]["path"] if has_one else None


def _artifacts(tree: Path) -> list[Path]:
    files = (_file(target, tree) for target in _targets(tree).values())
    return [file for file in files if file and file.exists()]


def _for_tests(tree: Path) -> list[str]:
    """What `all` leaves out, and a target such as `check` would build before it calls ctest."""
    targets = _targets(tree)
    gatherers = (
        each
        for each in targets.values()
        if each["type"] == "UTILITY" and _FOR_TESTS.fullmatch(each["name"])
    )
    ids = dict.fromkeys(need["id"] for each in gatherers for need in each.get("dependencies", ()))
    files = {targets[each]["name"]: _file(targets[each], tree) for each in ids if each in targets}
    return [name for name, file in files.items() if file and not file.exists()]
