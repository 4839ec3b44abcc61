"""The bundles that a cell's `native_deps` ask for."""

import pytest
from samples import plan_in, write

from manycell.axes.libc import Libc
from manycell.pipeline.recipe import make_recipe
from manycell.provision.native_deps import SearchPaths, check_glibc_fits
from manycell.system.errors import Unavailable
from manycell.system.process import Launcher


def list_bundles(folder, axes, deps):
    plan = plan_in(folder, f"matrix: {{{axes}}}\nnative_deps: {{{deps}}}")
    return make_recipe(plan, host_tools=False).native_deps


@pytest.mark.parametrize(
    ("axes", "specs"),
    [
        ("", ("zlib",)),
        ("libc: glibc-2.17", ("zlib", "__glibc=2.17")),
        ("sanitizer: valgrind", ("zlib", "__glibc=2.28")),
        ("sanitizer: valgrind, libc: glibc-2.17", ("zlib", "__glibc=2.17")),
    ],
)
def test_conda_is_asked_for_the_glibc_that_the_cell_runs_on(tmp_path, axes, specs):
    (bundle,) = list_bundles(tmp_path, axes, "conda: zlib")
    assert bundle.specs == specs


def test_only_a_library_that_needs_a_newer_glibc_keeps_a_fetched_valgrind_out(tmp_path):
    cell = plan_in(tmp_path, "matrix: {sanitizer: valgrind}").cell
    paths = SearchPaths(libraries=(tmp_path,))
    (tmp_path / "libold.so").write_bytes(b"\x7fELF\0GLIBC_2.3.4\0GLIBC_2.28\0")
    (tmp_path / "libnew.so.1").write_bytes(b"\x7fELF\0GLIBC_2.34\0")
    check_glibc_fits(paths, Libc(version="2.28"), cell)
    (tmp_path / "libuser.so").write_bytes(b"\x7fELF\0libnew.so.1\0")
    with pytest.raises(Unavailable, match=r"glibc 2.28, which is too old for libnew.*conda"):
        check_glibc_fits(paths, Libc(version="2.28"), cell)


def test_only_a_dll_without_an_import_library_gets_one(tmp_path):
    (bundle,) = list_bundles(tmp_path, "os: windows", "conda: libopenblas")
    names = ["bin/openblas.dll", "bin/libblas.dll", "bin/zlib.dll", "lib/zlib.lib"]
    prefix = write(tmp_path / "unpacked/Library", {name: name for name in names})
    bundle.post_unpack(prefix.parent, Launcher())
    assert {file.name: file.read_text() for file in (prefix / "lib").iterdir()} == {
        "libopenblas.dll.a": "bin/openblas.dll",
        "libblas.dll.a": "bin/libblas.dll",
        "zlib.lib": "lib/zlib.lib",
    }
