"""A build with Ninja that reuses the last one, and still gives what a fresh build would.

Ninja can be trusted with object files, whose commands and inputs it knows. All else may depend on
something that no build file declares, so it is made again:

- After a change in sources alone, the configure step runs again, and so does each generator.
- After any other change, only the objects and the unpatched downloads are kept.
- After a change of compiler, of a file outside the project or of the set of headers, nothing is.
"""

import os
from abc import abstractmethod
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.builders.base import BuildOutput, BuildSteps
from manycell.builders.environment import BuildEnvironment
from manycell.builders.ninja import edits
from manycell.builders.ninja.last_build import GeneratedSources, LastBuildFiles
from manycell.builders.ninja.messages import StepMessages
from manycell.builders.ninja.queries import NinjaQueries
from manycell.builders.ninja.state import BuildState, save_state, stamp_files, take_state
from manycell.system.files import SCAN_LOCK, remove_path
from manycell.system.keys import compute_key
from manycell.system.process import Argv
from manycell.workspace import file_kinds
from manycell.workspace.copy import CellCopy

_MAX_TARGETS_IN_COMMAND = 500


class NinjaProject(Struct, frozen=True, kw_only=True):
    """The base class for what differs between CMake and Meson."""

    build: BuildEnvironment
    ninja: Path
    env: Mapping[str, str]
    """The environment both for configuring and for Ninja."""
    tools_key: str
    """A key that changes when the build system's own program does."""
    settings_key: str = ""
    """A key for any options of the configure step that `build.key` does not cover."""

    @abstractmethod
    def prepare_configure_command(self, *, is_new_tree: bool) -> Argv:
        """Return the command of the configure step, after writing any files that it needs.

        `is_new_tree` says that the build tree has no configuration from an earlier run.
        """

    @abstractmethod
    def list_binaries(self) -> list[Path]:
        """Return the libraries and programs that have been built."""

    @abstractmethod
    def list_test_targets(self) -> list[str]:
        """Return the targets that the tests need, beyond `all`."""


def build_with_ninja(project: NinjaProject, steps: BuildSteps) -> BuildOutput:
    """Configure and build a project, and keep as much of its last build as is safe."""
    build = steps.build
    tools_key = compute_key(build.tools_key, project.tools_key)
    settings_key = compute_key(
        build.key, project.settings_key, steps.with_tests, build.folders.describe_git_state()
    )
    last_state = take_state(build.folders.work)
    if not last_state or not _can_keep_objects(last_state, tools_key, steps.copy):
        steps.copy.discard_build()
        last_state = None

    ninja_build = _NinjaBuild(project, steps, last_state, tools_key, settings_key)
    state = ninja_build.run()
    return BuildOutput(
        files=project.list_binaries(),
        compiler_inputs=[Path(path) for path in state.own_inputs],
        ndebug_sources=[Path(path) for path in state.ndebug_sources],
    )


def _can_keep_objects(last_state: BuildState, tools_key: str, copy: CellCopy) -> bool:
    """Return whether Ninja will notice each object of the last build that is outdated."""
    if last_state.tools_key != tools_key:
        return False
    if last_state.sources_version != copy.edits.earlier_version:
        return False
    with SCAN_LOCK:
        external_stamps = stamp_files(last_state.external_inputs)
    if external_stamps != last_state.external_inputs:
        return False
    return not edits.may_be_missed_by_ninja(copy, last_state.own_inputs)


class _NinjaBuild:
    """One build, which notes in a `BuildState` how far it has come."""

    def __init__(
        self,
        project: NinjaProject,
        steps: BuildSteps,
        last_state: BuildState | None,
        tools_key: str,
        settings_key: str,
    ) -> None:
        """Set up a build. Without `last_state`, it starts from nothing."""
        self._project = project
        self._steps = steps
        self._copy = steps.copy
        self._folders = steps.build.folders
        self._last_state = last_state
        self._settings_key = settings_key
        self._queries = NinjaQueries(ninja=project.ninja, tree=self._folders.build_tree)
        self._messages = StepMessages()
        self._state = replace(
            last_state or BuildState(), tools_key=tools_key, settings_key="", is_complete=False
        )

    def run(self) -> BuildState:
        """Build, and return the new state. It is saved for the next run, also after a failure."""
        try:
            if self._last_state:
                self._rebuild(self._last_state)
            else:
                self._configure(is_new_tree=True)
                self._build_targets()
            self._state.is_complete = True
        finally:
            self._save_state()
        return self._state

    def _rebuild(self, last_state: BuildState) -> None:
        """Go on from the last build, whose objects can be kept."""
        has_same_settings = last_state.settings_key == self._settings_key
        if has_same_settings and last_state.is_complete and not self._copy.edits.names:
            self._state.sources_version = self._copy.mirror.compute_version()
            self._state.settings_key = self._settings_key
            self._run_ninja()
            return

        last_files = LastBuildFiles(self._copy)
        generated_sources = last_files.record_generated_sources()
        keeps_tree = (
            has_same_settings
            and edits.are_only_in_sources(self._copy)
            and last_files.allow_rebuild_in_place()
        )
        if not keeps_tree:
            last_files.discard_all_but_objects(self._queries.list_objects())
        self._configure(is_new_tree=not keeps_tree)

        generator_targets = self._queries.list_generator_targets()
        if self._may_hide_header(generator_targets, last_files):
            for object_file in self._queries.list_objects():
                remove_path(object_file)
        generated_sources.restore_mtimes()
        if keeps_tree:
            self._rerun_generators(generator_targets, last_files, generated_sources)
        self._build_targets()

    def _may_hide_header(
        self, generated_files: Collection[Path], last_files: LastBuildFiles
    ) -> bool:
        """Return whether a new file may be included in the place of one that was included before.

        Ninja would not notice that, because no input that it knows of has changed.
        """
        copy = self._copy
        present_names = copy.list_build_changes(copy.checkpoint.stamp_areas())
        new_files = {self._folders.work / name for name in present_names}
        new_files.update(generated_files)
        new_files -= last_files.paths
        new_files.update(self._folders.copy / name for name in copy.edits.added)

        last_inputs = [*self._state.own_inputs, *self._state.external_inputs]
        input_names = {os.path.basename(path) for path in last_inputs}
        return any(
            file_kinds.is_header(file.name) or file.name in input_names for file in new_files
        )

    def _rerun_generators(
        self,
        generator_targets: Mapping[Path, str],
        last_files: LastBuildFiles,
        generated_sources: GeneratedSources,
    ) -> None:
        """Make the generated files again, because generators seldom declare all that they read."""
        targets = []
        for file, target in generator_targets.items():
            if file in last_files.paths and file.is_file():
                file.unlink()
                targets.append(target)
        if targets:
            # They go ahead of the rest, so that what comes out the same causes no compiling.
            self._run_ninja(*targets[:_MAX_TARGETS_IN_COMMAND])
            generated_sources.restore_mtimes()

    def _configure(self, *, is_new_tree: bool) -> None:
        self._state.sources_version = self._copy.mirror.compute_version()
        command = self._project.prepare_configure_command(is_new_tree=is_new_tree)
        self._steps.run(
            "configure", command, self._project.env, on_output=self._messages.add_configure_output
        )
        self._state.settings_key = self._settings_key

    def _build_targets(self) -> None:
        """Build `all` and whatever else the tests need, and note which files that has read."""
        self._run_ninja()
        if self._steps.with_tests:
            test_targets = self._project.list_test_targets()
            if test_targets:
                self._run_ninja(*test_targets)
        self._record_inputs()

    def _run_ninja(self, *targets: str) -> None:
        command: Argv = [self._project.ninja, f"-j{self._steps.cores}", *targets]
        self._steps.run(
            "build", command, self._project.env, on_output=self._messages.add_ninja_output
        )

    def _record_inputs(self) -> None:
        own_inputs = []
        external_inputs = []
        for file in self._queries.list_inputs():
            if file.is_relative_to(self._folders.work):
                own_inputs.append(str(file))
            else:
                external_inputs.append(str(file))
        ndebug_sources = [str(file) for file in self._queries.list_ndebug_sources()]
        self._state.own_inputs = sorted(own_inputs)
        self._state.external_inputs = stamp_files(external_inputs)
        self._state.ndebug_sources = sorted(ndebug_sources)

    def _save_state(self) -> None:
        self._state.messages = self._messages.merge_with_earlier(
            self._state.messages, self._queries, self._steps.provisioner.launcher
        )
        save_state(self._state, self._folders.work)
