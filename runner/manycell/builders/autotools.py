"""Autoconf, Automake and libtool. They build in a copy, as most of their projects expect to."""

import os
import re
import time
from pathlib import Path

from manycell.builders import tools
from manycell.builders.base import BuildSteps
from manycell.builders.command import Command, for_make
from manycell.builders.environment import BuildEnvironment
from manycell.config.settings import BuildSettings
from manycell.system.errors import StageError
from manycell.system.files import read_text, remove_path, stat_tree
from manycell.workspace.snapshot import FileList

DESCRIPTIONS = ("configure.ac", "configure.in")
_SCRIPTS = ("autogen.sh", "bootstrap", "bootstrap.sh", "buildconf", "autogen")
# By the macros that call for it: conda-forge's package, and a program that the host's would have.
_MACROS = {
    r"AM_GNU_GETTEXT|AM_ICONV|AC_LIB_\w*LINKFLAGS": ("gettext", "autopoint"),
    r"\bPKG_": ("pkg-config", "pkg-config"),
    r"\bAX_": ("autoconf-archive", "/usr/share/aclocal/ax_pthread.m4"),
}
_OF_A_BUILD = re.compile(r"(\.(o|lo|la|trs)|(^|/)(config\.(status|cache)|\.libs/|\.deps/))$")
_GENERATED = re.compile(r"(^|/)(configure|aclocal\.m4)$|\.(in|hin|pin)$")


def _find_description(source: FileList) -> str | None:
    return next((name for name in DESCRIPTIONS if name in source), None)


def needs_autoreconf(source: FileList) -> bool:
    """Also where the files that it made are older than those that they were made from."""
    description = _find_description(source)
    if not description:
        return False
    if "configure" not in source:
        return True
    made_from = {name: f"{name[:-3]}.in" for name in source if name.endswith("Makefile.am")}
    made_from[description] = "configure"
    # A checkout writes the files of one commit in some order, within moments.
    return any(
        source.files[given].mtime_ns > source.files[made].mtime_ns + 2 * 10**9
        for given, made in made_from.items()
        if made in source
    )


class Autotools(Command):
    def programs(self, settings: BuildSettings, source: FileList, host_tools: bool) -> list[str]:
        names = tools.lacking(["make"], host_tools)
        if (description := _find_description(source)) and needs_autoreconf(source):
            text = read_text(source.folder / description)
            wanted = {"autoconf": "autoreconf", "automake": "automake", "libtool": "libtoolize"}
            wanted |= dict(pair for macros, pair in _MACROS.items() if re.search(macros, text))
            absent = [
                name
                for name in wanted.values()
                if not (host_tools and os.path.isabs(name) and os.path.exists(name))
            ]
            # They find each other's macros only if they are installed together.
            names += list(wanted) if tools.lacking(absent, host_tools) else []
        return names

    def variables(self, build: BuildEnvironment, cores: int, cwd: Path) -> dict[str, str]:
        """Nothing is forced on make: configure may have added an option to CC."""
        return for_make(build, cores, cwd)

    def make(self, steps: BuildSteps, cwd: Path, env: dict[str, str]) -> None:
        build = steps.build
        _drop_earlier_build(cwd)
        if needs_autoreconf(build.folders.source_files):
            _autoreconf(steps, cwd, env)
        elif not (cwd / "configure").exists():
            raise StageError(f"{build.folders.source} has no configure.ac. Correct `build: system`")
        else:
            _settle_times(cwd)
        # Without --build, configure finds that the target's programs run, and runs its probes.
        host = [f"--host={build.triple}"] if build.other_triple else []
        options = [_option(*pair) for pair in build.settings.options.items()]
        steps.run("configuring", ["sh", "./configure", *host, *options], env, cwd)
        steps.run("building", [*(build.settings.command or ["make", f"-j{steps.cores}"])], env, cwd)


def _autoreconf(steps: BuildSteps, cwd: Path, env: dict[str, str]) -> None:
    """A project's own script comes second: many go on to download things, or to run configure."""
    try:
        steps.run("autoreconf", ["autoreconf", "--force", "--install"], env, cwd)
    except StageError:
        if not (script := next((name for name in _SCRIPTS if (cwd / name).is_file()), None)):
            raise
        start = [] if os.access(cwd / script, os.X_OK) else ["sh"]
        steps.run(script, [*start, f"./{script}"], env | {"NOCONFIGURE": "1"}, cwd)
        _drop_earlier_build(cwd)


def _drop_earlier_build(folder: Path) -> None:
    """Where git does not ignore them, make would take an earlier build's files for up to date."""
    if (folder / "config.status").exists():
        for name in filter(_OF_A_BUILD.search, stat_tree(folder)):
            remove_path(folder / name)


def _settle_times(folder: Path) -> None:
    """Otherwise make would call the very version of Automake that the maintainer had."""
    now = time.time()
    for name in stat_tree(folder):
        if _GENERATED.search(name) and not (folder / name).is_symlink():
            os.utime(folder / name, (now, now))


def _option(name: str, value: str) -> str:
    """`enable-x: yes` is `--enable-x=yes`, and `NAME: value` a variable."""
    answer = {"true": "yes", "on": "yes", "false": "no", "off": "no"}.get(value.lower(), value)
    if found := re.fullmatch(r"(?:--)?(disable|without)-(.*)", name):
        opposite = "enable" if found[1] == "disable" else "with"
        return f"--{opposite if answer.lower() == 'no' else found[1]}-{found[2]}"
    name = f"--{name}" if re.match(r"(enable|with)-", name) else name
    value = answer if name.startswith("--") else value
    return f"{name}={value}" if value or not name.startswith("--") else name
