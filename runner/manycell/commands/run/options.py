"""The options of `manycell run`, and the part of them that each cell is given."""

import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from manycell.pipeline.options import CellOptions, split_pytest_args
from manycell.system.errors import UsageError


class RunOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell run`."""

    # Which cells run.
    selectors: tuple[str, ...]
    ci_job: str | None
    last_failed: bool

    # What each cell does.
    suites: tuple[str, ...]
    tests: tuple[str, ...]
    wheels: str | None
    build_only: bool
    changed: bool
    recreate: bool
    offline: bool
    seed: int
    device: str | None

    # Where the cells run, and for how long.
    jobs: int | None
    fail_fast: bool
    scheduler: str | None
    """The address of a Dask scheduler, or None to run the cells on this machine."""
    tls_ca_file: str | None
    tls_cert: str | None
    tls_key: str | None
    insecure: bool

    # What becomes of the results.
    reports: Path | None
    strict: bool
    explain: bool


def build_cell_options(
    options: RunOptions, trailing_args: Sequence[str], matrix_folder: Path
) -> CellOptions:
    """Return the options that each cell is given. `trailing_args` are the words after `--`."""
    pytest_words = split_pytest_args(trailing_args, matrix_folder)
    return CellOptions(
        seed=options.seed,
        suites=options.suites,
        pytest_args=pytest_words.options,
        chosen=pytest_words.tests,
        tests=options.tests,
        wheels=_resolve_wheels_folder(options, matrix_folder),
        build_only=options.build_only,
        changed=options.changed,
        offline=options.offline,
        recreate_before=time.time() if options.recreate else 0,
        device=options.device,
    )


def _resolve_wheels_folder(options: RunOptions, matrix_folder: Path) -> str | None:
    """Check the folder of `--wheels` and return it, relative to the matrix's if it lies inside."""
    if options.wheels is None:
        return None
    folder = Path(options.wheels).resolve()
    if not any(folder.glob("*.whl")):
        raise UsageError(
            f"--wheels {options.wheels}: there is no .whl file in {folder}. Name their folder."
        )
    if folder.is_relative_to(matrix_folder):
        return str(folder.relative_to(matrix_folder))
    if options.scheduler:
        raise UsageError(
            f"--wheels {options.wheels}: workers get only {matrix_folder}. Move the wheels into it."
        )
    return str(folder)
