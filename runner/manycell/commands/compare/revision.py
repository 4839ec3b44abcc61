"""A checkout of the project at another revision. The user's repository is only read."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from manycell.config.file import Matrix
from manycell.pipeline.plan import Plan, ensure_work_root
from manycell.pipeline.planner import take_snapshot
from manycell.system.errors import UsageError
from manycell.system.folders import ensure_folder
from manycell.system.keys import compute_key
from manycell.system.process import Launcher, environment, query_program
from manycell.workspace.root import ProjectScanner

REVISION_FOLDER = "revision"
"""The folder in the work folder that has the clone."""


class OldVersion:
    """The project as it was at a git revision, in a clone inside the project's work folder."""

    def __init__(
        self, revision: str, matrix: Matrix, plans: Sequence[Plan], launcher: Launcher
    ) -> None:
        """Check out the revision, unless the last comparison has left the same checkout."""
        repository = _find_repository(matrix.folder)
        commit = _resolve_revision(revision, matrix.folder)
        # No commit has the ignored files that the matrix asks for, so both versions get today's.
        included_files = _list_included_files(plans, repository)

        def fill_folder(folder: Path) -> None:
            _clone_commit(repository, commit, folder, launcher)
            _link_files(included_files, repository, folder / repository.name)

        revision_folder = ensure_work_root(matrix.folder) / REVISION_FOLDER
        key = compute_key(commit, repository.name, included_files)
        clone = ensure_folder(revision_folder, key, fill_folder) / repository.name

        self._matrix_file = clone / matrix.path.relative_to(repository)
        # The revision may be older than the matrix file's folder.
        self._matrix_file.parent.mkdir(parents=True, exist_ok=True)

        project_root = Path(plans[0].snapshot.scanned[0])
        if project_root.is_relative_to(repository):
            old_root = clone / project_root.relative_to(repository)
        else:
            old_root = clone
        self._scanner = ProjectScanner(
            self._matrix_file.parent, str(old_root), warn=lambda message: None
        )

    def make_plan(self, plan: Plan) -> Plan:
        """Return the plan of the same cell, with today's settings and the revision's files."""
        snapshot = take_snapshot(self._scanner, plan.settings, self._matrix_file)
        return replace(plan, matrix_file=str(self._matrix_file), snapshot=snapshot)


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
    """Clone a repository under its own name into `parent`, and check out a commit."""

    def run_git(*arguments: str) -> None:
        env = environment.get_basic_variables()
        launcher.check_output("checking out", ["git", *arguments], env=env, cwd=parent)

    run_git("clone", "--quiet", "--shared", "--no-checkout", str(repository), repository.name)
    run_git("-C", repository.name, "checkout", "--quiet", commit)
    run_git("-C", repository.name, "remote", "remove", "origin")


def _link_files(files: Sequence[Path], repository: Path, clone: Path) -> None:
    """Put a link to each of the repository's files at the same place in the clone, if possible."""
    for file in files:
        link = clone / file.relative_to(repository)
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            link.symlink_to(file)
