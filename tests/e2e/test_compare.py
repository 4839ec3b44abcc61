"""`manycell compare`, with real work of a known size."""

import json
import os

import pytest
from harness import CMAKE, Project

SOURCE = """
    #include <unistd.h>
    static unsigned spin(int n) { volatile unsigned x = 1; while (n--) x = x * x + 7; return x | 1; }
    unsigned steady(void) { return spin(100000); }
    unsigned changing(void) { return spin(100001); }
    unsigned waiting(void) { return usleep(2000) + 1; }
    """
TESTS = """
    import pytest
    @pytest.mark.parametrize("name", ["steady", "changing", "waiting"])
    def test_speed(benchmark, cell, name): assert benchmark(getattr(cell.load("demo"), name))
    def test_with_setup(benchmark, cell):
        assert benchmark.pedantic(cell.load("demo").steady, setup=lambda: None, rounds=3)
    """


@pytest.fixture
def project(tmp_path):
    files = {"CMakeLists.txt": CMAKE, "demo.c": SOURCE, "test_speed.py": TESTS}
    return Project(tmp_path, "suites: {speed: {kind: benchmark}}", files).commit()


def compare(project, *arguments):
    ran = project.call("compare", "HEAD", "--json", *arguments)
    result = json.loads(ran.out.splitlines()[-1])
    return (
        ran.code,
        {row["id"].partition("::test_")[2]: row for row in result["comparisons"]},
        result,
    )


def test_a_regression_is_found_and_nothing_else(project):
    project.edit("demo.c", "100001", "130000")
    project.edit("demo.c", "2000", "4000")
    project.write({"test_new.py": "def test_new(benchmark): benchmark(sum, range(9999))"})
    status = project.git("status", "--porcelain")
    code, found, result = compare(project, "--by", "time")
    assert code == 1 and not result["identical"]
    slower = {name: row["clock"] for name, row in found.items() if row["verdict"] == "slower"}
    assert slower == {"speed[changing]": "cpu", "speed[waiting]": "wall"}, result
    assert found["speed[changing]"]["ratio"] == pytest.approx(1.3, rel=0.08)
    assert found["new"]["verdict"] != "slower" and "today's test_new.py" in result["notes"][0]
    assert (project.git("status", "--porcelain"), project.git("worktree", "list").count("\n")) == (
        status,
        1,
    )


def test_todays_test_module_hides_no_slowdown_in_its_own_code(tmp_path):
    tests = """
        import time
        def wait(): time.sleep(0.002)
        def test_own(benchmark): benchmark(wait)
        """
    matrix = "{build: {system: none}, suites: {speed: {kind: benchmark}}}"
    project = Project(tmp_path, matrix, {"test_speed.py": tests}).commit()
    project.edit("test_speed.py", "0.002", "0.008")
    code, found, result = compare(project, "--by", "time", "--threshold", "50", "--strict")
    assert (code, found["own"]["verdict"]) == (3, "inconclusive"), result
    assert "own benchmark it is slower" in found["own"]["why"] and found["own"]["high"] > 2


def test_too_little_time_is_inconclusive_and_counts_then_decide(project):
    project.edit("demo.c", "unsigned steady", "/* A comment. */\n\nunsigned steady")
    code, found, result = compare(project, "--max-seconds", "0.0001", "--by", "time")
    assert result["identical"] == ["linux-64-gcc"]
    assert (code, {row["verdict"] for row in found.values()}) == (0, {"inconclusive"})
    assert compare(project, "--max-seconds", "0.0001", "--by", "time", "--strict")[0] == 3
    code, found, _ = compare(project, "--max-seconds", "0.0001", "--test", "*changing*")
    assert [(row["verdict"], row["by"]) for row in found.values()] == [
        ("unchanged", "instructions")
    ]


def test_under_wine_and_with_a_benchmark_that_crashes(project):
    project.write({"matrix.yaml": "matrix: {os: windows}\nsuites: {speed: {kind: benchmark}}"})
    project.edit(
        "demo.c", "return usleep(2000) + 1", "static int calls; if (++calls > 2) _exit(0); return 1"
    )
    code, found, result = compare(project, "--max-seconds", "0.001", "--by", "time")
    assert (code, sorted(found)) == (1, ["speed[changing]", "speed[steady]", "with_setup"]), result
    assert "waiting" in result["problems"][0]


def test_an_unknown_revision(project):
    ran = project.call("compare", "no-such")
    assert (ran.code, "git knows no revision" in ran.out) == (2, True)


def test_a_benchmarks_child_processes_keep_every_core(tmp_path):
    test = f"""
        import subprocess
        def cores(): assert int(subprocess.check_output("nproc")) == {len(os.sched_getaffinity(0))}
        def test_child(benchmark): benchmark(cores)
        """
    matrix = "build: {system: none}\nsuites: {speed: {kind: benchmark}}"
    project = Project(tmp_path, matrix, {"test_speed.py": test}).commit()
    _, found, result = compare(project, "--max-seconds", "0.5", "--by", "time")
    assert found["child"]["rounds"] > 3 and not result["problems"]


def test_both_versions_work_in_copies_and_get_the_included_data(tmp_path):
    tests = (
        "import os\ndef test_a(benchmark):\n    os.rename('data.bin', 'used')\n    benchmark(int)"
    )
    matrix = "build: {system: none, include: data.bin}\nsuites: {speed: {kind: benchmark}}"
    project = Project(tmp_path / "app", matrix, {"test_a.py": tests, ".gitignore": "*.bin"})
    Project(tmp_path).commit()
    _, found, result = compare(
        project.write({"data.bin": ""}), "--max-seconds", "1", "--by", "time"
    )
    assert (list(found), result["problems"], result["notes"]) == (["a"], [], [])
    assert (project.root / "data.bin").exists()
