"""This module finds a project's Python tests, and works out the settings that they need."""

import re
from pathlib import PurePosixPath

from msgspec import Struct
from packaging.requirements import Requirement

from manycell.commands.init import requirements
from manycell.commands.init.project_files import ProjectFiles
from manycell.pipeline.planner import has_testpaths
from manycell.platforms.platform import DEFAULT_PYTHON

_TEST_FOLDER_NAMES = (*requirements.TEST_NAMES, "suites")
# This matches "test_a.py", "a_test.py", "test.py" and "tests.py", in any folder.
_TEST_FILE = r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$"
# This matches "def test_a" and "class ParserTest".
_DEFINES_TEST = re.compile(r"(?m)^\s*(async )?def test|^class .*Test")
_USES_PYTEST_OR_MANYCELL = re.compile(r"MANYCELL_|cell\.load|\bpytest\b")
# This matches a function `test_main` that calls `unittest.main()` within its first lines.
_STARTS_UNITTEST = re.compile(
    r"(?m)^def test_main\(.*\n(\s.*\n){0,5}?\s+.*(unittest\.main|run_unittest)\("
)
_TOP_LEVEL_IMPORT = re.compile(r"(?m)^(?:import|from) (\w+)")

_PYTEST_CONFIG_FILE = r"^(pytest\.ini|\.?pytest\.toml|setup\.cfg|pyproject\.toml|tox\.ini)$"
# This matches a whole section such as [pytest], [tool:pytest] or [tool.pytest.ini_options].
_PYTEST_CONFIG_SECTION = re.compile(r"(?ms)^\[(?:tool[.:])?pytest.*?(?=^\[|\Z)")

# This matches a package that projects list beside their tests' needs: "ruff", "types-pyyaml".
_DEVELOPMENT_TOOL = re.compile(
    r"(ruff|mypy|flake8|black|isort|pylint|pyright|pre-commit|sphinx|furo|mkdocs|twine|build|tox"
    r"|nox|cibuildwheel|towncrier|codecov|coveralls|bandit|pycodestyle|pyflakes|types|pip-tools|uv)"
    r"(-.*)?"
)
_REQUIREMENTS_BY_MODULE = {
    "cffi": "cffi",
    "dateutil": "python-dateutil",
    "freezegun": "freezegun",
    "hypothesis": "hypothesis",
    "mock": "mock",
    "numpy": "numpy",
    "objgraph": "objgraph",
    "pkg_resources": "setuptools<81",
    "psutil": "psutil",
    "pytz": "pytz",
    "scipy": "scipy",
    "setuptools": "setuptools",
    "six": "six",
    "typing_extensions": "typing_extensions",
    "yaml": "pyyaml",
}
"""The modules that tests often import although the project does not declare them anywhere."""
_USAGE_PATTERNS_BY_PLUGIN = {
    "pytest-cov": r"--(no-)?cov\b|-p\W+pytest_cov",
    "pytest-timeout": r"--timeout\b|mark\.timeout",
    "pytest-asyncio": r"asyncio_mode|mark\.asyncio",
    "pytest-mock": r"def test\w*\([^)]*\bmocker\b",
}
"""For each pytest plugin, a regular expression for its options, markers or fixtures."""


class PythonTests(Struct, frozen=True):
    """The settings with which a matrix file runs a project's Python tests."""

    suite_settings: dict[str, list[str]]
    extras: list[str]
    """The extras of the project's package that the tests need."""
    deps: list[str]
    """The requirements of the tests that do not come with the package or its extras."""
    known_requirements: list[str]
    """Every requirement line that was found, of the package and of its tests."""

    def excludes_version(self, package_name: str, version: str) -> bool:
        """Return whether a known requirement rules out a version of a package."""
        for line in self.known_requirements:
            if requirements.parse_package_name(line) != package_name:
                continue
            requirement = Requirement(line)
            marker = requirement.marker
            if marker and not marker.evaluate({"python_version": DEFAULT_PYTHON}):
                continue
            if version not in requirement.specifier:
                return True
        return False


def detect_python_tests(
    files: ProjectFiles, package_folder: str | None, *, has_native_tests: bool
) -> PythonTests | None:
    """Return the settings for a project's Python tests, or None if it has none.

    `package_folder` is the folder of the Python package that the cells build, if they build one.
    """
    test_paths = find_test_paths(files)
    if not test_paths:
        return None
    test_code = _read_test_code(files, test_paths)

    package_files = files
    declared_lines = requirements.read_test_requirements(files)
    if package_folder is not None and package_folder != ".":
        package_files = ProjectFiles(files.root / package_folder)
        declared_lines = _read_nested_requirements(package_files, package_folder) or declared_lines
    extras = requirements.choose_test_extras(package_files)

    if package_folder is None:
        # No package will be installed, so what it would have brought along goes into `deps`.
        declared_lines += requirements.read_pyproject_dependencies(files, extras)
        extras = []
        # A C project's own scripts often have the names of tests, and its build system runs them.
        is_meant_for_pytest = declared_lines or _USES_PYTEST_OR_MANYCELL.search(test_code)
        if has_native_tests and not is_meant_for_pytest:
            return None

    installed_lines = _list_installed_requirements(files, declared_lines, package_files, extras)
    undeclared_lines = _find_undeclared_requirements(files, test_code, installed_lines)
    known_lines = installed_lines + requirements.read_setuptools_dependencies(package_files)
    return PythonTests(
        suite_settings=_choose_suite_settings(files, test_paths, test_code),
        extras=extras,
        deps=_select_deps(declared_lines + undeclared_lines),
        known_requirements=[_strip_comment(line) for line in known_lines],
    )


def find_test_paths(files: ProjectFiles) -> list[str]:
    """Return the outermost folders that are named for tests, and the test files outside them."""
    paths = set()
    for name in files.find_names(_TEST_FILE):
        file = PurePosixPath(name)
        test_folder = _find_outermost_test_folder(file)
        # In a folder, pytest collects only test_*.py and *_test.py.
        is_collected_with_folder = file.name not in ("test.py", "tests.py")
        if test_folder and is_collected_with_folder:
            paths.add(test_folder)
        elif _DEFINES_TEST.search(files.read_file(name)):
            # A file without tests is a script, which would do its work while pytest imports it.
            paths.add(name)
    folder_prefixes = tuple(f"{path}/" for path in paths)
    return sorted(path for path in paths if not path.startswith(folder_prefixes))


def _find_outermost_test_folder(file: PurePosixPath) -> str | None:
    for folder in reversed(file.parents):
        if folder.name in _TEST_FOLDER_NAMES:
            return str(folder)
    return None


def _read_test_code(files: ProjectFiles, test_paths: list[str]) -> str:
    """Return the joined text of the Python files in `test_paths`, and of every conftest.py."""
    folder_prefixes = tuple(f"{path}/" for path in test_paths)
    texts = []
    for name in files.find_names(r"\.py$"):
        if name in test_paths or name.startswith(folder_prefixes) or name.endswith("conftest.py"):
            texts.append(files.read_file(name))
    return "\n".join(texts)


def _read_nested_requirements(package_files: ProjectFiles, package_folder: str) -> list[str]:
    """Return the test requirements of a package in a subfolder, with paths from the root."""
    prefix = requirements.INCLUDE_PREFIX
    lines = requirements.read_test_requirements(package_files)
    return [line.replace(prefix, f"{prefix}{package_folder}/") for line in lines]


def _list_installed_requirements(
    files: ProjectFiles, declared_lines: list[str], package_files: ProjectFiles, extras: list[str]
) -> list[str]:
    """Return, in lower case, the requirement lines of the tests, the package and its extras."""
    texts = list(declared_lines)
    texts += requirements.read_included_files(files, declared_lines)
    texts += requirements.read_pyproject_dependencies(package_files, extras)
    return "\n".join(texts).lower().splitlines()


def _find_undeclared_requirements(
    files: ProjectFiles, test_code: str, installed_lines: list[str]
) -> list[str]:
    """Return the requirements that the tests evidently have, and that nothing installs yet."""
    inferred_lines = _infer_from_imports(files, test_code) + _infer_pytest_plugins(files, test_code)
    return [line for line in inferred_lines if not _is_package_listed(line, installed_lines)]


def _infer_from_imports(files: ProjectFiles, test_code: str) -> list[str]:
    """Return the requirements for the well-known modules that the tests import."""
    imported_modules = set(_TOP_LEVEL_IMPORT.findall(test_code))
    project_modules = set()
    for name in files.find_names(r"\.py$"):
        for part in name.split("/"):
            project_modules.add(part.removesuffix(".py"))

    lines = []
    for module in sorted(imported_modules - project_modules):
        if module in _REQUIREMENTS_BY_MODULE:
            lines.append(_REQUIREMENTS_BY_MODULE[module])
    return lines


def _infer_pytest_plugins(files: ProjectFiles, test_code: str) -> list[str]:
    """Return the pytest plugins that the project's pytest settings or its tests use."""
    text = _read_pytest_config(files) + test_code
    plugins = []
    for plugin, usage_pattern in _USAGE_PATTERNS_BY_PLUGIN.items():
        if re.search(usage_pattern, text):
            plugins.append(plugin)
    return plugins


def _is_package_listed(requirement: str, lines: list[str]) -> bool:
    """Return whether one of the lines starts with the name of a requirement's package."""
    # A line may spell each "-" of the normalised name as "_" or ".".
    name_pattern = requirements.parse_package_name(requirement).replace("-", ".")
    # The lookahead keeps "pytest-cov" from matching "pytest-coverage".
    return any(re.match(rf"{name_pattern}(?![\w-])", line) for line in lines)


def _select_deps(lines: list[str]) -> list[str]:
    """Return the lines without duplicates, development tools, and pytest, which every cell has."""
    deps = []
    for line in lines:
        is_development_tool = _DEVELOPMENT_TOOL.fullmatch(requirements.parse_package_name(line))
        if line != "pytest" and not is_development_tool and line not in deps:
            deps.append(line)
    return deps


def _strip_comment(line: str) -> str:
    requirement, _, _ = line.partition(" #")
    return requirement


def _choose_suite_settings(
    files: ProjectFiles, test_paths: list[str], test_code: str
) -> dict[str, list[str]]:
    settings = {}
    if not has_testpaths(files.root):
        settings["path"] = test_paths
    if re.search(r"--cov\b", _read_pytest_config(files)):
        # A limit on coverage would fail each cell that skips another platform's code.
        settings["args"] = ["--no-cov"]
    if _STARTS_UNITTEST.search(test_code):
        # That function is no test, and would run all tests again with pytest's command line.
        settings["skip"] = ["*::test_main"]
    return settings


def _read_pytest_config(files: ProjectFiles) -> str:
    """Return the joined text of pytest's sections in all of the project's settings files."""
    text = files.read_without_comments(_PYTEST_CONFIG_FILE)
    return "".join(_PYTEST_CONFIG_SECTION.findall(text))
