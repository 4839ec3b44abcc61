"""A rerun with Ninja that gives what a fresh build would.

Ninja can be trusted with object files, whose commands and inputs it knows. All else may depend on
what no build file declares, so it is made again:

- after a change in sources alone, the configure step runs again, and so does each generator;
- after any other change, only the objects and unpatched downloads are kept;
- after a change of compiler, of a file outside the project or of the set of headers, nothing is.
"""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.builders.base import BuildOutput, BuildSteps
from manycell.builders.ninja import edits
from manycell.builders.ninja.messages import Messages
from manycell.builders.ninja.queries import NinjaQueries
from manycell.builders.ninja.state import BuildState, save_state, stamp_files, take_state
from manycell.system.files import SCAN_LOCK, remove_path
from manycell.system.keys import compute_key, compute_sha256
from manycell.system.process import Argv
from manycell.workspace import file_kinds

_WITH_OBJECTS = (".gcno", ".dwo", ".pdb", ".ninja_log", ".ninja_deps")
_DOWNLOADED = re.compile(r"/_deps/[^/]+-(src|subbuild)/|/packagecache/")


class NinjaProject(Struct, frozen=True):
    """What differs between CMake and Meson."""

    ninja: Path
    env: Mapping[str, str]
    tools: object
    settings: object
    configure: Callable[[bool], Argv]
    """The command. It is told whether the build's folder is new to the build system."""
    artifacts: Callable[[], list[Path]]
    for_tests: Callable[[], list[str]]
    """Targets that the tests need, beyond `all`."""


def build(project: NinjaProject, steps: BuildSteps) -> BuildOutput:
    copy = steps.copy
    folders = steps.build.folders
    last = take_state(folders.work)
    tools = compute_key(steps.build.tools_key, project.tools)
    settings = compute_key(
        steps.build.key, project.settings, steps.with_tests, folders.describe_git_state()
    )
    with SCAN_LOCK:
        outside = stamp_files(last.outside)
    is_outdated = (last.tools, last.sources, last.outside) != (
        tools,
        copy.edits.earlier_version,
        outside,
    )
    if is_outdated or edits.are_unseen_by_ninja(copy, last.compiled):
        copy.discard_build()
        last = BuildState()
    run = _Rebuild(project, steps, last)
    in_place = last.settings == settings and edits.are_only_in_sources(copy)
    is_current = in_place and last.complete and not copy.edits.names
    in_place = is_current or (in_place and run.can_meet_its_own_files())
    times = {} if is_current else run.note_generated_sources()
    if not in_place and last.tools:
        run.keep_only_objects()
    state = replace(
        last, tools=tools, settings="", sources=copy.mirror.compute_version(), complete=False
    )
    try:
        if not is_current:
            run.step("configuring", project.configure(not in_place))
        state = replace(state, settings=settings)
        if last.tools and not is_current:
            run.renew(times, generators=in_place)
        run.ninja()
        if steps.with_tests and not is_current and (targets := project.for_tests()):
            run.ninja(*targets)
        state = replace(state if is_current else run.examined(state), complete=True)
    finally:
        messages = run.messages.with_earlier(last.messages, run.queries, steps.provisioner.launcher)
        save_state(replace(state, messages=messages), folders.work)
    return BuildOutput(
        project.artifacts(),
        compiled=list(map(Path, state.compiled)),
        with_ndebug=list(map(Path, state.with_ndebug)),
    )


class _Rebuild:
    def __init__(self, project: NinjaProject, steps: BuildSteps, last: BuildState) -> None:
        self._project = project
        self._steps = steps
        self._last = last
        self._folders = steps.build.folders
        self._made = steps.copy.list_build_changes() if last.tools else []
        """What the last build has left, by its name in the cell's folder."""
        self.queries = NinjaQueries(project.ninja, self._folders.build_tree)
        self.messages = Messages()

    def step(self, what: str, command: Argv) -> None:
        keep = self.messages.of_configuring if what == "configuring" else self.messages.of_ninja
        self._steps.run(what, command, self._project.env, on_output=keep)

    def ninja(self, *targets: str) -> None:
        self.step("building", [self._project.ninja, f"-j{self._steps.cores}", *targets])

    def can_meet_its_own_files(self) -> bool:
        """Return whether the build can go on in the folders as it has left them.

        One that writes to its sources may not survive meeting what it wrote, and Ninja knows
        nothing of what an ExternalProject reads.
        """
        for name in self._made:
            if name.startswith("src/") and "/.git/" not in name:
                return False
            if "-stamp/" in name and not _DOWNLOADED.search(name):
                return False
        return not self._steps.copy.has_lost_users_files()

    def note_generated_sources(self) -> dict[Path, tuple[str, int]]:
        """Return the content and the time of each source that the last build wrote."""
        names = (name for name in self._made if file_kinds.is_source(name))
        files = (self._folders.work / name for name in names if not _DOWNLOADED.search(name))
        return {
            file: (compute_sha256(file), file.stat().st_mtime_ns)
            for file in files
            if file.is_file() and not file.is_symlink() and not self._folders.is_users_file(file)
        }

    def keep_only_objects(self) -> None:
        objects = set(self.queries.targets()[0])
        spares_downloads = edits.spare_downloads(self._steps.copy)

        def keeps(path: Path) -> bool:
            if path in objects or path.name.endswith(_WITH_OBJECTS):
                return True
            return spares_downloads and bool(_DOWNLOADED.search(path.as_posix()))

        self._steps.copy.discard_build(keeps)

    def renew(self, times: Mapping[Path, tuple[str, int]], *, generators: bool) -> None:
        """Generators seldom declare all that they read, and a new header can hide an old one."""
        copy = self._steps.copy
        work = self._folders.work
        last = self._last
        objects, generated = self.queries.targets()
        known = {work / name for name in self._made}
        made = {work / name for name in copy.list_build_changes(copy.checkpoint.stamp_areas())}
        new = made.union(generated) - known
        new.update(self._folders.copy / name for name in copy.edits.added)
        included = {os.path.basename(name) for name in (*last.compiled, *last.outside)}
        if any(file_kinds.is_header(file.name) or file.name in included for file in new):
            for file in objects:
                remove_path(file)
        _restore_times(times)
        if again := [file for file in generated if generators and file in known and file.is_file()]:
            for file in again:
                file.unlink()
            # Ahead of the rest, so that what comes out the same causes no compiling.
            self.ninja(*(generated[file] for file in again[:500]))
            _restore_times(times)

    def examined(self, state: BuildState) -> BuildState:
        """With what the build read, inside the cell's folder and outside it."""
        read = self.queries.inputs()
        own = {file for file in read if file.is_relative_to(self._folders.work)}
        return replace(
            state,
            outside=stamp_files(map(str, read - own)),
            compiled=sorted(map(str, own)),
            with_ndebug=sorted(map(str, self.queries.with_ndebug())),
        )


def _restore_times(times: Mapping[Path, tuple[str, int]]) -> None:
    """What was written again just as it was gives no reason to compile anything."""
    for file, (content, time) in times.items():
        if file.is_file() and not file.is_symlink() and compute_sha256(file) == content:
            os.utime(file, ns=(time, time))
