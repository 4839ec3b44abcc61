"""The options of a run in the form in which its results store them."""

import os
from collections.abc import Iterable
from pathlib import Path

from manycell.commands.invocation import Invocation
from manycell.commands.run.options import RunOptions
from manycell.model.masking import SecretMasker
from manycell.model.options import (
    ClusterOptions,
    RecordedOptions,
    TestFilters,
    separate_pytest_filters,
)
from manycell.pipeline.options import CellOptions
from manycell.report.command_lines import spell_path
from manycell.system.process.output import make_printable


def record_options(
    invocation: Invocation,
    options: RunOptions,
    cell_options: CellOptions,
    matrix_folder: Path,
    masker: SecretMasker,
) -> RecordedOptions:
    """Return the options that all cells of a run have in common, with the secrets masked."""

    def mask_words(words: Iterable[str]) -> tuple[str, ...]:
        return tuple(masker.mask_text(word) for word in words)

    pytest_groups = separate_pytest_filters(cell_options.pytest_args)
    filters = TestFilters(
        suites=cell_options.suites,
        globs=mask_words(cell_options.tests),
        pytest_args=mask_words(pytest_groups.filters),
        chosen=tuple(masker.admit_test_id(name) for name in cell_options.chosen),
    )
    wheels = matrix_folder / cell_options.wheels if cell_options.wheels else None
    # A job's folder is on a machine that is gone by the time someone copies the command.
    reports = None if options.ci_job else options.reports
    return RecordedOptions(
        program=tuple(invocation.run_command),
        config=spell_path(invocation.config),
        matrix_folder=_spell_matrix_folder(matrix_folder),
        reports=spell_path(reports),
        seed=cell_options.seed,
        wheels=spell_path(wheels),
        device=cell_options.device,
        offline=cell_options.offline,
        strict=options.strict,
        build_only=cell_options.build_only,
        cluster=_record_cluster_options(options, masker),
        pytest_args=mask_words(pytest_groups.others),
        filters=filters,
    )


def _spell_matrix_folder(matrix_folder: Path) -> str:
    """Return the way to the matrix file's folder from the folder in which the run was started."""
    try:
        path = Path(os.path.relpath(matrix_folder))
    except ValueError:
        # On Windows, no relative path leads to another drive.
        path = matrix_folder
    return make_printable(path.as_posix())


def _record_cluster_options(options: RunOptions, masker: SecretMasker) -> ClusterOptions | None:
    if not options.scheduler:
        return None
    return ClusterOptions(
        scheduler=masker.mask_text(options.scheduler),
        tls_ca_file=spell_path(options.tls_ca_file),
        tls_cert=spell_path(options.tls_cert),
        tls_key=spell_path(options.tls_key),
        insecure=options.insecure,
    )
