"""What a build system is. As it stands, it builds nothing."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.build.environment import BuildEnvironment
from manycell.build.source_paths import SourcePaths
from manycell.build.tools import Tool
from manycell.config.settings import Build
from manycell.platforms.platform import Platform
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.virtualenvs import Virtualenvs
from manycell.runtimes.base import Runtime
from manycell.system.errors import StageError
from manycell.system.files import read_text, write_atomic
from manycell.system.folders import ensure_folder
from manycell.system.process import Argv


class MakeContext(Struct, frozen=True):
    """Where and how a suite's `make` goes on from the build."""

    top: Path | None
    """The copy's form of the matrix file's folder, if it has one."""
    source: Path
    variables: dict[str, str]


class MesonContext(Struct, frozen=True):
    command: Argv
    ninja: Path


class BuildOutput(Struct, frozen=True):
    files: list[Path]
    """The libraries and programs."""
    wheel: Path | None = None
    sources: SourcePaths | None = None
    compiled: Sequence[Path] = ()
    """The project's files that a compiler is known to have read."""
    with_ndebug: Sequence[Path] = ()
    """Those that were compiled with NDEBUG, or may have been."""
    for_make: MakeContext | None = None
    for_meson: MesonContext | None = None


class BuildSteps(Struct, frozen=True):
    build: BuildEnvironment
    provisioner: Provisioner
    cores: int = 1
    virtualenvs: Virtualenvs | None = None
    """For a build system that needs the cell's Python."""
    sources: SourcePaths | None = None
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
        folders, limit = self.build.folders, self.build.settings.timeout
        runtime = self.build.runtime or Runtime(self.build.platform)
        launcher = self.provisioner.launcher.inside(runtime.view)
        env = env if runtime.is_emulated(argv) else runtime.for_scripts(env)
        done = launcher.run(argv, env=env, cwd=cwd or folders.tree, timeout=limit)
        sources = self.sources or SourcePaths(folders, folders.to_copy)
        on_output(done.output)
        if done.limit:
            raise StageError(f"{what}: {done.limit}; raise `build: timeout`", done.output)
        if not done.ok:
            from manycell.build import diagnostics

            done = replace(done, output=sources.as_original(done.output))
            raise diagnostics.explain(f"{what} failed", done, sources.shown)

    def once(self, key: str, make: Callable[[], object]) -> str:
        """For a build that starts from nothing whenever anything has changed. It gives its log."""
        log, file = self.provisioner.launcher.log, self.build.folders.tree / "manycell-log.txt"
        made = []

        def fill(_: Path) -> None:
            made.append(make())
            write_atomic(file, log.text())

        ensure_folder(self.build.folders.tree, key, fill, on_damage=log.note)
        if not made:
            log.note(f"Nothing has changed since this build:\n{read_text(file)}")
        return read_text(file)


class BuildSystem:
    tools: tuple[Tool, ...] = ()
    needs_python = False
    compiles = True

    def check(self, platform: Platform, settings: Build) -> None:
        """Unavailable if the project cannot be built for that platform on this host."""

    def programs(self, settings: Build, source: Path, host_tools: bool) -> list[str]:
        """conda-forge's names for those that it needs and the host lacks."""
        return []

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        return BuildOutput([])
