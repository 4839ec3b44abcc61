import shlex

import pytest
from msgspec.structs import replace
from samples import cell, run, with_options

from manycell.model.old_options import recover_options
from manycell.model.options import ClusterOptions, RecordedOptions, separate_pytest_filters
from manycell.model.results import Stage, Test
from manycell.pipeline.options import restore_cell_options
from manycell.plugin.globs import covers_id
from manycell.report.command_lines import CellCommands, build_run_command


def suite_of(kind, *test_ids, **options):
    tests = [Test("s", test_id, "failed", 0, "") for test_id in test_ids]
    result = cell("linux-64-gcc", *tests, stages=[Stage("test:s", "failed", 0, kind=kind)])
    return with_options(result, **options)


def rerun(result):
    return shlex.join(CellCommands(result).build_test_rerun(result.tests[0]))


def test_a_tests_command_has_the_runs_options_and_none_of_its_filters():
    result = suite_of(
        "pytest",
        "t.py::a",
        filters={
            "suites": ("s", "z"),
            "globs": ("*",),
            "pytest_args": ("-k", "a"),
            "chosen": ("t.py",),
        },
        seed=1,
        device="0",
        reports="my out",
        offline=True,
        strict=True,
        cluster=ClusterOptions(scheduler="tcp://far:1", insecure=True),
        pytest_args=("-W", "error"),
    )
    common = "manycell run linux-64-gcc --seed 1 --device 0 --reports 'my out' --offline --strict --scheduler tcp://far:1 --insecure"
    assert rerun(result) == f"{common} --suite s -- t.py::a -W error"
    assert shlex.join(build_run_command(result.options)) == (
        f"{common} --suite s --suite z --test '*' -- t.py -W error -k a"
    )


@pytest.mark.parametrize("kind", ["ctest", "meson", "make", "command", "pytest", ""])
def test_a_glob_matches_its_own_test_and_no_other(kind):
    test_ids = ["a", "a::b", "a::b::c", "ab", "x[1]", "x1", "*", "-v", "a/b"]
    result = suite_of(kind, *test_ids)
    for test in result.tests:
        last_word = CellCommands(result).build_test_rerun(test)[-1]
        test_glob = last_word.removeprefix("--test=")
        assert [other for other in test_ids if covers_id(other, [test_glob])] == [test.id]


@pytest.mark.parametrize(
    ("result", "ending"),
    [
        (suite_of("ctest", "s", "other"), "--suite s --test s"),
        (suite_of("command", "s (the command)", "s"), "--suite s"),
        (suite_of("make", "s"), "--suite s"),
        (suite_of("make", "s (the rules)", "s"), "--suite s --test s"),
        (suite_of("ctest", "a", pytest_args=("-Werror",)), "--suite s --test a"),
        (suite_of("ctest", "a", filters={"globs": ("a::$",)}), "--test 'a::$'"),
        (suite_of("pytest", "t.py::a", matrix_folder="sub"), "-- sub/t.py::a"),
        (suite_of("pytest", "t.py::a[x]", "t.py::a[x][y]"), "--test 't.py::a[[]x]::$'"),
    ],
)
def test_the_filter_fits_the_kind_of_record(result, ending):
    assert rerun(result).endswith(ending)


def test_pytests_filters_are_told_from_its_other_options():
    words = [
        "-W",
        "error",
        "-k",
        "a",
        "-xvm",
        "slow",
        "-kb",
        "--deselect=t.py::c",
        "--ignore",
        "old",
        "--lf",
        "-p",
        "no:x",
    ]
    groups = separate_pytest_filters(words)
    assert " ".join(groups.filters) == "-k a -m slow -kb --deselect=t.py::c --ignore old --lf"
    assert " ".join(groups.others) == "-W error -xv -p no:x"


def test_the_options_of_older_results_are_recovered():
    result = cell("linux-64-gcc", Test("s", "tests/t.py::a", "failed", 0, ""))
    command = ["nox", "-s", "matrix", "--", "-c", "m.yaml", "linux-64-gcc", "--seed", "3"]
    selection = ["--suite", "s", "-W", "error", "--ignore", "tests/old.py", "tests"]
    (recovered,) = recover_options(
        run(replace(result, rerun=command, options=RecordedOptions()), selection=selection)
    ).cells
    assert rerun(recovered) == f"{shlex.join(command)} --suite s -- tests/t.py::a -W error"
    assert recovered.options.filters.chosen == ("tests",)


def test_experiments_get_a_masked_secret_back_from_the_environment(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2")
    recorded = RecordedOptions(pytest_args=("--token=[$API_TOKEN]",), device="1")
    options = restore_cell_options(recorded)
    assert (options.pytest_args, options.device) == (("--token=hunter2",), "1")
