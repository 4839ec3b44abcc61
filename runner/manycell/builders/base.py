"""The base class of the build systems, and what they are given and return."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from manycell.builders.environment import BuildEnvironment
from manycell.builders.tools import Tool
from manycell.config.settings import BuildSettings
from manycell.platforms.platform import Platform
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.virtualenvs import VenvFactory
from manycell.runtimes.base import make_native_runtime
from manycell.system.errors import StageError
from manycell.system.files import read_text, write_atomic
from manycell.system.folders import COMPLETION_MARKER, is_folder_complete
from manycell.system.keys import compute_key
from manycell.system.process import Argv
from manycell.workspace.copy import CellCopy
from manycell.workspace.snapshot import FileList


class MesonContext(Struct, frozen=True):
    command: Argv
    ninja: Path


class BuildOutput(Struct, frozen=True):
    files: list[Path]
    """The libraries and programs."""
    wheel: Path | None = None
    compiled: Sequence[Path] = ()
    """The files of the cell's folder that a compiler is known to have read."""
    with_ndebug: Sequence[Path] = ()
    """Those that were compiled with NDEBUG, or may have been."""
    make_variables: dict[str, str] | None = None
    """With these a suite's `make` goes on from a build that was make's."""
    for_meson: MesonContext | None = None


class BuildSteps(Struct, frozen=True):
    build: BuildEnvironment
    provisioner: Provisioner
    copy: CellCopy
    cores: int = 1
    virtualenvs: VenvFactory | None = None
    """For a build system that needs the cell's Python."""
    with_tests: bool = False
    """Whether a suite will run the build system's own tests, which `all` may leave out."""

    def run(
        self,
        what: str,
        argv: Argv,
        env: Mapping[str, str],
        cwd: Path | None = None,
        on_output: Callable[[str], object] = len,
    ) -> None:
        """Run one tool. If it fails, the error says what its first real complaint was."""
        folders = self.build.folders
        limit = self.build.settings.timeout
        runtime = self.build.runtime or make_native_runtime(self.build.platform)
        launcher = self.provisioner.launcher.with_view(runtime.view)
        env = env if runtime.is_emulated(argv) else runtime.for_scripts(env)
        done = launcher.run(argv, env=env, cwd=cwd or folders.build_tree, timeout=limit)
        on_output(done.output)
        if done.overrun_limit:
            raise StageError(f"{what}: {done.overrun_limit}; raise `build: timeout`", done.output)
        if not done.ok:
            from manycell.builders import diagnostics

            raise diagnostics.explain(f"{what} failed", done, folders.format_reported_path)

    def once(self, key: str, make: Callable[[], object]) -> str:
        """Build from nothing if the key or any file has changed, and return the build's log."""
        log = self.provisioner.launcher.log
        tree = self.build.folders.build_tree
        key = compute_key(key, self.copy.mirror.compute_version())
        file = tree / "manycell-log.txt"
        if is_folder_complete(tree, key) and not self.copy.edits.names:
            log.add_line(f"Nothing has changed since this build:\n{read_text(file)}")
        else:
            self.copy.discard_build()
            make()
            write_atomic(file, log.get_text())
            write_atomic(tree / COMPLETION_MARKER, key)
        return read_text(file)


class BuildSystem:
    tools: tuple[Tool, ...] = ()
    needs_python = False
    compiles = True
    keeps_times = True
    """Whether the copy's files have the user's times. Otherwise an edited file is the newest."""

    def check(self, platform: Platform, settings: BuildSettings) -> None:
        """Unavailable if the project cannot be built for that platform on this host."""

    def programs(self, settings: BuildSettings, source: FileList, host_tools: bool) -> list[str]:
        """conda-forge's names for those that it needs and the host lacks."""
        return []

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        # Another build system may have worked here before.
        if not is_folder_complete(build.folders.build_tree, "none"):
            steps.copy.discard_build()
            write_atomic(build.folders.build_tree / COMPLETION_MARKER, "none")
        return BuildOutput([])
