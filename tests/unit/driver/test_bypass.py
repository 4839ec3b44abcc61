"""The stamp that the host's gcc leaves when it is started past the driver."""

import os
import subprocess

import pytest

from manycell.driver import bypass
from manycell.system.files import write_atomic


@pytest.mark.parametrize("options", [[], ["-pipe"]])
def test_fortran_is_stamped_and_logged(tmp_path, options):
    for name, text in bypass.FILES.items():
        write_atomic(tmp_path / name, text, executable=True)
    # The host need not have Fortran's compiler proper, which gcc looks for in this place last.
    writes_no_code = '#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done\n[ "$2" = - ] || : > "$2"\n'
    write_atomic(tmp_path / "bin/f951", writes_no_code, executable=True)
    (tmp_path / "a b.f90").write_text("subroutine s()\nend\n")
    env = bypass.make_variables(tmp_path, tmp_path) | {"PATH": f"{os.defpath}:{tmp_path}/bin"}
    subprocess.run(["/usr/bin/gcc", *options, "-c", "a b.f90"], cwd=tmp_path, env=env, check=True)
    assert bypass.read_stamp(tmp_path / "a b.o") == "a b.f90"
    assert bypass.read_log(tmp_path) == [("/usr/bin/gcc", "a b.f90")]
