"""Tests for finding a project's name and its commit."""

import pytest
from harness import Project

from manycell.workspace import revision
from manycell.workspace.revision import Revision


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
    assert revision.find_project_name(tmp_path) == tmp_path.name
    project = Project(tmp_path, files={file: text})
    assert revision.find_project_name(project.root) == "demo"


def test_a_tree_is_dirty_with_an_edit_or_new_code_and_not_with_artifacts(tmp_path):
    project = Project(tmp_path, files={"a.c": "1"})
    assert revision.read_revision(tmp_path) == Revision(
        commit=None, title="", dirty=False, untracked=""
    )

    commit = project.commit().git("rev-parse", "HEAD").strip()
    project.write({"coverage.xml": "", "untracked/matrix.yaml": ""})
    with_artifacts = revision.read_revision(tmp_path)
    assert with_artifacts.commit == commit
    assert with_artifacts.title == "a state"
    assert with_artifacts.untracked
    assert not with_artifacts.dirty
    assert revision.read_revision(tmp_path / "untracked").commit is None

    project.write({"new/b.h": ""})
    assert revision.read_revision(tmp_path).dirty

    project.commit()
    project.write({"a.c": "2"})
    assert revision.read_revision(tmp_path).dirty
