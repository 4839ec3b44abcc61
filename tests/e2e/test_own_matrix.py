"""The project's own kernels and matrix, through nox, as the README describes."""

import shutil
import sys

import pytest
from harness import REPOSITORY, Project

pytestmark = [
    pytest.mark.bits32,
    pytest.mark.cuda,
    pytest.mark.qemu,
    pytest.mark.wine,
    pytest.mark.xdist_group("own"),
    pytest.mark.timeout(1500),
]
NOX = (sys.executable, "-m", "nox")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("own")
    for folder in ("kernels", "suites"):
        Project.copy_of(folder, root / folder)
    shutil.copy(REPOSITORY / "matrix.yaml", root)
    return Project(
        root, files={"noxfile.py": "import manycell.sessions\nmanycell.sessions.register()"}
    )


def nox(project, *arguments):
    return project.finish(project.start(*arguments, program=NOX))


@pytest.fixture(scope="module")
def whole(project):
    return nox(project)


def test_every_cell_is_accounted_for(whole, junit_schema):
    by_status = {}
    for name, cell in whole.cells.items():
        by_status.setdefault(cell["status"], set()).add(name)
        assert bool(cell["reason"]) == (cell["status"] != "passed")
    with_cuda = {"linux-64-gcc-cuda12.9", "linux-64-gcc-cuda13.0", "linux-64-clang-cuda12.9"}
    on_gpu = with_cuda & by_status["passed"]
    assert by_status == {
        "passed": {
            *("linux-32-gcc", "linux-64-gcc", "linux-64-clang"),
            *("windows-64-mingw", "linux-32-gcc-arm", *on_gpu),
            *("windows-32-mingw", "windows-32-clang-cl", "windows-64-clang-cl"),
            *(f"linux-64-gcc-{ending}" for ending in ("aarch64", "s390x", "nehalem", "9-py3.13")),
            *(f"linux-64-gcc-{end}" for end in ("asan-ubsan", "glibc2.28-py3.14t")),
            "linux-64-gcc-cuda12.9-emulated",
        },
        "partial": {"windows-64-clang-cl-cuda12.9"} | with_cuda - on_gpu,
        "built": {"macos-64-clang"},
        "skipped": {name for name in whole.cells if "msvc" in name},
    }, whole
    assert whole.code == 0
    for file in whole.reports.rglob("junit.xml"):
        junit_schema.validate(file)


@pytest.mark.parametrize(
    ("name", "runtime", "facts", "said"),
    [
        ("linux-32-gcc", "native", (32, 32, 32, 96, True), "32-bit, little-endian, gcc"),
        (
            "linux-64-gcc-9-py3.13",
            "native",
            (64, 64, 32, 128, True),
            "64-bit, little-endian, gcc-9",
        ),
        ("windows-32-mingw", "wine", (32, 32, 16, 96, True), "32-bit, little-endian, mingw"),
        ("windows-32-clang-cl", "wine", (32, 32, 16, 64, True), "32-bit, little-endian, clang-cl"),
        ("windows-64-mingw", "wine", (64, 32, 16, 128, True), "64-bit, little-endian, mingw"),
        ("linux-64-gcc-s390x", "qemu", (64, 64, 32, 128, False), "64-bit, big-endian, gcc"),
        ("linux-64-gcc-aarch64", "qemu", (64, 64, 32, 128, False), "64-bit, little-endian, gcc"),
        ("linux-32-gcc-arm", "qemu", (32, 32, 32, 64, False), "32-bit, little-endian, gcc"),
        ("macos-64-clang", None, (64, 64, 32, 64, True), None),
    ],
)
def test_the_built_code_reports_its_platform(whole, name, runtime, facts, said):
    cell = whole.cells[name]
    keys = ("pointer_bits", "long_bits", "wchar_bits", "long_double_bits", "char_signed")
    assert (cell["runtime"], tuple(cell["facts"][key] for key in keys)) == (runtime, facts)
    assert said is None or whole.tests(name)["platform"]["output"].startswith(said)
    figure = "instructions" if runtime == "qemu" else "median_seconds"
    assert bool(cell["benchmarks"]) == bool(runtime)
    assert all(benchmark[figure] for benchmark in cell["benchmarks"])


def test_each_linux_and_windows_cell_but_msvc_runs_pytest_and_ctest(whole):
    for name, cell in whole.cells.items():
        if "msvc" in name:
            assert "`compiler: clang-cl`" in cell["reason"]
        elif "macos" not in name:
            suites = {test["suite"] for test in cell["tests"] if test["outcome"] == "passed"}
            assert suites >= {"correctness", "native"}, name


def test_the_sanitized_cell_is_instrumented_and_times_nothing(whole):
    cell = whole.cells["linux-64-gcc-asan-ubsan"]
    assert (cell["facts"]["sanitizers"], cell["benchmarks"]) == (["asan", "ubsan"], [])


def test_the_emulated_cell_runs_every_gpu_test_and_times_nothing(whole):
    cell = whole.cells["linux-64-gcc-cuda12.9-emulated"]
    outcomes = [
        test["outcome"] for test in cell["tests"] if "cuda" in test["id"] or "gpu" in test["id"]
    ]
    assert (outcomes, cell["benchmarks"]) == (["passed"] * 13, [])
    assert cell["tools"]["gpu"].startswith("emulated")


def test_binaries_are_described(whole):
    def library(cell, name):
        return next(
            binary for binary in whole.cells[cell]["binaries"] if binary["name"].startswith(name)
        )

    elf = library("linux-64-gcc", "libkern.so")
    mac = library("macos-64-clang", "libkern.")
    assert (elf["soname"], elf["version"], elf["dependencies"]) == (
        "libkern.so.1",
        "1.0.0",
        ["libc.so.6"],
    )
    assert (mac["arch"], mac["version"], mac["soname"].rpartition("/")[2]) == (
        "arm",
        "1.0.0",
        "libkern.1.dylib",
    )
    assert (elf["minimum_os"][:8], mac["minimum_os"][:6]) == ("glibc 2.", "macOS ")
    assert library("windows-32-mingw", "libkern.")["exports"] == elf["exports"]
    assert set(elf["exports"]) <= set(mac["exports"])
    for cell, name in (
        ("linux-64-gcc-cuda12.9", "libkern_cuda"),
        ("linux-64-gcc-cuda13.0", "libkern_cuda"),
        ("windows-64-clang-cl-cuda12.9", "kern_cuda.dll"),
    ):
        assert library(cell, name)["sm_targets"] == [
            "compute_75",
            "compute_90",
            "sm_75",
            "sm_90",
        ]
        assert whole.outcomes(cell)["test_the_runtime_is_the_cells"] == "passed"


def test_a_bug_at_32_bits_fails_just_those_cells(project, whole):
    project.edit("kernels/src/threefry.c", "out[0] = left;", "out[0] = (size_t)left;")
    ran = nox(
        project,
        "-s",
        "matrix",
        "--",
        "arch=x86,cuda=none,cpu=default,python=default,sanitizer=none,os=linux,os=windows",
        "--suite",
        "native",
    )
    project.edit("kernels/src/threefry.c", "(size_t)left", "left")
    failed = {name for name, status in ran.statuses.items() if status == "failed"}
    assert failed == {"linux-32-gcc", "windows-32-mingw", "windows-32-clang-cl"}
    assert ran.findings == "fails exactly where pointers are 32 bits"
    assert "rerun: nox -s matrix -- linux-32-gcc --suite native" in ran.out
    assert ran.code == 1


def test_several_cell_sessions_are_one_run(project, whole):
    ran = nox(project, "-s", "cell(linux-32-gcc)", "cell(linux-64-gcc)", "--", "--suite", "native")
    assert (ran.code, list(ran.cells)) == (0, ["linux-32-gcc", "linux-64-gcc"])
    assert list(nox(project, "-t", "s390x", "--", "--build-only").statuses.items()) == [
        ("linux-64-gcc-s390x", "built")
    ]
