"""A rerun with Ninja that gives what a fresh build would.

Ninja can be trusted with object files, whose commands and inputs it knows. All else may depend on
what no build file declares, so it is made again:

- after a change in sources alone, the configure step runs again, and so does each generator;
- after any other change, only the objects and unpatched downloads are kept;
- after a change of compiler, of a file outside the project or of the set of headers, nothing is.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.build.base import BuildOutput, BuildSteps
from manycell.build.ninja import surroundings
from manycell.build.ninja.messages import Messages
from manycell.build.ninja.queries import NinjaQueries
from manycell.build.ninja.source_copy import SourceCopy
from manycell.build.ninja.workspace import BuildState, Workspace, stamps
from manycell.build.source_paths import SourcePaths
from manycell.system import trees
from manycell.system.files import SCANNING, remove
from manycell.system.keys import digest
from manycell.system.process import Argv


class NinjaProject(Struct, frozen=True):
    """What differs between CMake and Meson."""

    ninja: Path
    env: Mapping[str, str]
    tools: object
    settings: object
    configure: Callable[[SourcePaths, bool], Argv]
    """The command. It is told whether the build's folder is new to the build system."""
    artifacts: Callable[[], list[Path]]
    for_tests: Callable[[], list[str]]
    """Targets that the tests need, beyond `all`."""


def build(project: NinjaProject, steps: BuildSteps) -> BuildOutput:
    folders = steps.build.folders
    space, top, exclude = Workspace(folders), folders.to_copy, steps.build.settings.exclude
    last = space.take_state()
    with SCANNING:
        copy, outside = SourceCopy(top, exclude, last.around.copied), stamps(last.outside)
    tools = digest(steps.build.tools_key, project.tools)
    settings = digest(steps.build.key, project.settings, steps.with_tests, copy.git_state)
    changed = copy.differing(last.sources, space.paths(last.around.levels).copy)
    spoilt = space.tidy(last)
    in_place = (
        last.settings == settings and not spoilt and copy.only_sources_in(changed, last.sources)
    )
    is_current = in_place and last.complete and not changed
    # A build that writes to its sources may not survive meeting what it wrote.
    in_place = is_current or (in_place and not last.wrote_sources and not last.has_inner_builds)
    unread = changed if in_place else copy.entries
    around = surroundings.of([copy.entries[name] for name in unread], top)
    around = around | last.around if in_place else around
    is_outdated = (last.tools, last.around, last.outside) != (tools, around, outside)
    if is_outdated or (changed and copy.embeds_files()):
        space.empty()
        copy = copy if around == last.around else SourceCopy(top, exclude, around.copied)
        last, in_place, is_current = BuildState(), False, False
    paths = space.paths(around.levels)
    run = _Rebuild(project, replace(steps, sources=paths), space, last)
    times = {} if is_current else space.generated(last, paths)
    if not in_place:
        kept = last.own_files(paths).union(run.queries.targets()[0] if last.made else ())
        space.keep_only(last, kept, spoilt, downloads=copy.downloads_hold(changed))
        changed = copy.differing(dict.fromkeys([*copy.entries, *last.sources], "?"), paths.copy)
    copy.update(changed, paths.copy)
    around.link(top, paths.copy, afresh=not in_place)
    state = replace(last, tools=tools, settings="", around=around, sources=copy.signatures)
    state, before = replace(state, complete=False), space.survey("src")
    try:
        if not is_current:
            run.step("configuring", project.configure(paths, not in_place))
        state = replace(state, settings=settings)
        if last.made and not is_current:
            run.renew(times, generators=in_place)
        run.ninja()
        if steps.with_tests and not is_current and (targets := project.for_tests()):
            run.ninja(*targets)
        state = replace(state if is_current else run.examined(state, paths), complete=True)
    finally:
        wrote = space.survey("src") != before or (in_place and last.wrote_sources)
        messages = run.messages.with_earlier(last.messages, run.queries, steps.provisioner.launcher)
        space.save(replace(state, wrote_sources=wrote, messages=messages))
    compiled, with_ndebug = list(map(Path, state.compiled)), list(map(Path, state.with_ndebug))
    return BuildOutput(project.artifacts(), None, paths, compiled, with_ndebug)


class _Rebuild:
    def __init__(
        self, project: NinjaProject, steps: BuildSteps, space: Workspace, last: BuildState
    ) -> None:
        self._project, self._steps, self._space, self._last = project, steps, space, last
        self._folders = steps.build.folders
        self.queries, self.messages = NinjaQueries(project.ninja, self._folders.tree), Messages()

    def step(self, what: str, command: Argv) -> None:
        keep = self.messages.of_configuring if what == "configuring" else self.messages.of_ninja
        self._steps.run(what, command, self._project.env, on_output=keep)

    def ninja(self, *targets: str) -> None:
        self.step("building", [self._project.ninja, f"-j{self._steps.cores}", *targets])

    def renew(self, times: Mapping[Path, tuple[str, int]], *, generators: bool) -> None:
        """Generators seldom declare all that they read, and a new header can hide an old one."""
        work, last = self._folders.work, self._last
        objects, generated = self.queries.targets()
        known = {work / name for name in last.made}
        new = {*(work / name for name in self._space.survey("src", "build")), *generated} - known
        included = {os.path.basename(name) for name in (*last.compiled, *last.outside)}
        if any(trees.is_header(file.name) or file.name in included for file in new):
            for file in objects:
                remove(file)
        self._space.restore(times)
        if again := [file for file in generated if generators and file in known and file.is_file()]:
            for file in again:
                file.unlink()
            # Ahead of the rest, so that what comes out the same causes no compiling.
            self.ninja(*(generated[file] for file in again[:500]))
            self._space.restore(times)

    def examined(self, state: BuildState, paths: SourcePaths) -> BuildState:
        """With what the build read, inside the project and outside it."""
        read, work = self.queries.inputs(), self._folders.work.resolve()
        own = [file for file in read if file.is_relative_to(self._folders.work)]
        # A link in the copy leads to a file that was not copied.
        inside = {file for file in own if file.resolve().is_relative_to(work)}
        return replace(
            state,
            outside=stamps(map(str, read - inside)),
            compiled=sorted(str(paths.original(file)) for file in own),
            with_ndebug=sorted(str(paths.original(file)) for file in self.queries.with_ndebug()),
        )
