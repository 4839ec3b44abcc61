"""The `python3-config` that a cell gets."""

import subprocess
import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest
from samples import LINUX

from manycell.runtimes import config_answers, python_config
from manycell.runtimes.base import Runtime
from manycell.runtimes.loader import Loader

INCLUDE = sysconfig.get_config_var("INCLUDEPY")
LIBDIR = sysconfig.get_config_var("LIBDIR")
LIBPYTHON = f"-lpython{sysconfig.get_config_var('LDVERSION')}"


@pytest.fixture
def ask(tmp_path):
    """A function that runs the script of a cell whose libraries are in /a and /b."""

    def run(options, python=Path(sys.executable)):
        runtime = Runtime(loader=Loader(LINUX, (Path("/a"), Path("/b"))))
        script = python_config.make_python_config_scripts(python, runtime)["python3-config"]
        (tmp_path / "script").write_text(script)
        command = ["/bin/sh", tmp_path / "script", *options.split()]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def test_each_option_is_answered_on_a_line(ask):
    assert ask("--prefix --includes --extension-suffix").stdout.splitlines() == [
        sys.base_prefix,
        f"-I{INCLUDE}",
        sysconfig.get_config_var("EXT_SUFFIX"),
    ]


def test_only_an_embedding_program_links_with_libpython(ask):
    libraries = f"{sysconfig.get_config_var('LIBS')} {sysconfig.get_config_var('SYSLIBS')}".split()
    assert ask("--ldflags").stdout.split() == [f"-L{LIBDIR}", *libraries]
    assert ask("--embed --ldflags").stdout.split() == [
        f"-L{LIBDIR}",
        LIBPYTHON,
        *libraries,
        "-Wl,-rpath-link,/a:/b",
    ]


@pytest.mark.parametrize("options", ["", "--embed", "--prefix --wrong"])
def test_anything_else_gets_the_usage(ask, options):
    finished = ask(options)
    assert (finished.returncode, finished.stdout) == (1, "")
    assert finished.stderr.startswith("Usage: python3-config --prefix|--exec-prefix|")


def test_a_cell_without_a_python_says_so(ask):
    finished = ask("--includes", python=None)
    assert finished.returncode == 1
    assert "this cell has no Python" in finished.stderr


@pytest.mark.parametrize(
    ("option", "bits", "answer"),
    [
        ("--includes", 64, "-I/python/include -DMS_WIN64="),
        ("--includes", 32, "-I/python/include"),
        ("--ldflags", 64, "-L/python/libs -lpython311"),
        ("--prefix", 64, "/python"),
    ],
)
def test_under_wine_the_answers_are_for_the_hosts_compiler(monkeypatch, option, bits, answer):
    windows_os = SimpleNamespace(name="nt", path=config_answers.os.path)
    windows_sys = SimpleNamespace(
        base_prefix="Z:\\python",
        base_exec_prefix="Z:\\python",
        maxsize=2 ** (bits - 1) - 1,
    )
    windows_sysconfig = SimpleNamespace(
        get_config_var={"VERSION": "311"}.get, get_path={"include": "Z:\\python\\Include"}.get
    )
    monkeypatch.setattr(config_answers, "os", windows_os)
    monkeypatch.setattr(config_answers, "sys", windows_sys)
    monkeypatch.setattr(config_answers, "sysconfig", windows_sysconfig)
    assert config_answers.answer_option(option, embeds=False, library_path="") == answer
