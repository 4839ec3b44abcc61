"""The commands that run a cell or a test again, or that explain a failure."""

import glob
import posixpath
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from manycell.model.options import USUAL_SEED, ClusterOptions, RecordedOptions, TestFilters
from manycell.model.results import CellResult, Run, Stage, Test, TestKey
from manycell.plugin.globs import WHOLE_ID_MARK
from manycell.suites.kinds import KINDS
from manycell.system.process.output import make_printable


def build_run_command(options: RecordedOptions) -> list[str]:
    """Return the words of the command that runs a cell with these options."""
    words = list(options.program)
    words += _spell_option("-c", options.config)
    words += _spell_option("--wheels", options.wheels)
    if options.cell_id:
        words.append(options.cell_id)
    if options.seed != USUAL_SEED:
        words += ["--seed", str(options.seed)]
    words += _spell_option("--device", options.device)
    words += _spell_option("--reports", options.reports)
    if options.offline:
        words.append("--offline")
    if options.strict:
        words.append("--strict")
    if options.build_only:
        words.append("--build-only")
    if options.cluster:
        words += _spell_cluster_options(options.cluster)

    filters = options.filters
    words += _spell_own_filters(filters)
    # The tests come first, where no option can take one for its value.
    pytest_words = [_spell_test_path(name, options.matrix_folder) for name in filters.chosen]
    pytest_words += [*options.pytest_args, *filters.pytest_args]
    if pytest_words:
        words += ["--", *pytest_words]
    return words


def spell_filters(options: RecordedOptions) -> list[str]:
    """Return the words with which a run has left out some of a cell's tests, for people to read."""
    filters = options.filters
    return [*_spell_own_filters(filters), *filters.pytest_args, *filters.chosen]


def _spell_own_filters(filters: TestFilters) -> list[str]:
    words = []
    for suite in filters.suites:
        words += _spell_option("--suite", suite)
    for test_glob in filters.globs:
        words += _spell_option("--test", test_glob)
    return words


def _spell_option(name: str, value: str | None) -> list[str]:
    """Return the words of an option with its value, or none if it has no value."""
    if value is None:
        return []
    if value.startswith("-"):
        return [f"{name}={value}"]
    return [name, value]


def _spell_cluster_options(cluster: ClusterOptions) -> list[str]:
    words = _spell_option("--scheduler", cluster.scheduler)
    words += _spell_option("--tls-ca-file", cluster.tls_ca_file)
    words += _spell_option("--tls-cert", cluster.tls_cert)
    words += _spell_option("--tls-key", cluster.tls_key)
    if cluster.insecure:
        words.append("--insecure")
    return words


def _spell_test_path(name: str, matrix_folder: str) -> str:
    """Return a test's id from the folder in which the run was started, as pytest's users write it.

    That folder may have a file of its own with the name that the id has.
    """
    if matrix_folder == ".":
        return name
    return posixpath.join(matrix_folder, name)


def spell_path(path: Path | str | None) -> str | None:
    """Return a path as text that JSON can hold, even if its name is not UTF-8."""
    if path is None:
        return None
    return make_printable(str(path))


def point_commands_at(run: Run, reports: str | None) -> Run:
    """Return a run whose reports show commands with this value of `--reports`."""
    results = []
    for result in run.cells:
        if result.rerun and result.options.reports != reports:
            result = replace(result, options=replace(result.options, reports=reports))
        results.append(result)
    return replace(run, cells=results)


class CellCommands:
    """Builds the commands for the failures of one cell."""

    def __init__(self, result: CellResult) -> None:
        self._result = result
        self._kind_by_suite = {stage.suite: stage.kind for stage in result.stages}
        self._pytest_suites = {
            suite
            for suite, kind in self._kind_by_suite.items()
            if kind in KINDS and KINDS[kind].is_pytest
        }

    def build_stage_rerun(self, stage: Stage) -> list[str]:
        """Return the command that repeats the failure of a stage."""
        return build_run_command(self._get_options(stage))

    def build_test_rerun(self, test: Test) -> list[str]:
        """Return the command that runs only this test, with the options that it had."""
        options = replace(self._get_options(test), filters=self._select_alone(test))
        # The kind is not known if the run was killed during the suite.
        if self._kind_by_suite.get(test.suite) and test.suite not in self._pytest_suites:
            options = replace(options, pytest_args=())
        if test.outcome_alone:
            # A disagreement needs the other cells too.
            options = replace(options, cell_id="")
        return build_run_command(options)

    def build_explain(self, test: Test) -> list[str]:
        """Return the command that looks for the cause of this test's failure."""
        options = self._result.options
        words = ["manycell", "explain", *_spell_option("-c", options.config), self._result.id]
        words += _spell_option("--test", self._make_exact_glob(test))
        words += _spell_option("--reports", options.reports)
        if options.offline:
            words.append("--offline")
        return words

    def _get_options(self, record: Stage | Test) -> RecordedOptions:
        """Return the options that have given a record."""
        options = self._result.options
        if record.options:
            options = replace(record.options, reports=options.reports)
        return replace(options, cell_id=options.cell_id or self._result.id)

    def _select_alone(self, test: Test) -> TestFilters:
        """Return the filters that leave out every other test."""
        suite_only = TestFilters(suites=(test.suite,))
        kind = self._kind_by_suite.get(test.suite, "")
        if test.suite in self._pytest_suites:
            if test.id == ".":
                # The collection as a whole has failed.
                return suite_only
            if self._is_exact_pytest_path(test):
                return replace(suite_only, chosen=(test.id,))
        # These records are not those of tests, but of the suite's own program.
        if kind == "command" and test.id in (test.suite, f"{test.suite} (the command)"):
            return suite_only
        if kind == "make" and test.id == f"{test.suite} (the rules)":
            return replace(suite_only, globs=(glob.escape(test.suite),))
        if kind == "make" and test.id == test.suite and self._is_whole_suite(test):
            return suite_only
        return replace(suite_only, globs=(self._make_exact_glob(test),))

    def _is_whole_suite(self, test: Test) -> bool:
        """Return whether a test is known to be the only one of its suite."""
        if self._result.options.filters.globs:
            return False
        return all(other is test for other in self._result.tests if other.suite == test.suite)

    def _is_exact_pytest_path(self, test: Test) -> bool:
        """Return whether a test's id after `--` is taken for a path, and selects no other test."""
        is_in_module = test.id.partition("::")[0].endswith(".py")
        return is_in_module and not self._has_longer_namesake(test)

    def _make_exact_glob(self, test: Test) -> str:
        """Return a glob for `--test` that matches no other test of the suite."""
        if self._has_longer_namesake(test):
            return glob.escape(test.id) + WHOLE_ID_MARK
        return glob.escape(test.id)

    def _has_longer_namesake(self, test: Test) -> bool:
        """Return whether another test's id starts with this one's, as `a::b` does with `a`."""
        if (test.suite, test.id) in self._id_starts:
            return True
        # The run may have had no such test for the very reason that it has left it out.
        return glob.escape(test.id) + WHOLE_ID_MARK in self._result.options.filters.globs

    @cached_property
    def _id_starts(self) -> set[TestKey]:
        """Each start of a test's id that `--test` or a path after `--` would take for a group."""
        starts = set()
        for test in self._result.tests:
            separators = ("::", "[", "/") if test.suite in self._pytest_suites else ("::",)
            for separator in separators:
                position = test.id.find(separator)
                while position != -1:
                    starts.add((test.suite, test.id[:position]))
                    position = test.id.find(separator, position + 1)
        return starts
