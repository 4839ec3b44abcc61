"""Writing a folder of stubs that start the driver, under every name that builds look for."""

import os
import sys
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.driver import bypass, tags, utilities
from manycell.driver.command_line import C_AND_CXX_ENDINGS, PROBE_VARIABLE
from manycell.driver.compiling import find_matrix_flags, list_common_flags
from manycell.driver.orders import (
    COMPILER_ROLES,
    LINKER_ROLE,
    Additions,
    DriverOrders,
    LinkLog,
    ProgramAdapter,
    RealTool,
    SortedFlags,
)
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.provisioner import Provisioner
from manycell.system.files import link_or_copy, write_atomic
from manycell.system.folders import ensure_folder
from manycell.system.keys import compute_key, identify_file
from manycell.system.scripts import UnquotedWord, make_wrapper_script, quote_command

STUBS_VARIABLE = "MANYCELL_COMPILERS"
"""The variable that names the folder of stubs on a cell's PATH."""
CELL_STUBS = "compilers"
"""The name of the folder of stubs, inside the cell's folder."""
DRIVER_VERSION = 6
"""Increase this when the driver compiles or logs a command differently, so that cells rebuild."""

_MSVC_NAMES_BY_ROLE = {
    "c": ["clang-cl", "cl"],
    "cxx": ["clang-cl"],
    LINKER_ROLE: [LINKER_ROLE, "link"],
    "llvm-lib": ["llvm-lib", "lib"],
    "llvm-rc": ["llvm-rc", "rc"],
    "llvm-mt": ["llvm-mt", "mt"],
    "llvm-ml": ["llvm-ml", "ml", "ml64"],
}
_SCRIPT_NAME = ".driver.py"
_SCRIPT = """import sys
sys.path.append({root!a})
from manycell.driver.main import run_driver
from manycell.driver.orders import *
run_driver({orders!a})
"""
# Starting Python takes as long as compiling a probe (a trial program), and ./configure has
# hundreds. So the stub calls the compiler directly for a question such as `cc --version`, and for
# each probe that needs only fixed flags. Any link but that of `conftest` may make a helper of the
# tests, which needs a fingerprint.
_QUESTION_SHORTCUT = """case $#:$1 in
    1:-[vV]|1:-*version|1:-print-*|1:-dump*) exec {compiler} "$@" {flags};;
esac
mc_parent=; read -r mc_parent 2> /dev/null < /proc/$PPID/comm
case $mc_parent in configure) export {probe_variable}=1;; esac"""
_PROBE_SHORTCUT = """case "$mc_parent: $* " in
    *" -flto"*) ;;
    configure:*" -"[cE]" "*|*" conftest."*) case " $* " in {pattern})
        {tagging}
        exec {compiler} "$@" {flags};;
    esac;;
esac"""
# A gcc that a build names by its path, as for a generator, looks for `as` and `ld` on PATH.
_HOST_TOOL_SHORTCUT = 'case ${{0##*/}}:${{COLLECT_GCC-}} in {role}:?*) exec {tool} "$@";; esac'
_COPY_SHORTCUT = 'case "$* " in *".exe "*) ;; *) exec {copier} "$@";; esac'


class ToolCommand(Struct, frozen=True):
    """How to start one real tool of a toolchain."""

    words: tuple[str | Path, ...]
    env: Mapping[str, str] = {}
    needs_lld_for_lto: bool = False
    family: str = ""
    """`gcc` or `clang`, for a compiler that may not be of its toolset's family."""
    refuses_linker_files: bool = False
    lacks_debug_runtime: bool = False

    def with_options(self, *options: str) -> "ToolCommand":
        """Return the same command with more options."""
        return replace(self, words=(*self.words, *options))


class Toolset(Struct, frozen=True, dict=True):
    """The real compilers and binary utilities for one platform."""

    platform: Platform
    family: str
    """`gcc`, `clang` or `clang-cl`."""
    commands: Mapping[str, ToolCommand]
    """The tools by role: `c`, `cxx`, `fortran`, or a tool's usual name."""

    @property
    def has_gfortran(self) -> bool:
        """Whether there is a Fortran compiler, and it is GNU's. A user may name any other."""
        fortran = self.commands.get("fortran")
        return fortran is not None and "gfortran" in Path(fortran.words[0]).name

    @cached_property
    def key(self) -> str:
        """A key that changes with any of the tools."""
        programs = [identify_file(Path(command.words[0])) for command in self.commands.values()]
        return compute_key(DRIVER_VERSION, self.family, self.commands, programs)


def is_driver_available() -> bool:
    """Return whether this host can run the stubs, which are shell scripts."""
    return machine.detect_host().system.has_posix_tools


def install_shared_driver(toolset: Toolset, provisioner: Provisioner) -> dict[str, Path]:
    """Install a driver without any cell's changes in the cache, and return its stubs by role."""
    orders = _make_orders(toolset, tags.HELPER_TAG)

    def write_driver(folder: Path) -> None:
        _write_files(folder, _render_files(toolset, orders, folder))

    inputs = _render_files(toolset, orders, Path())
    name = f"{toolset.family}-{toolset.platform}"
    folder = provisioner.derive_folder(name, inputs, write_driver, version=DRIVER_VERSION)
    return _list_stubs(toolset, folder)


def install_cell_driver(
    toolset: Toolset,
    adapter: ProgramAdapter | None,
    additions: Sequence[Additions],
    work: Path,
    link_log: LinkLog,
    name: str = CELL_STUBS,
) -> dict[str, Path]:
    """Install a driver with a cell's changes in its folder `work`, and return the stubs by role."""
    host_roles = list(utilities.list_adapted_roles(adapter))
    if toolset.platform.system.binary_format == "ELF":
        # clang brings no `ld`, so a build that calls one gets the host's.
        host_roles.append("ld")
    of_host = {}
    for role in host_roles:
        program = machine.find_host_program(role)
        if program and role not in toolset.commands:
            of_host[role] = ToolCommand((program,))
    with_host_tools = replace(toolset, commands={**toolset.commands, **of_host})

    folder = work / name
    orders = _make_orders(with_host_tools, tags.TAG)
    orders.tag_script = str(folder / tags.SCRIPT_NAME)
    orders.adapter = adapter
    orders.additions = tuple(additions)
    orders.work = str(work)
    orders.link_log = link_log
    files = _render_files(with_host_tools, orders, folder) | bypass.FILES
    files[tags.SCRIPT_NAME] = tags.SCRIPT
    for role in of_host:
        # Under the target's name, a build would take the host's tool for the target's.
        del files[f"{toolset.platform.triple}-{role}"]
    ensure_folder(folder, compute_key(files), lambda _: _write_files(folder, files))
    return _list_stubs(toolset, folder)


def _make_orders(toolset: Toolset, tag: str) -> DriverOrders:
    tools = {}
    for role, command in toolset.commands.items():
        tools[role] = RealTool(
            command=tuple(map(str, command.words)),
            needs_lld_for_lto=command.needs_lld_for_lto,
            refuses_linker_files=command.refuses_linker_files,
            lacks_debug_runtime=command.lacks_debug_runtime,
            tag_flags=_list_tag_flags(toolset, role, tag),
        )
    return DriverOrders(
        tools=tools,
        bits=toolset.platform.bits,
        triple=toolset.platform.triple,
        line_flags=_choose_line_flags(toolset),
    )


def _list_tag_flags(toolset: Toolset, role: str, tag: str) -> tuple[str, ...]:
    binary_format = toolset.platform.system.binary_format
    if role in ("c", "cxx"):
        family = toolset.commands[role].family or toolset.family
        return tags.list_tag_flags(family, binary_format, tag)
    if role == "fortran" and toolset.has_gfortran:
        return tags.list_tag_flags("gcc", binary_format, tag)
    return ()


def _choose_line_flags(toolset: Toolset) -> tuple[str, ...]:
    if not toolset.platform.system.embeds_debug_info:
        return ()
    if toolset.family == "clang":
        # valgrind before 3.20, which some projects' tests start, stops at clang's DWARF 5.
        return ("-gdwarf-4", "-g1")
    return ("-g1",)


def _write_files(folder: Path, files: Mapping[str, str]) -> None:
    """Write each text once, and link its other names to that file."""
    written: dict[str, Path] = {}
    for name, text in files.items():
        if text in written:
            link_or_copy(written[text], folder / name)
        else:
            write_atomic(folder / name, text, executable=True)
            written[text] = folder / name


def _list_stubs(toolset: Toolset, folder: Path) -> dict[str, Path]:
    return {role: folder / _list_names(toolset.family, role)[0] for role in toolset.commands}


def _render_files(toolset: Toolset, orders: DriverOrders, folder: Path) -> dict[str, str]:
    """Return the text of the driver's script and of each stub, by their names in the folder."""
    package_parent = str(Path(__file__).parents[2])
    files = {_SCRIPT_NAME: _SCRIPT.format(root=package_parent, orders=orders)}
    for role, command in toolset.commands.items():
        stub = _render_stub(role, command, orders, folder)
        for name in _list_names(toolset.family, role):
            files[name] = stub
            files[f"{toolset.platform.triple}-{name}"] = stub
    return files


def _render_stub(role: str, command: ToolCommand, orders: DriverOrders, folder: Path) -> str:
    """Return a script that starts the driver, or the tool itself if the driver has no work."""
    # Python may not be allowed to keep its byte code beside manycell's sources.
    python = [sys.executable, "-I", "-S", "-X", f"pycache_prefix={folder / '.pycache'}"]
    driver: list[str | Path] = [
        *python,
        folder / _SCRIPT_NAME,
        role,
        UnquotedWord('"${LC_CTYPE-}"'),
    ]
    if role in COMPILER_ROLES:
        lines = "\n".join([bypass.UNSET_VARIABLES, *_render_shortcuts(role, command, orders)])
        # A compiler may be a script or ccache, which must not find this stub as `gcc` on PATH.
        return make_wrapper_script(driver, command.env, off_path=STUBS_VARIABLE, before=lines)
    if role in utilities.COPIERS:
        return make_wrapper_script(
            driver, before=_COPY_SHORTCUT.format(copier=quote_command(command.words))
        )
    words = driver if _needs_driver(role, orders) else command.words
    return make_wrapper_script(words, command.env, before=_render_host_tool_shortcut(role, command))


def _needs_driver(role: str, orders: DriverOrders) -> bool:
    """Return whether the driver has work with a tool that is no compiler of C, C++ or Fortran."""
    if role == "ld":
        return bool(orders.link_log)
    if role == "nvcc":
        return any(additions.nvcc_flags for additions in orders.additions)
    if orders.decorates_names and role == "nm":
        return True
    return role in ("strip", LINKER_ROLE) or role in utilities.list_adapted_roles(orders.adapter)


def _render_host_tool_shortcut(role: str, command: ToolCommand) -> str:
    """Return the shell that gives the host's gcc its own tool, where the cell has another."""
    of_host = machine.find_host_program(role) if role in ("as", "ld") else None
    program, *options = command.words
    if not of_host or (of_host.resolve() == Path(program).resolve() and not options):
        return ""
    return _HOST_TOOL_SHORTCUT.format(role=role, tool=quote_command([of_host]))


def _render_shortcuts(role: str, command: ToolCommand, orders: DriverOrders) -> list[str]:
    """Return the shell with which a compiler's stub does without the driver where it can."""
    compiler = quote_command(command.words)
    common_flags = list_common_flags(orders)
    for_questions = _QUESTION_SHORTCUT.format(
        compiler=compiler, flags=quote_command(common_flags), probe_variable=PROBE_VARIABLE
    )
    matrix_flags = find_matrix_flags(orders)
    own_flags = matrix_flags.by_language[role] if matrix_flags else SortedFlags()
    if own_flags.once or orders.stands_in_for_cl:
        return [for_questions]
    has_link_flags = matrix_flags is not None and any(vars(matrix_flags.for_links).values())
    for_probes = _PROBE_SHORTCUT.format(
        pattern='*" -"[cE]" "*' if has_link_flags or _changes_probe_links(orders) else "*",
        tagging=_render_tagging(role, orders),
        compiler=quote_command([*command.words, *own_flags.defaults]),
        flags=quote_command([*own_flags.deciding, *common_flags]),
    )
    return [for_questions, for_probes]


def _render_tagging(role: str, orders: DriverOrders) -> str:
    """Return the shell that tags what configure compiles, which may be a helper of the tests."""
    has_own_mark = orders.link_log is not None and orders.link_log.own_mark
    tag_flags = orders.tools[role].tag_flags
    if not tag_flags or has_own_mark:
        return ""
    pattern = "|".join(f'*"{ending} "*' for ending in C_AND_CXX_ENDINGS)
    return f'case "$* " in {pattern}) set -- {quote_command(tag_flags)} "$@";; esac'


def _changes_probe_links(orders: DriverOrders) -> bool:
    """Return whether linking a configure step's probe needs the driver, and not just flags."""
    if orders.adapter:
        return True
    return any(
        additions.link_first or additions.program_link_first or additions.run_paths
        for additions in orders.additions
    )


@cache
def _list_names(family: str, role: str) -> list[str]:
    """Return the names of a role's stubs, with the compiler family's own name first.

    A stub must hide each name that a compiler of the host has, such as `gcc-12`.
    """
    if family == "clang-cl":
        return _MSVC_NAMES_BY_ROLE.get(role, [role])
    gnu_and_clang = {"c": ["gcc", "clang", "cc"], "cxx": ["g++", "clang++", "c++"]}
    if role == "fortran":
        names = ["gfortran", "f95"]
    elif role in gnu_and_clang:
        names = gnu_and_clang[role]
    else:
        return [role]
    if family == "clang":
        names.sort(key=lambda name: not name.startswith("clang"))
    versioned = [name for name in _list_versioned_programs() if name.rpartition("-")[0] in names]
    return names + versioned


@cache
def _list_versioned_programs() -> list[str]:
    """Return the names on the host's PATH that end in a version, such as `clang-19`."""
    names = set()
    for folder in os.get_exec_path():
        if os.path.isdir(folder) and os.access(folder, os.R_OK):
            names.update(os.listdir(folder))
    return sorted(name for name in names if name.rpartition("-")[2].replace(".", "").isdigit())
