"""The stamp that the host's gcc leaves when it is started past the driver."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from manycell.driver import bypass
from manycell.system.files import write_atomic


@pytest.fixture(autouse=True)
def stamping_files(tmp_path):
    for name, text in bypass.FILES.items():
        write_atomic(tmp_path / name, text, executable=True)


@pytest.fixture
def moved_gcc(tmp_path):
    """The host's gcc in another folder, where it finds the compiler proper beside itself."""
    prefix = tmp_path / "moved"
    (prefix / "bin").mkdir(parents=True)
    for name in ("lib", "libexec"):
        (prefix / name).symlink_to(Path("/usr", name))
    return shutil.copy("/usr/bin/gcc", prefix / "bin/gcc")


def run_stamping(folder, *command):
    env = bypass.make_variables(folder, folder) | {"PATH": os.defpath}
    return subprocess.run(command, cwd=folder, env=env).returncode


@pytest.mark.parametrize("options", [[], ["-pipe"], ["-g", "-save-temps"], ["-flto"]])
@pytest.mark.parametrize("is_moved", [False, True])
def test_a_compilation_is_logged(tmp_path, moved_gcc, is_moved, options):
    compiler = str(moved_gcc) if is_moved else "/usr/bin/gcc"
    (tmp_path / "ä 100%.c").write_text("int main(void) { return 7; }")
    assert run_stamping(tmp_path, compiler, *options, "ä 100%.c", "-o", "t") == 0
    assert run_stamping(tmp_path, "./t") == 7
    assert set(bypass.read_log(tmp_path)) == {(compiler, "ä 100%.c")}


@pytest.mark.parametrize("options", [[], ["-pipe"]])
def test_a_moved_gcc_stamps_c_and_leaves_assembly_alone(tmp_path, moved_gcc, options):
    (tmp_path / "a.c").write_text("int a;")
    (tmp_path / "b.S").write_text(".byte 1\n")
    (tmp_path / "broken.c").write_text('__asm__("no such instruction");')
    assert run_stamping(tmp_path, moved_gcc, *options, "-c", "a.c", "b.S") == 0
    assert bypass.read_stamp(tmp_path / "a.o") == "a.c"
    assert bypass.read_stamp(tmp_path / "b.o") is None
    assert run_stamping(tmp_path, moved_gcc, *options, "-c", "broken.c") == 1


@pytest.mark.parametrize("options", [[], ["-pipe"]])
def test_fortran_is_stamped_and_logged(tmp_path, options):
    # The host need not have Fortran's compiler proper, which gcc looks for in this place last.
    writes_no_code = '#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done\n[ "$2" = - ] || : > "$2"\n'
    write_atomic(tmp_path / "bin/f951", writes_no_code, executable=True)
    (tmp_path / "a b.f90").write_text("subroutine s()\nend\n")
    env = bypass.make_variables(tmp_path, tmp_path) | {"PATH": f"{os.defpath}:{tmp_path}/bin"}
    subprocess.run(["/usr/bin/gcc", *options, "-c", "a b.f90"], cwd=tmp_path, env=env, check=True)
    assert bypass.read_stamp(tmp_path / "a b.o") == "a b.f90"
    assert bypass.read_log(tmp_path) == [("/usr/bin/gcc", "a b.f90")]
