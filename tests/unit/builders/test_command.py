import pytest
from build_samples import TOOLKIT, steps_in, with_warnings
from msgspec.structs import replace

from manycell.builders.base import BuildOutput
from manycell.builders.command import CommandBuild
from manycell.model.failures import DiagnosedError, Failure, FailureKind


def run_script(folder, script, settings="") -> tuple[BuildOutput, list[str]]:
    """Build a project with a shell script, and return the output and the warnings."""
    warnings: list[str] = []
    matrix = f"build: {{command: sh build.sh, {settings}}}"
    steps = with_warnings(steps_in(folder, matrix, {"build.sh": script}), warnings)
    return CommandBuild().run(steps.build, steps), warnings


def test_make_is_told_the_cells_compilers_flags_and_triple(tmp_path):
    matrix = "matrix: {arch: s390x}\nbuild: {command: ['true'], options: {V: 1}, cuda_architectures: [80-real]}"
    steps = steps_in(tmp_path, matrix)
    steps = replace(steps, build=replace(steps.build, toolkit=TOOLKIT), cores=3)
    variables = CommandBuild().run(steps.build, steps).make_variables
    expected = {
        "MAKEFLAGS": "-- CC=gcc CXX=g++ AR=ar",
        "CFLAGS": "-O3 -DNDEBUG -fPIC",
        "CUDAFLAGS": "-gencode=arch=compute_80,code=sm_80",
        "CHOST": "s390x-linux-gnu",
        "host_alias": "s390x-linux-gnu",
        "MANYCELL_JOBS": "3",
        "MANYCELL_LIB_SUFFIX": ".so",
        "V": "1",
    }
    assert expected.items() <= variables.items()
    assert "PATH" not in variables


def test_the_binaries_in_the_output_folder_come_first(tmp_path):
    script = 'for name in a a.o "$MANYCELL_OUT/z"; do cp /bin/sh "$name"; done; echo > notes'
    output, _ = run_script(tmp_path, script)
    assert [file.name for file in output.files] == ["z", "a"]


@pytest.mark.parametrize(
    ("script", "settings", "has_ndebug"),
    [
        ("", "", True),
        ("", "asserts: true", False),
        ("echo gcc -DNDEBUG -c a.c", "asserts: true", True),
        ("echo gcc -DNDEBUG -UNDEBUG -c a.c", "", False),
        (": -DNDEBUG", "type: debug", True),
        ("# -DNDEBUG", "type: debug", False),
        (": -DNDEBUG\necho gcc -c a.c", "type: debug", False),
    ],
)
def test_ndebug_is_looked_for_in_the_log_the_scripts_and_the_flags(
    tmp_path, script, settings, has_ndebug
):
    output, _ = run_script(tmp_path, script, settings)
    assert bool(output.ndebug_sources) == has_ndebug


@pytest.mark.parametrize(
    ("script", "is_warned"),
    [
        ("echo gcc -c a.c", True),
        ("echo /bin/s390x-linux-gnu-gcc -c a.cpp", True),
        ("echo gcc $CFLAGS -c a.c", False),
        ("", False),
    ],
)
def test_a_build_that_ignores_the_flags_is_warned_of(tmp_path, script, is_warned):
    _, warnings = run_script(tmp_path, script, "cflags: -Wall")
    assert any("does not pass -Wall to the compiler" in text for text in warnings) == is_warned


def test_a_build_is_repeated_only_after_a_change(tmp_path):
    runs = tmp_path / "runs"
    script = f"printf x >> '{runs}'"
    run_script(tmp_path, script)
    unchanged = steps_in(tmp_path)
    CommandBuild().run(unchanged.build, unchanged)
    assert runs.read_text() == "x"
    run_script(tmp_path, f"{script} # changed")
    assert runs.read_text() == "xx"


def test_a_missing_program_is_named(tmp_path):
    steps = steps_in(tmp_path, "build: {command: [no-such-builder]}")
    with pytest.raises(DiagnosedError) as caught:
        CommandBuild().run(steps.build, steps)
    assert caught.value.failure == Failure(FailureKind.MISSING_TOOL, "no-such-builder")
