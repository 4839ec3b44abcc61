import shutil

from manycell.host import answers


def test_a_program_is_asked_once_and_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYCELL_CACHE", str(tmp_path))
    shutil.copy(shutil.which("date"), tool := tmp_path / "tool")
    assert answers.ask(tool, "+%N") == answers.ask(tool, "+%N")
    shutil.copy(shutil.which("echo"), tool)
    assert answers.ask(tool, "+%N") == "+%N"


def test_a_script_or_a_launcher_is_asked_each_time(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYCELL_CACHE", str(tmp_path))
    (script := tmp_path / "cmake").write_text('#!/bin/sh\ndate "$@"\n')
    script.chmod(0o755)
    (link := tmp_path / "gcc").symlink_to(shutil.which("date"))
    shutil.copy(shutil.which("date"), tmp_path / "ccache")
    (tmp_path / "cc").symlink_to("ccache")
    (tmp_path / "clang").hardlink_to(tmp_path / "ccache")
    for program in (script, link, tmp_path / "cc", tmp_path / "clang"):
        assert answers.ask(program, "+%N") != answers.ask(program, "+%N")
