import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace
from samples import cell, run, write

from manycell import cli
from manycell.axes import AXES, RESERVED_AXIS_NAMES
from manycell.config.schema import build_json_schema
from manycell.platforms.platform import PLATFORMS
from manycell.provision.layout import ensure_client_folder
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.suites.kinds import KINDS
from manycell.system.process import Launcher

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    (tmp_path / "matrix.yml").write_text("matrix: {compiler: [gcc, msvc], os: linux}")
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")


def test_list(capsys):
    assert cli.invoke(["list", "--json"]) == 0
    assert [entry["id"] for entry in json.loads(capsys.readouterr().out)] == ["linux-64-gcc"]
    cli.invoke(["list", "--all"])
    assert "linux-64-msvc  (pruned: MSVC builds only for Windows)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("run nothing", "matches no cell"),
        ("run --suite test", "'tests'"),
        ("run --seed x", "whole number"),
        ("run -j 0", "range"),
        ("run --reports ../matrix.yml", "cannot use"),
        ("run --ci-job x", "github/linux-1"),
        ("list -c absent.yaml", "cannot read"),
        ("report", "Name a folder"),
        ("merge absent", "Name a folder"),
        ("compare HEAD", "no git repository"),
        ("worker nonsense", "tcp://HOST:PORT"),
        ("worker tcp://scheduler.invalid:8786", "--insecure"),
        ("run --scheduler tcp://scheduler.invalid:8786", "in the clear"),
        ("worker tls://127.0.0.1:1", "--tls-ca-file"),
        ("dance", "No such command"),
    ],
)
def test_a_wrong_command_line_exits_2_with_advice(capsys, words, advice):
    assert cli.invoke(words.split()) == 2
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize("name", ["../../outside", "..", "/outside", "a\\..\\b"])
def test_a_cells_id_cannot_lead_out_of_the_reports(tmp_path, capsys, name):
    results = msgspec.json.encode(run(replace(cell("linux-64-gcc", "passed"), id=name))).decode()
    before = set(write(tmp_path, {"job/results.json": results}).rglob("*"))
    assert cli.invoke(["merge", "../job", "--reports", "out"]) == 2
    assert ("cannot be a cell's id" in capsys.readouterr().err, set(tmp_path.rglob("*"))) == (
        True,
        before,
    )


def test_clean_deletes_only_what_manycell_made(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYCELL_CACHE", str(cache := tmp_path / "home"))
    users = [
        "downloads/photo.jpg",
        "index/notes",
        "sources/app/a.c",
        "tools/backup-2026122601/a",
        "tools/hammer/a",
        "uv/wheels/a",
    ]
    ours = ["downloads/0123456789abcdef/a.deb", "index/apt/a", "tools/gcc-14-012345678f/a"]
    write(cache, dict.fromkeys([*users, *ours], ""))
    for name in ("uv", "zig"):
        write(ensure_client_folder(cache, name), {"wheels/a": ""})
    assert cli.invoke(["clean", "--cache"]) == 0
    assert (
        sorted(file.relative_to(cache).as_posix() for file in cache.rglob("*") if file.is_file())
        == users
    )


def test_clean_can_drop_only_what_no_recent_run_has_used(tmp_path, monkeypatch):
    def use(name):
        return Provisioner(Store(cache), Launcher()).ensure_scripts(name, {"a": ""})

    monkeypatch.setenv("MANYCELL_CACHE", str(cache := tmp_path / "cache"))
    old = use("old")
    used = use("used")
    write(cache, {"downloads/0123456789abcdef/a.deb": "", "tools/hammer/a": ""})
    for path in cache.rglob("*"):
        os.utime(path, (0, 0))
    use("used")
    assert cli.invoke(["clean", "--unused", "30", "-n"]) == 0 and old.exists()
    assert cli.invoke(["clean", "--unused", "30"]) == 0 and not old.exists()
    assert (used / "a").exists() and (cache / "tools/hammer/a").exists()
    assert not list(cache.glob("downloads/*"))


def test_the_noxfile_declares_the_packages_dependencies():
    header = re.search(
        r"# /// script\n(.*?)# ///", (REPOSITORY / "noxfile.py").read_text(), re.DOTALL
    )[1]
    declared = tomllib.loads(re.sub("(?m)^# ", "", header))["dependencies"]
    assert (
        declared
        == tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    )


def test_the_docs_list_the_axes_and_the_names_that_are_still_reserved():
    text = (REPOSITORY / "docs/matrix.md").read_text()
    assert [name for name in AXES if f"| `{name}` |" not in text] == []
    reserved = re.findall(r"`(\w+)`", re.search(r"value\. ([^.]+) are reserved", text)[1])
    assert reserved == [name for name in RESERVED_AXIS_NAMES if name not in AXES]


def test_the_docs_name_every_option_and_key():
    docs = "".join(file.read_text() for file in REPOSITORY.glob("docs/*.md"))
    options = {
        option
        for command in cli.program.commands.values()
        for param in command.params
        for option in param.opts[-1:]
    }
    keys = re.findall(r'"(\w+)": \{"description"', json.dumps(build_json_schema()))
    assert {"cflags", "retries", "sha256", "history"} < set(keys)
    choices = [*AXES, *KINDS, *(row.arch for row in PLATFORMS.values())]
    names = [*choices, *(option for option in options if option.startswith("-")), *keys]
    assert [name for name in names if f"`{name}" not in docs and f".{name}`" not in docs] == []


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
    script = f"""eval "$(manycell --completion bash)"
        COMP_WORDS=({line}) COMP_CWORD={line.count(" ")}
        _manycell_completion manycell && echo "${{COMPREPLY[@]}}" """
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (offered, "")
