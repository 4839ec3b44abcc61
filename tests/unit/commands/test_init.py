from samples import matrix

from manycell.commands import init
from manycell.commands.invocation import Invocation
from manycell.system.console import Console


def test_it_finds_sources_tests_and_their_requirements(tmp_path):
    files = {
        "native/CMakeLists.txt": "add_test(a b)",
        "pkg/tests/unit/test_a.py": "",
        "requirements-test.txt": "",
    }
    for name, text in (files | {"pyproject.toml": "[dependency-groups]\ntest = ['six']"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    init.main(Invocation(Console(print, print), tmp_path / "matrix.yaml"))
    text = (tmp_path / "matrix.yaml").read_text()
    read = matrix(text)
    settings = read.settings(read.cells[0])
    assert (settings.build.source, settings.deps) == ("native", ("six", "-r requirements-test.txt"))
    assert {name: (suite.kind, suite.path) for name, suite in settings.suites.items()} == {
        "tests": ("pytest", ("pkg/tests",)),
        "native": ("ctest", ()),
    }
    assert len(text.splitlines()) < 10
