"""Tests for the cache of what programs say about themselves.

`date +%N` prints the nanoseconds of the present time, so two equal answers show a cache hit.
"""

import shutil

from manycell.host import answers


def test_a_program_is_asked_once_and_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYCELL_CACHE", str(tmp_path))
    tool = tmp_path / "tool"
    shutil.copy(shutil.which("date"), tool)
    assert answers.probe_with_cache(tool, "+%N") == answers.probe_with_cache(tool, "+%N")

    shutil.copy(shutil.which("echo"), tool)
    assert answers.probe_with_cache(tool, "+%N") == "+%N"


def test_a_script_or_a_launcher_is_asked_each_time(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYCELL_CACHE", str(tmp_path))
    script = tmp_path / "cmake"
    script.write_text('#!/bin/sh\ndate "$@"\n')
    script.chmod(0o755)
    link_to_other_program = tmp_path / "gcc"
    link_to_other_program.symlink_to(shutil.which("date"))
    shutil.copy(shutil.which("date"), tmp_path / "ccache")
    link_to_ccache = tmp_path / "cc"
    link_to_ccache.symlink_to("ccache")
    hard_link_to_ccache = tmp_path / "clang"
    hard_link_to_ccache.hardlink_to(tmp_path / "ccache")

    for program in (script, link_to_other_program, link_to_ccache, hard_link_to_ccache):
        assert answers.probe_with_cache(program, "+%N") != answers.probe_with_cache(program, "+%N")
