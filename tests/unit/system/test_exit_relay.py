"""The relay, under shell scripts that play a tool which loses its program's exit code."""

import signal
import subprocess

import pytest

from manycell.system.process.exit_relay import make_relay_prefix


def relay(tool_script, program, note):
    prefix = make_relay_prefix(["sh", "-c", tool_script, "tool"], note)
    return subprocess.run([*prefix, *program], input="in", capture_output=True, text=True)


@pytest.mark.parametrize(
    ("tools_code", "ending", "code"),
    [
        (0, "exit 0", 0),
        (0, "exit 139", 139),
        (0, "kill -SEGV $$", -signal.SIGSEGV),
        (0, "kill -INT $$", -signal.SIGINT),
        (0, "kill -KILL $$", -signal.SIGKILL),
        (9, "exit 77", 77),
        (9, "exit 0", 9),
    ],
)
def test_the_program_decides_how_the_command_ends(tmp_path, tools_code, ending, code):
    program = ["sh", "-c", f'cat; echo "$0"; {ending}', " a word"]
    done = relay(f'"$@"; exit {tools_code}', program, tmp_path / "note")
    assert done.returncode == code
    assert done.stdout == "in a word\n"
    assert not (tmp_path / "note").exists()


def test_a_program_that_the_tool_has_not_run_does_not_pass(tmp_path):
    assert relay("exit 0", ["/bin/true"], tmp_path / "note").returncode == 126
    assert "exited with 0, and has not run true to its end" in (tmp_path / "note").read_text()


def test_a_missing_program_is_named(tmp_path):
    done = relay('"$@"; exit 0', ["./missing"], tmp_path / "note")
    assert done.returncode == 127
    assert "./missing: No such file" in done.stderr
