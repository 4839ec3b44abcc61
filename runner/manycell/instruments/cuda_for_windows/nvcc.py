"""The nvcc of a clang-cl cell. It is a program of its own, which the cell's build starts."""

import os
from functools import cached_property, partial
from typing import NamedTuple

from manycell.driver.cl_line import spell_for_clang_cl
from manycell.driver.cl_tools import LINE_TABLE_OPTIONS, choose_release_runtime
from manycell.driver.command_line import pair_with_previous
from manycell.driver.nvcc_line import GpuTarget, NvccLine
from manycell.driver.spawning import read_tool_output, run_tool, run_tool_silently
from manycell.instruments.clang_as_nvcc import INCLUDE_FOLDER
from manycell.instruments.clang_as_nvcc.invocation import (
    CompilationFailed,
    NvccInvocation,
    ToolkitOrders,
    run_as_nvcc,
    run_step,
)

_OWN_INCLUDE_FOLDER = os.path.join(os.path.dirname(__file__), "include")
_CLANGS_ARCHITECTURES = (
    *("50", "52", "53", "60", "61", "62", "70", "72", "75"),
    *("80", "86", "87", "89", "90", "90a"),
)
_MACROS = (
    "__CUDACC_EXTENDED_LAMBDA__",
    "__CUDACC_RELAXED_CONSTEXPR__",
    "__NV_NO_HOST_COMPILER_CHECK",
)
_CL_SPELLINGS = {
    "-isystem": "-imsvc",
    "-include": "-FI",
    "-O0": "-Od",
    "-O3": "-O2",
    "-g": "-Z7",
    "-fno-exceptions": "-EHs-c-",
    # MSVC has no older standard.
    "-std=c++03": "-std:c++14",
    "-std=c++11": "-std:c++14",
    "-std=c++14": "-std:c++14",
    "-std=c++17": "-std:c++17",
    "-std=c++20": "-std:c++20",
}


class WindowsNvccOrders(NamedTuple):
    """The tools and the folders of one cell."""

    toolkit: ToolkitOrders
    clang_cl: list[str]
    """The command of the real clang-cl, with the cell's headers."""
    lacks_debug_runtime: bool
    resource_folder: str
    stubs: str
    """The folder of the cell's own clang-cl and llvm-lib."""


def run_nvcc(orders: WindowsNvccOrders) -> None:
    """Do what the command line asks of nvcc, and exit."""
    run_as_nvcc(orders.toolkit, partial(_WindowsInvocation, orders))


class _WindowsInvocation(NvccInvocation):
    """One call of nvcc, whose options for the host compiler are in cl's dialect."""

    object_ending = "obj"
    archive_name = "a.lib"
    program_name = "a.exe"

    def __init__(self, orders: WindowsNvccOrders, line: NvccLine, folder: str) -> None:
        super().__init__(orders.toolkit, line, folder)
        self._orders = orders
        self._host_compiler = os.path.join(orders.stubs, "clang-cl")
        self._library_folder = os.path.join(orders.toolkit.root, "lib/x64")

    @cached_property
    def _targets(self) -> list[GpuTarget]:
        named = self.line.list_targets()
        if named:
            return named
        architectures = ["52" if self.toolkit.version.startswith("12.") else "75"]
        wanted = self.line.get_value("arch")
        if wanted in ("all", "all-major"):
            listing = read_tool_output([self.toolkit.real_nvcc, "--list-gpu-code"]).decode()
            architectures = sorted((name.removeprefix("sm_") for name in listing.split()), key=int)
        if wanted == "all-major":
            architectures[1:] = [name for name in architectures[1:] if name.endswith("0")]
        machine_code = [GpuTarget(name, f"sm_{name}") for name in architectures]
        return [*machine_code, GpuTarget(architectures[-1], f"compute_{architectures[-1]}")]

    def describe_link(self) -> tuple[str, str]:
        libraries = f'"/LIBPATH:{self._library_folder}"'
        return libraries, f"link.exe {libraries} cudadevrt.lib cudart_static.lib"

    def choose_architecture(self) -> int:
        return self._targets[0].number

    def preprocess(self, source: str, dependency_options: list[str], output: str) -> int:
        options = spell_for_clang_cl(dependency_options)
        options += ["-P", f"-Fi{output}"] if output else ["-E"]
        if not self.line.is_cuda(source):
            return run_tool([*self._list_host_compiler_words(source), *options, "--", source])
        words = self._list_cuda_words(self._targets[0].virtual)
        return run_tool([*words, "--cuda-host-only", *options, "--", source])

    def compile_cuda(self, source: str, output: str, dependency_options: list[str]) -> None:
        fat_binary = os.path.join(self.folder, "kernels.fatbin")
        self.write_device_code(source, "fatbin", fat_binary)
        run_step([
            *self._list_cuda_words(self._targets[0].virtual),
            *spell_for_clang_cl(["--cuda-host-only", *dependency_options]),
            *("-Xclang", "-fcuda-include-gpubinary", "-Xclang", fat_binary, *LINE_TABLE_OPTIONS),
            *("-c", f"-Fo{output}", "--", source),
        ])  # fmt: skip

    def compile_host_source(self, source: str, output: str, dependency_options: list[str]) -> int:
        words = [*self._list_host_compiler_words(source), *spell_for_clang_cl(dependency_options)]
        return run_tool([*words, "-c", f"-Fo{output}", "--", source])

    def write_device_code(self, source: str, kind: str, output: str) -> None:
        first = self._targets[0]
        if kind == "ptx":
            self._write_ptx(source, first.virtual, output)
        elif kind == "cubin":
            self._write_ptx(source, first.virtual, f"{self.folder}/ptx")
            self._assemble(f"{self.folder}/ptx", f"sm_{first.code.partition('_')[2]}", output)
        elif kind == "fatbin":
            self._write_fat_binary(source, output)
        else:
            raise CompilationFailed(f"error: clang cannot write {kind}")

    def write_empty_object(self, output: str) -> int:
        return run_tool([*self._orders.clang_cl, "-c", "-Zl", f"-Fo{output}", f"-Tc{os.devnull}"])

    def archive(self, members: list[str], output: str) -> int:
        return run_tool([os.path.join(self._orders.stubs, "llvm-lib"), f"/out:{output}", *members])

    def link(self, objects: dict[str, str], output: str) -> int:
        line = self.line
        inputs = [objects.get(name, name) for name in self.inputs]
        words = [f"/libpath:{folder}" for folder in line.list_items("L")]
        words += [f"{name.removesuffix('.lib')}.lib" for name in line.list_items("l")]
        words += [*line.list_forwarded_words("Xlinker"), f"/libpath:{self._library_folder}"]
        runtime = line.get_value("cudart")
        if runtime != "none":
            words.append("cudart.lib" if runtime == "shared" else "cudart_static.lib")
        kind = ["-LD"] if line.has("shared") else []
        return run_tool([self._host_compiler, *kind, f"-Fe{output}", *inputs, "/link", *words])

    def is_limit_of_clang(self) -> bool:
        """Return whether nvcc compiles the sources for Linux, and clang does not even that."""
        clang = os.path.join(os.path.dirname(self._orders.clang_cl[0]), "clang++")
        option_names = ("D", "U", "I", "isystem", "include", "std")
        command = [
            *(clang, "-std=c++17", "-w", "-x", "cuda", "-fsyntax-only"),
            *self._list_clang_options(self._targets[0].virtual),
            *self.line.list_compiler_words(option_names),
            *self._list_preprocessor_words(),
            *filter(self.line.is_cuda, self.sources),
        ]
        return run_tool_silently(command)[0] != 0 and self.is_accepted_by_nvcc(clang, option_names)

    def _list_cl_words(self) -> list[str]:
        """Return the command's options for the host compiler."""
        words = [
            word if previous in ("-isystem", "-include") else _CL_SPELLINGS.get(word, word)
            for previous, word in pair_with_previous(self.line.list_compiler_words())
        ]
        if self._orders.lacks_debug_runtime:
            return list(map(choose_release_runtime, words))
        return words

    def _list_preprocessor_words(self) -> list[str]:
        includes = [f"-I{folder}" for folder in self.toolkit.cuda_includes]
        return [*self.toolkit.list_macros(), *includes]

    def _list_host_compiler_words(self, source: str) -> list[str]:
        """Return the start of the command that reads a source in C or C++."""
        language = self.line.get_value("x") or ("c" if source.endswith(".c") else "c++")
        options = ["-TC" if language == "c" else "-TP", "-EHsc", *self._list_cl_words()]
        return [self._host_compiler, *options, *self._list_preprocessor_words()]

    def _list_clang_options(self, architecture: str) -> list[str]:
        """Return what clang needs for any CUDA source, in gcc's dialect."""
        if architecture not in _CLANGS_ARCHITECTURES:
            # ptxas takes the PTX of an older architecture for any later one.
            architecture = "90"
        macros = list(_MACROS)
        if architecture.startswith("5"):
            # clang would read this header of CUDA's, whose functions need sm_60.
            macros.append("__SM_60_ATOMIC_FUNCTIONS_HPP__")
        return [
            *(f"--cuda-path={self.toolkit.root}", f"--cuda-gpu-arch=sm_{architecture}"),
            *(f"-D{macro}" for macro in macros),
            f"-D__CUDA_ARCH_LIST__={architecture.rstrip('a')}0",
            # These must come before the C++ library, some of whose headers they wrap.
            f"-isystem{self._orders.resource_folder}/include/cuda_wrappers",
            *(f"-isystem{_OWN_INCLUDE_FOLDER}", f"-isystem{INCLUDE_FOLDER}"),
            *("-include", "manycell_nvcc_for_windows.h"),
        ]

    def _list_cuda_words(self, architecture: str) -> list[str]:
        """Return the start of the command for either half of a CUDA source."""
        return [
            *self._orders.clang_cl,
            *("-std:c++17", "-EHsc", *self._list_cl_words(), *self._list_preprocessor_words()),
            *spell_for_clang_cl(self._list_clang_options(architecture)),
            # clang defines this for the GPU's format, and libc++ then imports nothing from its DLL.
            "-U__ELF__",
            # nvcc's warnings are for the cell that has it. Some of clang's are errors by default.
            *("-Wno-everything", "-WX-", "-Qunused-arguments", "-x", "cuda"),
        ]

    def _write_ptx(self, source: str, architecture: str, output: str) -> None:
        line = self.line
        options = ["--cuda-device-only", "-S", "-O0" if line.has("G") else "-O3", "-g0"]
        if line.is_relocatable:
            options.append("-fgpu-rdc")
        if line.flushes_subnormals:
            options.append("-fgpu-flush-denormals-to-zero")
        if line.get_value("fmad") == "false":
            options.append("-ffp-contract=off")
        words = [
            *self._list_cuda_words(architecture),
            *spell_for_clang_cl([*options, f"-o{output}"]),
        ]
        run_step([*words, "--", source])

    def _assemble(self, ptx: str, code: str, output: str) -> None:
        options = ["-m64", f"-arch={code}", *self.line.list_forwarded_words("Xptxas")]
        if self.line.is_relocatable:
            options.append("-c")
        if self.line.has("maxrregcount"):
            options.append(f"-maxrregcount={self.line.get_value('maxrregcount')}")
        run_step([f"{self.toolkit.root}/bin/ptxas", *options, ptx, "-o", output])

    def _write_fat_binary(self, source: str, output: str) -> None:
        for architecture in {target.virtual for target in self._targets}:
            self._write_ptx(source, architecture, f"{self.folder}/{architecture}.ptx")
        images = []
        for target in self._targets:
            file = f"{self.folder}/{target.virtual}.ptx"
            kind, _, architecture = target.code.partition("_")
            if kind == "sm":
                self._assemble(file, target.code, f"{self.folder}/{target.code}")
                images.append(f"kind=elf,sm={architecture},file={self.folder}/{target.code}")
            elif kind == "compute":
                images.append(f"kind=ptx,sm={architecture},file={file}")
        options = [f"--create={output}", "-64", *(f"--image3={image}" for image in images)]
        run_step([f"{self.toolkit.root}/bin/fatbinary", *options])
