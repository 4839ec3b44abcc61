"""The headers and libraries that clang-cl has without Microsoft's: what is there, and what not."""

import json
import re
import subprocess

import lief
import pytest
from harness import provisioner

from manycell.diagnosis.clang_cl import find_lack_of_substitute_sdk
from manycell.platforms.platform import PLATFORMS
from manycell.runtimes.wine.installation import WineInstallation, make_wine_bundle
from manycell.toolchains.clang_cl.substitute import SubstituteSdk
from manycell.toolchains.clang_cl.toolchain import ClangCl
from manycell.toolchains.microsoft_runtime import RUNTIME_BUNDLE

pytestmark = pytest.mark.wine
HEADERS = """
    assert complex conio crtdbg ctype direct dos errno fcntl fenv float fpieee inttypes io limits
    locale malloc math mbctype mbstring memory new process search setjmp share signal stdarg stddef
    stdint stdio stdlib string tchar time uchar wchar wctype sys/locking sys/stat sys/timeb
    sys/types sys/utime
"""
INCLUDES = "".join(f"#include <{name}.h>\n" for name in HEADERS.split())


class Tools:
    def __init__(self, bits, folder, has_cxx=False):
        self.platform = PLATFORMS["windows", "x86", bits]
        self.folder = folder
        toolchain = ClangCl(version="19", sdk=SubstituteSdk(self.platform, has_cxx))
        self.llvm = toolchain.fetch_llvm(provisioner())
        self.sdk = toolchain.sdk.prepare(self.llvm, provisioner())

    def run(self, *command):
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def compile(self, code, *options):
        (self.folder / "code.c").write_text(code)
        return self.run(*self.sdk.make_compiler_command(self.llvm), *options, "code.c")

    def list_declared_functions(self, *options):
        """Return all but the intrinsics and those with two underscores, which are private."""
        dump = self.compile(INCLUDES, "/Zs", "-Xclang", "-ast-dump=json", *options)
        nodes = [node for node in json.loads(dump.stdout)["inner"] if not node.get("isImplicit")]
        names = {node["name"] for node in nodes if node["kind"] == "FunctionDecl"}
        intrinsics = (self.sdk.header_folders[0] / "psdk_inc/intrin-impl.h").read_text()
        names -= set(re.findall(r"\w+(?=\()", intrinsics))
        names -= {"_lrotl", "_lrotr", "_rotl", "_rotl64", "_rotr", "_rotr64"}
        return {name for name in names if not name.startswith("__")}


@pytest.fixture(params=[32, 64])
def tools(request, tmp_path):
    return Tools(request.param, tmp_path)


def list_exports(dll):
    return {function.name for function in lief.parse(dll).exported_functions}


@pytest.mark.parametrize("runtime", ["/MD", "/MDd"])
def test_each_declared_function_links_to_one_that_the_dlls_have(tools, runtime):
    # The compiler itself turns a call of `_setjmp` into one of another function.
    names = sorted(tools.list_declared_functions(runtime) - {"_setjmp"})
    assert len(names) > 1200
    undefined = "".join(f"#undef {name}\n" for name in names)
    code = f"{INCLUDES}{undefined}void *all[] = {{{', '.join(names)}}};\nint main(void) {{ return !all[0]; }}"
    compiled = tools.compile(code, "/c", runtime, "-fno-builtin")
    assert compiled.returncode == 0, compiled.stderr
    linked = tools.run(*tools.sdk.make_linker_command(tools.llvm), "/errorlimit:0", "code.obj")
    assert (linked.returncode, linked.stderr) == (0, "")

    wine = provisioner().fetch_bundle(make_wine_bundle(tools.platform))
    folders = [WineInstallation(wine, tools.platform.bits).dll_folder, *tools.sdk.dll_folders]
    if tools.platform.bits == 64:
        folders.insert(0, provisioner().fetch_bundle(RUNTIME_BUNDLE))
    program = lief.parse(tools.folder / "code.exe")
    for library in program.imports:
        dll = next(file for top in folders for file in top.glob(library.name.lower()))
        assert {entry.name for entry in library.entries} - list_exports(dll) == set()


def test_each_of_the_ucrts_functions_with_a_public_name_is_declared(tmp_path):
    exports = list_exports(provisioner().fetch_bundle(RUNTIME_BUNDLE) / "ucrtbase.dll")
    public = {name for name in exports if re.fullmatch(r"[a-z]\w*|_[a-z]\w*_[ls]", name)}
    undeclared = public - Tools(64, tmp_path).list_declared_functions()
    assert {name for name in undeclared if not name.startswith("_o_")} == {
        # A macro, one that needs _CRT_RAND_S, and those of C++.
        *("setjmp", "rand_s", "terminate", "set_terminate", "unexpected", "set_unexpected")
    }


def test_the_headers_give_no_warning_and_each_stands_alone(tools):
    for name in (*HEADERS.split(), "windows", "winsock2", "intrin"):
        compiled = tools.compile(f"#include <{name}.h>\nint used;", "/Zs", "/W4", "/WX")
        assert compiled.returncode == 0, compiled.stderr


@pytest.mark.parametrize(
    ("header", "name"), [("io", "_SH_DENYNO"), ("wchar", "_SH_DENYNO"), ("string", "EINVAL")]
)
def test_a_header_brings_what_microsofts_does(tools, header, name):
    compiled = tools.compile(f"#include <{header}.h>\nint used = {name};", "/Zs")
    assert compiled.returncode == 0, compiled.stderr


def test_the_protocols_are_an_enum_as_in_microsofts_header(tools):
    code = "#include <winsock2.h>\n#define IPPROTO_TCP IPPROTO_TCP\nIPPROTO tcp = IPPROTO_TCP;"
    compiled = tools.compile(code + '_Static_assert(IPPROTO_TCP == 6, "");', "/Zs", "/WX")
    assert (compiled.returncode, compiled.stderr) == (0, "")


def test_what_msvc_lacks_is_refused(tools):
    headers = "unistd.h dirent.h getopt.h libgen.h strings.h pthread.h sys/time.h sys/param.h"
    code = "".join(
        f"#if __has_include(<{name}>)\n#error {name}\n#endif\n" for name in headers.split()
    )
    macros = "__GNUC__ __MINGW32__ __MINGW64_VERSION_MAJOR M_PI PATH_MAX S_ISDIR S_IRUSR R_OK STDIN_FILENO"
    code += INCLUDES + "".join(f"#ifdef {name}\n#error {name}\n#endif\n" for name in macros.split())
    # A project defines these itself where MSVC is its compiler.
    names = "ssize_t pid_t mode_t off64_t useconds_t strcasecmp strtok_r mkstemp ftello popen sleep"
    code += "".join(f"typedef struct own {name};\n" for name in names.split())
    code += "struct timeval { int own; };"
    compiled = tools.compile(code, "/Zs", "/D_GNU_SOURCE", "/D_POSIX_C_SOURCE=200809")
    assert (compiled.returncode, compiled.stderr) == (0, "")


@pytest.mark.parametrize("standard", ["c++14", "c++latest"])
def test_all_of_the_cxx_library_compiles(tmp_path, standard):
    tools = Tools(64, tmp_path, has_cxx=True)
    headers = [file.name for file in tools.sdk.cxx_header_folder.glob("[a-z]*") if file.is_file()]
    code = "".join(f"#include <{name}>\n" for name in headers if "." not in name)
    assert code.count("#include") > 100
    code += "#include <__std_stream>\n_HFILE declared_by_crtdbg;"
    code += 'static_assert(std::conjunction_v<std::is_same<std::void_t<>, void>>, "");'
    compiled = tools.compile(
        code, "/Zs", "/TP", "/EHsc", "/MDd", f"/std:{standard}", "/D_CRTDBG_MAP_ALLOC"
    )
    assert compiled.returncode == 0, compiled.stderr


def test_no_check_of_the_heap_stays_an_empty_macro_in_a_debug_build(tools):
    macros = tools.compile("#include <crtdbg.h>", "/MDd", "/E", "-Xclang", "-dM").stdout
    assert set(re.findall(r"#define (_Crt\w+)", macros)) == {
        *("_CrtDbgBreak", "_CrtIsValidPointer", "_CrtSetDebugFillThreshold")
    }
    compiled = tools.compile(
        "#include <crtdbg.h>\nint a(void) { return _CrtIsMemoryBlock(0, 0, 0, 0, 0); }",
        "/MDd",
        "/Zs",
    )
    assert find_lack_of_substitute_sdk(compiled.stderr, ()) == "_CrtIsMemoryBlock"


@pytest.mark.parametrize("language", ["/TC", "/TP"])
def test_the_common_headers_of_windows_compile(tmp_path, language):
    headers = """
        winsock2 ws2tcpip mswsock windows iphlpapi aclapi audioclient avrt bcrypt cfgmgr32 commctrl
        d3d11 d3d12 dbghelp dwmapi dxgi1_6 hidsdi knownfolders lm mmdeviceapi mmsystem ntsecapi objbase
        pathcch pdh powrprof psapi sddl setupapi shellapi shlobj shlwapi strsafe tlhelp32 userenv
        versionhelpers wbemidl wincrypt winhttp winioctl winusb wtsapi32
    """
    code = "".join(f"#include <{name}.h>\n" for name in headers.split())
    code += "void annotated(__in int count, __in_ecount_opt(count) int *values);\n"
    if language == "/TP":
        code += (
            "#include <comdef.h>\n#include <wrl/client.h>\nGUID device = __uuidof(ID3D11Device);"
        )
    compiled = Tools(64, tmp_path, has_cxx=True).compile(code, "/Zs", "/W3", "/EHsc", language)
    assert (compiled.returncode, compiled.stderr) == (0, "")


def test_a_private_name_of_microsofts_stl_is_not_blamed_on_the_code(tmp_path):
    tools = Tools(64, tmp_path, has_cxx=True)
    for member, lack in (("_Myfile", "_Myfile"), ("misspelt", None)):
        code = f"#include <fstream>\nauto file = &std::filebuf::{member};"
        assert find_lack_of_substitute_sdk(tools.compile(code, "/Zs", "/TP").stderr, ()) == lack
