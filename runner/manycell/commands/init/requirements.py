"""This module reads the requirements and extras that a Python project declares.

A "line" is a line of a requirements file, such as "numpy>=2" or "-r tests/requirements.txt".
"""

import re
import shlex
from collections.abc import Iterable, Mapping

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from manycell.commands.init.project_files import ProjectFiles

TEST_NAMES = ("test", "tests", "testing")
"""The usual names of a folder, an extra or a dependency group that is meant for tests."""
INCLUDE_PREFIX = "-r "
"""The start of a line that includes another requirements file."""

_CATCH_ALL_EXTRAS = ("dev", "docs", "all")
# This matches "requirements-test.txt", "requirements/testing.txt" and "tests/requirements.txt".
_TEST_REQUIREMENTS_FILE = r"^(requirements[-_/]test\w*|test\w*[-_/]requirements)\.txt$"
# This matches a folder substitution of tox or cibuildwheel such as "{toxinidir}/", or a comment.
_SUBSTITUTION_OR_COMMENT = re.compile(r"\{(toxinidir|project|package)\}/|\s+#.*")
_SETUP_PY_EXTRAS_TO_END = re.compile(r"(?is)extras_require.*")
# This matches the key of a dictionary, such as "'testing':", and captures its name.
_TEST_EXTRA_KEY = re.compile(r"""['"](test\w*)['"]\s*:""")
# This matches "install_requires=['six', 'numpy'],".
_SETUP_PY_INSTALL_REQUIRES = re.compile(r"(?s)install_requires\s*=\s*\[(?P<items>.*?)\]\s*[,)\n]")
_STRING_LITERAL = re.compile(r"""(["'])(?P<text>.*?)\1""")


def parse_package_name(line: str) -> str:
    """Return the normalised name of the package that a line requires, or "" if it names none."""
    try:
        return canonicalize_name(Requirement(line).name)
    except InvalidRequirement:
        return ""


def read_included_files(files: ProjectFiles, lines: Iterable[str]) -> list[str]:
    """Return the text of each requirements file that one of the lines includes."""
    texts = []
    for line in lines:
        if line.startswith(INCLUDE_PREFIX):
            texts.append(files.read_file(line.removeprefix(INCLUDE_PREFIX)))
    return texts


def choose_test_extras(files: ProjectFiles) -> list[str]:
    """Return the package's extra for tests, or else the extras that its test tools install."""
    declared_extras = _read_declared_extras(files)
    for name in TEST_NAMES:
        if name in declared_extras:
            return [name]
    extras = []
    for name in _read_extras_of_test_tools(files):
        if name in declared_extras and name not in _CATCH_ALL_EXTRAS and name not in extras:
            extras.append(name)
    return extras


def _read_declared_extras(files: ProjectFiles) -> set[str]:
    """Return the names of a package's extras. In setup.py, only those for tests are found."""
    names = set(files.read_toml_table("pyproject.toml", "project", "optional-dependencies"))
    names.update(files.read_ini_section("setup.cfg", "options.extras_require"))
    extras_code = _SETUP_PY_EXTRAS_TO_END.search(files.read_file("setup.py"))
    if extras_code:
        names.update(_TEST_EXTRA_KEY.findall(extras_code.group()))
    return names


def _read_extras_of_test_tools(files: ProjectFiles) -> list[str]:
    """Return the names of the extras that cibuildwheel and tox install before they run tests."""
    names = []
    for word in _read_cibuildwheel_list(files, "test-extras"):
        names += word.split(",")
    tox_extras = files.read_ini_section("tox.ini", "testenv").get("extras", "")
    names += re.split(r"[,\s]+", tox_extras)
    return names


def read_pyproject_dependencies(files: ProjectFiles, extras: Iterable[str]) -> list[str]:
    """Return the dependencies that pyproject.toml lists for the package and for some extras."""
    project = files.read_toml_table("pyproject.toml", "project")
    lines = _coerce_to_list(project.get("dependencies"))
    lines_by_extra = files.read_toml_table("pyproject.toml", "project", "optional-dependencies")
    for extra in extras:
        lines += _coerce_to_list(lines_by_extra.get(extra))
    return lines


def read_setuptools_dependencies(files: ProjectFiles) -> list[str]:
    """Return the `install_requires` of setup.cfg and of setup.py."""
    options = files.read_ini_section("setup.cfg", "options")
    lines = options.get("install_requires", "").splitlines()
    install_requires = _SETUP_PY_INSTALL_REQUIRES.search(files.read_file("setup.py"))
    if install_requires:
        for literal in _STRING_LITERAL.finditer(install_requires["items"]):
            lines.append(literal["text"])
    return lines


def read_test_requirements(files: ProjectFiles) -> list[str]:
    """Return what a project's tests require, from the first kind of place that lists anything.

    Dependency groups and a requirements file come first, then cibuildwheel, and then tox.
    """
    lines = _read_test_dependency_groups(files)
    requirements_files = files.find_names(_TEST_REQUIREMENTS_FILE)
    if requirements_files:
        lines.append(INCLUDE_PREFIX + requirements_files[0])
    if not lines:
        lines = _keep_installable(files, _read_cibuildwheel_requirements(files))
    if not lines:
        lines = _keep_installable(files, _read_tox_requirements(files))
    return lines


def _read_test_dependency_groups(files: ProjectFiles) -> list[str]:
    groups = files.read_toml_table("pyproject.toml", "dependency-groups")
    group_names = [name for name in TEST_NAMES if name in groups]
    if not group_names:
        group_names = _read_cibuildwheel_list(files, "test-groups")
    lines = []
    for name in group_names:
        lines += _expand_dependency_group(groups, name, ancestors=set())
    return lines


def _expand_dependency_group(
    groups: Mapping[str, object], name: str, ancestors: set[str]
) -> list[str]:
    """Return the lines of a dependency group, and of the groups that it includes.

    `ancestors` are the groups that have led to this one. They keep a cycle from going on for ever.
    """
    entries = groups.get(name)
    if not isinstance(entries, list) or name in ancestors:
        return []
    lines = []
    for entry in entries:
        if isinstance(entry, dict):
            included_name = str(entry.get("include-group"))
            lines += _expand_dependency_group(groups, included_name, ancestors | {name})
        else:
            lines.append(str(entry))
    return lines


def _read_cibuildwheel_requirements(files: ProjectFiles) -> list[str]:
    words = _read_cibuildwheel_list(files, "test-requires")
    # "-r" and the name of its file are two words, which belong on one line.
    text = "\n".join(words).replace("-r\n", INCLUDE_PREFIX)
    return text.splitlines()


def _read_cibuildwheel_list(files: ProjectFiles, setting: str) -> list[str]:
    settings = files.read_toml_table("pyproject.toml", "tool", "cibuildwheel")
    return _coerce_to_list(settings.get(setting))


def _read_tox_requirements(files: ProjectFiles) -> list[str]:
    """Return the `deps` of tox's default environment, from each of the files that can set them."""
    ini_settings = files.read_ini_section("tox.ini", "testenv")
    pyproject_settings = files.read_toml_table("pyproject.toml", "tool", "tox", "env_run_base")
    toml_settings = files.read_toml_table("tox.toml", "env_run_base")
    lines = ini_settings.get("deps", "").splitlines()
    lines += _coerce_to_list(pyproject_settings.get("deps"))
    lines += _coerce_to_list(toml_settings.get("deps"))
    return lines


def _keep_installable(files: ProjectFiles, raw_lines: Iterable[str]) -> list[str]:
    """Return the lines of tox or cibuildwheel that pip can install, in pip's own syntax.

    That drops a line with one of tox's conditions, such as "py27: mock", and a line that includes a
    file which the project's release leaves out.
    """
    lines = []
    for raw_line in raw_lines:
        line = _SUBSTITUTION_OR_COMMENT.sub("", raw_line).strip()
        if line.startswith("-r"):
            file_name = line.removeprefix("-r").lstrip()
            if files.read_file(file_name):
                lines.append(INCLUDE_PREFIX + file_name)
        elif parse_package_name(line):
            lines.append(line)
    return lines


def _coerce_to_list(value: object) -> list[str]:
    """Return the strings of a TOML list, or the words of a string, since cibuildwheel takes both.

    Any other value counts as empty.
    """
    if isinstance(value, list):
        return [item for item in value if isinstance(item, str)]
    if not isinstance(value, str):
        return []
    try:
        return shlex.split(value)
    except ValueError:
        return []
