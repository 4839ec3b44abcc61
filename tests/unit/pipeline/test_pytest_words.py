import pytest

from manycell.pipeline.options import split_pytest_args

CONFTEST = """
def pytest_addoption(parser):
    parser.addoption("--data")
    parser.getgroup("own").addoption("--more", action="append")
    parser.addoption("--slow", action="store_true")
"""


@pytest.mark.parametrize(
    ("option", "tests"), [("--data", ()), ("--more", ()), ("--slow", ("tests",))]
)
def test_a_folder_after_a_projects_own_option_is_a_test_only_after_a_flag(tmp_path, option, tests):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/conftest.py").write_text(CONFTEST)
    (tmp_path / "conftest.py").write_text("def broken(")
    assert split_pytest_args([option, str(tmp_path / "tests")], tmp_path).tests == tests
