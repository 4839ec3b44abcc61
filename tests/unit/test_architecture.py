"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

import pytest

import manycell
from manycell.axes import arch, compiler, os
from manycell.config.settings import BuildType, SuiteKindName
from manycell.platforms.platform import PLATFORMS
from manycell.suites.kinds import KINDS, NATIVE_BENCHMARK
from manycell.toolchains.dialects import BUILD_TYPES

REPOSITORY = Path(__file__).parents[2]
SOURCE = Path(manycell.__file__).parent
MODULES = {
    file.relative_to(SOURCE).as_posix(): ast.parse(file.read_bytes())
    for file in SOURCE.rglob("*.py")
}
MAY_NAME = (
    "platforms/",
    "axes/",
    "host/",
    "toolchains/",
    "runtimes/",
    "system/",
    "plugin/",
    "driver/",
    "instruments/",
    "artifacts/",
)
NAMES = {*os.SPELLINGS, *arch.SPELLINGS, *compiler.FAMILIES, "nt", "posix", "win32", "g++"} | {
    name.lower()
    for row in PLATFORMS.values()
    for name in (str(row), row.triple, row.debian, row.qemu, row.conda, row.cmake)
    if name
}
ASKS_THE_HOST = {"sys.platform", "os.name", "os.uname", "platform.machine"}


def by_name(tree):
    """Whatever could tell an OS, a processor or a compiler by its name."""
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value=str(text)):
                # As a whole, with a version or an ending, or as a choice in a pattern.
                words = re.fullmatch(r"[\^(?:]*([\w+|-]+?)[-\d.)$]*", text.lower())
                if text.lower() in NAMES or (words and NAMES & set(words[1].split("|"))):
                    yield node
            case ast.Attribute() if ast.unparse(node) in ASKS_THE_HOST:
                yield node
            case ast.Call(func=ast.Attribute(attr="system", value=ast.Name(id="platform"))):
                yield node
            case ast.Attribute(attr=name) | ast.Name(id=name) if re.match(r"_?(is|on)_", name):
                if NAMES & set(name.split("_")):
                    yield node


def by_axis_text(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Subscript | ast.Call) and re.match(
            r"([\w.]+\.)?axes(\[|\.get\()['\"]", ast.unparse(node)
        ):
            yield node


def vaguely_named(tree):
    for node in ast.walk(tree):
        if "it" in (getattr(node, "id", None), getattr(node, "arg", None)):
            yield node


def writes_environ(tree):
    for node in ast.walk(tree):
        stored = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
        if (stored and ast.unparse(node.value) == "os.environ") or (
            isinstance(node, ast.Attribute)
            and ast.unparse(node) in ("os.environ.update", "os.environ.setdefault", "os.putenv")
        ):
            yield node


def packs_assignments(tree):
    """Yield each `a, b = x, y` and each `a = b = x`. A swap needs the first form, and may stay."""
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[_, _, *_]):
                yield node
            case ast.Assign(
                targets=[ast.Tuple(elts=targets) | ast.List(elts=targets)],
                value=ast.Tuple(elts=values) | ast.List(elts=values),
            ):
                if sorted(map(ast.unparse, targets)) != sorted(map(ast.unparse, values)):
                    yield node


@pytest.mark.parametrize(
    ("rule", "exempt"),
    [
        (by_name, MAY_NAME),
        (by_axis_text, ("axes/",)),
        (vaguely_named, ()),
        (packs_assignments, ()),
        (writes_environ, ("instruments/sanitizers/in_python/startup.py", "driver/main.py")),
    ],
)
def test_the_source_keeps_the_rule(rule, exempt):
    assert len(MODULES) > 100
    checked = {name: tree for name, tree in MODULES.items() if not name.startswith(exempt)}
    assert [
        f"{name}:{node.lineno}: {ast.unparse(node)}"
        for name, tree in checked.items()
        for node in rule(tree)
    ] == []


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        (by_name, "platform.os == 'windows'"),
        (by_name, "{'Darwin': 1}[system]"),
        (by_name, "name.startswith('msvc-')"),
        (by_name, "name == 'gcc-13'"),
        (by_name, "re.match('^(x86|sparc)$', name)"),
        (by_name, "architecture in ('amd64', 'other')"),
        (by_name, "if os.name != other: pass"),
        (by_name, "platform.system() == other"),
        (by_name, "python.is_windows"),
        (by_axis_text, "plan.cell.axes['cuda']"),
        (by_axis_text, "axes.get('python')"),
        (vaguely_named, "[it for it in cells]"),
        (packs_assignments, "width, height = 3, 4"),
        (packs_assignments, "self.first, rest = [a, b]"),
        (packs_assignments, "width = height = 3"),
        (writes_environ, "os.environ['A'] = '0'"),
    ],
)
def test_a_breach_is_found(rule, code):
    assert list(rule(ast.parse(code)))


def test_mypy_refuses_multiplying_by_a_boolean(tmp_path):
    lines = ["[0] * 3", "'s' * (len(__name__) > 1)", "bool(__name__) * ['-v']", "2.5 * 2"]
    (tmp_path / "dense.py").write_text("\n".join(lines))
    (tmp_path / "mypy.ini").write_text(f"[mypy]\nplugins = {REPOSITORY / '.ci/mypy_plain.py'}")
    command = [sys.executable, "-m", "mypy", "dense.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"dense.py:(\d): error: Multiplying by a boolean", output) == ["2", "3"]


def test_a_class_name_has_one_meaning():
    names = Counter(
        node.name
        for tree in MODULES.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    )
    # POSIX and Windows each have their own form of this one.
    assert [name for name, uses in names.items() if uses > 1] == ["ProcessTree"]


def test_each_choice_in_the_settings_has_its_row():
    assert {*get_args(SuiteKindName), NATIVE_BENCHMARK} == set(KINDS)
    assert set(get_args(BuildType)) == set(BUILD_TYPES)


def test_starting_a_run_imports_nothing_that_few_runs_need(monkeypatch):
    # Coverage would start in the child, and import some of them itself.
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)
    code = "import sys, manycell.cli, manycell.commands.run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    costly = {"lief", "lxml", "rich", "httpx", "jinja2", "packaging"}
    assert "manycell.pipeline.cell" in loaded
    assert not {*costly, "importlib.metadata", "tarfile", "tomllib"}.intersection(loaded)
