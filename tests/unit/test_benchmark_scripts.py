"""The scripts in benchmarks/ are rarely run, so these tests keep them in step with the source."""

from importlib import import_module
from pathlib import Path

import pytest

SCRIPTS_FOLDER = Path(__file__).parents[2] / "benchmarks"
SCRIPT_NAMES = sorted(file.stem for file in SCRIPTS_FOLDER.glob("*.py"))


@pytest.fixture(autouse=True)
def scripts_on_path(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS_FOLDER)


@pytest.mark.parametrize("name", SCRIPT_NAMES)
def test_a_script_imports_only_names_that_exist(name):
    import_module(name)
