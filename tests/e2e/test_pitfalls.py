"""Each broken example fails in just the right cells, and says why. Each fixed one passes."""

import os

import pytest
from harness import REPOSITORY, Project, provisioner

from manycell.platforms.platform import PLATFORMS
from manycell.toolchains import gcc
from manycell.toolchains.base import CompilerRequest

WINDOWS = "windows-64-mingw"
PITFALLS = {
    "long": (["linux-32-gcc", WINDOWS], ["fails exactly where long is 32 bits", "int64_t"]),
    "handle": (
        ["linux-64-gcc", WINDOWS],
        ["where pointers are 64 bits", "c_void_p", "in counter_next (libdemo.dll)"],
    ),
    "stored-long": (
        ["linux-64-gcc"],
        ["where long is 64 bits", "0201000000000000 (8 bytes) in linux-64-gcc"],
    ),
    "byte-order": (["linux-64-gcc-s390x"], ["where byte order is big-endian", "00000102"]),
    "wrong-width": (
        ["linux-32-gcc"],
        ["libdemo.so is 64-bit x86 ELF, and the cell is 32-bit", "-m64"],
    ),
    "missing-library": (
        ["linux-64-gcc", WINDOWS],
        ["needs libvendor.dll", "needs libvendor.so", "native_deps"],
    ),
    "not-exported": ([WINDOWS], ["no library exports answer", "dllexport", "where os is windows"]),
    "host-cpu": (
        ["linux-64-gcc-nehalem"],
        ["SIGILL in half", "where cpu is Nehalem", "-march=native"],
    ),
    "so-version": ([WINDOWS], ["where os is windows"]),
    "windows-paths": ([WINDOWS], ["re.escape", "different drives", "test_broken.py:8"]),
    "nvcc-compiler": (
        ["linux-64-site-cuda12.9"],
        ["unsupported GNU version", "refuses the host compiler", "where cuda is 12.9"],
    ),
    "dropped-sm": (["linux-64-gcc-cuda13.0"], ["cannot compile for sm_60", "where cuda is 13.0"]),
    "missing-tool": (
        ["linux-32-gcc", "linux-64-gcc"],
        ["tablegen9: not found", "This host lacks tablegen9"],
    ),
    "fast-math": (["linux-64-gcc-opt_Ofast"], ["where fast math is on"]),
    "overflow": (["linux-64-gcc-ubsan"], ["signed integer overflow", "in middle (broken.c:1)"]),
    "past-the-end": (["linux-64-gcc-asan"], ["heap-buffer-overflow in main (broken.c:8)"]),
    "leak": (["linux-64-gcc-asan"], ["bytes leak in show (broken.c:5)"]),
    "race": (["linux-64-gcc-tsan"], ["data race in work (broken.c:6)"]),
    "unset-value": (["linux-64-gcc-valgrind"], ["uninitialised value(s) in main (broken.c:9)"]),
    "small-stack": (["linux-64-gcc-musl"], ["SIGSEGV", "where libc is musl"]),
    "closed-descriptor": (
        ["windows-64-clang-cl"],
        ["in close_log", "broken.c:10", "invalid argument", "where the compiler is clang-cl"],
    ),
    "new-glibc": (["linux-64-gcc-glibc2.17"], ["sys/random.h", "where libc is glibc-2.17"]),
    "long-double": (["linux-64-gcc-ppc64le"], ["where arch is ppc64le"]),
    "nan-sign": (["linux-64-gcc-riscv64"], ["where arch is riscv64"]),
    "gil": (["linux-64-gcc-py3.13t"], ["importing demo turned the GIL back on"]),
}

NEED_ALL_CELLS = ("stored-long", "byte-order", "nvcc-compiler")
"""Their fix changes the matrix, or shows only when cells are compared."""


def test_none_is_left_out():
    assert {folder.name for folder in (REPOSITORY / "examples/pitfalls").iterdir()} == set(PITFALLS)


@pytest.mark.bits32
@pytest.mark.cuda
@pytest.mark.qemu
@pytest.mark.wine
@pytest.mark.parametrize("name", PITFALLS)
@pytest.mark.no_cover
def test_pitfall(tmp_path, name):
    project = Project.copy_of(f"examples/pitfalls/{name}", tmp_path / "project")
    path = os.environ["PATH"]
    if name == "nvcc-compiler":
        tools = (
            gcc.choose_gcc(CompilerRequest(PLATFORMS["linux", "x86", 64], "gcc", "15"))
            .prepare(provisioner())
            .tools
        )
        (tmp_path / "gcc-15").symlink_to(tools["c"])
        (tmp_path / "g++-15").symlink_to(tools["cxx"])
        path = f"{tmp_path}:{path}"
    failing, words = PITFALLS[name]
    best_status = "partial" if "cuda" in failing[0] else "passed"
    broken = project.run("-c", "broken.yaml", PATH=path, CUDA_VISIBLE_DEVICES="")
    assert {
        cell: status for cell, status in broken.statuses.items() if status != best_status
    } == dict.fromkeys(failing, "failed"), broken
    assert [word for word in words if word not in broken.out] == [], broken
    in_junit = "\n".join(
        [*broken.junit.itertext(), *(node.get("message", "") for node in broken.junit.iter())]
    )
    findings = broken.findings.splitlines()
    assert findings
    assert [finding for finding in findings if finding not in in_junit] == []
    selectors = [] if name in NEED_ALL_CELLS else failing
    fixed = project.run("-c", "fixed.yaml", *selectors, CUDA_VISIBLE_DEVICES="")
    assert (fixed.code, fixed.findings) == (0, ""), fixed
    assert set(fixed.statuses.values()) == {best_status}, fixed
