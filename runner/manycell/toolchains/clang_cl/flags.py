"""Refusing the flags that clang-cl or its linker would ignore, such as those of gcc."""

import re
from collections.abc import Sequence
from pathlib import Path

from manycell.driver.orders import LINKER_ROLE
from manycell.system.errors import StageError
from manycell.system.process import Launcher, environment
from manycell.toolchains.base import Compilers
from manycell.toolchains.flag_sorting import drop_cl_warning_flags

_IGNORED_FLAG = re.compile(r"unknown argument[^']*'(.*?)'")


def check_cl_flags(
    compilers: Compilers,
    compile_flags: Sequence[str],
    link_flags: Sequence[str],
    launcher: Launcher,
    folder: Path,
) -> None:
    """Raise an error if a cell would be built without one of the matrix's flags."""
    ignored = []
    for role, flags in (("c", drop_cl_warning_flags(compile_flags)), (LINKER_ROLE, link_flags)):
        if flags:
            command = [*compilers.commands[role].words, *flags, "--version"]
            env = environment.get_basic_variables()
            output = launcher.check_output("trying the flags", command, env=env, cwd=folder)
            ignored += _IGNORED_FLAG.findall(output)
    if ignored:
        raise StageError(
            f"clang-cl would ignore {' '.join(ignored)}, since it takes the flags of cl. Move "
            "gcc's flags into an override with `when: {compiler: [gcc, clang]}`"
        )
