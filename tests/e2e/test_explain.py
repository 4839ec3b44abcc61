"""`manycell explain` on planted bugs, and on failures that have no line."""

import json
import sys

import pytest
import yaml
from harness import CMAKE, REPOSITORY, Project

sys.path.append(str(REPOSITORY / "benchmarks"))
import planted

BUGS = yaml.safe_load((REPOSITORY / "benchmarks/planted.yaml").read_text())
BUGS["read-a-header"]["system"] = "autotools"
# tests/unit/explain/traces has many more kinds of bug, as recorded traces.
SAID = {
    "offset-in-a-vector": "`start` is 1705032704 here in add()",
    "pointer-in-long": "a pointer is cut to 32 bits",
    "read-a-header": "`length` is 83886080 here in length_of(), and 5 in",
    "overflow-check-removed": "it passes with -fwrapv",
}


def explain(project, *arguments, **env):
    """The outcome, and the findings that it printed."""
    done = project.call("explain", "--json", *arguments, **env)
    return done, json.loads(done.out[done.out.index("[\n") :] if "[\n" in done.out else "[]")


def contents(root):
    files = (file for file in root.rglob("*") if file.is_file() and "reports" not in file.parts)
    return {file: file.stat().st_mtime_ns for file in files if "locks" not in file.parts}


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
@pytest.mark.parametrize("name", SAID)
@pytest.mark.no_cover
def test_a_planted_bug_is_found(tmp_path, name):
    line = planted.write_small_project(BUGS[name], tmp_path)
    project = Project(tmp_path)
    assert project.run().code == 1
    done, (finding,) = explain(project)
    assert (done.code, planted.judge_location(line, finding["location"])) == (0, "right"), done
    assert SAID[name] in finding["message"]


@pytest.mark.bits32
def test_the_finding_is_in_every_report_and_nothing_else_changes(tmp_path):
    source = """
        long long sum(const int *sizes) {
            long total = sizes[0];
            total += sizes[1]; /* <b>&</b> */
            return total;
        }
    """
    test = """
        from ctypes import *
        def test_sum(cell):
            (function := cell.load("demo").sum).restype = c_longlong
            assert function((c_int * 2)(2**30, 2**30)) == 2**31
    """
    files = {"CMakeLists.txt": CMAKE, "demo.c": source, "test_a.py": test}
    project = Project(tmp_path / "a b", "matrix: {bits: [32, 64]}", files)
    ran = project.run()
    before = contents(project.root)
    assert "next: manycell explain linux-32-gcc --test test_a.py::test_sum" in ran.out
    done = project.call("explain", "linux-32-gcc", "--test", "*_sum", GITHUB_ACTIONS="true")
    said = "`total` is -2147483648 here in sum(), and 2147483648 in linux-64-gcc: long is 32 bits"
    finding = done.results["findings"][0]
    assert (done.code, finding["location"], finding["message"]) == (0, "demo.c:3", said), done
    assert "passes in linux-64-gcc" in finding["evidence"]
    assert not any("-O0" in experiment for experiment in finding["evidence"])
    assert done.results["cells"] == ran.results["cells"] and contents(project.root) == before
    assert "::error file=demo.c,line=3," in done.out and "total += sizes[1];" in done.out
    for shown in (done, project.call("report"), project.call("merge", "reports", "--reports", "m")):
        assert said in shown.out and "total += sizes[1]; /* <b>&</b> */" in "".join(
            shown.junit.itertext()
        )
        assert all(
            said in (shown.reports / name).read_text() for name in ("index.html", "summary.md")
        )
    assert len(list((project.root / "reports/history").iterdir())) == 1
    assert project.call("explain", "linux-64-gcc").code == 3


def test_a_flag_is_bisected_to_its_file_in_one_command_of_a_makefile(tmp_path):
    files = {f"{name}.c": f"int {name}(void) {{ return 1; }}" for name in "abyz"} | {
        "main.c": "int lost(double);\nint main(void) { volatile double big = 1e16; return !lost(big); }",
        "sum.c": "int lost(double big) { return (1 + big) - big == 0; }",
        "Makefile": "t:\n\t$(CC) -O2 -ffast-math *.c -o t\ncheck: t\n\t./t",
    }
    done = Project(tmp_path, "suites: {native: {kind: make}}", files).run("--explain")
    assert done.code == 1 and "passes with -fno-fast-math on sum.c: fast math" in done.out, done


@pytest.mark.bits32
def test_a_disagreement_and_a_hang_are_explained(tmp_path):
    source = """
        int width(void) {
            return sizeof(long);
        }
        int spin(volatile int *once) {
            unsigned long long count = 0;
            unsigned long place = 1;
            for (; count < 1ull << 40; count = place)
                place *= 2 * *once;
            return 1;
        }
    """
    test = """
        import ctypes
        def test_width(cell): cell.agree("width", cell.load("demo").width())
        def test_spin(cell): assert cell.load("demo").spin(ctypes.byref(ctypes.c_int(1)))
    """
    matrix = "matrix: {bits: [64, 32]}\nsuites: {tests: {timeout: 2}}"
    files = {"CMakeLists.txt": CMAKE, "demo.c": source, "test_a.py": test}
    done = Project(tmp_path, matrix, files).run("--explain")
    found = {each["location"]: each["tests"] for each in done.results["findings"][:2]}
    assert found == {"demo.c:2": ["test_a.py::test_width"], "demo.c:8": ["test_a.py::test_spin"]}, (
        done
    )


def test_what_has_no_cause_in_the_code_says_what_was_tried(tmp_path):
    test = f"""
        import pathlib
        def test_once():
            mark = pathlib.Path({str(tmp_path / "mark")!r})
            assert mark.exists() or mark.touch()
        def test_wrong(cell):
            assert cell.load("demo").answer() == 41
    """
    files = {
        "CMakeLists.txt": CMAKE,
        "demo.c": "int answer(void) { return 42; }",
        "test_a.py": test,
    }
    project = Project(tmp_path / "project", "matrix:", files)
    assert project.call("explain").code == 2
    project.run()
    done, (flaky, wrong) = explain(project)
    assert (done.code, flaky["kind"], wrong["kind"]) == (3, "flaky", "unexplained"), done
    assert "still fails with -O0" in wrong["evidence"] and not wrong["location"]
    done, (late,) = explain(project, "--test", "*wrong", "--max-seconds", "0.2")
    assert done.code == 3 and "the time ran out" in str(late) and not project.processes()
    assert [each["kind"] for each in done.results["findings"]] == ["unexplained", "flaky"]


@pytest.mark.wine
def test_a_link_error_is_explained_by_its_line(tmp_path):
    source = "long sysconf(int);\nlong page_size(void) { return sysconf(30); }"
    project = Project(
        tmp_path, "matrix: {os: windows}", {"CMakeLists.txt": CMAKE, "demo.c": source}
    )
    project.run("--build-only")
    done, (finding,) = explain(project)
    assert (done.code, finding["location"]) == (0, "demo.c:2"), done
    assert "passes in linux-64-gcc" in finding["evidence"]


@pytest.mark.bits32
@pytest.mark.no_cover
def test_the_traced_build_has_all_that_the_cells_own_build_has(tmp_path):
    source = """
        #include <stdatomic.h>
        #include <zlib.h>
        static _Atomic long long calls;
        int nested(int);
        long long sum(const int *sizes) {
            long total = sizes[0] + nested(Z_OK) * calls++;
            total += sizes[1];
            return total;
        }
    """
    files = {
        "sum.c": source,
        "only_gcc.c": "int nested(int a) { int inner(void) { return a; } return inner(); }",
        "t.c": """
            long long sum(const int *);
            int main(void) { return sum((int[]){1 << 30, 1 << 30}) < 0; }
        """,
        "Makefile": "t:\n\t$(CC) -fno-tree-pre -fconserve-stack *.c -o t\ncheck: t\n\t./t",
    }
    project = Project(tmp_path, "matrix: {bits: [32, 64]}\nsuites: {s: {kind: make}}", files)
    project.run()
    done, (finding,) = explain(project)
    assert finding["source"] == "total += sizes[1];", done


@pytest.mark.no_cover
def test_cxx_is_traced_in_a_musl_cell(tmp_path):
    source = """
        #include <string>
        #include <sys/socket.h>
        int main() {
            std::string name("abc");
            msghdr header{};
            header.msg_iovlen = (1ull << 32) + name.size();
            return header.msg_iovlen == name.size();
        }
    """
    matrix = "matrix: {include: [{os: linux}, {libc: musl}]}\nsuites: {t: {kind: make}}"
    files = {"Makefile": "t: t.cpp\ncheck: t\n\t./t\n", "t.cpp": source}
    project = Project(tmp_path, matrix, files)
    project.run()
    done, (finding,) = explain(project)
    assert finding["source"].startswith("header.msg_iovlen = "), done


@pytest.mark.qemu
@pytest.mark.no_cover
def test_a_cell_that_takes_another_path_is_not_the_one_to_compare_with(tmp_path):
    source = """
        #include <stdint.h>
        #include <string.h>
        #ifdef __x86_64__
        __attribute__((target("sse4.2"))) uint32_t crc(const char *text) {
            return __builtin_ia32_crc32si(0, *(const uint32_t *)text);
        }
        #else
        static uint32_t crc(const char *text) {
            uint32_t sum;
            memcpy(&sum, text, 4);
            for (int i = 0; i < 32; i++)
                sum = (sum >> 1) ^ (0x82f63b78u & -(sum & 1));
            return sum;
        }
        #endif
        int main(void) { return crc("abcd") != 0xdaaf41f6; }
    """
    matrix = "matrix: {arch: [x86, aarch64, s390x]}\nsuites: {t: {command: [t]}}"
    project = Project(tmp_path, matrix, {"Makefile": "t: t.c\n", "t.c": source})
    project.run()
    done, (finding,) = explain(project)
    assert finding["source"] == "memcpy(&sum, text, 4);", done


@pytest.mark.bits32
@pytest.mark.no_cover
def test_each_test_of_one_problem_gets_its_own_line(tmp_path):
    source = """
        long long first(void) {
            return (long)5000000000;
        }
        long long second(void) {
            return (long)6000000000;
        }
    """
    test = """
        import ctypes, pytest
        @pytest.mark.parametrize("name", ["first", "second"])
        def test_big(cell, name):
            (function := getattr(cell.load("demo"), name)).restype = ctypes.c_longlong
            assert function() > 2**32
    """
    files = {"CMakeLists.txt": CMAKE, "demo.c": source, "test_a.py": test}
    project = Project(tmp_path, "matrix: {bits: [32, 64]}", files)
    assert project.run().out.count("  rerun: ") == 1
    done, findings = explain(project)
    assert {finding["location"]: finding["tests"] for finding in findings} == {
        "demo.c:2": ["test_a.py::test_big[first]"],
        "demo.c:5": ["test_a.py::test_big[second]"],
    }, done
    assert "(for test_a.py::test_big[first])" in (done.reports / "summary.md").read_text()


@pytest.mark.bits32
@pytest.mark.no_cover
def test_a_constant_of_the_module_is_not_blamed_for_a_call(tmp_path):
    source = """
        #include <Python.h>
        static PyObject *width(PyObject *self, PyObject *unused) {
            return PyLong_FromLong(sizeof(long));
        }
        static PyMethodDef methods[] = {{"width", width, METH_NOARGS}, {0}};
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "demo", 0, -1, methods};
        PyMODINIT_FUNC PyInit_demo(void) {
            PyObject *module = PyModule_Create(&definition);
            PyModule_AddIntConstant(module, "MAGIC", 0xFD2FB528);
            return module;
        }
    """
    files = {
        "demo.c": source,
        "setup.py": """
            from setuptools import Extension, setup
            setup(name="demo", ext_modules=[Extension("demo", ["demo.c"])])
        """,
        "test_a.py": """
            import demo
            def test_call(): assert demo.width() == 8
            def test_magic(): assert demo.MAGIC > 0
        """,
    }
    project = Project(tmp_path, "matrix: {bits: [32, 64]}", files)
    project.run()
    done, findings = explain(project)
    assert [finding["location"] for finding in findings] == ["demo.c:3", "demo.c:9"], done


@pytest.mark.bits32
def test_a_project_that_needs_no_libm_only_when_optimised_is_traced(tmp_path):
    source = """
        #include <math.h>
        volatile long side = 100000;
        volatile double four = 4;
        int main(void) {
            long area = side * side;
            return area < 9e9 * (sqrt(four) - 1);
        }
    """
    files = {"Makefile": "t: t.c\n\t$(CC) -O2 -ffast-math t.c -o t\n", "t.c": source}
    project = Project(tmp_path, "matrix: {bits: [32, 64]}\nsuites: {s: {command: [t]}}", files)
    assert "long area = side * side;" in project.run("--explain").out
