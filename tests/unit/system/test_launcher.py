"""Starting real programs, and making sure that they end."""

import os
import signal
import socket
import subprocess
import sys
import threading
from textwrap import dedent

import psutil
import pytest

from manycell.system.errors import StageError
from manycell.system.process import Launcher, keeper, posix, run_interactively


def run_python(code, folder, timeout=30, **launcher_options):
    launcher = Launcher(**launcher_options)
    command = [sys.executable, "-c", dedent(code)]
    return launcher.run(command, env=os.environ, cwd=folder, timeout=timeout)


def test_a_daemon_does_not_outlive_its_command(tmp_path):
    code = """
        import os, time
        pid = os.fork()
        if pid:
            print(pid)
        else:
            os.setsid()
            time.sleep(99)
        """
    daemon_pid = int(run_python(code, tmp_path).output)
    assert not psutil.pid_exists(daemon_pid)


def test_a_fatal_signal_is_named(tmp_path):
    assert run_python("import os; os.abort()", tmp_path).exit_description == "SIGABRT"


def test_an_overrun_time_limit_is_named(tmp_path):
    assert (
        run_python("while True: pass", tmp_path, timeout=0.2).exit_description
        == "no end within 0.2 s"
    )


def test_output_keeps_its_head_and_tail(tmp_path):
    output = run_python("print('a' + 'x' * 99999 + 'z')", tmp_path, output_limit=8).output
    assert output == "axxx\n[... 99,994 bytes left out ...]\nxxz\n"


def test_a_missing_program_fails_the_stage(tmp_path):
    with pytest.raises(StageError, match="cannot start no-such: No such file"):
        Launcher().run(["no-such"], env=os.environ, cwd=tmp_path, timeout=9)


def test_programs_still_start_after_one_has_killed_its_keeper_and_their_server(tmp_path):
    code = """
        import psutil, time
        keeper = psutil.Process().parent()
        server = keeper.parent()
        server.kill()
        while keeper.ppid() == server.pid or keeper.parent().cmdline() == keeper.cmdline():
            time.sleep(0.01)
        keeper.kill()
        time.sleep(99)
        """
    assert run_python(code, tmp_path).exit_code == -signal.SIGKILL
    assert run_python("print('again')", tmp_path).output == "again\n"


def test_a_program_inherits_only_its_three_streams(tmp_path):
    with Launcher().start(["sleep", "9"], env=os.environ, cwd=tmp_path):
        listed = Launcher().check_output(
            "ls", ["ls", "/proc/self/fd"], env=os.environ, cwd=tmp_path
        )
    # The last descriptor is that of the listing itself.
    assert listed.split() == ["0", "1", "2", "3"]


def test_a_command_ignores_no_signal_although_the_shell_made_the_run_ignore_some():
    code = """
        from manycell.system.process import Launcher
        print(Launcher().check_output("asking", ["grep", "SigIgn", "/proc/self/status"], env={}, cwd="/"))
        """
    in_background = ["sh", "-c", '"$0" -c "$1" & wait', sys.executable, dedent(code)]
    ignored_mask = int(subprocess.check_output(in_background).split()[-1], 16)
    for number in (signal.SIGINT, signal.SIGQUIT):
        assert not ignored_mask & (1 << (number - 1))


@pytest.mark.parametrize(("script", "exit_code"), [("exit 3", 3), ("kill -TERM $$", 143)])
def test_an_interactive_program_has_the_exit_code_that_a_shell_gives(tmp_path, script, exit_code):
    assert run_interactively(["sh", "-c", script], env=os.environ, cwd=tmp_path) == exit_code


def test_an_interactive_program_can_reach_a_plain_file_through_a_pipe(tmp_path, capfd):
    command = ["sh", "-c", "test -p /dev/stdout && echo piped"]
    run_interactively(command, env=os.environ, cwd=tmp_path, piped=True)
    assert capfd.readouterr().out == "piped\n"


def test_descriptors_stay_open_until_the_keepers_server_has_them(tmp_path):
    run_python("", tmp_path)
    server = posix._SERVER._process
    with socket.socket() as channel, open(os.devnull) as output:
        arguments = (keeper.RUN_COMMAND, [channel.fileno(), output.fileno()])
        sender = threading.Thread(target=posix._SERVER.request_keeper, args=arguments)
        server.send_signal(signal.SIGSTOP)
        try:
            sender.start()
            sender.join(0.2)
            assert sender.is_alive()
        finally:
            server.send_signal(signal.SIGCONT)
        sender.join(10)
        assert not sender.is_alive()


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_cleanup_is_called_only_after_a_kill(tmp_path, is_killed):
    code = f"""
        import functools, os, pathlib, subprocess
        from manycell.system.process import call_if_killed
        # The keepers inherit this pipe, so that the test waits until they have ended.
        subprocess.Popen = functools.partial(subprocess.Popen, pass_fds=[os.dup(1)])
        with call_if_killed(pathlib.Path("cleaned").touch):
            if {is_killed}:
                os.kill(os.getpid(), 9)
        """
    subprocess.run([sys.executable, "-c", dedent(code)], cwd=tmp_path, stdout=subprocess.PIPE)
    assert (tmp_path / "cleaned").exists() == is_killed
