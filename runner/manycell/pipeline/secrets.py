"""Keeping a cell's secrets out of what it reports, and out of its folder once it has ended."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from manycell.host import machine
from manycell.model.masking import SecretMasker
from manycell.model.secret_values import find_secrets
from manycell.pipeline.plan import Plan, get_work_root
from manycell.pipeline.secret_files import SecretSweep
from manycell.pipeline.unswept import UnsweptFolder
from manycell.system.locks import hold_lock_if_free
from manycell.system.process import call_if_killed

_LOCK_RELEASE_SECONDS = 1
"""How long the system may take to release the locks of a process that it has killed."""


def make_masker(plans: Sequence[Plan], more_pass_env: Iterable[str] = ()) -> SecretMasker:
    """Return a masker of the secrets of some cells of one project."""
    pass_env = set(more_pass_env)
    for plan in plans:
        pass_env.update(plan.settings.pass_env)
    secrets = find_secrets(pass_env, plans[0].matrix_folder)
    return SecretMasker(secrets, _generate_project_paths(plans[0]))


def _generate_project_paths(plan: Plan) -> Iterator[str]:
    """Yield the paths of the user's files and of manycell's folders, with either separator."""
    top = Path(plan.snapshot.users_top or plan.snapshot.top).as_posix()
    folders = [plan.folders.copy, plan.folders.build_tree, machine.get_cache_folder()]
    paths = [f"{folder.as_posix()}/" for folder in folders]
    paths += [f"{top}/{name}" for name in plan.snapshot.files]
    for separator in {"/", os.sep}:
        for path in paths:
            yield path.replace("/", separator)


def plan_sweep(plan: Plan) -> SecretSweep | None:
    """Return the sweep that rids a cell's folder of its secrets, or None if it has none."""
    masker = make_masker([plan])
    # A part of the folder's own path would be in every file.
    own_path = os.fsencode(plan.work)
    spellings = [text for text in masker.variable_by_spelling if text not in own_path]
    if not spellings:
        return None
    return SecretSweep(
        work=plan.work,
        build_tree=plan.folders.build_tree,
        copy=plan.folders.copy,
        users_top=Path(plan.snapshot.top),
        spellings=spellings,
        piece_finder=masker.piece_finder,
    )


@contextmanager
def sweep_secrets_afterwards(plan: Plan, lock_file: Path) -> Iterator[None]:
    """Delete the cell's files that hold a secret when a `with` block ends, or manycell is killed.

    The caller holds `lock_file`, the lock of the cell's folder, for the length of the block.
    """
    unswept = UnsweptFolder(get_work_root(plan.matrix_folder), plan.work, lock_file)
    unswept.delete_if_marked()
    sweep = plan_sweep(plan)
    if not sweep:
        yield
        return
    unswept.mark()
    with call_if_killed(partial(_sweep_after_kill, sweep, unswept)):
        try:
            yield
        finally:
            sweep.delete_files()
            unswept.unmark()


def _sweep_after_kill(sweep: SecretSweep, unswept: UnsweptFolder) -> None:
    # Another command that has the lock by now deletes the folder itself.
    with hold_lock_if_free(unswept.lock_file, _LOCK_RELEASE_SECONDS) as is_held:
        if is_held and unswept.is_marked:
            sweep.delete_files()
            unswept.unmark()
