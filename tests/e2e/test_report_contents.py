"""What a real run records for its report."""

import pytest
from harness import CMAKE, Project

from manycell.report.folder import ReportFolder

SOURCE = "int answer(void) { return 42; }\nint handle(void *p) { return (int)p; }\n"
SETUP = (
    "from setuptools import *\nsetup(name='demo', ext_modules=[Extension('d', ['demo.c', 'b.c'])])"
)
BUILDS = {
    "CMakeLists.txt": CMAKE + "target_sources(demo PRIVATE b.c)",
    "meson.build": "project('demo', 'c')\nshared_library('demo', 'demo.c', 'b.c')",
    "Makefile": "libdemo.so: demo.o b.o\n\t$(CC) -shared $^ -o $@",
    "setup.py": SETUP,
}


@pytest.mark.parametrize("file", BUILDS)
def test_warnings_last_through_reruns_until_they_are_mended(tmp_path, file):
    files = {file: BUILDS[file], "demo.c": SOURCE, "b.c": "int b = 1;\n"}
    project = Project(tmp_path, "matrix:", files)

    def warned(*options):
        ran = project.run("--build-only", *options)
        assert ran.code == 0, ran
        return [(each["location"], each["flag"]) for each in ran.cell["warnings"]]

    assert warned() == warned() == [("demo.c:2", "-Wpointer-to-int-cast")]
    project.edit("b.c", "1", "2")
    assert warned("--changed") == [("demo.c:2", "-Wpointer-to-int-cast")]
    project.edit("demo.c", "(int)p", "!p")
    assert warned() == []


@pytest.mark.bits32
def test_a_build_that_breaks_is_a_change_since_a_commit_and_keeps_its_lines(tmp_path):
    files = {"CMakeLists.txt": CMAKE, "demo.c": SOURCE}
    project = Project(tmp_path, "matrix: {bits: [32, 64]}", files).commit()
    commit = project.git("rev-parse", "HEAD").strip()
    results = project.run("--build-only").results
    assert [results[key] for key in ("project", "commit", "dirty")] == ["demo", commit, False]
    assert "only in ` linux-64-gcc `" in (tmp_path / "reports/summary.md").read_text()
    project.write({"demo.c": SOURCE + "#include <gone.h>\n"})
    ran = project.run("--build-only")
    assert ran.results["dirty"] and "This platform has no gone.h" in ran.findings, ran
    (tmp_path / "demo.c").unlink()
    project.call("report")
    summary = (tmp_path / "reports/summary.md").read_text()
    assert (
        "` build ` in ` linux-32-gcc, linux-64-gcc `, ` since it passed" in summary
        and commit[:7] in summary
    )
    assert ">    3 | #include <gone.h>" in summary


def test_source_lines_have_no_secret_and_come_only_from_the_project(tmp_path):
    (tmp_path / "outside.c").write_text("private words\n")
    files = {
        "Makefile": "all:\n\t$(CC) -c a.c\n\t@echo '../outside.c:1:1: error: no'; false",
        "a.c": 'char *key = "swordfish-123";\nint handle(void *p) { return (int)p; }\n',
    }
    project = Project(tmp_path / "p", "pass_env: [MY_TOKEN]\nmatrix:", files)
    ran = project.run("--build-only", MY_TOKEN="swordfish-123")
    assert list(ran.results["snippets"]) == ["a.c:2"], ran
    for name in ("results.json", "index.html", "summary.md"):
        text = (ran.reports / name).read_text()
        assert "swordfish" not in text and "private words" not in text


def test_waiting_for_a_core_is_not_work(tmp_path):
    matrix = "matrix: {n: [1, 2, 3]}\nsuites: {slow: {kind: command, command: sleep 2}}"
    ran = Project(tmp_path, matrix, {"CMakeLists.txt": CMAKE, "demo.c": SOURCE}).run("-j2")
    stages = [cell.stages[-1] for cell in ReportFolder(ran.reports).load().cells]
    assert all(stage.seconds >= 2 for stage in stages), ran
    cells = ReportFolder(ran.reports).load().cells
    assert sum(cell.seconds for cell in cells) <= 2 * ran.results["seconds"]
    assert sum(cell.waiting_seconds for cell in cells) > 0.5
