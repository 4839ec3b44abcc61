"""Reading a matrix file: its spellings, errors, limits, overrides and schema."""

import json
import os
import time
from pathlib import Path

import jsonschema
import pytest
import yaml
from samples import LINUX, ids, matrix

from manycell.config.file import load_matrix
from manycell.config.schema import build_json_schema
from manycell.system.errors import UsageError

REPOSITORY = Path(__file__).parents[3]
PLAIN = """\
matrix:
  os: [windows, macos]
  bits: [32, 64]
  cuda: none
build:
  cflags: [-O1, -g]
"""


@pytest.mark.parametrize(
    "variant",
    [
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("windows, macos", "WIN, Darwin"),
        PLAIN.replace("macos", "osx"),
        PLAIN.replace("32, 64", "32-bit, 64bit"),
        PLAIN.replace("none", "off"),
        PLAIN.replace("none", "null"),
        PLAIN.replace("[-O1, -g]", "-O1 -g"),
        PLAIN + "env:\nsuites:\noverrides:\ndeps:\n",
        "x-flags: &flags {cflags: -O1 -g}\n" + PLAIN.replace("cflags: [-O1, -g]", "<<: *flags"),
    ],
)
def test_other_spellings_of_a_file_mean_the_same(variant):
    loaded = matrix(variant)
    assert [cell.id for cell in loaded.cells] == [
        "windows-32-mingw",
        "windows-64-mingw",
        "macos-64-clang",
    ]
    assert loaded.resolve_settings(loaded.cells[0]).build.cflags == ("-O1", "-g")


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("matrix:\n  os: linux\n  os: windows", 3, "os"),
        ("matrix:\n\tos: linux", 2, "tab"),
        ("matrix:\nbiuld: {}", 2, "'build'"),
        ("cflags: -O2", 1, "under `build:`"),
        ("build:\n  command: make && make check", 2, "sh -c"),
        ("suites:\n  s: {command: t | grep ok}", 2, "sh -c"),
        ("matrix:\n  os: [linux,\n    windoze]", 3, "'windows'"),
        ("matrix:\n  compilr: gcc", 2, "'compiler'"),
        ("matrix:\n  abi: time64", 2, "reserved"),
        ("matrix:\n  exclude:\n    - {oss: linux}", 3, "'os'"),
        ("matrix:\n  exclude: [{}]", 2, "names no axis"),
        ("overrides:\n  - when: {bit: 32}", 2, "'bits'"),
        ("overrides:\n  - env: {A: 1}", 2, "names no axis"),
        ("env:\n  A: {os}", 2, "uote"),
        ("matrix:\n  include:\n    - {os: macos, bits: 32}", 3, "no 32-bit"),
        ("suites:\n  a: {timeout: soon}", 2, "seconds"),
        ("```yaml\nmatrix:\n  os: linux\n```\n", 1, "Markdown fence"),
        ("matrix:\r\n  os: linux\r\n```\r\n", 3, "Markdown fence"),
        ("matrix:\n\xa0\xa0os: linux\n\xa0\xa0bits: 32", 2, "no-break space"),
        ("matrix:\n  os:\xa0[linux, windows]\n  bits: 32", 2, "no-break space"),
        ("matrix:\n  \u200bos: linux", 2, "zero width space"),
        ("matrix:\n  python: \u201c3.10\u201d", 2, "quotation mark"),
        ("matrix:\n  include:\n    \u2013 {os: linux}", 3, "en dash"),
        ("env: {A: 'a\xa0b'}  # \u2013\nbiuld: {}", 2, "'build'"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, advice):
    with pytest.raises(UsageError, match=f"^matrix.yaml:{line}: .*{advice}"):
        matrix(text)


def build_alias_bomb():
    """Return a small file in which each of 25 anchors is three times as large as the last."""
    lines = ["x-0: &a0 [x, x]"]
    for level in range(1, 26):
        alias = f"*a{level - 1}"
        lines.append(f"x-{level}: &a{level} [{alias}, {alias}, {alias}]")
    return "\n".join(lines)


def build_huge_matrix():
    """Return a small file with nine axes of 100 values each."""
    values = list(range(100))
    axis_lines = [f"  axis{number}: {values}" for number in range(9)]
    return "\n".join(["matrix:", *axis_lines])


@pytest.mark.parametrize(
    "text",
    [
        "# " + "x" * 2_000_000,
        "env: " + "[" * 5000,
        build_alias_bomb(),
        "x-a: &a [*a]",
        build_huge_matrix(),
    ],
    ids=["size", "nesting", "aliases", "cycle", "cells"],
)
def test_limits_are_enforced_at_once(text):
    started = time.process_time()
    with pytest.raises(UsageError):
        matrix(text)
    assert time.process_time() - started < 2


def test_values_stay_as_typed():
    loaded = matrix("""
        matrix: {python: 3.10, cuda: 12.0, fast: no}
        build: {options: {A: OFF}}
        env: {B: '{fast} {x}'}
        """)
    (cell,) = loaded.cells
    assert cell.id == "linux-64-gcc-cuda12.0-py3.10-fast_no"
    settings = loaded.resolve_settings(cell)
    assert settings.build.options == {"A": "OFF"}
    assert settings.env == {"B": "no {x}"}


def test_overrides_merge_append_and_replace_in_order():
    loaded = matrix("""
        matrix: {compiler: [gcc-13, clang]}
        build: {cflags: -a, type: debug, options: {A: 1}}
        overrides:
          - {when: {compiler: gcc}, build: {cflags: -b, type: release, options: {B: 2}}}
          - {when: {bits: 64}, build: {cflags: -c}}
          - {when: {os: macos}, allow_failure: true}
        """)
    gcc_cell, clang_cell = loaded.cells

    gcc_build = loaded.resolve_settings(gcc_cell).build
    assert gcc_build.cflags == ("-a", "-b", "-c")
    assert gcc_build.type == "release"
    assert gcc_build.options == {"A": "1", "B": "2"}

    clang_build = loaded.resolve_settings(clang_cell).build
    assert clang_build.cflags == ("-a", "-c")
    assert clang_build.type == "debug"

    assert loaded.warnings == ["matrix.yaml:7: this `when` matches no cell."]


def test_cells_never_share_an_id():
    cell_ids = ids("matrix: {x: [a b, a/b, A_b, a_b]}")
    assert len({cell_id.lower() for cell_id in cell_ids}) == 4


def test_the_published_schema_is_current():
    published = json.loads((REPOSITORY / "docs/matrix.schema.json").read_text())
    assert published == build_json_schema()


def test_the_schema_accepts_the_examples():
    schema = build_json_schema()
    files = [
        REPOSITORY / "matrix.yaml",
        *REPOSITORY.glob("examples/*/*.yaml"),
        *REPOSITORY.glob("examples/*/*/*.yaml"),
    ]
    for file in files:
        jsonschema.validate(yaml.safe_load(file.read_text()), schema)


@pytest.mark.parametrize("document", [{"biuld": {}}, {"matrix": {"os": "beos"}}])
def test_the_schema_refuses_a_mistake(document):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, build_json_schema())


def test_a_path_that_is_not_utf_8_is_refused_with_a_remedy(tmp_path):
    with pytest.raises(UsageError, match=r"is not UTF-8.*Rename the folder"):
        load_matrix(tmp_path / os.fsdecode(b"caf\xe9") / "matrix.yaml", LINUX)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("matrix: {compilers: [g++, clang++]}", "Did you mean 'compiler'"),
        ("matrix: {include: [{cflags: -Ofast}]}", "is a setting"),
        ("matrix: {include: [{env: {A: b}}]}", "is a setting"),
    ],
)
def test_a_key_that_would_give_a_cell_a_false_name_is_refused(text, words):
    with pytest.raises(UsageError, match=words):
        matrix(text)
