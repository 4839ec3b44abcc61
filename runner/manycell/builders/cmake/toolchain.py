"""The toolchain file, which tells CMake a cell's compilers, platform and search paths."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from manycell.builders.cmake import INNER_TOOLCHAIN_FILE, quote_cmake_argument
from manycell.builders.environment import BuildEnvironment
from manycell.host import machine
from manycell.system.files import write_atomic
from manycell.system.process import environment

_CMAKE_VARIABLES_BY_ROLE = {
    "c": "CMAKE_C_COMPILER",
    "cxx": "CMAKE_CXX_COMPILER",
    "fortran": "CMAKE_Fortran_COMPILER",
    "windres": "CMAKE_RC_COMPILER",
    "ar": "CMAKE_AR",
    "ranlib": "CMAKE_RANLIB",
    "strip": "CMAKE_STRIP",
    "nm": "CMAKE_NM",
    "objcopy": "CMAKE_OBJCOPY",
    "dlltool": "CMAKE_DLLTOOL",
    "lld-link": "CMAKE_LINKER",
    "llvm-lib": "CMAKE_AR",
    "llvm-rc": "CMAKE_RC_COMPILER",
    "llvm-mt": "CMAKE_MT",
    "llvm-ml": "CMAKE_ASM_MASM_COMPILER",
}
# Each of CMake's modules that find Python has its own.
_PYTHON_VARIABLES = ("PYTHON_EXECUTABLE", "Python_EXECUTABLE", "Python3_EXECUTABLE")
_LANGUAGES_BY_VARIABLE = {
    "CFLAGS": "C",
    "CXXFLAGS": "CXX",
    "FFLAGS": "Fortran",
    "CUDAFLAGS": "CUDA",
}
_FLAG_VARIABLES_BY_INITIAL_VALUE = {
    "CMAKE_C_FLAGS_INIT": "CFLAGS",
    "CMAKE_CXX_FLAGS_INIT": "CXXFLAGS",
    "CMAKE_EXE_LINKER_FLAGS_INIT": "LDFLAGS",
    "CMAKE_SHARED_LINKER_FLAGS_INIT": "LDFLAGS",
}

# A flag for optimisation, debug information or NDEBUG, which build types set too.
_BUILD_TYPE_FLAG = re.compile(r"[-/](O\w*|g\d?|[DU]NDEBUG|Z[7iI])")
# The starts of the options that hand the next word to another tool, as in `-Xptxas -O0`.
_FORWARDING_OPTIONS = ("-X", "--compiler-o", "--ptxas-o")
# `if(NOT CMAKE_CROSSCOMPILING)` with no mention of an emulator, and "test" in the next lines.
_TESTS_ONLY_IF_NATIVE = (
    r"(?i)\bif\s*\((?![^)]*EMULATOR)[^)]*NOT\s+CMAKE_CROSSCOMPILING\b(?:.*\n){0,4}.*test"
)
_LAUNCHERS_SCRIPT = Path(__file__).with_name("launchers.cmake")
_VISUAL_STUDIO_SCRIPT = Path(__file__).with_name("no_visual_studio.cmake")


def write_toolchain_file(
    build: BuildEnvironment, *, with_emulator: bool, more_roots: Iterable[Path] = ()
) -> Path:
    """Write a cell's toolchain file into its build tree, and return the path.

    With `with_emulator`, CMake is told how to start the programs that it builds. `more_roots` are
    further folders in which a cross build may find libraries.
    """
    lines = []
    for name, program in _list_program_variables(build).items():
        lines.append(f'set({name} {quote_cmake_argument(program)} CACHE FILEPATH "")')

    variables = _list_cuda_variables(build)
    if build.needs_own_libraries:
        variables |= _list_cross_variables(build, more_roots, with_emulator=with_emulator)
    project_include = _write_project_include(build, with_emulator=with_emulator)
    variables["CMAKE_PROJECT_INCLUDE"] = quote_cmake_argument(project_include)
    for name, value in variables.items():
        lines.append(f"set({name} {value})")

    for name, folders in _list_search_paths(build).items():
        if folders:
            lines.append(f"list(APPEND {name} {quote_cmake_argument(*folders)})")

    toolchain_file = build.folders.build_tree / "manycell-toolchain.cmake"
    write_atomic(toolchain_file, _join_lines(lines))
    return toolchain_file


def write_inner_toolchain_file(build: BuildEnvironment, toolchain_file: Path) -> None:
    """Write the toolchain file for tests that run CMake themselves. It adds the cell's flags."""
    flags = build.compute_flags()
    lines = [f"include({quote_cmake_argument(toolchain_file)})"]
    for name, flag_variable in _FLAG_VARIABLES_BY_INITIAL_VALUE.items():
        value = environment.join_shell_words(flags[flag_variable])
        lines.append(f"set({name} {quote_cmake_argument(value)})")
    write_atomic(build.folders.build_tree / INNER_TOOLCHAIN_FILE, _join_lines(lines))


def _list_program_variables(build: BuildEnvironment) -> dict[str, Path]:
    """Return the programs that CMake is to use, by the variable that names each."""
    tools = build.compilers.tools
    programs = {}
    for role, name in _CMAKE_VARIABLES_BY_ROLE.items():
        if role in tools:
            programs[name] = tools[role]
    if build.driver_python:
        for name in _PYTHON_VARIABLES:
            programs[name] = build.driver_python
    return programs


def _list_cuda_variables(build: BuildEnvironment) -> dict[str, str]:
    """Return the variables with which CMake finds the cell's CUDA toolkit, or none at all."""
    if not build.toolkit:
        return {
            "CMAKE_CUDA_COMPILER": "NOTFOUND",
            "CMAKE_DISABLE_FIND_PACKAGE_CUDA": "TRUE",
            "CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit": "TRUE",
        }
    root = quote_cmake_argument(build.toolkit.root)
    variables = {"CUDAToolkit_ROOT": root, "CUDA_TOOLKIT_ROOT_DIR": root}
    if build.settings.cuda_architectures:
        variables["CMAKE_CUDA_ARCHITECTURES"] = quote_cmake_argument(
            *build.settings.cuda_architectures
        )
    return variables


def _list_cross_variables(
    build: BuildEnvironment, more_roots: Iterable[Path], *, with_emulator: bool
) -> dict[str, str]:
    """Return the variables for a cell that has another platform or C library than the host."""
    platform = build.platform
    runtime = build.runtime
    variables = {"CMAKE_SYSTEM_PROCESSOR": platform.cmake}
    if platform.system is machine.detect_host().system and not platform.debian:
        # The host's own SDK serves each of its processors.
        return variables

    if build.is_foreign:
        variables["CMAKE_SYSTEM_NAME"] = platform.system.cmake
        variables |= platform.system.cmake_variables

    roots = _list_project_roots(build, more_roots)
    if runtime and runtime.libc:
        # These folders have the form ROOT/lib.
        roots += [folder.parent for folder in runtime.loader.system_folders]
    elif runtime and platform.debian:
        # Debian's have the form ROOT/lib/TRIPLE.
        roots += [folder.parent.parent for folder in runtime.loader.system_folders]
        variables["CMAKE_LIBRARY_ARCHITECTURE"] = platform.multiarch

    # The host's own libraries must never be found for another platform, but its programs must.
    unique_roots = dict.fromkeys(roots)
    variables["CMAKE_FIND_ROOT_PATH"] = quote_cmake_argument(*unique_roots)
    variables["CMAKE_FIND_ROOT_PATH_MODE_LIBRARY"] = "ONLY"
    variables["CMAKE_FIND_ROOT_PATH_MODE_INCLUDE"] = "ONLY"
    variables["CMAKE_FIND_ROOT_PATH_MODE_PACKAGE"] = "ONLY"
    variables["CMAKE_FIND_ROOT_PATH_MODE_PROGRAM"] = "NEVER"

    if with_emulator and runtime and runtime.emulator:
        variables["CMAKE_CROSSCOMPILING_EMULATOR"] = quote_cmake_argument(runtime.emulator)
    return variables


def _list_project_roots(build: BuildEnvironment, more_roots: Iterable[Path]) -> list[Path]:
    """Return the folders of the project, of its dependencies and of its compilers' libraries."""
    folders = build.folders
    roots = [
        folders.project,
        folders.source,
        folders.copy,
        folders.build_tree,
        folders.users_project,
        *build.deps.roots,
        *more_roots,
    ]
    if build.toolkit:
        roots.append(build.toolkit.root)
    for library_folder in [*build.deps.libraries, *build.compilers.libraries]:
        roots.append(library_folder.parent)
    return roots


def _list_search_paths(build: BuildEnvironment) -> dict[str, list[Path]]:
    """Return the folders to add to each of CMake's search paths."""
    search_paths = {
        "CMAKE_PREFIX_PATH": list(build.deps.roots),
        "CMAKE_INCLUDE_PATH": list(build.deps.includes),
        "CMAKE_LIBRARY_PATH": list(build.deps.libraries),
    }
    if build.toolkit:
        search_paths["CMAKE_LIBRARY_PATH"] += build.toolkit.stub_folders
    else:
        # A cell without CUDA must not find the host's nvcc.
        search_paths["CMAKE_IGNORE_PATH"] = [Path(folder) for folder in build.host_nvcc_folders]
    return search_paths


def _write_project_include(build: BuildEnvironment, *, with_emulator: bool) -> Path:
    """Write the script that CMake runs after each `project()`, and return its path."""
    runtime = build.runtime
    source_files = build.folders.source_files
    lines = []
    if with_emulator and runtime and source_files.has_script_matching(_TESTS_ONLY_IF_NATIVE):
        # Such a project assumes that the target's programs cannot start, but they can.
        lines.append("set(CMAKE_CROSSCOMPILING FALSE)")
    lines.append("include_guard(GLOBAL)")
    lines += _repeat_overridden_flags(build.compute_flags())
    text = _join_lines(lines)
    if runtime and runtime.adapter and runtime.adapter.hides_programs:
        text += _LAUNCHERS_SCRIPT.read_text()
    if build.compilers.stands_in_for_cl:
        text += _VISUAL_STUDIO_SCRIPT.read_text()

    script = build.folders.build_tree / "manycell-flags.cmake"
    write_atomic(script, text)
    return script


def _repeat_overridden_flags(flags: Mapping[str, list[str]]) -> list[str]:
    """Return the commands that give flags such as -O0 to the compiler once more.

    CMake puts the build type's flags after the user's, and would override those.
    """
    commands = []
    for variable, language in _LANGUAGES_BY_VARIABLE.items():
        previous_flag = ""
        for flag in flags[variable]:
            is_for_another_tool = previous_flag.startswith(_FORWARDING_OPTIONS)
            if _BUILD_TYPE_FLAG.fullmatch(flag) and not is_for_another_tool:
                commands.append(f"add_compile_options($<$<COMPILE_LANGUAGE:{language}>:{flag}>)")
            previous_flag = flag
    return commands


def _join_lines(lines: Iterable[str]) -> str:
    return "\n".join(lines) + "\n"
