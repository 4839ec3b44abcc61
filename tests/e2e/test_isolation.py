"""What reaches a cell, and what is rebuilt when."""

import os
import subprocess
import zipfile

import pytest
from harness import ANSWER, CMAKE, Project, from_conda

LEAKS = {
    "CC": "/no/such/cc",
    "CFLAGS": "-DLEAKED",
    "LDFLAGS": "-lno_such",
    "LD_LIBRARY_PATH": "/leaked",
    "PYTHONPATH": "/leaked",
    "PYTEST_ADDOPTS": "--no-such-option",
    "PYTHONDONTWRITEBYTECODE": "leaked",
}
FLAGGED = "int answer(void) {\n#ifdef LEAKED\nreturn 0;\n#endif\nreturn 42; }\n"


def built(project):
    return {
        file.name: file.stat().st_mtime_ns
        for file in project.root.glob(".manycell/cells/*/build/**/demo.dir/*.o")
    }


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
    project = Project(tmp_path, matrix, ANSWER | {"demo.c": FLAGGED, "tests/test_env.py": test})
    ran = project.run(**LEAKS, CUDA_VISIBLE_DEVICES=7, no_proxy="example.invalid")
    assert ran.outcomes() == {"test_answer": "passed", "test_env": "passed"}, ran


def test_passed_values_arrive_are_not_recorded_and_do_not_stick(tmp_path):
    test = "import os\ndef test_token():\n    print(os.environ['HF_TOKEN'])\n    assert os.environ['HF_TOKEN'] == ''"
    project = Project(
        tmp_path, "pass_env: [HF_*, CFLAGS]", ANSWER | {"demo.c": FLAGGED, "tests/test_b.py": test}
    )
    ran = project.run(HF_TOKEN="s3cret-value", CFLAGS="-DLEAKED")
    assert ran.outcomes()["test_answer"] == "failed"
    assert ran.tests()["test_token"]["output"] == "[$HF_TOKEN]\n"
    files = [file for file in ran.reports.rglob("*") if file.is_file()]
    assert not [file for file in files if b"s3cret-value" in file.read_bytes()]
    assert project.run(HF_TOKEN="").code == 0


def test_exactly_what_depends_on_a_change_is_redone(tmp_path):
    files = ANSWER | {
        "other.c": "int other;",
        "a.txt": "-r deps/b.txt",
        "deps/b.txt": "six==1.16.0",
    }
    files["CMakeLists.txt"] = CMAKE.replace("demo.c", "demo.c other.c")
    project = Project(
        tmp_path, "matrix: {compiler: gcc}\ndeps: [-r a.txt]\nbuild: {cflags: -DA}", files
    )
    assert project.run().code == 0
    before = built(project)
    marker = tmp_path / ".manycell/cells/linux-64-gcc/venv/marker"
    marker.touch()
    project.edit("other.c", "other", "changed")
    project.edit("matrix.yaml", "cflags: -DA", "cflags: -DA, ldflags: -s")
    assert project.run().code == 0
    assert [name for name, time in built(project).items() if time != before[name]] == ["other.c.o"]
    assert marker.exists()
    before = built(project)
    project.edit("deps/b.txt", "1.16.0", "1.17.0")
    assert "six==1.17.0" in project.run().cell["tools"]["packages"]
    assert built(project) == before
    project.edit("matrix.yaml", "-DA", "-DB")
    project.run()
    assert not set(built(project).values()) & set(before.values())
    marker.touch()
    project.run("--recreate")
    assert not marker.exists()


def test_a_changed_compiler_rebuilds(tmp_path):
    project = Project(
        tmp_path,
        "matrix: {compiler: mine}\ncompilers: {mine: ./my cc}",
        ANSWER | {"demo.c": FLAGGED},
    )
    for options, code in (("", 0), ("-DLEAKED", 1)):
        project.write({"my cc": f'#!/bin/sh\nexec /usr/bin/gcc {options} "$@"\n'})
        (tmp_path / "my cc").chmod(0o755)
        ran = project.run()
        assert (ran.code, ran.cell["id"]) == (code, "linux-64-mine"), ran


def test_one_cells_changes_to_its_packages_reach_no_other(tmp_path):
    test = """
        import iniconfig
        def test_spoils():
            with open(iniconfig.__file__, "r+") as file:
                assert "# spoiled" not in file.read()
                file.write("# spoiled")
        """
    assert Project(tmp_path, "matrix: {n: [1, 2]}", {"test_a.py": test}).run("-j1").code == 0


def test_the_users_flags_come_after_the_build_types(tmp_path):
    source = "int answer(void) {\n#if defined __OPTIMIZE__ || !defined NDEBUG\nreturn 0;\n#endif\nreturn sizeof WORDS + 38; }"
    project = Project(
        tmp_path, """build: {cflags: [-O0, '-DWORDS="a b"']}""", ANSWER | {"demo.c": source}
    )
    assert project.run().code == 0


def test_spaces_accents_and_a_long_path(tmp_path):
    root = tmp_path / "mon été (2) & co"
    root = root / ("x" * (199 - len(str(root))))
    matrix = "matrix: {os: [linux, windows], include: [{bits: 32}]}\nsuites: {a: tests, b: {kind: ctest}}"
    lists = CMAKE + "enable_testing()\nadd_executable(ok ok.c)\nadd_test(ok ok)\n"
    ran = Project(
        root, matrix, ANSWER | {"CMakeLists.txt": lists, "ok.c": "int main() { return 0; }"}
    ).run()
    assert list(ran.statuses.values()) == ["passed"] * 3, ran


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


def test_ccache_is_used_where_present(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ccache").symlink_to(from_conda("ccache") / "bin/ccache")
    project = Project(tmp_path / "project", f"env: {{CCACHE_DIR: '{tmp_path}/kept'}}", ANSWER)
    for _ in range(2):
        assert (
            project.run(
                "--build-only", "--recreate", PATH=f"{tmp_path}/bin:{os.environ['PATH']}"
            ).code
            == 0
        )
    counts = subprocess.check_output(
        [tmp_path / "bin/ccache", "-d", tmp_path / "kept", "--print-stats"], text=True
    )
    assert "direct_cache_hit\t1" in counts


def test_recreate_installs_the_newest_packages_anew(tmp_path):
    def publish(version, value):
        with zipfile.ZipFile(
            tmp_path / f"wheels/manycell_own-{version}-py3-none-any.whl", "w"
        ) as wheel:
            info = f"manycell_own-{version}.dist-info"
            wheel.writestr("own.py", f"VALUE = {value}")
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: manycell_own\nVersion: {version}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{info}/RECORD", "")

    def recreated():
        run = project.run("--recreate", MANYCELL_CACHE=tmp_path / "cache", **index)
        return run.tests()["test_value"]["output"].strip()

    (tmp_path / "wheels").mkdir()
    index = {"UV_FIND_LINKS": (tmp_path / "wheels").as_uri()}
    test = {"test_a.py": "import own\ndef test_value(): print(own.VALUE)"}
    project = Project(tmp_path / "project", "build: {system: none}\ndeps: [manycell_own]", test)
    publish(1, 1)
    assert recreated() == "1"
    next(tmp_path.glob("cache/derived/*/venv/lib/*/*/own.py")).write_text("VALUE = 7")
    assert recreated() == "1"
    publish(1, 22)
    assert recreated() == "22"
    publish(2, 3)
    assert recreated() == "3"
    next(tmp_path.glob("wheels/*-2-*")).unlink()
    assert recreated() == "22"
