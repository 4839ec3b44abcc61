"""Building with Autoconf, Automake and libtool.

The build runs among the sources of the cell's copy, as most such projects expect.
"""

import os
import re
import time
from pathlib import Path
from typing import NamedTuple

from manycell.builders import tools
from manycell.builders.base import BuildSteps
from manycell.builders.command import CommandBuild, compute_target_variables
from manycell.config.settings import BuildSettings
from manycell.system.errors import StageError
from manycell.system.files import read_text, remove_path, stat_tree
from manycell.workspace.snapshot import FileList

AUTOCONF_INPUTS = ("configure.ac", "configure.in")
_BOOTSTRAP_SCRIPTS = ("autogen.sh", "bootstrap", "bootstrap.sh", "buildconf", "autogen")

# A checkout writes the files of one commit in some order, within moments of each other.
_CHECKOUT_DURATION_NS = 2 * 10**9

_BUILD_LEFTOVER = re.compile(r"(\.(o|lo|la|trs)|(^|/)(config\.(status|cache)|\.libs/|\.deps/))$")
_AUTORECONF_OUTPUT = re.compile(r"(^|/)(configure|aclocal\.m4)$|\.(in|hin|pin)$")

_YES_OR_NO = {"true": "yes", "on": "yes", "false": "no", "off": "no"}
_POSITIVE_PREFIXES = {"disable": "enable", "without": "with"}


class _AutotoolsPackage(NamedTuple):
    """A package of conda-forge that autoreconf may need."""

    name: str
    host_sign: str
    """A program, or the absolute path of a file, which shows that the host has the package."""


_BASIC_PACKAGES = (
    _AutotoolsPackage("autoconf", host_sign="autoreconf"),
    _AutotoolsPackage("automake", host_sign="automake"),
    _AutotoolsPackage("libtool", host_sign="libtoolize"),
)
# Each of these is needed if configure.ac has a macro that matches the pattern.
_PACKAGES_BY_MACRO = {
    r"AM_GNU_GETTEXT|AM_ICONV|AC_LIB_\w*LINKFLAGS": _AutotoolsPackage("gettext", "autopoint"),
    r"\bPKG_": _AutotoolsPackage("pkg-config", "pkg-config"),
    r"\bAX_": _AutotoolsPackage("autoconf-archive", "/usr/share/aclocal/ax_pthread.m4"),
}


class Autotools(CommandBuild):
    """A build that runs autoreconf if need be, then configure, and then make."""

    def list_programs_to_fetch(
        self, settings: BuildSettings, source: FileList, host_tools: bool
    ) -> list[str]:
        names = tools.list_missing_programs(["make"], host_tools)
        autoconf_input = _find_autoconf_input(source)
        if not autoconf_input or not needs_autoreconf(source):
            return names
        packages = _list_autoreconf_packages(source.folder / autoconf_input)
        # They find each other's macros only if they are installed together.
        if any(_must_be_fetched(package, host_tools) for package in packages):
            names += [package.name for package in packages]
        return names

    def compute_make_variables(self, steps: BuildSteps) -> dict[str, str]:
        """Return make's variables. None is forced on it: configure may add an option to CC."""
        return compute_target_variables(steps)

    def run_commands(self, steps: BuildSteps, env: dict[str, str]) -> None:
        build = steps.build
        source = build.folders.source
        _remove_earlier_build(source)
        if needs_autoreconf(build.folders.source_files):
            _generate_configure(steps, env)
        elif (source / "configure").exists():
            _touch_autoreconf_outputs(source)
        else:
            raise StageError(f"{source} has no configure.ac. Correct `build: system`")

        configure = ["sh", "./configure"]
        if build.has_foreign_triple:
            # Without --build, configure finds that the target's programs run, and runs its probes.
            configure.append(f"--host={build.triple}")
        for name, value in build.settings.options.items():
            configure.append(format_configure_option(name, value))
        steps.run("configure", configure, env, source)

        make = build.settings.command or ["make", f"-j{steps.cores}"]
        steps.run("build", list(make), env, source)


def needs_autoreconf(source: FileList) -> bool:
    """Return whether configure is missing, or it or a Makefile.in is older than its source."""
    autoconf_input = _find_autoconf_input(source)
    if not autoconf_input:
        return False
    if "configure" not in source:
        return True
    if _is_outdated(source, "configure", input_name=autoconf_input):
        return True
    for name in source:
        if name.endswith("Makefile.am"):
            output_name = name.removesuffix(".am") + ".in"
            if output_name in source and _is_outdated(source, output_name, input_name=name):
                return True
    return False


def _find_autoconf_input(source: FileList) -> str | None:
    for name in AUTOCONF_INPUTS:
        if name in source:
            return name
    return None


def _is_outdated(source: FileList, output_name: str, *, input_name: str) -> bool:
    """Return whether a generated file is clearly older than the file that it was made from."""
    lag_ns = source.files[input_name].mtime_ns - source.files[output_name].mtime_ns
    return lag_ns > _CHECKOUT_DURATION_NS


def _list_autoreconf_packages(autoconf_input: Path) -> list[_AutotoolsPackage]:
    """Return the packages that autoreconf needs for this configure.ac."""
    text = read_text(autoconf_input)
    packages = list(_BASIC_PACKAGES)
    for macro_pattern, package in _PACKAGES_BY_MACRO.items():
        if re.search(macro_pattern, text):
            packages.append(package)
    return packages


def _must_be_fetched(package: _AutotoolsPackage, host_tools: bool) -> bool:
    sign = package.host_sign
    if host_tools and os.path.isabs(sign) and os.path.exists(sign):
        return False
    return bool(tools.list_missing_programs([sign], host_tools))


def _generate_configure(steps: BuildSteps, env: dict[str, str]) -> None:
    """Run autoreconf, and if that fails, the project's own bootstrap script.

    The script comes second because many go on to download things, or to run configure.
    """
    source = steps.build.folders.source
    try:
        steps.run("autoreconf", ["autoreconf", "--force", "--install"], env, source)
    except StageError:
        script = _find_bootstrap_script(source)
        if not script:
            raise
        command = [f"./{script}"]
        if not os.access(source / script, os.X_OK):
            command.insert(0, "sh")
        steps.run(script, command, env | {"NOCONFIGURE": "1"}, source)
        _remove_earlier_build(source)


def _find_bootstrap_script(source: Path) -> str | None:
    for name in _BOOTSTRAP_SCRIPTS:
        if (source / name).is_file():
            return name
    return None


def _remove_earlier_build(source: Path) -> None:
    """Delete what an earlier build has left among the sources.

    Where git does not ignore those files they are copied, and make would take them for up to date.
    """
    if not (source / "config.status").exists():
        return
    for name in stat_tree(source):
        if _BUILD_LEFTOVER.search(name):
            remove_path(source / name)


def _touch_autoreconf_outputs(source: Path) -> None:
    """Make configure and the other generated files look up to date.

    Otherwise make would remake them, with the very version of Automake that the maintainer had.
    """
    now = time.time()
    for name in stat_tree(source):
        path = source / name
        if _AUTORECONF_OUTPUT.search(name) and not path.is_symlink():
            os.utime(path, (now, now))


def format_configure_option(name: str, value: str) -> str:
    """Return configure's argument for an entry of `build: options`.

    `enable-x: true` becomes `--enable-x=yes`, and `NAME: value` becomes the variable `NAME=value`.
    """
    answer = _YES_OR_NO.get(value.lower(), value)

    # These take no value, so `disable-x: false` has to become `--enable-x`.
    negative = re.fullmatch(r"(?:--)?(?P<prefix>disable|without)-(?P<feature>.*)", name)
    if negative:
        prefix = negative["prefix"]
        if answer.lower() == "no":
            prefix = _POSITIVE_PREFIXES[prefix]
        return f"--{prefix}-{negative['feature']}"

    if name.startswith(("enable-", "with-")):
        name = f"--{name}"
    if not name.startswith("--"):
        return f"{name}={value}"
    return f"{name}={answer}" if answer else name
