"""Installing Python packages for a target, for which PyPI may have no wheels."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from packaging.utils import canonicalize_name

from manycell.host import machine
from manycell.platforms.platform import NEWER_PYTHON
from manycell.provision import uv
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.from_debian import DebianPackage
from manycell.pyenv.interpreter import Python
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import write_atomic
from manycell.system.process import Argv

_NO_WHEEL = re.compile(
    r"(?:[Ww]heels are required for|[Ww]heels are available for|wheels? for) `([\w.-]+)`"
    r"|([\w.-]+)\S*\s+ha(?:s|ve)\s+no\s+(?:usable\s+)?wheels"
)


class Installation(Struct, frozen=True):
    libraries: list[Path]
    """The folders with those that Debian's packages need."""
    shortfall: str
    """Which packages are older than was asked for, and why."""


class Installer(Struct, frozen=True):
    python: Python
    venv: Path
    provisioner: Provisioner
    root: Path
    build_env: Mapping[str, str]
    """For packages that have to be compiled."""

    def uv(self, what: str, action: str, arguments: Argv) -> str:
        store = self.provisioner.store
        platform = self.python.runtime.platform
        exe = self.python.in_venv(self.venv)
        site = self.python.site_packages(self.venv)
        native = self.python.runs_on_host
        installs = action == "install"
        words = ["pip", action, *(["--link-mode=copy"] if installs else []), *arguments]
        if native:
            words += ["--python", exe]
        else:
            words += [f"--python-platform={platform.wheels}"]
            words += [f"--python-version={self.python.traits.version}"]
            words += [f"--target={site}"] if installs else []
        launcher = self.provisioner.launcher.inside(self.python.runtime.view)
        env = dict(self.build_env) if native else {}
        words += ["--offline"] if store.offline else []
        said = uv.run(what, words, launcher, store.cache, self.root, env)
        if installs and not native:
            from manycell.pyenv import launchers

            launchers.write_all(site, exe, platform.bits)
        return said

    def install(self, arguments: Argv, *, any_version: bool) -> Installation:
        """On a foreign target: a wheel, or else Debian's package, and only then a build.

        With `any_version`, Debian's package stands in even if another version is asked for.
        """
        platform = self.python.runtime.platform
        note = self.provisioner.launcher.log.note
        has_debians = platform.debian and platform != machine.host()
        wheels_first = has_debians or self.python.runtime.libc
        options = ["--only-binary=:all:"] if wheels_first else []
        taken = dict[str, DebianPackage]()
        loosened = list[str]()
        site = self.python.site_packages(self.venv)
        # Unless asked for it, uv avoids a package without wheels by taking older ones of the rest.
        indirect = self._needed(arguments) if wheels_first else []
        while True:
            override = [f"--override={(self.venv / 'loosened.txt').as_uri()}"] if loosened else []
            try:
                wanted: Argv = [*options, *override, *arguments, *indirect]
                self.uv("installing packages", "install", wanted)
                break
            except StageError as error:
                named = [canonicalize_name("".join(m)) for m in _NO_WHEEL.findall(error.output)]
                # One that is already there is named too, if it needs another that has no wheel.
                name = min(named, key=taken.__contains__, default="")
                is_stuck = not name or not wheels_first or f"--no-binary={name}" in options
                if is_stuck and indirect:
                    note("trying older versions, which may need fewer packages")
                    options = options[:1]
                    indirect = []
                    continue
                if is_stuck:
                    raise self._explained(error, name) from None
                if name in taken and any_version and name not in loosened:
                    loosened.append(name)
                    write_atomic(self.venv / "loosened.txt", "\n".join(loosened))
                    note(f"building with the {name} that is available")
                    continue
                if name in taken:
                    # A build would need the headers of those libraries, and take very long.
                    if self._needs_more_than_python(taken[name]):
                        raise StageError(self._too_old(name), error.output) from None
                    note(f"Debian's {name} is not the version that is asked for; building that")
                    taken.pop(name).withdraw(site)
                elif has_debians:
                    with suppress(Unavailable):
                        brought = (package.brings(name) for package in taken.values())
                        found = next(filter(None, brought), None)
                        taken[name] = found or DebianPackage.fetch(name, platform, self.provisioner)
                        taken[name].announce(site)
                        continue
                options.append(f"--no-binary={name}")
        for package in taken.values():
            package.complete(site)
        libraries = [folder for package in taken.values() for folder in package.libraries]
        return Installation(libraries, ". ".join(map(self._too_old, loosened)))

    def _needed(self, arguments: Argv) -> list[str]:
        """The packages that would be installed if each had a wheel."""
        try:
            said = self.uv("listing packages", "install", ["--dry-run", *arguments])
        except StageError:
            return []
        return re.findall(r"(?m)^ \+ ([\w.-]+)==", said)

    def _needs_more_than_python(self, package: DebianPackage) -> bool:
        names = (file.name for folder in package.libraries for file in folder.glob("lib*.so.*"))
        return not all(map(self.python.runtime.has_library, names))

    def _no_wheel(self, name: str) -> str:
        platform = self.python.runtime.platform
        python = self.python.traits.name
        return f"PyPI has no fitting wheel of {name} for {platform} and Python {python}"

    def _too_old(self, name: str) -> str:
        platform = self.python.runtime.platform
        newer = f"give this cell `python: {NEWER_PYTHON}`, which brings Debian's next release, or "
        return (
            f"{self._no_wheel(name)}, and Debian's package is not the version that is asked for. "
            f"To run the cell, {newer * (platform.with_python(NEWER_PYTHON) != platform)}loosen "
            f"the requirement of {name}"
        )

    def _explained(self, error: StageError, lacking: str) -> StageError:
        built = re.search(r"Failed to (?:download and )?build `([\w.-]+)", error.output)
        name = lacking or (built[1] if built else "")
        if not name or self.python.runtime.platform == machine.host():
            return error
        return StageError(
            f"{self._no_wheel(name)}, and it could not be built from source. Ask for another "
            "version of it, or leave it out of this cell's `deps` or `extras`",
            error.output,
        )

    def installed(self) -> list[str]:
        """What came from an index, as `name==version`."""
        site = self.python.site_packages(self.venv)
        installed = (file.parent for file in site.glob("*.dist-info/INSTALLER"))
        from_index = (info for info in installed if not (info / "direct_url.json").exists())
        return sorted(info.stem.replace("-", "==") for info in from_index)

    def built_from_source(self) -> set[str]:
        """uv leaves this note with each package that it did not get as a wheel."""
        notes = self.python.site_packages(self.venv).glob("*.dist-info/uv_build.json")
        return {canonicalize_name(note.parent.name.partition("-")[0]) for note in notes}
