"""Reading nvcc's command lines."""

import pytest

from manycell.driver.nvcc_line import NvccLine, NvccUsageError
from manycell.instruments.gpu_emulation.compiling import choose_architecture


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-DA,B=1 -D C --define-macro=D -UE", "-DA -DB=1 -DC -DD -UE"),
        (r'-DA=1\,2 -DB="x,y"', '-DA=1,2 -DB="x,y"'),
        ("-Ia,b -isystem=c --pre-include d.h", "-Ia -Ib -isystem c -include d.h"),
        ("--std c++17 -O3 -g -G -lineinfo", "-std=c++17 -O3 -g"),
        ('-Xcompiler -fPIC,-Wall -Xcompiler="-Wl,-z,now"', "-fPIC -Wall -Wl,-z,now"),
        ('-Xcompiler ,"-O2","-g"', "-O2 -g"),
        ("-Xptxas -O0 -ccbin g++ -t4 -Werror all-warnings -m64 -fPIC", "-fPIC"),
    ],
)
def test_the_host_compilers_options_are_spelt_for_gcc(arguments, words):
    line = NvccLine([*arguments.split(), "a.cu"])
    assert (line.list_compiler_words(), line.list_values("input")) == (words.split(), ["a.cu"])


def test_a_link_has_the_objects_in_the_place_of_their_sources():
    line = NvccLine(["-lm,dl", "a.cu", "b.o", "-L", "lib", "-Xlinker", "-rpath,x", "-shared"])
    inside_group = line.list_linker_words({"a.cu": "a.o"})[1:-1]
    assert " ".join(inside_group) == "a.o b.o -lm -ldl -Llib -Xlinker -rpath -Xlinker x -shared"


def test_options_come_from_files_and_variables_too(tmp_path, monkeypatch):
    file = tmp_path / "the options"
    file.write_text('-I"a b"\n-DFILE')
    monkeypatch.setenv("NVCC_PREPEND_FLAGS", "-DFIRST")
    monkeypatch.setenv("NVCC_APPEND_FLAGS", f'-DLAST --options-file "{file}"')
    assert NvccLine(["-DOWN"]).list_compiler_words() == [
        "-DFIRST",
        "-DOWN",
        "-DLAST",
        "-Ia b",
        "-DFILE",
    ]


@pytest.mark.parametrize("arguments", [["-o"], ["-optf", "no such file"]])
def test_a_bad_line_is_refused(arguments):
    with pytest.raises(NvccUsageError):
        NvccLine(arguments)


@pytest.mark.parametrize(
    ("arguments", "architecture"),
    [
        ("", 75),
        ("-arch=native", 75),
        ("-arch sm_52", 52),
        ("-gencode arch=compute_60,code=sm_60 -gencode=arch=compute_70,code=sm_70 -arch=sm_80", 70),
        ("--generate-code=arch=compute_90a,code=[sm_90a] -arch=sm_86", 86),
        ("-arch=sm_120", 90),
    ],
)
def test_the_emulator_compiles_for_one_of_the_targets(arguments, architecture):
    assert choose_architecture(NvccLine(arguments.split())) == architecture


@pytest.mark.parametrize(
    ("arguments", "targets"),
    [
        ("-arch=sm_80", [("80", "sm_80"), ("80", "compute_80")]),
        ("-arch=compute_80", [("80", "compute_80")]),
        ("-arch=compute_75 -code=sm_80,sm_86", [("75", "sm_80"), ("75", "sm_86")]),
        ("--generate-code=arch=compute_90a,code=[sm_90a]", [("90a", "sm_90a")]),
        ("-arch=native", []),
    ],
)
def test_the_targets_are_listed(arguments, targets):
    assert NvccLine(arguments.split()).list_targets() == targets
