import re

import pytest
from msgspec.structs import replace
from samples import cell, run

from manycell.analysis.findings import analyse_run
from manycell.builders.diagnostics import make_build_error
from manycell.diagnosis import symptoms
from manycell.diagnosis.remedies import REMEDIES
from manycell.diagnosis.symptoms import classify_record
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import MISSING_GPU_ROLE, Stage, Test
from manycell.system.process import ProcessResult


def advice(*cells):
    return [
        finding.message for finding in analyse_run(run(*cells)).findings if finding.kind == "remedy"
    ]


def advice_for(output):
    """The advice for a build that has printed this."""
    error = make_build_error("build failed", ProcessResult(2, output, 0), str)
    stage = Stage("build", "failed", 0, str(error), error.output, failure=error.failure)
    return advice(cell("linux-64-gcc", stages=[classify_record(stage)]))


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ("a.c:1:10: fatal error: sys/mman.h: No such file or directory", "no sys/mman.h"),
        ("a.c:1:10: fatal error: 'immintrin.h' file not found", "one processor family"),
        ("ld: a.o: undefined reference to `__atomic_load_8'", "-latomic"),
        ("ld: a.o: undefined reference to `helper'", "defines helper"),
        ("ld: a.o: undefined reference to symbol 'helper'", "defines helper"),
        ("gcc: error: unrecognized command-line option ‘-mavx2’", "no -mavx2"),  # noqa: RUF001
        ("nvcc fatal   : Unsupported gpu architecture 'compute_52'", "cuda_architectures"),
        ("the provided PTX was compiled with an unsupported toolchain.", "update the driver"),
        ("AttributeError: function 'answer' not found", "answer is not exported"),
        ("/bin/sh: 1: ./generate: Exec format error", "$MANYCELL_EMULATOR"),
        (
            "a.c:1:1: error: implicit declaration of function 'sysconf'",
            "No header declares sysconf",
        ),
        ("a.c:1:1: error: call to undeclared function 'f'; ISO C99", "No header declares f"),
        ("ld.lld: error: undefined symbol: helper", "defines helper"),
        ("ImportError: a.so: undefined symbol: helper", "defines helper"),
        ("AttributeError: a.so: undefined symbol: answer", "hidden visibility"),
        ("undefined reference to `__imp_WSAStartup'", "-lws2_32"),
        ("ld: cannot find -lasan: No such file or directory", "the axis `sanitizer`"),
        (
            "CMake Error at a.txt:1 (project):\n  No CMAKE_Fortran_COMPILER could be found.",
            "Set `build: {fortran: true}`",
        ),
    ],
)
def test_known_errors(error, words):
    (only,) = advice_for(error)
    assert words in only


def test_a_library_that_cmake_misses_in_the_cuda_toolkit_has_its_package():
    output = """CMake Error at CMakeLists.txt:7 (target_link_libraries):
  Target "main" links to:

    CUDA::cublas

  but the target was not found.  Possible reasons include:
"""
    error = make_build_error("build failed", ProcessResult(2, output, 0), str)
    stage = Stage("build", "failed", 0, str(error), error.output, failure=error.failure)
    (only,) = advice(cell("linux-64-gcc-cuda12.9", stages=[classify_record(stage)], cuda="12.9"))
    assert "in the package libcublas-dev" in only


def test_each_kind_with_a_remedy_gets_its_advice():
    for kind in REMEDIES:
        stage = Stage("build", "failed", 0, "-", failure=Failure(kind, "x"))
        assert len(advice(cell("linux-64-gcc", stages=[stage], cpu="Nehalem"))) == 1, kind


@pytest.mark.parametrize(
    "message",
    [
        "assert 1 == 2",
        "KeyError: key not found",
        "ValueError: not found",
        "KeyError: 'db: 12: user: not found'",
        "AssertionError: 'sh: 1: foo: not found' != 'ok'",
        "AssertionError: lib: wrong ELF class: ELFCLASS32",
        "exit code 1: lookup: not found",
        "ValueError: shape (2,) is incompatible with (3,)",
        "ValueError: operands of different size",
        "NameError: 'x' undeclared",
        "RuntimeError: Could NOT find user",
        "RuntimeError: undefined reference to `chapter'",
        "KeyError: function 'f' not found",
        "AssertionError: assert 'sh: 1: flex: not found' in ''",
        "assert 'a: No such file or directory' == 'b'",
        "Failed: DID NOT RAISE <class 'FileNotFoundError'>",
        "ValueError: bad escape \\q in my own parser",
    ],
)
def test_an_ordinary_failure_gets_no_advice(message):
    test = classify_record(Test("s", "a", "failed", 0, message))
    assert test.failure.kind is FailureKind.OTHER
    assert advice(cell("linux-64-gcc", test)) == []


@pytest.mark.parametrize(
    "output",
    [
        "-- Could NOT find Doxygen",
        "checking for yacc... yacc: not found",
        "a.c:1:1: warning: implicit declaration of function 'f'",
        "   3 | unsigned __int128 x; /* not supported */",
    ],
)
def test_what_a_build_only_mentions_gets_no_advice(output):
    stage = classify_record(Stage("build", "failed", 0, "build failed", f"{output}\nit broke"))
    assert advice(cell("linux-64-gcc", stages=[stage])) == []


def test_only_an_old_cpu_is_said_to_lack_an_instruction():
    test = classify_record(Test("s", "a", "crashed", 0, "SIGILL in f (liba.so)"))
    assert advice(cell("linux-64-gcc", test)) == []
    assert "this CPU lacks" in advice(cell("linux-64-gcc", test, cpu="Nehalem"))[0]


def test_the_kind_decides_and_the_words_do_not():
    worded = Test("s", "a", "failed", 0, "undefined reference to `helper'")
    known = Test("s", "b", "failed", 0, "", failure=Failure(FailureKind.MISSING_HEADER, "x.h"))
    (only,) = advice(cell("linux-64-gcc", worded, known))
    assert only.startswith("This platform has no x.h.")


def test_each_symptom_has_the_subject_that_its_remedy_names():
    tables = [table for name, table in vars(symptoms).items() if name.endswith("_SYMPTOMS")]
    assert len(tables) > 4
    for table in tables:
        for kind, pattern in table.items():
            assert "{subject}" not in REMEDIES.get(kind, "") or re.compile(pattern).groups, kind


@pytest.mark.parametrize(
    ("failing", "outcome", "words"),
    [
        (["linux-32-gcc", "windows-64-mingw"], "failed", ["int64_t"]),
        (["linux-64-gcc", "windows-64-mingw"], "crashed", ["c_void_p"]),
        (["linux-64-gcc", "windows-64-mingw"], "failed", []),
    ],
)
def test_a_cause_has_a_remedy_of_its_own(failing, outcome, words):
    names = ("linux-64-gcc", "linux-32-gcc", "windows-64-mingw")
    given = advice(*(cell(name, outcome if name in failing else "passed") for name in names))
    assert all(word in text for word, text in zip(words, given, strict=True))


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("cudaMalloc: CUDA driver version is insufficient for CUDA runtime version", "no_gpu"),
        ("k.cu:7 code=100(cudaErrorNoDevice)", "no_gpu"),
        (
            "k: error while loading shared libraries: libcuda.so.1: cannot open shared object file",
            "no_gpu",
        ),
        ("no CUDA-capable device is detected; falling back to the CPU", "other"),
        (
            "FATAL: ThreadSanitizer: unexpected memory mapping 0x642538257000-0x64253825f000",
            "random_addresses",
        ),
        (
            'ThreadSanitizer: CHECK failed: a.cpp:282 "((personality(old | ADDR_NO_RANDOMIZE))) != ((-1))"',
            "random_addresses",
        ),
        (
            "FATAL: ThreadSanitizer: unable to disable ASLR (perhaps sandboxing is enabled?).",
            "random_addresses",
        ),
    ],
)
def test_a_fault_of_the_host_is_found_anywhere_in_a_tests_output(line, kind):
    test = Test("s", "a", "failed", 0, "exit code 1: 1 failed", output=f"{line}\n1 failed")
    assert classify_record(test).failure.kind == kind


def test_a_silent_failure_is_put_down_to_a_missing_gpu_unless_other_cells_have_it_too():
    with_gpu = cell("linux-64-gcc", "failed", cuda="12.9")
    without_gpu = replace(with_gpu, tools={MISSING_GPU_ROLE: "this host has no NVIDIA GPU"})
    assert "had no usable GPU" in advice(without_gpu, cell("linux-64-gcc", "passed"))[0]
    assert advice(without_gpu, cell("linux-64-gcc", "failed")) == []
    assert advice(with_gpu) == []
