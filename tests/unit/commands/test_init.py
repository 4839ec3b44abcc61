import pytest
from samples import matrix

from manycell.axes.python import PYTHON
from manycell.commands import init
from manycell.commands.invocation import Invocation
from manycell.system.console import Console

PACKAGE = {"setup.py": "", "tests/test_a.py": "def test_a(): pass"}


@pytest.fixture
def written(tmp_path):
    def written(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8-sig", newline="\r\n")
        init.main(Invocation(Console(print, print), tmp_path / "matrix.yaml"))
        read = matrix((tmp_path / "matrix.yaml").read_text("utf-8"))
        return read, read.settings(read.cells[0])

    return written


def test_it_finds_sources_tests_and_their_requirements(written):
    files = {
        "native/CMakeLists.txt": "add_test(a b)",
        "pkg/tests/unit/test_a.py": "",
        "requirements-test.txt": "",
        "pyproject.toml": "[dependency-groups]\ntest = ['six']",
    }
    _, settings = written(files)
    assert (settings.build.source, settings.deps) == ("native", ("six", "-r requirements-test.txt"))
    assert {name: (suite.kind, suite.path) for name, suite in settings.suites.items()} == {
        "tests": ("pytest", ("pkg/tests",)),
        "native": ("ctest", ()),
    }


def test_each_cheap_way_to_find_bugs_has_a_cell_and_a_comment(written, tmp_path):
    read, _ = written(PACKAGE | {"setup.cfg": "[options]\npython_requires = >=3.10,<3.15"})
    endings = ["", "-s390x", "-aarch64", "-nehalem", "-16", "-py3.14", "-py3.10"]
    endings += ["-asan-ubsan", "-py3.14t"]
    others = ["linux-32-gcc", "windows-64-mingw", "linux-64-clang"]
    assert {cell.id for cell in read.cells} == {
        *others,
        *(f"linux-64-gcc{each}" for each in endings),
    }
    assert (tmp_path / "matrix.yaml").read_text().count("}  ") == len(read.cells)


def test_cells_get_a_python_that_the_package_supports(written):
    read, _ = written(PACKAGE | {"pyproject.toml": "[project]\nrequires-python = '>=3.13'"})
    assert {"linux-64-gcc-py3.13", "windows-64-mingw-py3.13"} < {cell.id for cell in read.cells}
    assert [cell.id for cell in read.cells if cell.id.endswith("t")] == ["linux-64-gcc-py3.14t"]
    assert [cell.id for cell in read.cells if not cell[PYTHON]] == ["linux-64-gcc-s390x"]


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
def test_foreign_cells_get_the_debian_whose_numpy_will_do(written, name, text, release):
    read, _ = written(PACKAGE | {name: text})
    usual, narrow, _, _, arm, *_ = (cell.platform.release for cell in read.cells)
    assert (usual, narrow, arm) == ("bookworm", release, release)


@pytest.mark.parametrize(
    ("files", "system", "source", "kind", "options"),
    [
        ({"CMakeLists.txt": "ADD_CUSTOM_TARGET(test\n ./run.sh)"}, "cmake", ".", "make", {}),
        (
            {"CMakeLists.txt": "include(CTest)\nif(BUILD_TESTING)\nadd_test(a b)"},
            *("cmake", ".", "ctest", {}),
        ),
        (
            {"CMakeLists.txt": "if (BUILD_TESTING)\ninclude (CTest)\nadd_test(a b)"},
            *("cmake", ".", "ctest", {"BUILD_TESTING": "ON"}),
        ),
        (
            {
                "CMakeLists.txt": 'option(X_BUILD_TESTS "Build (all) tests" OFF)\noption(X_FUZZ_TESTS "" OFF)\noption(X_TESTING "" ON)\nadd_test(a b)'
            },
            *("cmake", ".", "ctest", {"X_BUILD_TESTS": "ON"}),
        ),
        (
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
            *("cmake", ".", "ctest", {"X_TESTS": "ON"}),
        ),
        (
            {
                "Makefile": "all:",
                "build/cmake/CMakeLists.txt": "project(a)\nif(WITH_TESTS)\ngtest_discover_tests(a)",
            },
            *("cmake", "build/cmake", "ctest", {"WITH_TESTS": "ON"}),
        ),
        (
            {
                "meson.build": "test('a', a)",
                "meson.options": "option('tests', type: 'feature', value: 'disabled')\noption('docs', value: false)",
            },
            *("meson", ".", "meson", {"tests": "enabled"}),
        ),
        (
            {
                "CMakeLists.txt": "# add_test(a b)",
                "configure.ac": "AC_ARG_ENABLE(tests, [--enable-tests]) [--without-cython]",
                "Makefile.am": "",
                "t/Makefile.am": "TESTS = a",
            },
            *("autotools", ".", "make", {"--enable-tests": "yes", "--without-cython": "yes"}),
        ),
        ({"Makefile": "check: a", "setup.py": "", "a.c": ""}, "command", ".", "make", {}),
        ({"Makefile": "all: a\ntst: a\n\t./a"}, "command", ".", "make", {}),
        (
            {"Makefile": "all check: a", "tests/test_a.py": "def test_a(): pass"},
            "command",
            ".",
            "make",
            {},
        ),
    ],
)
def test_it_takes_the_build_that_has_tests_and_turns_them_on(
    written, files, system, source, kind, options
):
    _, settings = written(files)
    assert (settings.build.system, settings.build.source, settings.build.options) == (
        system,
        source,
        options,
    )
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
def test_only_a_package_that_has_no_extension_may_be_pure(written, files, is_pure):
    assert written(files)[1].build.allow_pure == is_pure


def test_coverage_limits_and_unittests_own_starter_stay_out(written):
    files = {
        "pytest.ini": "[pytest]\naddopts = --cov",
        "tests/test_b.py": "def test_main():\n    unittest.main()\n",
    }
    suite = written(PACKAGE | files)[1].suites["tests"]
    assert (suite.args, suite.skip) == (("--no-cov",), ("*::test_main",))


def test_tools_are_listed_only_if_they_have_something_to_work_on(written):
    files = {
        "CMakeLists.txt": "find_package(BISON)\nfind_package(FLEX)\nenable_language(ASM_NASM)",
        "a.y": "",
        "b.asm": "",
    }
    _, settings = written(files)
    assert settings.build.tools == ("bison", "nasm") and not settings.suites["tests"].enabled


@pytest.mark.parametrize(
    ("files", "extras", "deps"),
    [
        ({"setup.py": "setup(extras_require={'testing': ['mock']})"}, ("testing",), ()),
        (
            {
                "pyproject.toml": "[dependency-groups]\nbase = ['six', 'ruff']\ntests = [{include-group = 'base'}, 'idna>=3; os_name == \"nt\"']"
            },
            *((), ("six", 'idna>=3; os_name == "nt"')),
        ),
        (
            {
                "tox.ini": "[testenv]\ndeps =\n  pytest\n  py27: mock\n  -r{toxinidir}/more.txt\n  six # old",
                "more.txt": "a",
            },
            (),
            ("-r more.txt", "six"),
        ),
        (
            {
                "pyproject.toml": "[project.optional-dependencies]\nfast = ['numpy']\n[tool.cibuildwheel]\ntest-requires = 'pytest six'\ntest-extras = ['fast']",
                "tests/test_b.py": "import numpy",
            },
            *(("fast",), ("six",)),
        ),
        (
            {"pytest.ini": "[pytest]\naddopts = --cov=a", "tests/conftest.py": "import yaml, os"},
            (),
            ("pyyaml", "pytest-cov"),
        ),
        ({"pyproject.toml": "not = [toml", "tox.ini": "nor ini"}, (), ()),
    ],
)
def test_it_reads_what_the_tests_need(written, files, extras, deps):
    _, settings = written(PACKAGE | files)
    assert (settings.build.extras, settings.deps) == (extras, deps)


def test_a_package_in_a_subfolder(written):
    files = {f"python/{name}": text for name, text in PACKAGE.items()}
    _, settings = written(files | {"python/requirements-test.txt": "six"})
    assert (settings.build.system, settings.build.source) == ("python", "python")
    assert settings.deps == ("-r python/requirements-test.txt",)


def test_a_value_of_the_wrong_type_is_passed_over(written):
    text = "[dependency-groups]\ntest = 3\n[tool.cibuildwheel]\ntest-requires = 3"
    assert written(PACKAGE | {"pyproject.toml": text})[1].deps == ()
