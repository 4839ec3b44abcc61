"""Building libc++ for MSVC's ABI. zig's wheel has its sources."""

import re
import shutil
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from manycell.provision.provisioner import Provisioner
from manycell.system.files import link_or_copy, remove_path
from manycell.system.keys import hash_own_folder
from manycell.system.process import Argv
from manycell.toolchains import zig
from manycell.toolchains.batch import run_batch, run_build_step
from manycell.toolchains.clang_cl.sdk import Sdk
from manycell.toolchains.clang_cl.substitute.libraries import DEBUG_RUNTIMES, RELEASE_RUNTIMES

_OWN_FILES = Path(__file__).with_name("libcxx_files")
_RUNTIMES_BY_DLL = {"libc++": RELEASE_RUNTIMES, "libc++d": DEBUG_RUNTIMES}
"""The two DLLs, which differ only in their heap, each with the libraries that import it.

With a static libc++, each DLL would have its own locales, and could take no other's stream.
"""
_SOURCE_GLOBS = ("*.cpp", "filesystem/*.cpp", "ryu/*.cpp", "support/win32/*.cpp")
_FLAGS = (
    *("/c", "/O1", "/EHsc", "/MD", "/Zl", "/Gy", "/w", "/clang:-std=c++23", "/DNDEBUG"),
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
    # For MSVC, CUDA's headers make a macro of this name even in a source that is not CUDA.
    _HeaderPatch("__config", rb"__has_attribute\(__noinline__\)", b"0"),
    # libc++ would leave functions such as `isnan` to Microsoft's math.h, which has them for C++.
    _HeaderPatch("math.h", rb"_LIBCPP_MSVCRT", b"_LIBCPP_MICROSOFTS_MATH"),
    # Microsoft's STL leaves that out of its headers that only wrap those of C.
    _HeaderPatch(
        "__memory/allocator.h atomic cmath exception stdexcept",
        rb"# *include <__config>",
        rb"\g<0>\n#include <__like_microsoft>",
    ),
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
        partial(_copy_headers, source),
        version=1,
    )
    sdk = replace(sdk, cxx_header_folder=headers)
    library_folder = provisioner.derive_folder(
        "libcxx", (sdk, llvm), partial(_build_library, source, sdk, llvm, provisioner), version=1
    )
    return replace(
        sdk,
        origin=f"{sdk.origin} and libc++",
        library_folders=(library_folder, *sdk.library_folders),
        dll_folders=(library_folder, *sdk.dll_folders),
    )


def _copy_headers(source: Path, folder: Path) -> None:
    shutil.copytree(source / "include", folder, dirs_exist_ok=True)
    # Code that sees libc++ on Windows may include this by its former name, as fmt 9 does.
    shutil.copy(source / "src/std_stream.h", folder / "__std_stream")
    for own_header in _OWN_FILES.glob("__*"):
        shutil.copy(own_header, folder)
    for patch in _PATCHES:
        for glob in patch.globs.split():
            for header in folder.glob(glob):
                header.write_bytes(re.sub(patch.pattern, patch.replacement, header.read_bytes()))


def _build_library(
    source: Path, sdk: Sdk, llvm: Path, provisioner: Provisioner, folder: Path
) -> None:
    """Fill a folder with the DLLs, and with libraries of the C runtime that also import those."""
    name = f"libc++ for clang-cl ({sdk.platform.bits}-bit)"
    scratch = folder / "scratch"
    scratch.mkdir()
    compiler = [*sdk.make_compiler_command(llvm), *_FLAGS, f"/I{source}/src", f"/I{source}/libc"]
    sources = {file.name: file for glob in _SOURCE_GLOBS for file in source.glob(f"src/{glob}")}
    sources |= {file.name: file for file in _OWN_FILES.glob("*.cpp")}
    commands: list[Argv] = [[*compiler, "--", file] for file in sources.values()]
    run_batch(name, commands, scratch, provisioner)
    objects = sorted(file.name for file in scratch.iterdir())
    for dll, (runtime_name, other_name) in _RUNTIMES_BY_DLL.items():
        c_runtime = sdk.library_folders[0] / runtime_name
        # libc++ takes exception_pointers.cpp's functions for imports, and lld would drop those.
        output = ["/dll", f"/out:../{dll}.dll", "/implib:imports.lib", "/Brepro", "/opt:noref"]
        linker = [*sdk.make_linker_command(llvm), *objects, c_runtime, *output]
        run_build_step(name, linker, scratch, provisioner)
        archiver: Argv = [llvm / "llvm-lib", f"/out:../{runtime_name}", c_runtime, "imports.lib"]
        run_build_step(name, archiver, scratch, provisioner)
        link_or_copy(folder / runtime_name, folder / other_name)
    remove_path(scratch)
