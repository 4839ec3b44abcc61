"""Libraries that a binary finds through the paths recorded in it. zig makes the Mach-O files."""

import subprocess

import pytest
from harness import Project, provisioner

from manycell.platforms.platform import PLATFORMS
from manycell.toolchains import apple
from manycell.toolchains.base import CompilerRequest

pytestmark = pytest.mark.no_cover

SOURCES = {
    "inner.c": "int inner(void) { return 0; }",
    "outer.c": "int inner(void);\nint outer(void) { return inner(); }",
    "main.c": "int outer(void);\nint main(void) { return outer(); }",
}
SCRIPT = """
    set -e
    mkdir bin
    $CC -shared outer.c -Lvendor -linner -o libouter.dylib -Wl,-install_name,@rpath/libouter.dylib $LIBRARY
    $CC main.c -L. -louter -o bin/main $PROGRAM
    """


@pytest.mark.parametrize(
    ("name", "env", "status"),
    [
        ("@rpath", "", "failed"),
        ("@rpath", "LIBRARY: '-Wl,-rpath,@loader_path/elsewhere'", "failed"),
        ("@rpath", "LIBRARY: '-Wl,-rpath,@loader_path/vendor'", "built"),
        ("@rpath", "PROGRAM: '-Wl,-rpath,@executable_path/../vendor'", "built"),
        ("@rpath/vendor", "LIBRARY: '-Wl,-rpath,@loader_path'", "built"),
        ("@loader_path/vendor", "", "built"),
        ("@executable_path/../vendor", "", "built"),
        ("/not/installed", "", "failed"),
        ("/not/installed", "DYLD_LIBRARY_PATH: vendor", "built"),
    ],
)
def test_a_prebuilt_dylib_is_looked_for_as_dyld_would(tmp_path, name, env, status):
    matrix = f"matrix: {{os: macos}}\nbuild: {{command: sh build.sh}}\nenv: {{{env}}}"
    project = Project(tmp_path, matrix, SOURCES | {"build.sh": SCRIPT, "vendor/README": ""})
    zig = apple.choose_macos_toolchain(CompilerRequest(PLATFORMS["macos", "arm", 64], "clang"))
    options = ["-shared", f"-Wl,-install_name,{name}/libinner.dylib", "-o", "vendor/libinner.dylib"]
    subprocess.run([zig.prepare(provisioner()).c, "inner.c", *options], cwd=tmp_path, check=True)
    ran = project.run()
    assert ran.cell["status"] == status, ran
    assert (f"needs {name}/libinner.dylib" in ran.cell["reason"]) == (status == "failed")


def test_a_dylib_for_intel_macs_is_built(tmp_path):
    matrix = "matrix: {os: macos, arch: x86_64}\nbuild: {command: sh build.sh}"
    script = "$CC -shared inner.c -o libinner.dylib"
    ran = Project(tmp_path, matrix, SOURCES | {"build.sh": script}).run()
    assert (ran.cell["status"], ran.cell["binaries"][0]["arch"]) == ("built", "x86"), ran


def test_origin_may_have_braces(tmp_path):
    script = (
        "$CC -shared -fPIC outer.c -Lvendor -linner -o libouter.so -Wl,-rpath,'${ORIGIN}/vendor'"
    )
    files = SOURCES | {"build.sh": script, "vendor/README": ""}
    project = Project(tmp_path, "build: {command: sh build.sh}", files)
    subprocess.run(
        ["cc", "-shared", "inner.c", "-o", "vendor/libinner.so"], cwd=tmp_path, check=True
    )
    ran = project.run("--build-only")
    assert ran.cell["status"] == "built", ran
    assert "the cells use vendor/libinner.so as you have compiled it" in ran.out


def test_a_built_library_is_found_by_its_soname_without_the_link_that_installing_makes(tmp_path):
    files = {
        "a.c": "int a(void) { return 0; }",
        "t.c": "int a(void);\nint main(void) { return a(); }",
        "Makefile": "t:\n\t$(CC) -shared -fPIC -Wl,-soname,liba.so.2 a.c -o liba.so\n"
        "\t$(CC) t.c liba.so -o t\ncheck: t\n\t./t",
    }
    project = Project(tmp_path, "suites: {native: {kind: make}}", files)
    for ran in (project.run(), project.run()):
        assert ran.outcomes() == {"native": "passed"}, ran
