"""The project at another revision. The user's repository is only read."""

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


class OldVersion:
    def __init__(
        self, revision: str, matrix: Matrix, plans: Sequence[Plan], launcher: Launcher
    ) -> None:
        top, commit = _find_commit(revision, matrix.folder)
        # No commit has the ignored files that the matrix asks for, so both versions get today's.
        included = {
            Path(plan.snapshot.top, name) for plan in plans for name in plan.snapshot.included
        }
        lent = sorted(file for file in included if file.is_relative_to(top))

        def check_out(folder: Path) -> None:
            for words in (
                ["clone", "-q", "--shared", "-n", str(top), top.name],
                ["-C", top.name, "checkout", "-q", commit],
                ["-C", top.name, "remote", "remove", "origin"],
            ):
                env = environment.get_basic_variables()
                launcher.check_output("checking out", ["git", *words], env=env, cwd=folder)
            for file in lent:
                link = folder / file.relative_to(top.parent)
                link.parent.mkdir(parents=True, exist_ok=True)
                with suppress(OSError):
                    link.symlink_to(file)

        folder = ensure_work_root(matrix.folder) / "revision"
        clone = ensure_folder(folder, compute_key(commit, top.name, lent), check_out) / top.name
        self._matrix_file = clone / matrix.path.relative_to(top)
        self._matrix_file.parent.mkdir(parents=True, exist_ok=True)
        root = Path(plans[0].snapshot.scanned[0])
        old_root = clone / root.relative_to(top) if root.is_relative_to(top) else clone
        self._scanner = ProjectScanner(
            self._matrix_file.parent, str(old_root), warn=lambda message: None
        )

    def make_plan(self, plan: Plan) -> Plan:
        """Return the plan of the same cell, with today's settings and the revision's files."""
        snapshot = take_snapshot(self._scanner, plan.settings, self._matrix_file)
        return replace(plan, matrix_file=str(self._matrix_file), snapshot=snapshot)


def _find_commit(revision: str, folder: Path) -> tuple[Path, str]:
    """Return the top folder of the repository, and the commit that a revision stands for."""
    top = query_program(["git", "-C", folder, "rev-parse", "--show-toplevel"])
    if not top:
        raise UsageError(
            f"{folder} is in no git repository, so there is no revision to compare with."
        )
    ask = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"]
    commit = query_program(["git", "-C", folder, *ask])
    if not commit:
        raise UsageError(f"git knows no revision '{revision}'. Name a branch, a tag or a commit.")
    return Path(top).resolve(), commit
