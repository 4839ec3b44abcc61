"""Where clang-cl and its SDK come from. Empty files stand in for Microsoft's."""

import pytest
from samples import matrix, write

from manycell.axes import COMPILER
from manycell.platforms.platform import PLATFORMS
from manycell.system.errors import StageError, Unavailable
from manycell.toolchains import flag_sorting
from manycell.toolchains.base import CompilerRequest
from manycell.toolchains.clang_cl.toolchain import choose_clang_cl

# The folders of MSVC's headers and libraries, and then those of the Windows SDK's.
LAYOUTS = {
    "xwin": ("crt/include", "crt/lib/x86_64", "sdk/include", "sdk/lib/{}/x86_64"),
    "xwin with Microsoft's names": ("crt/include", "crt/lib/x64", "sdk/include", "sdk/lib/{}/x64"),
    "msvc-wine": (
        "VC/Tools/MSVC/14.44.35207/include",
        "VC/Tools/MSVC/14.44.35207/lib/x64",
        "Windows Kits/10/Include/10.0.26100.0",
        "Windows Kits/10/Lib/10.0.26100.0/{}/x64",
    ),
    "conda-forge": (
        "msvc-14.44.35207/include",
        "msvc-14.44.35207/lib/x64",
        "winsdk-10.0.26100.0/Include/10.0.26100.0",
        "winsdk-10.0.26100.0/Lib/10.0.26100.0/{}/x64",
    ),
}


def make_sdk(folder, layout):
    headers, libraries, kit_headers, kit_libraries = layout
    names = [f"{headers}/vcruntime.h", f"{libraries}/msvcrt.lib", f"{kit_headers}/ucrt/stdio.h"]
    names += [f"{kit_headers}/um/Windows.h", f"{kit_headers}/shared/sal.h"]
    names += [f"{kit_libraries.format(part)}/a.lib" for part in ("ucrt", "um")]
    return write(folder, dict.fromkeys(names, ""))


def choose(sdk_folder=None, bits=64, has_cxx=False, **request):
    platform = PLATFORMS["windows", "x86", bits]
    return choose_clang_cl(CompilerRequest(platform, "clang-cl", **request), sdk_folder, has_cxx)


def list_names(toolchain):
    return [bundle.name for bundle in toolchain.list_bundles()]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_each_tools_layout_is_understood_and_needs_no_other_sdk(tmp_path, layout):
    headers, libraries, kit_headers, kit_libraries = layout
    toolchain = choose(make_sdk(tmp_path, layout))
    sdk = toolchain.sdk.prepare(None, None)
    wanted = [headers, *(f"{kit_headers}/{part}" for part in ("ucrt", "shared", "um"))]
    assert sdk.header_folders == tuple(tmp_path / name for name in wanted)
    wanted = [libraries, kit_libraries.format("ucrt"), kit_libraries.format("um")]
    assert sdk.library_folders == tuple(tmp_path / name for name in wanted)
    assert list_names(toolchain) == ["clang 19", "OpenMP for Windows"]


def test_the_newest_of_several_versions_is_taken(tmp_path):
    layout = LAYOUTS["msvc-wine"]
    make_sdk(tmp_path, [name.replace("14.44", "14.9").replace("26100", "9") for name in layout])
    make_sdk(tmp_path, layout)
    (tmp_path / "vc").symlink_to("VC")
    sdk = choose(tmp_path).sdk.prepare(None, None)
    assert sdk.header_folders[0].resolve() == tmp_path / layout[0]
    assert sdk.header_folders[1] == tmp_path / layout[2] / "ucrt"


def test_the_stl_decides_on_the_oldest_clang(tmp_path):
    refusal = '#if __clang_major__ < 20\n_EMIT_STL_ERROR(STL1000, "expected Clang 20");'
    write(make_sdk(tmp_path, LAYOUTS["xwin"]), {"crt/include/yvals_core.h": refusal})
    assert choose(tmp_path).version == "20"
    with pytest.raises(Unavailable, match="need clang-cl 20 or later, and not 19"):
        choose(tmp_path, version="19")


def test_a_folder_that_will_not_do_is_refused(tmp_path):
    with pytest.raises(StageError, match=r"there is no folder .*none\. Correct `windows_sdk`"):
        choose(tmp_path / "none")
    with pytest.raises(StageError, match=r"has no vcruntime\.h where xwin or msvc-wine would"):
        choose(tmp_path)
    with pytest.raises(Unavailable, match=r"no 32-bit libraries in .*crt/lib; make it again"):
        choose(make_sdk(tmp_path, LAYOUTS["xwin"]), bits=32)


def test_only_cxx_needs_the_sources_of_its_library():
    assert set(list_names(choose(has_cxx=True))) - set(list_names(choose())) == {"zig 0.15"}


def test_fortran_is_refused():
    with pytest.raises(Unavailable, match="no Fortran compiler for MSVC's ABI"):
        choose(fortran=True)


def test_rules_for_clang_or_msvc_leave_clang_cl_alone():
    loaded = matrix("""
        matrix: {os: [linux, windows], compiler: [clang-cl, clang-cl-20]}
        overrides:
          - {when: {compiler: [clang, msvc]}, build: {cflags: [-Wall]}}
          - {when: {compiler: clang-cl}, build: {cflags: [/W4]}}
        """)
    assert [cell.id for cell in loaded.cells] == ["windows-64-clang-cl", "windows-64-clang-cl-20"]
    assert [cell[COMPILER] for cell in loaded.cells] == [("clang-cl", None), ("clang-cl", "20")]
    assert {loaded.resolve_settings(cell).build.cflags for cell in loaded.cells} == {("/W4",)}


def test_cls_flags_are_sorted_by_their_place():
    flags = flag_sorting.sort_cl_flags(
        ["/W4", "-WX", "/wd4996", "-Wno-unused", "/O2", "/I", "/opt", "-Wextra"]
    )
    assert flags.warnings == ("/W4", "-WX", "-Wextra")
    assert flags.silencers == ("/wd4996", "-Wno-unused")
    assert flags.deciding == ("/O2", "/I", "/opt")


def test_a_flag_for_the_compiler_proper_stays_with_its_option():
    words = ["-Xclang", "-Wno-unused", "/W4", "/DX"]
    assert flag_sorting.drop_cl_warning_flags(words) == ["-Xclang", "-Wno-unused", "/DX"]
