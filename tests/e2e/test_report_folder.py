"""What a run keeps, replaces and hides in the reports folder."""

from harness import ANSWER, Project


def test_reports_hide_only_their_own_files_from_git(tmp_path):
    project = Project(tmp_path, "matrix: {os: windows, compiler: msvc}", {"out/mine.txt": ""})
    project.git("init", "-q")
    assert project.run("--reports", "out").code == 3
    assert project.git("status", "--porcelain", "-uall").split() == [
        "??",
        "matrix.yaml",
        "??",
        "out/mine.txt",
    ]


def test_reports_hold_only_the_latest_run_other_cells_logs_and_what_is_not_ours(tmp_path):
    project = Project(tmp_path, "matrix: {n: [1, 2]}", ANSWER)
    project.write(
        {
            "out/notes.txt": "mine",
            "out/cells/linux-64-gcc-n_1/mine": "too",
            "out/index.html": "site",
        }
    )
    project.run("--reports", "out")
    assert (tmp_path / "out/cells/linux-64-gcc-n_1/junit.xml").exists()
    project.run("n=2", "--reports", "out")
    left = sorted(file.name for file in (tmp_path / "out/cells/linux-64-gcc-n_1").iterdir())
    assert left == ["build.log", "environment.log", "mine", "test-tests.log"]
    assert (tmp_path / "out/notes.txt").read_text() == "mine"
    assert (tmp_path / "out/index.html.kept-1").read_text() == "site"
