"""Where a project's Python tests are, and what they need."""

import configparser
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from manycell.commands.init.project_files import ProjectFiles
from manycell.pipeline.planner import has_testpaths
from manycell.platforms.platform import USUAL_PYTHON

_FOR_TESTS = ("test", "tests", "testing")
_TEST_FILE = r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$"
_NOT_FOR_TESTS = re.compile(
    r"(ruff|mypy|flake8|black|isort|pylint|pyright|pre-commit|sphinx|furo|mkdocs|twine|build|tox|nox"
    r"|cibuildwheel|towncrier|codecov|coveralls|bandit|pycodestyle|pyflakes|types|pip-tools|uv)(-.*)?"
)
# For tests that import one without saying so anywhere.
_WELL_KNOWN = {
    **{name: name for name in ("numpy", "scipy", "hypothesis", "mock", "six", "cffi", "psutil")},
    **{name: name for name in ("setuptools", "freezegun", "pytz", "objgraph", "typing_extensions")},
    "pkg_resources": "setuptools<81",
    "yaml": "pyyaml",
    "dateutil": "python-dateutil",
}
# By what a project's settings or tests say.
_PLUGINS = {
    "pytest-cov": r"--(no-)?cov\b|-p\W+pytest_cov",
    "pytest-timeout": r"--timeout\b|mark\.timeout",
    "pytest-asyncio": r"asyncio_mode|mark\.asyncio",
    "pytest-mock": r"def test\w*\([^)]*\bmocker\b",
}
_STARTS_UNITTEST = re.compile(
    r"(?m)^def test_main\(.*\n(\s.*\n){0,5}?\s+.*(unittest\.main|run_unittest)\("
)
_PYTEST_SETTINGS = r"^(pytest\.ini|\.?pytest\.toml|setup\.cfg|pyproject\.toml|tox\.ini)$"


class PythonTests(Struct, frozen=True):
    suite: dict[str, list[str]]
    """Its settings."""
    extras: list[str]
    deps: list[str]
    required: list[str]
    """Each requirement line that is known, of the package and of its tests."""

    def refuses(self, name: str, version: str) -> bool:
        named = (Requirement(line) for line in self.required if _name(line) == name)
        return any(
            version not in wanted.specifier
            for wanted in named
            if not wanted.marker or wanted.marker.evaluate({"python_version": USUAL_PYTHON})
        )


def find(files: ProjectFiles, package: str | None, *, has_others: bool) -> PythonTests | None:
    """`package` is the folder of the Python package, if the project is one."""
    if not (paths := places(files)):
        return None
    code = "\n".join(files.text(name) for name in files.matching(r"\.py$") if _is_in(name, paths))
    is_package = bool(package)
    is_inner = package not in (None, ".")
    own = ProjectFiles(files.root / str(package)) if is_inner else files
    extras = _extras(own)
    inner = [line.replace("-r ", f"-r {package}/") for line in _declared(own)] if is_inner else []
    declared = inner or _declared(files)
    declared += [] if is_package else _of_the_package(own, extras)
    # A C project's own scripts often have such names, and its build system runs them.
    if (
        has_others
        and not is_package
        and not declared
        and not re.search(r"MANYCELL_|cell\.load|\bpytest\b", code)
    ):
        return None
    extras = extras if is_package else []
    known = "\n".join(
        [*declared, *map(files.text, _included(declared)), *_of_the_package(own, extras)]
    ).lower()
    missing = (
        line
        for line in _implied(files, code)
        if not re.search(rf"(?m)^{_name(line).replace('-', '.')}(?![\w-])", known)
    )
    deps = [line for line in dict.fromkeys([*declared, *missing]) if _is_needed(line)]
    suite = {
        "path": [] if has_testpaths(files.root) else paths,
        # A limit on coverage would fail each cell that skips another platform's code.
        "args": ["--no-cov"] * bool(re.search(r"--cov\b", _pytest_settings(files))),
        # It is no test, and would run all the others again with pytest's command line.
        "skip": ["*::test_main"] * bool(_STARTS_UNITTEST.search(code)),
    }
    required = [line.partition(" #")[0] for line in (*known.splitlines(), *_of_setuptools(own))]
    settings = {key: value for key, value in suite.items() if value}
    return PythonTests(settings, extras, deps, required)


def places(files: ProjectFiles) -> list[str]:
    """The outermost folders named for tests; and test files that lie in none, one by one."""
    found = set()
    for file in map(PurePosixPath, files.matching(_TEST_FILE)):
        named = [path for path in file.parents if path.name in (*_FOR_TESTS, "suites")]
        is_collected = file.name not in ("test.py", "tests.py")
        # A script would do its work while pytest imports it.
        if re.search(r"(?m)^\s*(async )?def test|^class .*Test", files.text(str(file))) or (
            named and is_collected
        ):
            found.add(str(named[-1] if named and is_collected else file))
    folders = tuple(f"{place}/" for place in found)
    return sorted(place for place in found if not place.startswith(folders))


def _is_in(name: str, paths: list[str]) -> bool:
    return name.endswith("conftest.py") or f"{name}/".startswith(
        tuple(f"{path}/" for path in paths)
    )


def _ini(files: ProjectFiles, name: str, section: str) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):
        parser.read_string(files.text(name))
    return dict(parser[section]) if section in parser else {}


def _words(value: Any) -> list[str]:
    """cibuildwheel takes a list, or one text."""
    if isinstance(value, list):
        return [each for each in value if isinstance(each, str)]
    with suppress(ValueError):
        return shlex.split(value) if isinstance(value, str) else []
    return []


def _extras(files: ProjectFiles) -> list[str]:
    offered = {
        *files.table("pyproject.toml", "project", "optional-dependencies"),
        *_ini(files, "setup.cfg", "options.extras_require"),
    }
    given = re.search(r"(?s)extras_require.*", files.text("setup.py"), re.IGNORECASE)
    offered |= set(re.findall(r"""['"](test\w*)['"]\s*:""", given[0] if given else ""))
    asked = _words(files.table("pyproject.toml", "tool", "cibuildwheel").get("test-extras"))
    asked = [name for word in asked for name in word.split(",")]
    asked += re.split(r"[,\s]+", _ini(files, "tox.ini", "testenv").get("extras", ""))
    own = [name for name in _FOR_TESTS if name in offered][:1]
    return own or [
        name
        for name in dict.fromkeys(asked)
        if name in offered and name not in ("dev", "docs", "all")
    ]


def _of_the_package(files: ProjectFiles, extras: Iterable[str]) -> list[str]:
    project = files.table("pyproject.toml", "project")
    optional = files.table("pyproject.toml", "project", "optional-dependencies")
    return [
        line
        for lines in (project.get("dependencies"), *map(optional.get, extras))
        for line in _words(lines)
    ]


def _of_setuptools(files: ProjectFiles) -> list[str]:
    listed = re.search(r"(?s)install_requires\s*=\s*\[(.*?)\]\s*[,)\n]", files.text("setup.py"))
    quoted = re.findall(r"""(["'])(.*?)\1""", listed[1] if listed else "")
    lines = _ini(files, "setup.cfg", "options").get("install_requires", "").splitlines()
    return [*lines, *(line for _, line in quoted)]


def _declared(files: ProjectFiles) -> list[str]:
    """The first of the places where a project lists what its tests need."""
    wheels = files.table("pyproject.toml", "tool", "cibuildwheel")
    groups = files.table("pyproject.toml", "dependency-groups")
    names = [name for name in _FOR_TESTS if name in groups] or _words(wheels.get("test-groups"))
    stems = r"requirements[-_/]test\w*|test\w*[-_/]requirements"
    pattern = rf"^({stems})\.txt$"
    listed = [f"-r {name}" for name in files.matching(pattern)[:1]]
    required = re.sub(
        r"(-r)\n", r"\1 ", "\n".join(_words(wheels.get("test-requires")))
    ).splitlines()
    tox = _ini(files, "tox.ini", "testenv").get("deps", "").splitlines()
    tox += _words(files.table("pyproject.toml", "tool", "tox", "env_run_base").get("deps"))
    tox += _words(files.table("tox.toml", "env_run_base").get("deps"))
    grouped = [line for name in names for line in _group(groups, name, set())]
    return [*grouped, *listed] or _usable(files, required) or _usable(files, tox)


def _group(groups: dict[str, Any], name: str, seen: set[str]) -> Iterator[str]:
    entries = groups.get(name)
    for entry in entries if isinstance(entries, list) and name not in seen else ():
        if isinstance(entry, dict):
            yield from _group(groups, str(entry.get("include-group")), seen | {name})
        else:
            yield str(entry)


def _usable(files: ProjectFiles, lines: Iterable[str]) -> list[str]:
    """Without tox's conditions and substitutions, and files that the release leaves out."""
    plain = (re.sub(r"\{(toxinidir|project|package)\}/|\s+#.*", "", line).strip() for line in lines)
    plain = (re.sub(r"^-r\s*", "-r ", line) for line in plain)
    return [
        line for line in plain if _name(line) or (line.startswith("-r ") and files.text(line[3:]))
    ]


def _included(lines: Iterable[str]) -> list[str]:
    return [line[3:] for line in lines if line.startswith("-r ")]


def _implied(files: ProjectFiles, code: str) -> Iterator[str]:
    imported = set(re.findall(r"(?m)^(?:import|from) (\w+)", code))
    own = {
        part.removesuffix(".py") for name in files.matching(r"\.py$") for part in name.split("/")
    }
    yield from (_WELL_KNOWN[name] for name in sorted(imported & _WELL_KNOWN.keys() - own))
    text = _pytest_settings(files) + code
    yield from (name for name, signs in _PLUGINS.items() if re.search(signs, text))


def _pytest_settings(files: ProjectFiles) -> str:
    section = r"(?ms)^\[(?:tool[.:])?pytest.*?(?=^\[|\Z)"
    return "".join(re.findall(section, files.code(_PYTEST_SETTINGS)))


def _name(line: str) -> str:
    try:
        return canonicalize_name(Requirement(line).name)
    except InvalidRequirement:
        return ""


def _is_needed(line: str) -> bool:
    return line != "pytest" and not _NOT_FOR_TESTS.fullmatch(_name(line))
