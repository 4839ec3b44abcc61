"""Each build system, on its example project."""

import pytest
from harness import Project


@pytest.mark.quick
@pytest.mark.wine
@pytest.mark.parametrize("name", ["cmake", "meson", "command", "python"])
def test_the_examples(tmp_path, name):
    project = Project.copy_of(f"examples/{name}", tmp_path).commit()
    ran = project.run()
    assert ran.statuses == {"linux-64-gcc": "passed", "windows-64-mingw": "passed"}, ran
    assert {cell["tools"]["build system"] for cell in ran.cells.values()} == {name}
    assert project.git("status", "--porcelain") == ""
