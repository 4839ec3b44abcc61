"""The compiler for programs that a build runs itself. By name, `cc` and `gcc` are the cell's."""

import shlex

from msgspec.structs import replace

from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.toolchains import gcc, installed
from manycell.toolchains.base import CompilerRequest, Compilers, Toolchain
from manycell.workspace.snapshot import FileList

_SPELLINGS = ("{}_FOR_BUILD", "BUILD_{}", "BUILD{}", "{}_BUILD", "HOST{}", "HOST_{}")
_TOOLS = {"c": "CC", "cxx": "CXX", "ar": "AR"}
_ASKS = "|".join(form.format("(CC|CXX)") for form in _SPELLINGS) + r"|native *: *true"


def choose(platform: Platform, source: FileList, host_tools: bool) -> Toolchain | None:
    """The host's own. One is fetched only for a project that asks for it."""
    host = machine.detect_host()
    if platform == host:
        return None
    for family in ("mingw" if host.os == "windows" else "gcc", "clang"):
        if found := installed.find(CompilerRequest(host, family, host_tools=host_tools)):
            return found
    fetchable = host.os == "linux" and is_asked_for(source)
    return gcc.FromConda(CompilerRequest(host, "gcc")) if fetchable else None


def is_asked_for(source: FileList) -> bool:
    return source.has_script_matching(_ASKS)


def added(compilers: Compilers, for_host: Compilers | None) -> Compilers:
    tools = for_host.tools if for_host else {}
    paths = {_TOOLS[role]: shlex.quote(tools[role].as_posix()) for role in _TOOLS if role in tools}
    variables = {form.format(tool): paths[tool] for tool in paths for form in _SPELLINGS}
    return replace(compilers, for_build=variables)
