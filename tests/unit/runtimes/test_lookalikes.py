"""The scripts that stand in for the host's programs, and those that start QEMU."""

import os
import subprocess
from pathlib import Path

import pytest
from samples import write

from manycell.artifacts.headers import make_program_signature
from manycell.host import machine
from manycell.platforms.platform import PLATFORMS
from manycell.runtimes import lookalikes
from manycell.runtimes.qemu import scripts

S390X = PLATFORMS["linux", "s390x", 64]
STAND_IN_QEMU = ["/bin/echo", "qemu"]


@pytest.fixture
def run_script(tmp_path):
    """A function that runs the text of a script in `tmp_path`, and returns the output."""

    def run(text, *arguments):
        (tmp_path / "script").write_text(text)
        command = ["/bin/sh", tmp_path / "script", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    return run


def test_uname_and_arch_name_the_cells_processor(run_script):
    texts = lookalikes.make_uname_scripts(S390X)
    assert run_script(texts["uname"], "-sm") == f"{os.uname().sysname} s390x"
    assert run_script(texts["arch"]) == "s390x"


def test_the_hosts_processor_needs_no_other_uname():
    assert lookalikes.make_uname_scripts(machine.detect_host()) == {}


def test_text_tools_read_the_models_cpuinfo_and_other_files_as_they_are(run_script, tmp_path):
    write(tmp_path, {"the model": "flags : sse2\n", "other file": "flags : other\n"})
    grep = lookalikes.make_cpuinfo_reader_scripts(tmp_path / "the model")["grep"]
    output = run_script(grep, "-h", "flags", "/proc/cpuinfo", "other file")
    assert output == "flags : sse2\nflags : other"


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
