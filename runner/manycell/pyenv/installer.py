"""The installing of packages into a virtualenv with the host's uv, for any platform."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec import Struct
from packaging.utils import canonicalize_name

from manycell.provision import uv, uv_cache
from manycell.provision.provisioner import Provisioner
from manycell.pyenv import launchers, uv_messages
from manycell.pyenv.fallbacks import Installation, WheelFallbacks
from manycell.pyenv.interpreter import Python
from manycell.system.errors import StageError
from manycell.system.process import Argv


class Installer(Struct, frozen=True):
    """The means to run uv on one virtualenv, and to see what it has installed there."""

    python: Python
    venv: Path
    provisioner: Provisioner
    root: Path
    """The folder in which uv runs."""
    build_env: Mapping[str, str]
    """The variables for compiling the packages that have no wheel."""

    @property
    def _site_packages(self) -> Path:
        return self.python.get_site_packages(self.venv)

    def run_uv(self, what: str, action: str, arguments: Argv) -> str:
        """Run `uv pip ACTION ARGUMENTS` for the virtualenv, and return uv's output.

        `what` names the step for the message of a failure.
        """
        store = self.provisioner.store
        runtime = self.python.runtime
        can_start_python = self.python.runs_on_host
        is_install = action == "install"
        exe = self.python.get_venv_exe(self.venv)

        command: list[str | Path] = ["pip", action]
        if is_install:
            command.append("--link-mode=copy")
        command += arguments
        if can_start_python:
            command += ["--python", exe]
        else:
            # uv cannot ask this Python what it is, so it is told.
            command.append(f"--python-platform={runtime.platform.uv_platform}")
            command.append(f"--python-version={self.python.traits.version}")
            if is_install:
                command.append(f"--target={self._site_packages}")
        if store.offline:
            command.append("--offline")

        launcher = self.provisioner.launcher.with_view(runtime.view)
        env = dict(self.build_env) if can_start_python else {}
        output = uv.run_uv(what, command, launcher, store.cache, self.root, env)
        if is_install and not can_start_python:
            launchers.write_console_scripts(self._site_packages, exe, runtime.platform.bits)
        return output

    def guard_cache(self, cache: Path) -> AbstractContextManager[None]:
        """Return a context in which nothing damaged is installed from one of uv's caches."""
        return uv_cache.guard_installation(cache, self.provisioner)

    def install(self, arguments: Argv, *, any_version: bool) -> Installation:
        """Install packages, and fall back on Debian's or on a build where PyPI has no wheel.

        With `any_version`, Debian's package stands in even if another version is asked for.
        """
        fallbacks = WheelFallbacks(
            self.python, self.venv, self.provisioner, any_version=any_version
        )
        if fallbacks.prefers_wheels:
            fallbacks.insist_on(self._list_needed_packages(arguments))
        while True:
            try:
                self.run_uv("installing packages", "install", fallbacks.extend_arguments(arguments))
            except StageError as error:
                fallbacks.recover_from(error)
            else:
                return fallbacks.complete_installation()

    def _list_needed_packages(self, arguments: Argv) -> list[str]:
        """Return the packages that would be installed if each had a wheel, if uv can tell."""
        try:
            output = self.run_uv("listing packages", "install", ["--dry-run", *arguments])
        except StageError:
            return []
        return uv_messages.list_added_packages(output)

    def list_index_packages(self) -> list[str]:
        """Return the installed packages that came from an index, each as `name==version`."""
        packages = []
        # Debian's packages lack this file, and one from a path or a URL has direct_url.json.
        for marker in self._site_packages.glob("*.dist-info/INSTALLER"):
            dist_info = marker.parent
            if not (dist_info / "direct_url.json").exists():
                packages.append(dist_info.stem.replace("-", "=="))
        return sorted(packages)

    def list_packages_from_source(self) -> set[str]:
        """Return the installed packages that uv has built, whether just now or for its cache."""
        # uv leaves this file with each package that it did not get as a wheel.
        markers = self._site_packages.glob("*.dist-info/uv_build.json")
        return {canonicalize_name(marker.parent.name.partition("-")[0]) for marker in markers}

    def list_packages_built_just_now(self) -> set[str]:
        """Return the packages that uv has built during this stage, as the stage's log tells."""
        return uv_messages.list_built_packages(self.provisioner.launcher.log.get_text())
