import pytest
from samples import plan_in, write

from manycell.system.errors import UsageError


@pytest.mark.parametrize(
    ("files", "matrix", "system", "source"),
    [
        ({"CMakeLists.txt": ""}, "{}", "cmake", "."),
        ({"CMakeLists.txt": ""}, "build: {command: ./make.sh}", "command", "."),
        ({"lib/meson.build": "project('lib')"}, "{}", "meson", "lib"),
        ({"a/configure.ac": "", "b/configure.ac": ""}, "{}", "none", "."),
    ],
)
def test_the_build_system_and_its_folder_are_detected(tmp_path, files, matrix, system, source):
    warnings = []
    build = plan_in(write(tmp_path, files), matrix, warnings.append).settings.build
    assert (build.system, build.source) == (system, source)
    assert any("nothing is built" in warning for warning in warnings) == (system == "none")


@pytest.mark.parametrize(
    ("files", "matrix", "fortran"),
    [
        ({"a.F90": ""}, "{}", True),
        ({}, "build: {fflags: -O1}", True),
        ({"a.f": ""}, "build: {fortran: false}", False),
        ({"a.c": ""}, "{}", False),
    ],
)
def test_fortran_is_detected(tmp_path, files, matrix, fortran):
    assert plan_in(write(tmp_path, files), matrix).settings.build.fortran is fortran


@pytest.mark.parametrize(
    ("matrix", "asserts"),
    [
        ("suites: {a: {command: check}}", True),
        ("suites: {a: {kind: ctest}}", True),
        ("suites: {a: tests}", None),
        ("suites: {a: {command: check}}\nbuild: {type: release}", None),
        ("suites: {a: {command: check}}\nbuild: {asserts: false}", False),
        ("suites: {a: {command: check}}\nbuild: {system: python}", None),
    ],
)
def test_asserts_are_on_by_default_only_for_native_tests(tmp_path, matrix, asserts):
    assert plan_in(tmp_path, matrix).settings.build.asserts is asserts


@pytest.mark.parametrize(("settings", "path"), [("", ("tests",)), ("testpaths = checks", ())])
def test_the_default_suite_leaves_pytests_testpaths_alone(tmp_path, settings, path):
    write(tmp_path, {"tests/test_a.py": "", "pytest.ini": f"[pytest]\n{settings}"})
    assert plan_in(tmp_path).settings.suites["tests"].path == path


def test_an_unknown_suite_is_refused(tmp_path):
    with pytest.raises(UsageError, match="--suite tets: these cells have no such suite"):
        plan_in(tmp_path, suites=("tests", "tets"))


@pytest.mark.parametrize("setting", ["count: true", "limits: {a: {max_seconds: 2e-6}}"])
def test_only_a_benchmark_suite_can_measure(tmp_path, setting):
    with pytest.raises(UsageError, match="Give it `kind: benchmark`"):
        plan_in(tmp_path, f"suites: {{speed: {{command: bench, {setting}}}}}")
