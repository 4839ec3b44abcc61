"""Building libc++ for MSVC's ABI. zig's wheel has its sources."""

import re
import shutil
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from manycell.provision.provisioner import Provisioner
from manycell.system.files import remove_path
from manycell.system.keys import hash_own_folder
from manycell.system.process import Argv
from manycell.toolchains import zig
from manycell.toolchains.batch import run_batch, run_build_step
from manycell.toolchains.clang_cl.sdk import Sdk

_OWN_FILES = Path(__file__).with_name("libcxx_files")
_LIBRARY = "libc++.lib"
_DLL = "libc++.dll"
"""With a static library, each DLL would have its own locales, and could take no other's stream."""
_SOURCE_GLOBS = ("*.cpp", "filesystem/*.cpp", "ryu/*.cpp", "support/win32/*.cpp")
_FLAGS = (
    *("/c", "/O1", "/EHsc", "/MD", "/Gy", "/w", "/clang:-std=c++23", "/DNDEBUG"),
    *(
        "/D_LIBCPP_BUILDING_LIBRARY",
        "/D_LIBCPP_REMOVE_TRANSITIVE_INCLUDES",
        "/DLIBC_NAMESPACE=libc",
    ),
)


class _HeaderPatch(NamedTuple):
    """One change to some of libc++'s headers."""

    globs: str
    pattern: bytes
    replacement: bytes


_PATCHES = (
    _HeaderPatch(
        "__config __configuration/*.h",
        rb"/\* zig patch: instead of including __config_site.*",
        b"#include <__config_site>",
    ),
    # libc++ would leave functions such as `isnan` to Microsoft's math.h, which has them for C++.
    _HeaderPatch("math.h", rb"_LIBCPP_MSVCRT", b"_LIBCPP_MICROSOFTS_MATH"),
    # Microsoft's strings are all in headers, and so use a program's own `operator new`.
    _HeaderPatch("string", rb"(define _LIBCPP_DECLARE\(\.\.\.\)).*", rb"\1"),
    # Microsoft's STL has the type traits of C++17 in C++14 too, and pybind11 relies on that.
    _HeaderPatch(
        "type_traits __type_traits/is_*.h */*junction.h */negation.h */void_t.h */*_constant.h",
        rb"_LIBCPP_STD_VER >= 17(?![^#]*<byte>)",
        b"_LIBCPP_STD_VER >= 14",
    ),
)


def add_libcxx(sdk: Sdk, llvm: Path, provisioner: Provisioner) -> Sdk:
    """Return the SDK with the C++ library, which is built unless the cache has it."""
    source = provisioner.fetch_bundle(zig.make_zig_bundle()) / "ziglang/lib/libcxx"
    headers = provisioner.derive_folder(
        "libcxx-headers",
        (source, hash_own_folder(Path(__file__).parent)),
        partial(_copy_headers, source / "include"),
        version=1,
    )
    sdk = replace(sdk, cxx_header_folder=headers)
    library_folder = provisioner.derive_folder(
        "libcxx", (sdk, llvm), partial(_build_library, source, sdk, llvm, provisioner), version=1
    )
    return replace(
        sdk,
        origin=f"{sdk.origin} and libc++",
        library_folders=(*sdk.library_folders, library_folder),
        dll_folders=(library_folder,),
        default_libraries=(_LIBRARY,),
    )


def _copy_headers(original: Path, folder: Path) -> None:
    shutil.copytree(original, folder, dirs_exist_ok=True)
    shutil.copy(_OWN_FILES / "__config_site", folder)
    for patch in _PATCHES:
        for glob in patch.globs.split():
            for header in folder.glob(glob):
                header.write_bytes(re.sub(patch.pattern, patch.replacement, header.read_bytes()))


def _build_library(
    source: Path, sdk: Sdk, llvm: Path, provisioner: Provisioner, folder: Path
) -> None:
    name = f"libc++ for clang-cl ({sdk.platform.bits}-bit)"
    scratch = folder / "scratch"
    scratch.mkdir()
    compiler = [*sdk.make_compiler_command(llvm), *_FLAGS, f"/I{source}/src", f"/I{source}/libc"]
    sources = {file.name: file for glob in _SOURCE_GLOBS for file in source.glob(f"src/{glob}")}
    sources |= {file.name: file for file in _OWN_FILES.glob("*.cpp")}
    commands: list[Argv] = [[*compiler, "--", file] for file in sources.values()]
    run_batch(name, commands, scratch, provisioner)
    objects = sorted(file.name for file in scratch.iterdir())
    # libc++ takes exception_pointers.cpp's functions for imports, and lld would drop those.
    output = ["/dll", f"/out:../{_DLL}", f"/implib:../{_LIBRARY}", "/Brepro", "/opt:noref"]
    run_build_step(name, [*sdk.make_linker_command(llvm), *objects, *output], scratch, provisioner)
    remove_path(scratch)
