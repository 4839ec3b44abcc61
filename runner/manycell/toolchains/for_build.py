"""The compiler for programs that a cross build runs itself, such as code generators.

On PATH, `cc` and `gcc` are the cell's, so a build finds this one through variables like
CC_FOR_BUILD.
"""

import shlex

from msgspec.structs import replace

from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.toolchains import gcc, installed
from manycell.toolchains.base import CompilerRequest, Compilers, Toolchain
from manycell.workspace.snapshot import FileList

# The names that projects give these variables. `{}` stands for CC, CXX or AR.
_VARIABLE_TEMPLATES = ("{}_FOR_BUILD", "BUILD_{}", "BUILD{}", "{}_BUILD", "HOST{}", "HOST_{}")
_TOOL_NAMES_BY_ROLE = {"c": "CC", "cxx": "CXX", "ar": "AR"}
_MESON_NATIVE_TARGET = r"native *: *true"


def choose_toolchain_for_build(
    platform: Platform, source: FileList, host_tools: bool
) -> Toolchain | None:
    """Return a toolchain for the host in a cross build, or None if there is none or no need.

    An installed one is always offered. One is fetched only for a project that asks for it.
    """
    if platform == machine.detect_host():
        return None
    return choose_host_toolchain(host_tools, may_fetch=asks_for_host_compiler(source))


def choose_host_toolchain(host_tools: bool, *, may_fetch: bool) -> Toolchain | None:
    """Return the host's installed toolchain, or else one to fetch if that is allowed."""
    host = machine.detect_host()
    gnu_family = "mingw" if host.os == "windows" else "gcc"
    for family in (gnu_family, "clang"):
        request = CompilerRequest(platform=host, family=family, host_tools=host_tools)
        compiler = installed.find_host_compiler(request)
        if compiler:
            return compiler
    if host.os == "linux" and may_fetch:
        return gcc.CondaGcc(request=CompilerRequest(platform=host, family="gcc"))
    return None


def asks_for_host_compiler(source: FileList) -> bool:
    """Return whether a project's build scripts mention a compiler for the host."""
    patterns = [template.format("(CC|CXX)") for template in _VARIABLE_TEMPLATES]
    patterns.append(_MESON_NATIVE_TARGET)
    return source.has_script_matching("|".join(patterns))


def add_for_build_variables(compilers: Compilers, for_host: Compilers) -> Compilers:
    """Return a cell's compilers with the variables that name the host's, in every spelling."""
    host_tools = for_host.tools
    variables = {}
    for role, tool_name in _TOOL_NAMES_BY_ROLE.items():
        if role not in host_tools:
            continue
        for template in _VARIABLE_TEMPLATES:
            variables[template.format(tool_name)] = shlex.quote(host_tools[role].as_posix())
    return replace(compilers, for_build_variables=variables, for_build_key=for_host.key)
