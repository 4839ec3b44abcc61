"""The scripts that stand in for the host's programs."""

import os

from samples import write

from manycell.host import machine
from manycell.platforms.platform import PLATFORMS
from manycell.runtimes import lookalikes

S390X = PLATFORMS["linux", "s390x", 64]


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
