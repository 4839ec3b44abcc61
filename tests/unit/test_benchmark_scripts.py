"""The scripts in benchmarks/ are rarely run, so these tests keep them in step with the source."""

from importlib import import_module
from pathlib import Path

import pytest

from manycell.commands.compare.revision import BaseCommit
from manycell.commands.planning import plan_selected_cells
from manycell.config.file import load_matrix
from manycell.pipeline.options import CellOptions
from manycell.platforms.platform import REFERENCE_HOST
from manycell.system.console import Console
from manycell.system.process import Launcher

SCRIPTS_FOLDER = Path(__file__).parents[2] / "benchmarks"
SCRIPT_NAMES = sorted(file.stem for file in SCRIPTS_FOLDER.glob("*.py"))


@pytest.fixture(autouse=True)
def scripts_on_path(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS_FOLDER)


@pytest.mark.parametrize("name", SCRIPT_NAMES)
def test_a_script_imports_only_names_that_exist(name):
    import_module(name)


def test_alarms_looks_for_the_old_build_where_compare_makes_it(tmp_path):
    alarms = import_module("alarms")
    alarms.write_project(tmp_path)
    matrix = load_matrix(tmp_path / "matrix.yaml", REFERENCE_HOST)
    plans = plan_selected_cells(matrix, [], CellOptions(), Console(print, print))

    revision = BaseCommit("HEAD", matrix, plans, Launcher())
    (version,) = revision.list_versions(plans[0], own_benchmarks=False)
    assert [plan.id for plan in plans] == list(alarms.TESTS_BY_CELL)
    assert version.make_plan(plans[0]).work == alarms.get_old_cell_folder(tmp_path, plans[0].id)
