"""The base class of the build systems, and what they are given and return."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.builders import diagnostics
from manycell.builders.diagnostics import last_step
from manycell.builders.environment import BuildEnvironment
from manycell.builders.tools import Tool
from manycell.config.settings import BuildSettings
from manycell.driver import failed_calls
from manycell.platforms.platform import Platform
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.virtualenvs import VenvFactory
from manycell.runtimes.base import make_native_runtime
from manycell.system.errors import StageError
from manycell.system.files import make_empty_folder, read_text, remove_path, write_atomic
from manycell.system.folders import COMPLETION_MARKER, is_folder_complete
from manycell.system.keys import compute_key
from manycell.system.process import Argv
from manycell.workspace.copy import CellCopy
from manycell.workspace.snapshot import FileList

_SAVED_LOG = "manycell-log.txt"
_NO_BUILD_KEY = "none"
_LONGEST_OUTPUT = 1 << 25
"""The bytes of a command's output that are searched for its error."""


class MesonContext(Struct, frozen=True):
    """The programs that have made a Meson build, with which a suite runs that build's tests."""

    command: Argv
    """The command that starts Meson."""
    ninja: Path


class BuildOutput(Struct, frozen=True):
    """What a build has made, and what the later stages need to know of it."""

    files: list[Path]
    """The libraries and programs."""
    wheel: Path | None = None
    compiler_inputs: Sequence[Path] = ()
    """The files in the cell's folder that a compiler is known to have read."""
    ndebug_sources: Sequence[Path] = ()
    """The sources that were compiled with NDEBUG, or may have been."""
    warned_files: Sequence[str] = ()
    """The files that a compiler has warned about, by the names that the user knows."""
    make_variables: dict[str, str] | None = None
    """After a build with make, the variables that a suite's `make` needs to continue that build."""
    meson_context: MesonContext | None = None


class BuildSteps(Struct, frozen=True):
    """The means by which a build system runs its commands in one cell."""

    build: BuildEnvironment
    provisioner: Provisioner
    copy: CellCopy
    cores: int = 1
    virtualenvs: VenvFactory | None = None
    """The virtualenvs of the cell's Python, if the build system needs that."""
    with_tests: bool = False
    """Whether a suite will run the build system's own tests, which `all` may leave out."""

    def run(
        self,
        what: str,
        argv: Argv,
        env: Mapping[str, str],
        cwd: Path | None = None,
        on_output: Callable[[str], None] | None = None,
    ) -> None:
        """Run one command, by default in the build tree. If it fails, raise what has stopped it.

        `what` names the step in messages, such as "configure". `on_output` gets all that the
        command has printed, also after a failure.
        """
        build = self.build
        runtime = build.runtime or make_native_runtime(build.platform)
        launcher = self.provisioner.launcher.with_view(runtime.view)
        if not runtime.is_emulated(argv):
            env = runtime.make_script_environment(env)
        launcher = replace(launcher, output_limit=_LONGEST_OUTPUT)
        cwd = cwd or build.folders.build_tree

        calls_folder = make_empty_folder(build.folders.work / failed_calls.FOLDER_NAME)
        try:
            result = launcher.run(argv, env=env, cwd=cwd, timeout=build.settings.timeout)
            calls = last_step.read_failed_calls(build.folders.work)
        finally:
            remove_path(calls_folder)

        if on_output:
            on_output(result.output)
        if result.overrun_limit:
            message = f"{what}: {result.overrun_limit}; raise `build: timeout`"
            raise StageError(message, result.output)
        if not result.ok:
            format_path = build.folders.format_reported_path
            error = diagnostics.make_build_error(f"{what} failed", result, format_path, calls, cwd)
            # The log lacks the middle of a long output, and what a build has hidden.
            if error.output not in launcher.log.get_text():
                launcher.log.add_line(f"\nThe step that failed has printed:\n{error.output}")
            raise error

    def build_if_changed(self, key: str, run_build: Callable[[], None]) -> str:
        """Build from nothing if the key or any file has changed, and return the build's log."""
        log = self.provisioner.launcher.log
        tree = self.build.folders.build_tree
        saved_log = tree / _SAVED_LOG
        full_key = compute_key(key, self.copy.mirror.compute_version())
        if is_folder_complete(tree, full_key) and not self.copy.edits.names:
            log.add_line(f"Nothing has changed since this build:\n{read_text(saved_log)}")
        else:
            self.copy.discard_build()
            run_build()
            write_atomic(saved_log, log.get_text())
            write_atomic(tree / COMPLETION_MARKER, full_key)
        return read_text(saved_log)


class BuildSystem:
    """The base class of the build systems. By itself it is `system: none`, and builds nothing."""

    tools: tuple[Tool, ...] = ()
    """The build tools that it calls, such as CMake."""
    needs_python = False
    """Whether it needs the cell's Python."""
    compiles = True
    """Whether the cell's binaries come from the cell's compilers."""
    keeps_times = True
    """Whether the copy's files have the user's mtimes. Otherwise an edited file is the newest."""

    def check_platform(self, platform: Platform, settings: BuildSettings) -> None:
        """Raise Unavailable if this host cannot build the project for a platform."""

    def list_programs_to_fetch(
        self, settings: BuildSettings, source: FileList, host_tools: bool
    ) -> list[str]:
        """Return conda-forge's packages for the programs that the build needs and the host lacks.

        Without `host_tools`, the host counts as having none.
        """
        return []

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        """Build the cell's copy of the project, or bring its last build up to date."""
        tree = build.folders.build_tree
        # Another build system may have worked here before.
        if not is_folder_complete(tree, _NO_BUILD_KEY):
            steps.copy.discard_build()
            write_atomic(tree / COMPLETION_MARKER, _NO_BUILD_KEY)
        return BuildOutput(files=[])
