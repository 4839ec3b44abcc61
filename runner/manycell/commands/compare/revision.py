"""A checkout of the project at another revision. The user's repository is only read."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.commands.compare import benchmark_files
from manycell.config.file import Matrix
from manycell.pipeline.plan import Plan, ensure_work_root
from manycell.pipeline.planner import take_snapshot
from manycell.system.errors import UsageError
from manycell.system.files import remove_path
from manycell.system.folders import ensure_folder
from manycell.system.keys import compute_key, compute_sha256
from manycell.system.process import Launcher, environment, query_program, read_raw_output
from manycell.system.words import abbreviate_list
from manycell.workspace.root import ProjectScanner

REVISION_FOLDER = "revision"
"""The folder in the work folder that has the clones."""
_MOST_FILE_NAMES = 3
_SUBMODULE_ENTRY = re.compile(r"160000 commit (?P<commit>\w+)\t(?P<path>.+)", re.DOTALL)


class BaseCommit:
    """A commit of the project, which can be checked out with some of today's files in it."""

    def __init__(
        self, revision: str, matrix: Matrix, plans: Sequence[Plan], launcher: Launcher
    ) -> None:
        self.repository = _find_repository(matrix.folder)
        self.commit = _resolve_revision(revision, matrix.folder)
        self._matrix = matrix
        self._launcher = launcher
        # No commit has the ignored files that the matrix asks for, so both versions get today's.
        self._included_files = _list_included_files(plans, self.repository)
        self._pure_clone = self.check_out("own", [])

    def check_out(self, name: str, todays_files: Sequence[Path]) -> Path:
        """Return a clone in the work folder. That of the last comparison stays if it is equal."""
        repository = self.repository

        def fill_folder(folder: Path) -> None:
            _clone_commit(repository, self.commit, folder, self._launcher)
            _copy_files(todays_files, repository, folder / repository.name)
            _link_files(self._included_files, repository, folder / repository.name)

        hashes = [(file, compute_sha256(file)) for file in todays_files]
        key = compute_key(self.commit, repository.name, self._included_files, hashes)
        folder = ensure_work_root(self._matrix.folder) / REVISION_FOLDER / name
        return ensure_folder(folder, key, fill_folder) / repository.name

    def list_versions(self, plan: Plan, *, own_benchmarks: bool) -> list["OldVersion"]:
        """Return the old versions to compare a cell with.

        Today's benchmarks come first, since a changed benchmark is no change of the code. A new
        program may need today's build scripts too. The last has only the revision's own files.
        """
        if own_benchmarks:
            return [OldVersion(self, "own")]
        benchmarks = self._select_changed(benchmark_files.list_benchmark_files(plan))
        if not benchmarks:
            return [OldVersion(self, "own")]
        replaces_files = any(self._find_old_file(file).exists() for file in benchmarks)
        versions = [OldVersion(self, "benchmarks", benchmarks, replaces_files)]
        scripts = self._select_changed(benchmark_files.list_build_scripts(plan) - set(benchmarks))
        if scripts and any(suite.command for suite in plan.suites.values()):
            versions.append(
                OldVersion(self, "scripts", [*scripts, *benchmarks], replaces_files=True)
            )
        return [*versions, OldVersion(self, "own", is_fallback=True)]

    def _select_changed(self, files: Iterable[Path]) -> list[Path]:
        """Return those of the working tree's files that the commit lacks, or has otherwise."""
        changed = []
        for file in sorted(files):
            if not file.is_relative_to(self.repository) or file in self._included_files:
                continue
            old_file = self._find_old_file(file)
            if not old_file.is_file() or not filecmp.cmp(file, old_file, shallow=False):
                changed.append(file)
        return changed

    def _find_old_file(self, file: Path) -> Path:
        return self._pure_clone / file.relative_to(self.repository)


class OldVersion(Struct, frozen=True):
    """The project as it was at a revision, except for some files."""

    revision: BaseCommit
    folder_name: str
    todays_files: Sequence[Path] = ()
    replaces_files: bool = False
    """Whether those take the place of files of the revision, which may hold code to measure."""
    is_fallback: bool = False
    """Whether this has the revision's own benchmarks only because today's do not work there."""

    @property
    def description(self) -> str:
        """What this version is, for a line of progress."""
        if self.todays_files:
            return f"the revision with today's {self._list_file_names()}"
        return "the revision"

    @property
    def remark(self) -> str:
        """What a reader of the verdicts must know about this version, if anything."""
        if self.todays_files:
            return f"the revision has today's {self._list_file_names()}"
        if self.is_fallback:
            return "the revision has its own benchmarks, since it cannot run today's"
        return ""

    def _list_file_names(self) -> str:
        repository = self.revision.repository
        names = [file.relative_to(repository).as_posix() for file in self.todays_files]
        return abbreviate_list(names, _MOST_FILE_NAMES)

    def make_plan(self, plan: Plan) -> Plan:
        """Return the plan of the same cell, with today's settings and this version's files."""
        repository = self.revision.repository
        clone = self.revision.check_out(self.folder_name, self.todays_files)
        matrix_file = clone / Path(plan.matrix_file).relative_to(repository)
        # The revision may be older than the matrix file's folder.
        matrix_file.parent.mkdir(parents=True, exist_ok=True)

        project_root = Path(plan.snapshot.scanned[0])
        old_root = clone
        if project_root.is_relative_to(repository):
            old_root = clone / project_root.relative_to(repository)
        scanner = ProjectScanner(matrix_file.parent, str(old_root), warn=lambda message: None)
        snapshot = take_snapshot(scanner, plan.settings, matrix_file)
        return replace(plan, matrix_file=str(matrix_file), snapshot=snapshot)


def _find_repository(folder: Path) -> Path:
    """Return the top folder of the git repository that a folder is in."""
    top_folder = query_program(["git", "-C", folder, "rev-parse", "--show-toplevel"])
    if not top_folder:
        raise UsageError(
            f"{folder} is in no git repository, so there is no revision to compare with."
        )
    return Path(top_folder).resolve()


def _resolve_revision(revision: str, folder: Path) -> str:
    """Return the hash of the commit that a revision stands for in a folder's repository."""
    arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"]
    commit = query_program(["git", "-C", folder, *arguments])
    if not commit:
        raise UsageError(f"git knows no revision '{revision}'. Name a branch, a tag or a commit.")
    return commit


def _list_included_files(plans: Sequence[Plan], repository: Path) -> list[Path]:
    """Return the files in the repository's folder that git ignores and the matrix asks for."""
    files = set()
    for plan in plans:
        for name in plan.snapshot.included:
            files.add(Path(plan.snapshot.top, name))
    return sorted(file for file in files if file.is_relative_to(repository))


def _clone_commit(repository: Path, commit: str, parent: Path, launcher: Launcher) -> None:
    """Clone a repository under its own name into `parent`, and check out a commit.

    Its submodules come from those of the working tree.
    """

    def run_git(*arguments: str) -> None:
        env = environment.get_basic_variables()
        launcher.check_output("checking out", ["git", *arguments], env=env, cwd=parent)

    run_git("clone", "--quiet", "--shared", "--no-checkout", str(repository), repository.name)
    run_git("-C", repository.name, "checkout", "--quiet", commit)
    run_git("-C", repository.name, "remote", "remove", "origin")

    listing = read_raw_output(["git", "-C", repository, "ls-tree", "-r", "-z", commit]) or b""
    for entry in os.fsdecode(listing).split("\0"):
        submodule = _SUBMODULE_ENTRY.fullmatch(entry)
        if submodule and _has_commit(repository / submodule["path"], submodule["commit"]):
            place = parent / repository.name / submodule["path"]
            _clone_commit(
                repository / submodule["path"], submodule["commit"], place.parent, launcher
            )


def _has_commit(submodule: Path, commit: str) -> bool:
    """Return whether the working tree has checked a submodule out, and has fetched a commit."""
    if not (submodule / ".git").exists():
        return False
    return query_program(["git", "-C", submodule, "cat-file", "-t", commit]) == "commit"


def _copy_files(files: Sequence[Path], repository: Path, clone: Path) -> None:
    """Copy some of the repository's files to the same places in the clone."""
    for file in files:
        name = file.relative_to(repository)
        # The commit may have a link on the way, through which a user's file would be written.
        for part in [*reversed(name.parents[:-1]), name]:
            if (clone / part).is_symlink() or part == name or (clone / part).is_file():
                remove_path(clone / part)
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, clone / name)


def _link_files(files: Sequence[Path], repository: Path, clone: Path) -> None:
    """Put a link to each of the repository's files at the same place in the clone, if possible."""
    for file in files:
        link = clone / file.relative_to(repository)
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            link.symlink_to(file)
