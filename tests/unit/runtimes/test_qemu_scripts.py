"""The scripts that start QEMU, run with a stand-in for it."""

from pathlib import Path

import pytest
from samples import write

from manycell.artifacts.headers import make_program_signature
from manycell.driver.orders import ProgramAdapter
from manycell.driver.programs import write_launcher
from manycell.platforms.platform import PLATFORMS
from manycell.runtimes.qemu import scripts

S390X = PLATFORMS["linux", "s390x", 64]
STAND_IN_QEMU = ["/bin/echo", "qemu"]


def test_the_emulator_gets_a_targets_program_by_its_absolute_path(run_script, tmp_path):
    signature, _ = make_program_signature(S390X)
    (tmp_path / "check").write_bytes(signature)
    output = run_script(scripts.make_emulator_script(STAND_IN_QEMU, S390X), "check", "x")
    assert output == f"qemu -0 check {tmp_path}/check x"


def test_the_emulator_is_left_out_for_scripts_and_the_hosts_programs(run_script, tmp_path):
    write(tmp_path, {"check": '#!/bin/sh\necho script "$@"'})
    (tmp_path / "check").chmod(0o755)
    text = scripts.make_emulator_script(STAND_IN_QEMU, S390X)
    assert run_script(text, "check", "x") == "script x"
    assert run_script(text, "/bin/echo", "x") == "x"


def test_what_is_no_file_goes_to_qemu_as_an_option(run_script):
    assert (
        run_script(scripts.make_emulator_script(STAND_IN_QEMU, S390X), "-strace", "a")
        == "qemu -strace a"
    )


def test_the_handler_keeps_the_name_that_a_program_was_called_by(run_script):
    output = run_script(scripts.make_handler_script(STAND_IN_QEMU), "/a/xz", "unxz", "x")
    assert output == "qemu -0 unxz /a/xz x"


@pytest.mark.parametrize("loader", [[], ["/root/ld.so", "--inhibit-cache"]])
def test_the_real_python_is_read_back_from_its_script(tmp_path, loader):
    real = Path("/my dir/python3.11")
    (tmp_path / "python3").write_text(scripts.make_python_script(STAND_IN_QEMU, loader, real))
    assert scripts.read_real_python(tmp_path / "python3") == real


def test_qemu_loads_the_program_in_a_launcher_and_yet_sees_the_launchers_path(run_script, tmp_path):
    # Its arguments are -0, the program's name, the file to load, and the program's arguments.
    write(tmp_path, {"qemu": 'cat "$3"; readlink "$(readlink "$3")"; echo "$2 $4"', "store/a": ""})
    launcher = tmp_path / "check"
    launcher.touch(0o755)
    write_launcher(ProgramAdapter(launch_script="/launch"), str(launcher), b"the real program\n")
    text = scripts.make_launch_script(["/bin/sh", tmp_path / "qemu"], tmp_path / "store")
    output = run_script(text, "check", "x")
    assert output.splitlines() == ["the real program", str(launcher), "check x"]
