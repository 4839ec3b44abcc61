"""`manycell init`: a first matrix file and noxfile, from what the project has."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from manycell.build import systems
from manycell.config.settings import Build
from manycell.engine.plan import has_testpaths
from manycell.host.origin import requirement
from manycell.system import trees

_MATRIX = """\
matrix:
  os: [linux, windows]
  bits: [32, 64]
  exclude: [{os: windows, bits: 32}]
"""
_NOXFILE = """\
# /// script
# dependencies = ["nox", {requirement}]
# ///
import manycell.sessions

manycell.sessions.register({matrix})
"""
_FOR_TESTS = ("test", "tests", "testing")
_SOURCES = (".", "src", "kernels", "native", "csrc", "c", "cpp", "lib")


def initialise(file: Path) -> Iterator[str]:
    root = file.absolute().parent
    root.mkdir(parents=True, exist_ok=True)
    if file.name == "matrix.yaml" and file.with_suffix(".yml").exists():
        file = file.with_suffix(".yml")
    name = "" if file.stem == "matrix" else json.dumps(file.name)
    noxfile = _NOXFILE.format(requirement=json.dumps(requirement()), matrix=name)
    yield _create(file, _MATRIX + "".join(_settings(root)), "")
    advice = " For the sessions, add: import manycell.sessions; manycell.sessions.register()"
    yield _create(file.with_name("noxfile.py"), noxfile, advice)
    yield "Next: `manycell doctor` says what will be downloaded, and `nox -s matrix` runs it."


def _create(file: Path, text: str, advice: str) -> str:
    try:
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
    except FileExistsError:
        return f"Kept {file}, which exists.{advice}"
    return f"Wrote {file}."


def _settings(root: Path) -> Iterator[str]:
    found = ((name, systems.detect(Build(), root / name)) for name in _SOURCES)
    source, system = next(((name, it) for name, it in found if it != "none"), (".", "none"))
    project: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        project = tomllib.loads((root / "pyproject.toml").read_text("utf-8-sig"))
    extras = [
        it for it in _FOR_TESTS if it in project.get("project", {}).get("optional-dependencies", {})
    ]
    build = [f"system: {system}", *([f"source: {source}"] if source != "." else [])]
    build += [f"extras: [{extras[0]}]"] if extras and system == "python" else []
    yield f"build: {{{', '.join(build)}}}\n"
    if deps := _deps(root, project, installed=system == "python"):
        yield f"deps: {json.dumps(deps, ensure_ascii=False)}\n"
    files = [file.relative_to(root) for file in trees.walk(root)]
    suites = {}
    if tests := _test_folders(files):
        configured = has_testpaths(root)
        suites["tests"] = (
            "{}" if configured else f"{{path: {json.dumps(tests, ensure_ascii=False)}}}"
        )
    lists = [root / file for file in files if file.name == "CMakeLists.txt"]
    if system == "cmake" and any(b"add_test" in file.read_bytes().lower() for file in lists):
        suites["native"] = "{kind: ctest}"
    if suites:
        yield "suites:\n" + "".join(f"  {name}: {suite}\n" for name, suite in suites.items())


def _deps(root: Path, project: dict[str, Any], *, installed: bool) -> list[str]:
    groups, table = project.get("dependency-groups", {}), project.get("project", {})
    lines = [line for name in _FOR_TESTS for line in groups.get(name, []) if isinstance(line, str)]
    if not installed:
        lines += table.get("dependencies", [])
        lines += [
            it for name in _FOR_TESTS for it in table.get("optional-dependencies", {}).get(name, [])
        ]
    patterns = (
        "requirements[-_]test*.txt",
        "test*[-_]requirements.txt",
        "test*/requirements.txt",
        "requirements/test*.txt",
    )
    files = [file for pattern in patterns for file in sorted(root.glob(pattern))]
    return [*lines, *(f"-r {file.relative_to(root).as_posix()}" for file in files[:1])]


def _test_folders(files: list[Path]) -> list[str]:
    """The outermost folders named for tests; and test files that lie in none, one by one."""
    places = set()
    for file in files:
        if re.fullmatch(r"test_.*\.py|.*_test\.py|tests?\.py", file.name) and file.parts[0] not in (
            "examples",
            "docs",
            "doc",
        ):
            named = [it for it in reversed(file.parents) if it.name in (*_FOR_TESTS, "suites")]
            collectable = file.name not in ("test.py", "tests.py")
            places.add((named[0] if named and collectable else file).as_posix())
    return sorted(it for it in places if not any(it.startswith(f"{other}/") for other in places))
