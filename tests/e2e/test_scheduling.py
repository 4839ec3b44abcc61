"""How cells share the machine: benchmarks run alone, and a port is used in turns."""

import sys

import pytest
from harness import Project, eventually
from snippets import TWO_CELLS


def test_benchmarks_have_the_machine_to_themselves(tmp_path):
    test = """
        import os, time
        def test_{0}(cell{1}):
            start = time.time()
            time.sleep(0.4){2}
            with open(os.environ["SPANS"], "a") as file:
                print("{0}", start, time.time(), file=file)
        """
    files = {
        "a/test_a.py": test.format("work", "", ""),
        "b/test_b.py": test.format("time", ", benchmark", "; benchmark.pedantic(int)"),
    }
    matrix = "matrix: {n: [1, 2, 3]}\nsuites: {b: {path: b, kind: benchmark}, a: a}"
    matrix += f"\nenv: {{SPANS: {tmp_path}/spans}}"
    assert Project(tmp_path / "project", matrix, files).run("-j3").code == 0
    spans = [
        (kind, float(a), float(b))
        for kind, a, b in map(str.split, (tmp_path / "spans").read_text().splitlines())
    ]
    overlaps = [
        (x[0], y[0]) for x in spans for y in spans if x != y and x[1] < y[2] and y[1] < x[2]
    ]
    assert set(overlaps) == {("work", "work")}


def test_a_cell_that_waits_for_another_run_holds_up_no_benchmark(tmp_path):
    test = f"def test_a(benchmark, cell):\n    benchmark.pedantic(int)\n    open('{tmp_path}/' + cell.axes['n'], 'w').close()"
    project = Project(
        tmp_path, "matrix: {n: [a, b]}\nsuites: {s: {kind: benchmark}}", {"test_a.py": test}
    )
    holder = project.start(
        "exec", "n=b", "--", "sh", "-c", "touch held; until [ -e a ]; do sleep 0.1; done"
    )
    eventually((tmp_path / "held").exists)
    assert project.finish(project.start("run"), timeout=90).code == 0
    assert project.finish(holder, timeout=60).code == 0


@pytest.mark.parametrize("is_exclusive", [False, True])
def test_cells_that_need_one_port_take_turns(tmp_path, unused_port, is_exclusive):
    server = f"""
        import os, socket, time
        print(os.environ["MANYCELL_ID"], file=open("{tmp_path}/starts", "a"))
        os.mkdir("started")
        with socket.create_server(("127.0.0.1", {unused_port})):
            time.sleep(2)
        """
    suites = f"suites: {{a: {{command: [{sys.executable}, server.py], exclusive: {is_exclusive}}}}}"
    ran = Project(tmp_path / "project", TWO_CELLS + suites, {"server.py": server}).run(
        "-j2", "--fail-fast"
    )
    assert (ran.code, len((tmp_path / "starts").read_text().split())) == (
        0,
        2 if is_exclusive else 3,
    ), ran
    for cell in ran.cells.values():
        assert (
            [stage["name"] for stage in cell["stages"]].count("test:a") == len(cell["tests"]) == 1
        )
