"""What to do when PyPI has no wheel of a package for a cell's platform.

On the host's own platform, uv simply builds such a package. Elsewhere a build is slow or fails, so
uv is first held to wheels. Each time that it then fails, one thing is changed for the next attempt:

1. Debian's build of the package stands in for the wheel.
2. If that has the wrong version and any version will do, the requirement is overridden.
3. Otherwise the package is built from source.
4. If nothing helps, uv may take older versions of the other packages, which may not need it.
"""

from pathlib import Path

from msgspec import Struct

from manycell.host import machine
from manycell.platforms.platform import DEBIAN_13_PYTHON
from manycell.provision.provisioner import Provisioner
from manycell.pyenv import uv_messages
from manycell.pyenv.from_debian import DebianPackage
from manycell.pyenv.interpreter import Python
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import write_atomic
from manycell.system.process import Argv


class Installation(Struct, frozen=True):
    """The consequences that the fallbacks of an installation have for its virtualenv."""

    libraries: list[Path]
    """The folders with the shared libraries that Debian's packages need."""
    shortfall: str
    """A message on which packages are older than was asked for, and why. Empty if none is."""


class WheelFallbacks:
    """The state of one installation: the fallbacks that its failed attempts have led to."""

    def __init__(
        self, python: Python, venv: Path, provisioner: Provisioner, *, any_version: bool
    ) -> None:
        self._python = python
        self._platform = python.runtime.platform
        self._site_packages = python.get_site_packages(venv)
        self._overrides_file = venv / "loosened.txt"
        self._provisioner = provisioner
        self._log = provisioner.launcher.log
        self._accepts_any_version = any_version
        self._stand_ins: dict[str, DebianPackage] = {}
        self._overridden: list[str] = []
        self._to_build: list[str] = []
        self._insisted_on: list[str] = []

    @property
    def prefers_wheels(self) -> bool:
        """Whether uv is held to wheels, except for the packages that it is told to build."""
        return self._can_use_debian or bool(self._python.runtime.libc)

    @property
    def _can_use_debian(self) -> bool:
        return bool(self._platform.debian) and self._platform != machine.detect_host()

    def insist_on(self, names: list[str]) -> None:
        """Ask for these packages by name too, for as long as there is a way to get them.

        Unless asked for it, uv avoids a package without wheels by taking older ones of the rest.
        """
        self._insisted_on = names

    def extend_arguments(self, arguments: Argv) -> Argv:
        """Return the arguments of `uv pip install` for the next attempt."""
        options = []
        if self.prefers_wheels:
            options.append("--only-binary=:all:")
        for name in self._to_build:
            options.append(f"--no-binary={name}")
        if self._overridden:
            options.append(f"--override={self._overrides_file.as_uri()}")
        return [*options, *arguments, *self._insisted_on]

    def recover_from(self, error: StageError) -> None:
        """Change one thing for the next attempt, or raise StageError if nothing is left to try."""
        name = self._find_package_without_wheel(error.output)
        if name and self.prefers_wheels and name not in self._to_build:
            self._replace_wheel(name, error)
        elif self._insisted_on:
            self._log.add_line("trying older versions, which may need fewer packages")
            self._to_build = []
            self._insisted_on = []
        else:
            raise self._explain_failure(error, name) from None

    def complete_installation(self) -> Installation:
        """Add the modules of Debian's packages, once uv has succeeded."""
        libraries: list[Path] = []
        for package in self._stand_ins.values():
            package.install_modules(self._site_packages)
            libraries.extend(package.libraries)
        shortfall = ". ".join(self._describe_wrong_version(name) for name in self._overridden)
        return Installation(libraries, shortfall)

    def _find_package_without_wheel(self, output: str) -> str | None:
        names = uv_messages.list_packages_without_wheels(output)
        # uv names a stand-in too, if that needs another package that has no wheel.
        for name in names:
            if name not in self._stand_ins:
                return name
        return names[0] if names else None

    def _replace_wheel(self, name: str, error: StageError) -> None:
        """Choose the next way to get a package that has no wheel."""
        if name in self._stand_ins:
            self._handle_wrong_version(name, error)
            return
        stand_in = self._find_stand_in(name)
        if stand_in:
            self._stand_ins[name] = stand_in
            stand_in.install_metadata(self._site_packages)
        else:
            self._to_build.append(name)

    def _find_stand_in(self, name: str) -> DebianPackage | None:
        if not self._can_use_debian:
            return None
        for package in self._stand_ins.values():
            companion = package.find_companion(name)
            if companion:
                return companion
        try:
            return DebianPackage.fetch(name, self._platform, self._provisioner)
        except Unavailable:
            return None

    def _handle_wrong_version(self, name: str, error: StageError) -> None:
        """React to uv still wanting a wheel of a package for which Debian's stands in."""
        if self._accepts_any_version and name not in self._overridden:
            self._overridden.append(name)
            write_atomic(self._overrides_file, "\n".join(self._overridden))
            self._log.add_line(f"building with the {name} that is available")
            return
        if self._needs_more_libraries_than_python(self._stand_ins[name]):
            # A build would need the headers of those libraries, and take very long.
            raise StageError(self._describe_wrong_version(name), error.output) from None
        self._log.add_line(f"Debian's {name} is not the version that is asked for; building that")
        stand_in = self._stand_ins.pop(name)
        stand_in.remove_metadata(self._site_packages)
        self._to_build.append(name)

    def _needs_more_libraries_than_python(self, package: DebianPackage) -> bool:
        for folder in package.libraries:
            for library in folder.glob("lib*.so.*"):
                if not self._python.runtime.loader.has_library(library.name):
                    return True
        return False

    def _explain_failure(self, error: StageError, without_wheel: str | None) -> StageError:
        """Return an error that blames the missing wheel, or uv's own if that is not the cause."""
        name = without_wheel or uv_messages.find_failed_build(error.output)
        if not name or self._platform == machine.detect_host():
            return error
        return StageError(
            f"{self._describe_missing_wheel(name)}, and it could not be built from source. Ask for "
            "another version of it, or leave it out of this cell's `deps` or `extras`",
            error.output,
        )

    def _describe_missing_wheel(self, name: str) -> str:
        version = self._python.traits.axis_value
        return f"PyPI has no fitting wheel of {name} for {self._platform} and Python {version}"

    def _describe_wrong_version(self, name: str) -> str:
        remedy = f"loosen the requirement of {name}"
        has_newer_release = self._platform.with_python(DEBIAN_13_PYTHON) != self._platform
        if has_newer_release:
            remedy = (
                f"give this cell `python: {DEBIAN_13_PYTHON}`, which brings Debian's next release, "
                f"or {remedy}"
            )
        return (
            f"{self._describe_missing_wheel(name)}, and Debian's package is not the version that "
            f"is asked for. To run the cell, {remedy}"
        )
