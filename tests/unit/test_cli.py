"""These tests check the command line, and that the docs and the noxfile keep up with the code."""

import inspect
import json
import os
import re
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path
from unittest.mock import Mock

import msgspec
import pytest
from msgspec.structs import replace
from samples import cell, run, write

from manycell import cli
from manycell.axes import AXES, RESERVED_AXIS_NAMES
from manycell.config.schema import build_json_schema
from manycell.platforms.platform import PLATFORMS
from manycell.provision.layout import CacheFolder, ensure_client_folder
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.suites.kinds import KINDS
from manycell.system.process import Launcher

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    """Start each test in a folder below a matrix file that has one cell and one pruned cell."""
    (tmp_path / "matrix.yml").write_text("matrix: {compiler: [gcc, msvc], os: linux}")
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")


@pytest.mark.parametrize("name", cli.program.commands)
def test_a_commands_module_takes_its_options(name):
    option_names = {parameter.name for parameter in cli.program.commands[name].params}
    # The matrix file reaches a command in its Invocation.
    option_names.discard("config")

    main = import_module(f"manycell.commands.{name}").main
    parameters = inspect.signature(main).parameters
    if not option_names:
        assert list(parameters) == ["invocation"]
        return
    assert list(parameters) == ["invocation", "options"]
    options_class = parameters["options"].annotation
    assert set(options_class.__struct_fields__) == option_names


def test_list_prints_json_and_pruned_cells(capsys):
    assert cli.invoke(["list", "--json"]) == 0
    listed_cells = json.loads(capsys.readouterr().out)
    assert [entry["id"] for entry in listed_cells] == ["linux-64-gcc"]

    cli.invoke(["list", "--all"])
    assert "linux-64-msvc  (pruned: MSVC builds only for Windows)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command_line", "advice"),
    [
        ("run nothing", "matches no cell"),
        ("run --suite test", "'tests'"),
        ("run --seed x", "whole number"),
        ("run --seed 18446744073709551616", "whole number"),
        ("run -j 0", "range"),
        ("run --reports ../matrix.yml", "cannot use"),
        ("run --ci-job x", "github/linux-1"),
        ("list -c absent.yaml", "cannot read"),
        ("report", "Name a folder"),
        ("merge absent", "Name a folder"),
        ("compare HEAD", "no git repository"),
        ("dance", "No such command"),
    ],
)
def test_a_wrong_command_line_exits_2_with_advice(capsys, command_line, advice):
    assert cli.invoke(command_line.split()) == 2
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command_line", "advice"),
    [
        ("worker nonsense", "tcp://HOST:PORT"),
        ("worker tcp://scheduler.invalid:8786", "--insecure"),
        ("run --scheduler tcp://scheduler.invalid:8786", "in the clear"),
        ("worker tls://127.0.0.1:1", "--tls-ca-file"),
    ],
)
def test_a_wrong_or_unsafe_scheduler_is_refused_before_connecting(
    monkeypatch, capsys, command_line, advice
):
    connect = Mock(side_effect=AssertionError("a connection was attempted"))
    monkeypatch.setattr("distributed.Client", connect)
    monkeypatch.setattr("distributed.Worker", connect)

    assert cli.invoke(command_line.split()) == 2
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize("cell_id", ["../../outside", "..", "/outside", "a\\..\\b"])
def test_a_cells_id_cannot_lead_out_of_the_reports(tmp_path, capsys, cell_id):
    result = replace(cell("linux-64-gcc", "passed"), id=cell_id)
    write(tmp_path, {"job/results.json": msgspec.json.encode(run(result)).decode()})
    paths_before = set(tmp_path.rglob("*"))

    assert cli.invoke(["merge", "../job", "--reports", "out"]) == 2
    assert "cannot be a cell's id" in capsys.readouterr().err
    assert set(tmp_path.rglob("*")) == paths_before


def test_clean_deletes_only_what_manycell_made(tmp_path, monkeypatch):
    cache = tmp_path / "home"
    monkeypatch.setenv("MANYCELL_CACHE", str(cache))
    users_files = [
        "downloads/photo.jpg",
        "index/notes",
        "sources/app/a.c",
        "tools/backup-2026122601/a",
        "tools/hammer/a",
        "uv/wheels/a",
    ]
    manycells_files = [
        "downloads/0123456789abcdef/a.deb",
        "index/apt/a",
        "tools/gcc-14-012345678f/a",
    ]
    write(cache, dict.fromkeys([*users_files, *manycells_files], ""))
    # The user has already had a folder `uv`, whereas manycell creates `zig`.
    for client in ("uv", "zig"):
        write(ensure_client_folder(cache, client), {"wheels/a": ""})

    assert cli.invoke(["clean", "--cache"]) == 0
    remaining = [file.relative_to(cache).as_posix() for file in cache.rglob("*") if file.is_file()]
    assert sorted(remaining) == users_files


def test_clean_can_drop_only_what_no_recent_run_has_used(tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    monkeypatch.setenv("MANYCELL_CACHE", str(cache))

    def use_cache_entry(name):
        return Provisioner(Store(cache), Launcher()).ensure_scripts(name, {"a": ""})

    old_entry = use_cache_entry("old")
    recent_entry = use_cache_entry("recent")
    write(cache, {"downloads/0123456789abcdef/a.deb": "", "tools/hammer/a": ""})
    # Everything dates from 1970, and then one entry is used again.
    for path in cache.rglob("*"):
        os.utime(path, (0, 0))
    use_cache_entry("recent")

    assert cli.invoke(["clean", "--unused", "30", "-n"]) == 0
    assert old_entry.exists()

    assert cli.invoke(["clean", "--unused", "30"]) == 0
    assert not old_entry.exists()
    assert not list(cache.glob("downloads/*"))
    assert (recent_entry / "a").exists()
    assert (cache / "tools/hammer/a").exists()


def test_clean_passes_over_a_file_that_another_run_has_just_renamed(tmp_path, monkeypatch):
    listing = [CacheFolder(tmp_path, [tmp_path / "gone"])]
    monkeypatch.setattr("manycell.commands.clean.list_cache_folders", lambda cache: listing)
    assert cli.invoke(["clean", "-n"]) == 0


def test_the_noxfile_declares_the_packages_dependencies():
    noxfile = (REPOSITORY / "noxfile.py").read_text()
    # The header is TOML in comments, between the lines "# /// script" and "# ///".
    commented_header = re.search(r"# /// script\n(.*?)# ///", noxfile, re.DOTALL)[1]
    header = tomllib.loads(re.sub("(?m)^# ", "", commented_header))
    pyproject = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    assert header["dependencies"] == pyproject["project"]["dependencies"]


def test_the_docs_list_the_axes_and_the_names_that_are_still_reserved():
    page = (REPOSITORY / "docs/matrix.md").read_text()
    axes_without_row = [name for name in AXES if f"| `{name}` |" not in page]
    assert axes_without_row == []

    # Example: "... value. `a`, `b` and `c` are reserved"
    enumeration = re.search(r"value\. ([^.]+) (?:is|are) reserved", page)[1]
    documented_names = re.findall(r"`(\w+)`", enumeration)
    assert documented_names == [name for name in RESERVED_AXIS_NAMES if name not in AXES]


def list_long_options():
    """Return the long name of each option of each command, such as "--jobs"."""
    names = []
    for command in cli.program.commands.values():
        for parameter in command.params:
            name = parameter.opts[-1]
            if name.startswith("-"):
                names.append(name)
    return names


def test_the_docs_name_every_option_and_key():
    docs = "".join(file.read_text() for file in REPOSITORY.glob("docs/*.md"))
    # Example: "cflags": {"description"
    matrix_keys = re.findall(r'"(\w+)": \{"description"', json.dumps(build_json_schema()))
    assert {"cflags", "retries", "sha256", "history"} < set(matrix_keys)

    architectures = [platform.arch for platform in PLATFORMS.values()]
    names = [*AXES, *KINDS, *architectures, *list_long_options(), *matrix_keys]
    # A key may also be the end of a dotted name, as in `build.cflags`.
    undocumented = [name for name in names if f"`{name}" not in docs and f".{name}`" not in docs]
    assert undocumented == []


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("manycell doc", ["doctor"]),
        ("manycell run --last", ["--last-failed"]),
        ("manycell run li", ["linux-64-gcc"]),
        ("manycell debug -c other.yaml w", ["windows-64-mingw"]),
        ("manycell -c other.yaml run --suite u", ["unit"]),
        ("manycell run -c absent.yaml li", []),
    ],
)
def test_bash_completes_commands_options_cells_and_suites(line, offered):
    Path("other.yaml").write_text("matrix: {os: windows}\nsuites: {unit: tests}")
    last_word_index = line.count(" ")
    script = f"""eval "$(manycell --completion bash)"
        COMP_WORDS=({line}) COMP_CWORD={last_word_index}
        _manycell_completion manycell && echo "${{COMPREPLY[@]}}" """
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    bash = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    assert bash.stdout.split() == offered
    assert bash.stderr == ""
