"""What a build system is. As it stands, it builds nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from manycell.build.environment import BuildEnvironment
from manycell.build.tools import Tool
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.virtualenvs import Virtualenvs
from manycell.system.errors import StageError
from manycell.system.process import Argv


@dataclass(frozen=True)
class BuildOutput:
    files: list[Path]
    """The libraries and programs."""
    wheel: Path | None = None


@dataclass(frozen=True)
class BuildSteps:
    build: BuildEnvironment
    provisioner: Provisioner
    cores: int = 1
    virtualenvs: Virtualenvs | None = None
    """For a build system that needs the cell's Python."""

    def run(self, what: str, argv: Argv, env: Mapping[str, str], cwd: Path | None = None) -> None:
        """Run one tool. If it fails, the error says what its first real complaint was."""
        folders, limit = self.build.folders, self.build.settings.timeout
        done = self.provisioner.launcher.run(argv, env=env, cwd=cwd or folders.tree, timeout=limit)
        if done.limit:
            raise StageError(f"{what}: {done.limit}; raise `build: timeout`", done.output)
        if not done.ok:
            from manycell.build import diagnostics

            places, mirror = [cwd or folders.tree, folders.source], folders.tree / "src"
            raise diagnostics.explain(f"{what} failed", done, places, folders.root, mirror)


class BuildSystem:
    tools: tuple[Tool, ...] = ()
    needs_python = False

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        return BuildOutput([])
