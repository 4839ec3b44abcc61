"""The variables and the address space that a cell's programs get."""

import pytest
from harness import ANSWER, CMAKE, Project
from snippets import ANSWER_UNLESS_LEAKED

pytestmark = pytest.mark.no_cover

LEAKS = {
    "CC": "/no/such/cc",
    "CFLAGS": "-DLEAKED",
    "LDFLAGS": "-lno_such",
    "LD_LIBRARY_PATH": "/leaked",
    "PYTHONPATH": "/leaked",
    "PYTEST_ADDOPTS": "--no-such-option",
    "PYTHONDONTWRITEBYTECODE": "leaked",
}


@pytest.mark.wine
@pytest.mark.parametrize("system", ["linux", "windows"])
def test_the_environment_is_an_allow_list(tmp_path, system):
    test = f"""
        import os, sys, tempfile
        def test_env(cell):
            for name, value in {LEAKS}.items():
                assert value not in os.environ.get(name, "")
            assert os.environ["CUDA_VISIBLE_DEVICES"] == "7"
            assert os.environ["no_proxy"].endswith("example.invalid")
            assert (os.environ["OWN"], os.environ["MANYCELL_AXIS_MY_AXIS"]) == ("3.10 no", "no")
            assert os.environ["MANYCELL_ID"] == cell.id and cell.seed == 666
            assert cell.id in sys.prefix and (os.name == "nt" or cell.id in tempfile.gettempdir())
        """
    matrix = f'matrix: {{os: {system}, my-axis: no}}\nenv: {{OWN: "3.10 {{my-axis}}"}}'
    project = Project(
        tmp_path, matrix, ANSWER | {"demo.c": ANSWER_UNLESS_LEAKED, "tests/test_env.py": test}
    )
    ran = project.run(**LEAKS, CUDA_VISIBLE_DEVICES=7, no_proxy="example.invalid")
    assert ran.outcomes() == {"test_answer": "passed", "test_env": "passed"}, ran


@pytest.mark.wine
@pytest.mark.parametrize("system", ["linux", "windows"])
def test_allocations_are_above_4_gb_unless_switched_off(tmp_path, system):
    source = """
        #include <stdlib.h>
        int low_blocks(void) {
            int low = 0;
            for (size_t size = 1; size < 1 << 22; size += size / 2 + 1)
                for (int i = 0; i < 20; i++) {
                    void *volatile block = malloc(size);
                    low += !((size_t)block >> 32);
                    if (i % 2) free(block);
                }
            return low;
        }
        """
    test = "def test_high(cell): assert cell.load('demo').low_blocks() == 0"
    matrix = f"matrix: {{os: {system}, high: [on, off]}}\nhigh_addresses: '{{high}}'\n"
    # Debian's Python is not position-independent, so its heap is low.
    matrix += "interpreter: /usr/bin/python3" if system == "linux" else ""
    ran = Project(
        tmp_path, matrix, {"CMakeLists.txt": CMAKE, "demo.c": source, "test_a.py": test}
    ).run()
    assert list(ran.statuses.values()) == ["passed", "failed"], ran
