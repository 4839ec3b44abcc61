import pytest
from harness import Project

from manycell.workspace import revision


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pyproject.toml", '[tool.x]\nname = "no"\n[project]\nversion = "1"\nname = "demo"'),
        ("CMakeLists.txt", "# project(no)\nPROJECT( demo C)"),
        ("CMakeLists.txt", "\ufeffproject(demo)\r\n"),
        ("meson.build", "project(\n  'demo', 'c')"),
        ("configure.ac", "AC_INIT([demo], [1])"),
    ],
)
def test_the_name_is_the_one_that_the_build_declares(tmp_path, file, text):
    assert revision.project_name(tmp_path) == tmp_path.name
    assert revision.project_name(Project(tmp_path, files={file: text}).root) == "demo"


def test_a_tree_is_dirty_with_an_edit_or_new_code_and_not_with_artifacts(tmp_path):
    project = Project(tmp_path, files={"a.c": "1"})
    assert revision.of(tmp_path) == (None, "", False, "")
    commit = project.commit().git("rev-parse", "HEAD").strip()
    project.write({"coverage.xml": "", "untracked/matrix.yaml": ""})
    assert revision.of(tmp_path).untracked and revision.of(tmp_path)[:3] == (
        commit,
        "a state",
        False,
    )
    assert revision.of(tmp_path / "untracked").commit is None
    assert revision.of(project.write({"new/b.h": ""}).root).dirty
    assert revision.of(project.commit().write({"a.c": "2"}).root).dirty
