"""How each cell's compiler spells manycell's own options."""

from pathlib import Path

import pytest
from samples import matrix

from manycell.toolchains import dialects

LINUX = "os: linux"
MACOS = "os: macos"
MINGW = "os: windows"
MSVC = "os: windows, compiler: msvc"


def make_cell(axes):
    (cell,) = matrix(f"matrix: {{{axes}}}").cells
    return cell


@pytest.mark.parametrize(
    ("axes", "flags"),
    [
        (LINUX, ["-L/a b", "-L/c", "-Wl,-rpath-link,/a b", "-Wl,-rpath-link,/c"]),
        (MACOS, ["-L/a b", "-L/c"]),
        (MINGW, ["-L/a b", "-L/c"]),
        (MSVC, ["/LIBPATH:/a b", "/LIBPATH:/c"]),
    ],
)
def test_each_library_folder_gets_its_flags(axes, flags):
    template = dialects.get_dialect(make_cell(axes)).library_template
    assert dialects.expand_flag_template(template, "/a b", "/c") == flags
    assert dialects.expand_flag_template(template) == []


@pytest.mark.parametrize(
    ("axes", "flags"),
    [
        (LINUX, "-shared -O1 -o out -fPIC -ldl"),
        (MACOS, "-shared -O1 -o out"),
        (MINGW, "-shared -O1 -o out -static-libgcc"),
        (MSVC, "/nologo /LD /MD /Feout"),
    ],
)
def test_the_flags_for_a_shared_library(axes, flags):
    assert (
        dialects.expand_flag_template(
            dialects.get_dialect(make_cell(axes)).shared_library_template, "out"
        )
        == flags.split()
    )


@pytest.mark.parametrize(("axes", "flags"), [(MINGW, "-g"), (MSVC, "/Od /Z7")])
def test_the_flags_for_a_debug_build(axes, flags):
    assert (
        dialects.get_dialect(make_cell(axes)).get_type_flags(dialects.BUILD_TYPES["debug"]) == flags
    )


def test_only_msvc_cells_get_servers_of_their_own():
    first = dialects.make_private_server_variables(make_cell(MSVC), Path("first"))
    second = dialects.make_private_server_variables(make_cell(MSVC), Path("second"))
    assert first["_MSPDBSRV_ENDPOINT_"] != second["_MSPDBSRV_ENDPOINT_"]
    assert first["MSBUILDDISABLENODEREUSE"] == "1"
    assert dialects.make_private_server_variables(make_cell(MINGW), Path("first")) == {}
