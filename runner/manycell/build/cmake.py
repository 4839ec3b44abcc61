"""CMake with Ninja."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from manycell.build.job import Built, Job
from manycell.build.tools import CMAKE, NINJA
from manycell.host import machine
from manycell.provision.bundle import Bundle
from manycell.system import trees
from manycell.system.files import digest, ensure_folder, identity, remove, write_atomic

TYPES = {
    "release": "Release",
    "debug": "Debug",
    "relwithdebinfo": "RelWithDebInfo",
    "minsizerel": "MinSizeRel",
}
# CMake 4 refuses projects that ask for an older one, although nearly all of them work.
ANY_AGE = {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"}
_SYSTEMS = {"linux": "Linux", "windows": "Windows", "macos": "Darwin"}
_TOOLS = {
    "c": "C_COMPILER",
    "cxx": "CXX_COMPILER",
    "fortran": "Fortran_COMPILER",
    "windres": "RC_COMPILER",
    **{name: name.upper() for name in ("ar", "ranlib", "strip", "nm", "objcopy", "dlltool")},
}
_LANGUAGES = {"CFLAGS": "C", "CXXFLAGS": "CXX", "FFLAGS": "Fortran", "CUDAFLAGS": "CUDA"}
_SET_BY_TYPE = re.compile(r"[-/](O\w*|g\d?|[DU]NDEBUG|Z[7iI])")
_API = Path(".cmake/api/v1")


class CMake:
    def bundles(self) -> list[Bundle]:
        return [*CMAKE.bundles(), *NINJA.bundles()]

    def build(self, job: Job) -> Built:
        cmake, ninja = CMAKE.get(job.supplies), NINJA.get(job.supplies)
        env = ANY_AGE | job.variables(tools=[cmake, ninja])
        # ccache would tell compilers apart by the size and time of our small wrapper scripts.
        env.setdefault("CCACHE_COMPILERCHECK", f"string:{digest(job.compilers.key)}")
        env.setdefault("CCACHE_DIR", str(job.supplies.store.cache / "ccache"))
        ensure_folder(job.tree, digest(job.tools_key, identity(cmake)), lambda tree: None)
        options = _options(job, ninja)
        key, done = digest(job.key, options), job.tree / "manycell-configured"
        if not done.exists() or done.read_text() != key:
            # The cache would keep an option that is gone. Ninja still knows which objects hold.
            done.unlink(missing_ok=True)
            remove(job.tree / "CMakeCache.txt")
            write_atomic(job.tree / _API / "query/codemodel-v2", "")
            options["CMAKE_TOOLCHAIN_FILE"] = toolchain_file(job, emulator=True).as_posix()
            defines = [f"-D{name}={value}" for name, value in options.items()]
            command: list[str | Path] = [cmake, "-GNinja", "--no-warn-unused-cli", *defines]
            job.step("configuring", [*command, "-S", job.source, "-B", job.tree], env)
            write_atomic(done, key)
        names, listed = digest(list(trees.walk(job.source))), job.tree / "manycell-listed"
        if listed.exists() and listed.read_text() != names:
            # A new or deleted file may matter to a file(GLOB).
            job.step("configuring", [cmake, "-S", job.source, "-B", job.tree], env)
        write_atomic(listed, names)
        job.step("building", [ninja, f"-j{job.cores}"], env)
        return Built(_artifacts(job.tree))


def _options(job: Job, ninja: Path) -> dict[str, str]:
    options = {"CMAKE_BUILD_TYPE": TYPES[job.settings.type], "CMAKE_MAKE_PROGRAM": ninja.as_posix()}
    if launcher := machine.tool("ccache"):
        options |= {f"CMAKE_{it}_COMPILER_LAUNCHER": launcher.as_posix() for it in ("C", "CXX")}
    return options | job.compilers.cmake | job.settings.options


def quote(*values: object) -> str:
    """One CMake argument: a list, if there are several values."""
    texts = (value.as_posix() if isinstance(value, Path) else str(value) for value in values)
    return '"' + re.sub(r'([\\"$])', r"\\\1", ";".join(texts)) + '"'


def toolchain_file(job: Job, *, emulator: bool, more_roots: Iterable[Path] = ()) -> Path:
    tools = job.compilers.tools
    cached = {f"CMAKE_{name}": quote(tools[role]) for role, name in _TOOLS.items() if role in tools}
    plain = _cuda(job) | (_cross(job, emulator, more_roots) if job.foreign else {})
    write_atomic(last := job.tree / "manycell-flags.cmake", _flags_again(job.flags()))
    plain["CMAKE_PROJECT_INCLUDE"] = quote(last)
    lines = [f'set({name} {value} CACHE FILEPATH "")' for name, value in cached.items()]
    lines += [f"set({name} {value})" for name, value in plain.items()]
    for name, folders in (
        ("PREFIX", job.prefixes.roots),
        ("INCLUDE", job.prefixes.includes),
        ("LIBRARY", job.prefixes.libraries),
        ("IGNORE", tuple(map(Path, job.hidden if not job.toolkit else ()))),
    ):
        lines += [f"list(APPEND CMAKE_{name}_PATH {quote(*folders)})"] if folders else []
    write_atomic(file := job.tree / "manycell-toolchain.cmake", "\n".join(lines) + "\n")
    return file


def _cuda(job: Job) -> dict[str, str]:
    if not job.toolkit:
        disabled = (f"CMAKE_DISABLE_FIND_PACKAGE_{name}" for name in ("CUDA", "CUDAToolkit"))
        return {"CMAKE_CUDA_COMPILER": "NOTFOUND", **dict.fromkeys(disabled, "TRUE")}
    roots = dict.fromkeys(("CUDAToolkit_ROOT", "CUDA_TOOLKIT_ROOT_DIR"), quote(job.toolkit.root))
    if job.settings.cuda_architectures:
        roots["CMAKE_CUDA_ARCHITECTURES"] = quote(*job.settings.cuda_architectures)
    return roots


def _cross(job: Job, emulator: bool, more_roots: Iterable[Path]) -> dict[str, str]:
    platform = job.platform
    processor = platform.processor
    # What CMake reports on such a host, since projects compare with those names.
    if platform.os == "windows":
        processor = {"x86_64": "AMD64", "i686": "X86"}.get(processor, "ARM64")
    elif platform.os == "macos" and platform.arch == "arm":
        processor = "arm64"
    settings = {"CMAKE_SYSTEM_PROCESSOR": processor}
    if platform.os == machine.host().os != "linux":
        return settings
    settings["CMAKE_SYSTEM_NAME"] = _SYSTEMS[platform.os]
    own = [job.root, job.source, job.tree, *job.prefixes.roots, *more_roots]
    own += [folder.parent for folder in (*job.prefixes.libraries, *job.compilers.libraries)]
    if job.runtime and platform.os == "linux":
        own += [folder.parents[1] for folder in job.runtime.system_folders]
        settings["CMAKE_LIBRARY_ARCHITECTURE"] = platform.multiarch
    # The host's own libraries must never be found for another platform.
    settings["CMAKE_FIND_ROOT_PATH"] = quote(*dict.fromkeys(own))
    for kind in ("LIBRARY", "INCLUDE", "PACKAGE"):
        settings[f"CMAKE_FIND_ROOT_PATH_MODE_{kind}"] = "ONLY"
    if emulator and job.runtime and job.runtime.emulator:
        settings["CMAKE_CROSSCOMPILING_EMULATOR"] = quote(job.runtime.emulator)
    if platform.os == "macos":
        # Only installing needs the tool, but CMake insists on a name.
        settings |= {"CMAKE_INSTALL_NAME_TOOL": "install_name_tool", "CMAKE_SYSTEM_VERSION": "22.0"}
    return settings


def _flags_again(flags: Mapping[str, list[str]]) -> str:
    """CMake puts the build type's flags after the user's, so those that they affect come again."""
    lines = ["include_guard(GLOBAL)"]
    for variable, language in _LANGUAGES.items():
        for before, flag in zip(["", *flags[variable]], flags[variable], strict=False):
            if _SET_BY_TYPE.fullmatch(flag) and not before.startswith(
                ("-X", "--compiler-o", "--ptxas-o")
            ):
                lines.append(f"add_compile_options($<$<COMPILE_LANGUAGE:{language}>:{flag}>)")
    return "\n".join(lines) + "\n"


def _artifacts(tree: Path) -> list[Path]:
    """From CMake's own list, so that the file of a target that is gone does not count."""
    reply = tree / _API / "reply"
    index = json.loads(max(reply.glob("index-*.json")).read_bytes())
    model = json.loads((reply / index["reply"]["codemodel-v2"]["jsonFile"]).read_bytes())
    files = []
    for entry in model["configurations"][0]["targets"]:
        target = json.loads((reply / entry["jsonFile"]).read_bytes())
        if target["type"] != "OBJECT_LIBRARY":
            files += [tree / artifact["path"] for artifact in target.get("artifacts", [])[:1]]
    return [file for file in files if file.exists()]
