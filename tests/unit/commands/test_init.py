"""These tests check the matrix file that `manycell init` writes for small sample projects."""

import pytest
from samples import matrix

from manycell.axes.python import PYTHON
from manycell.commands import init
from manycell.commands.invocation import Invocation
from manycell.system.console import Console

PACKAGE = {"setup.py": "", "tests/test_a.py": "def test_a(): pass"}
"""The files of the smallest Python package that has a test."""


def init_matrix(root, files):
    """Create a project, run `manycell init` in it, and return the matrix that it wrote."""
    for name, text in files.items():
        file = root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        # Editors on Windows add a byte order mark and carriage returns, which must do no harm.
        file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    matrix_file = root / "matrix.yaml"
    init.main(Invocation(Console(print, print), matrix_file))
    return matrix(matrix_file.read_text("utf-8"))


def init_settings(root, files):
    """Create a project, run `manycell init` in it, and return the settings of its first cell."""
    new_matrix = init_matrix(root, files)
    return new_matrix.resolve_settings(new_matrix.cells[0])


def test_it_finds_sources_tests_and_their_requirements(tmp_path):
    files = {
        "native/CMakeLists.txt": "add_test(a b)",
        "pkg/tests/unit/test_a.py": "",
        "requirements-test.txt": "",
        "pyproject.toml": "[dependency-groups]\ntest = ['six']",
    }
    settings = init_settings(tmp_path, files)
    assert settings.build.source == "native"
    assert settings.deps == ("six", "-r requirements-test.txt")
    suites = {name: (suite.kind, suite.path) for name, suite in settings.suites.items()}
    assert suites == {"tests": ("pytest", ("pkg/tests",)), "native": ("ctest", ())}


def test_each_cheap_way_to_find_bugs_has_a_cell_and_a_comment(tmp_path):
    files = PACKAGE | {"setup.cfg": "[options]\npython_requires = >=3.10,<3.15"}
    cells = init_matrix(tmp_path, files).cells
    assert {cell.id for cell in cells} == {
        "linux-32-gcc",
        "linux-32-gcc-armhf",
        "linux-64-clang",
        "linux-64-gcc",
        "linux-64-gcc-16",
        "linux-64-gcc-aarch64",
        "linux-64-gcc-asan-ubsan",
        "linux-64-gcc-nehalem",
        "linux-64-gcc-py3.10",
        "linux-64-gcc-py3.14",
        "linux-64-gcc-py3.14t",
        "linux-64-gcc-s390x",
        "windows-64-mingw",
        "windows-64-clang-cl",
    }
    comment_count = (tmp_path / "matrix.yaml").read_text().count("  # ")
    assert comment_count == len(cells)


def test_cells_get_a_python_that_the_package_supports(tmp_path):
    files = PACKAGE | {"pyproject.toml": "[project]\nrequires-python = '>=3.13'"}
    cells = init_matrix(tmp_path, files).cells
    assert {"linux-64-gcc-py3.13", "windows-64-mingw-py3.13"} < {cell.id for cell in cells}
    assert [cell.id for cell in cells if cell.id.endswith("t")] == ["linux-64-gcc-py3.14t"]
    assert [cell.id for cell in cells if not cell[PYTHON]] == ["linux-64-gcc-s390x"]


@pytest.mark.parametrize(
    ("name", "text", "release"),
    [
        ("pyproject.toml", "[project]\ndependencies = ['NumPy>=1.26']", "trixie"),
        ("pyproject.toml", "[project]\ndependencies = ['numpy>=1.21', 'numpydoc>=2']", "bookworm"),
        ("pyproject.toml", "[build-system]\nrequires = ['numpy>=2']", "bookworm"),
        ("setup.cfg", "[options]\ninstall_requires =\n  six\n  numpy >= 2", "trixie"),
        ("setup.py", "setup(install_requires=['six[a]', 'numpy>=2'],\n)", "trixie"),
        ("requirements-test.txt", "numpy>=2; python_version >= '3.13'", "bookworm"),
        ("requirements-test.txt", "numpy==2.2.4  # pinned", "trixie"),
    ],
)
def test_foreign_cells_get_the_debian_whose_numpy_will_do(tmp_path, name, text, release):
    cells = init_matrix(tmp_path, PACKAGE | {name: text}).cells
    usual_cell, cell_32_bit, _mingw_cell, _clang_cl_cell, _s390x_cell, arm_cell, *_ = cells
    assert usual_cell.platform.release == "bookworm"
    assert cell_32_bit.platform.release == release
    assert arm_cell.platform.release == release


@pytest.mark.parametrize(
    ("files", "system", "source", "kind", "options"),
    [
        pytest.param(
            {"CMakeLists.txt": "ADD_CUSTOM_TARGET(test\n ./run.sh)"},
            "cmake",
            ".",
            "make",
            {},
            id="cmake-custom-target",
        ),
        pytest.param(
            {"CMakeLists.txt": "include(CTest)\nif(BUILD_TESTING)\nadd_test(a b)"},
            "cmake",
            ".",
            "ctest",
            {},
            id="ctest-module-turns-tests-on",
        ),
        pytest.param(
            {"CMakeLists.txt": "if (BUILD_TESTING)\ninclude (CTest)\nadd_test(a b)"},
            "cmake",
            ".",
            "ctest",
            {"BUILD_TESTING": "ON"},
            id="ctest-module-comes-too-late",
        ),
        pytest.param(
            {
                "CMakeLists.txt": (
                    'option(X_BUILD_TESTS "Build (all) tests" OFF)\n'
                    'option(X_FUZZ_TESTS "" OFF)\n'
                    'option(X_TESTING "" ON)\n'
                    "add_test(a b)"
                )
            },
            "cmake",
            ".",
            "ctest",
            {"X_BUILD_TESTS": "ON"},
            id="only-ordinary-tests-that-are-off",
        ),
        pytest.param(
            {
                "CMakeLists.txt": 'option(X_TESTS "" OFF)',
                "tests/CMakeLists.txt": "project(x_tests)\ngtest_discover_tests(a)",
                "tests/COPYING": "",
                "tests/gtest/LICENSE": "",
                "tests/gtest/CMakeLists.txt": "project(gtest)",
                "tests/gtest/mock/CMakeLists.txt": 'option(gmock_build_tests "" OFF)',
                ".gitmodules": '[submodule "a"]\n\tpath = lib/bind\n',
                "lib/bind/CMakeLists.txt": 'option(BIND_TEST "" OFF)',
                "lib/bind/tests/test_a.py": "import pytest",
            },
            "cmake",
            ".",
            "ctest",
            {"X_TESTS": "ON"},
            id="vendored-projects-are-ignored",
        ),
        pytest.param(
            {
                "Makefile": "all:",
                "build/cmake/CMakeLists.txt": "project(a)\nif(WITH_TESTS)\ngtest_discover_tests(a)",
            },
            "cmake",
            "build/cmake",
            "ctest",
            {"WITH_TESTS": "ON"},
            id="only-a-subfolder-has-tests",
        ),
        pytest.param(
            {
                "meson.build": "test('a', a)",
                "meson.options": (
                    "option('tests', type: 'feature', value: 'disabled')\n"
                    "option('docs', value: false)"
                ),
            },
            "meson",
            ".",
            "meson",
            {"tests": "enabled"},
            id="meson-feature",
        ),
        pytest.param(
            {
                "CMakeLists.txt": "# add_test(a b)",
                "configure.ac": "AC_ARG_ENABLE(tests, [--enable-tests]) [--without-cython]",
                "Makefile.am": "",
                "t/Makefile.am": "TESTS = a",
            },
            "autotools",
            ".",
            "make",
            {"--enable-tests": "yes", "--without-cython": "yes"},
            id="autotools-has-tests-and-cmake-has-none",
        ),
        pytest.param(
            {"Makefile": "check: a", "setup.py": "", "a.c": ""},
            "command",
            ".",
            "make",
            {},
            id="make-has-tests-and-the-package-has-none",
        ),
        pytest.param(
            {"Makefile": "all: a\ntst: a\n\t./a"},
            "command",
            ".",
            "make",
            {},
            id="unusual-make-target",
        ),
        pytest.param(
            {"Makefile": "all check: a", "tests/test_a.py": "def test_a(): pass"},
            "command",
            ".",
            "make",
            {},
            id="scripts-that-make-runs-get-no-suite",
        ),
    ],
)
def test_it_takes_the_build_that_has_tests_and_turns_them_on(
    tmp_path, files, system, source, kind, options
):
    settings = init_settings(tmp_path, files)
    assert settings.build.system == system
    assert settings.build.source == source
    assert settings.build.options == options
    assert [suite.kind for suite in settings.suites.values()] == [kind]


@pytest.mark.parametrize(
    ("files", "is_pure"),
    [
        ({"setup.py": "setup()"}, True),
        ({"setup.py": "setup(**more)", "a.c": ""}, False),
        ({"pyproject.toml": "[build-system]\n", "data/a.c": ""}, True),
        ({"pyproject.toml": "[build-system]\n[tool.setuptools]\next-modules = []"}, False),
    ],
)
def test_only_a_package_that_has_no_extension_may_be_pure(tmp_path, files, is_pure):
    settings = init_settings(tmp_path, files)
    assert settings.build.allow_pure == is_pure


def test_coverage_limits_and_unittests_own_starter_stay_out(tmp_path):
    files = {
        "pytest.ini": "[pytest]\naddopts = --cov",
        "tests/test_b.py": "def test_main():\n    unittest.main()\n",
    }
    suite = init_settings(tmp_path, PACKAGE | files).suites["tests"]
    assert suite.args == ("--no-cov",)
    assert suite.skip == ("*::test_main",)


def test_tools_are_listed_only_if_they_have_something_to_work_on(tmp_path):
    files = {
        "CMakeLists.txt": "find_package(BISON)\nfind_package(FLEX)\nenable_language(ASM_NASM)",
        "a.y": "",
        "b.asm": "",
    }
    settings = init_settings(tmp_path, files)
    assert settings.build.tools == ("bison", "nasm")
    assert not settings.suites["tests"].enabled


@pytest.mark.parametrize(
    ("files", "extras", "deps"),
    [
        pytest.param(
            {"setup.py": "setup(extras_require={'testing': ['mock']})"},
            ("testing",),
            (),
            id="extra",
        ),
        pytest.param(
            {
                "pyproject.toml": (
                    "[dependency-groups]\n"
                    "base = ['six', 'ruff']\n"
                    "tests = [{include-group = 'base'}, 'idna>=3; os_name == \"nt\"']"
                )
            },
            (),
            ("six", 'idna>=3; os_name == "nt"'),
            id="dependency-groups",
        ),
        pytest.param(
            {
                "tox.ini": (
                    "[testenv]\n"
                    "deps =\n"
                    "  pytest\n"
                    "  py27: mock\n"
                    "  -r{toxinidir}/more.txt\n"
                    "  six # old"
                ),
                "more.txt": "a",
            },
            (),
            ("-r more.txt", "six"),
            id="tox",
        ),
        pytest.param(
            {
                "pyproject.toml": (
                    "[project.optional-dependencies]\n"
                    "fast = ['numpy']\n"
                    "[tool.cibuildwheel]\n"
                    "test-requires = 'pytest six'\n"
                    "test-extras = ['fast']"
                ),
                "tests/test_b.py": "import numpy",
            },
            ("fast",),
            ("six",),
            id="cibuildwheel",
        ),
        pytest.param(
            {"pytest.ini": "[pytest]\naddopts = --cov=a", "tests/conftest.py": "import yaml, os"},
            (),
            ("pyyaml", "pytest-cov"),
            id="undeclared",
        ),
        pytest.param(
            {"pyproject.toml": "not = [toml", "tox.ini": "nor ini"},
            (),
            (),
            id="malformed-files",
        ),
    ],
)
def test_it_reads_what_the_tests_need(tmp_path, files, extras, deps):
    settings = init_settings(tmp_path, PACKAGE | files)
    assert settings.build.extras == extras
    assert settings.deps == deps


def test_a_package_in_a_subfolder(tmp_path):
    files = {f"python/{name}": text for name, text in PACKAGE.items()}
    files["python/requirements-test.txt"] = "six"
    settings = init_settings(tmp_path, files)
    assert settings.build.system == "python"
    assert settings.build.source == "python"
    assert settings.deps == ("-r python/requirements-test.txt",)


def test_a_value_of_the_wrong_type_is_passed_over(tmp_path):
    pyproject = "[dependency-groups]\ntest = 3\n[tool.cibuildwheel]\ntest-requires = 3"
    settings = init_settings(tmp_path, PACKAGE | {"pyproject.toml": pyproject})
    assert settings.deps == ()


def test_a_folder_named_configure_is_no_script(tmp_path):
    settings = init_settings(tmp_path, {"Makefile": "all:", "a.c": "", "configure/notes.txt": ""})
    assert not settings.build.command


@pytest.mark.parametrize(
    ("makefile", "args"),
    [
        ("check: t\n\t./t\ntest: t\n\t./t", ()),
        ("test: t.c\n\t/usr/bin/gcc -o test t.c\nruntest: test\n\t./test", ("runtest",)),
        ("check:\n\t./scripts/lint.sh\ntest: t\n\t@cd t && X=1 ./run", ("test",)),
        ("check:\n\tcppcheck .\nT = out/t\ntest: unit-test\nunit-test: ; -$(T) -v", ("test",)),
        ("tests: $(T)\nrun-unit-tests:\n\tfor t in $(T); do \\\n $$t; done", ("run-unit-tests",)),
        ("check:\n\t$(MAKE) -C tests\ntest:\n\t$(MAKE) -C tests run", ("test",)),
        ("check:\n\t$(MAKE) -C tests\nmemcheck:\n\tvalgrind ./t", ()),
        ("test:\n\t./test_dist\ntest-quick:\n\t./quick", ()),
        ("test:\n\t./distances\ntest-quick:\n\t./quick", ()),
        ("include a.mk\ntest:\n\t$(RUN) all\ntest-quick:\n\t./quick", ()),
        ("A = $(A) $(A) $(A) $(A)\ncheck: check\n\t$(A)", ()),
    ],
)
def test_it_names_the_make_target_that_runs_the_tests(tmp_path, makefile, args):
    suite = init_settings(tmp_path, {"Makefile": makefile, "t.c": ""}).suites["native"]
    assert (suite.kind, suite.args) == ("make", args)


@pytest.mark.parametrize(
    ("calls", "programs"),
    [
        ("add_executable(speed a.cc main.cc)\nadd_executable(tool main.cc)", ["speed"]),
        ('add_executable(speed "")\ntarget_sources(speed PRIVATE ${SOME_DIR}/b.cc)', ["speed"]),
        ("add_library(parts)\ntarget_sources(parts PRIVATE a.cc)\nmy_benchmark(b)", ["b"]),
        ("add_executable(a a.cc)\nset_target_properties(a PROPERTIES OUTPUT_NAME x-a)", ["x-a"]),
        ("set(S main.cc)\nlist(APPEND S b.cc)\nadd_executable(all-of-it ${S})", ["all-of-it"]),
        (
            "file(GLOB ALL *.cc)\nforeach(F IN LISTS ALL)\nget_filename_component(N ${F} NAME_WE)\n"
            "add_executable(bm_${N} ${F})\nendforeach()",
            ["bm_a", "bm_b"],
        ),
    ],
)
def test_benchmark_programs_get_a_suite_and_their_option(tmp_path, calls, programs):
    options = ["X_BUILD_BENCHMARKS", "X_USE_SYSTEM_BENCHMARK"]
    files = {
        "CMakeLists.txt": "".join(f'option({name} "" OFF)\n' for name in options),
        "bench/CMakeLists.txt": calls,
        "bench/a.cc": "BENCHMARK(BM_sum)->Arg(8);",
        "bench/b.cc": 'TEST_CASE("b") { BENCHMARK("sum") { return sum(); }; }',
        "bench/main.cc": "// BENCHMARK(none)",
    }
    settings = init_settings(tmp_path, files)
    suites = {name: (suite.kind, *suite.command) for name, suite in settings.suites.items()}
    assert suites == {name: ("benchmark", name) for name in programs}
    assert settings.build.options == {"X_BUILD_BENCHMARKS": "ON"}


def test_benchmarks_are_built_only_in_the_cells_that_can_get_their_framework(tmp_path):
    files = {
        "meson.build": "b = dependency('benchmark')\nexecutable('speed', ['a.cc'], dependencies: b)",
        "meson.options": "option('benchmarks', type: 'boolean', value: false)",
        "a.cc": "#include <benchmark/benchmark.h>\nBENCHMARK(BM_sum);",
    }
    new_matrix = init_matrix(tmp_path, files)
    found = {}
    for cell in new_matrix.cells:
        settings = new_matrix.resolve_settings(cell)
        suite = settings.suites["speed"]
        found[cell.id] = (suite.enabled, settings.build.options, settings.native_deps.conda)
    assert found["linux-64-gcc-nehalem"] == (True, {"benchmarks": "true"}, ("benchmark",))
    assert found["linux-64-gcc"] == found["linux-64-gcc-nehalem"]
    assert found["linux-64-gcc-s390x"] == found["linux-64-gcc-musl"] == (False, {}, ())
