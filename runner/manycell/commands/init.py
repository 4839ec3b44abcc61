"""`manycell init`: a first matrix file and noxfile, from what the project has."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from manycell.build import systems
from manycell.commands.invocation import Invocation
from manycell.host.origin import requirement
from manycell.pipeline.planner import has_testpaths
from manycell.system import trees
from manycell.system.files import read_text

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


def main(call: Invocation) -> None:
    file, say = call.config or Path("matrix.yaml"), call.console.say
    root = file.absolute().parent
    root.mkdir(parents=True, exist_ok=True)
    if file.name == "matrix.yaml" and file.with_suffix(".yml").exists():
        file = file.with_suffix(".yml")
    name = "" if file.stem == "matrix" else json.dumps(file.name)
    noxfile = _NOXFILE.format(requirement=json.dumps(requirement()), matrix=name)
    say(_create(file, _MATRIX + "".join(_settings(root)), ""))
    advice = " For the sessions, add: import manycell.sessions; manycell.sessions.register()"
    say(_create(file.with_name("noxfile.py"), noxfile, advice))
    say("Next: `manycell doctor` says what will be downloaded, and `nox -s matrix` runs it.")


def _create(file: Path, text: str, advice: str) -> str:
    try:
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
    except FileExistsError:
        return f"Kept {file}, which exists.{advice}"
    return f"Wrote {file}."


def _settings(root: Path) -> Iterator[str]:
    found = ((name, systems.detect(root / name)) for name in _SOURCES)
    source, system = next((pair for pair in found if pair[1] != "none"), (".", "none"))
    project: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        project = tomllib.loads(read_text(root / "pyproject.toml"))
    optional = project.get("project", {}).get("optional-dependencies", {})
    extras = [name for name in _FOR_TESTS if name in optional]
    build = [f"system: {system}", *([f"source: {source}"] if source != "." else [])]
    build += [f"extras: [{extras[0]}]"] if extras and system == "python" else []
    yield f"build: {{{', '.join(build)}}}\n"
    if deps := _deps(root, project, installed=system == "python"):
        yield f"deps: {json.dumps(deps, ensure_ascii=False)}\n"
    files = [file.relative_to(root) for file in trees.walk(root)]
    suites = {}
    if tests := _test_folders(files):
        paths = f"path: {json.dumps(tests, ensure_ascii=False)}"
        suites["tests"] = "{}" if has_testpaths(root) else f"{{{paths}}}"
    lists = [root / file for file in files if file.name == "CMakeLists.txt"]
    if system == "cmake" and any(b"add_test" in file.read_bytes().lower() for file in lists):
        suites["native"] = "{kind: ctest}"
    if suites:
        yield "suites:\n" + "".join(f"  {name}: {suite}\n" for name, suite in suites.items())


def _deps(root: Path, project: dict[str, Any], *, installed: bool) -> list[str]:
    groups, table = project.get("dependency-groups", {}), project.get("project", {})
    lines = [line for name in _FOR_TESTS for line in groups.get(name, []) if isinstance(line, str)]
    if not installed:
        extras = table.get("optional-dependencies", {})
        lines += table.get("dependencies", [])
        lines += [line for name in _FOR_TESTS for line in extras.get(name, [])]
    patterns = ["requirements[-_]test*", "test*[-_]requirements"]
    patterns += ["test*/requirements", "requirements/test*"]
    files = [file for pattern in patterns for file in sorted(root.glob(f"{pattern}.txt"))]
    return [*lines, *(f"-r {file.relative_to(root).as_posix()}" for file in files[:1])]


def _test_folders(files: list[Path]) -> list[str]:
    """The outermost folders named for tests; and test files that lie in none, one by one."""
    places = set()
    for file in files:
        is_test = re.fullmatch(r"test_.*\.py|.*_test\.py|tests?\.py", file.name)
        if is_test and file.parts[0] not in ("examples", "docs", "doc"):
            named = [path for path in file.parents if path.name in (*_FOR_TESTS, "suites")]
            collectable = file.name not in ("test.py", "tests.py")
            places.add((named[-1] if named and collectable else file).as_posix())
    folders = tuple(f"{place}/" for place in places)
    return sorted(place for place in places if not place.startswith(folders))
