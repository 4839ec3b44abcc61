import subprocess

import pytest

from manycell.system.process import environment
from manycell.toolchains import cl_variables


@pytest.fixture(autouse=True)
def quoting_of_windows(monkeypatch):
    monkeypatch.setattr(environment, "join_shell_words", subprocess.list2cmdline)


def variables(folder, c, cxx="", link="", **env):
    flags = {"CFLAGS": c.split(), "CXXFLAGS": cxx.split(), "LDFLAGS": link.split()}
    return cl_variables.make_cl_variables(flags, ["/Od"], env, folder)


def test_both_languages_get_all_flags_and_one_standard(tmp_path):
    found = variables(
        tmp_path, "-Ia /std:c11 /D A=1=2", "-Ia /std:c++17 /D B", "/x:a=b", _CL_="/W4"
    )
    assert found == {"_CL_": "/W4 /UNDEBUG /Od -Ia /D A#1=2 /std:c++17 /D B", "_LINK_": "/x:a=b"}


def test_a_word_on_ndebug_stands(tmp_path):
    assert variables(tmp_path, "-DNDEBUG /std:c11")["_CL_"] == "/Od -DNDEBUG /std:c11"


def test_flags_that_do_not_fit_go_into_a_file(tmp_path):
    many = " ".join(f"/DMACRO_{number}=1" for number in range(100))
    assert variables(tmp_path, many)["_CL_"] == f"@{tmp_path}/_CL_.rsp"
    assert (tmp_path / "_CL_.rsp").read_text("utf-16") == f"/UNDEBUG /Od {many}"


def test_an_option_keeps_its_value(tmp_path):
    assert variables(tmp_path, "/D A", "/D B")["_CL_"] == "/UNDEBUG /Od /D A /D B"
