"""The nvcc of a clang-cl cell. It is a program of its own, which the cell's build starts."""

import os
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from manycell.driver.cl_line import spell_for_clang_cl
from manycell.driver.cl_tools import LINE_TABLE_OPTIONS, choose_release_runtime
from manycell.driver.command_line import pair_with_previous
from manycell.driver.nvcc_line import NvccLine
from manycell.driver.spawning import run_tool
from manycell.instruments.clang_as_nvcc import INCLUDE_FOLDER
from manycell.instruments.clang_as_nvcc.invocation import (
    CompilationFailed,
    NvccInvocation,
    ToolkitOrders,
    run_as_nvcc,
    run_step,
)
from manycell.instruments.cuda_for_windows.device_code import DeviceCode
from manycell.instruments.cuda_for_windows.device_link import DeviceLink, make_mark_option

_OWN_INCLUDE_FOLDER = os.path.join(os.path.dirname(__file__), "include")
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
        self._device_code = DeviceCode(orders.toolkit, line, folder)

    def describe_link(self) -> tuple[str, str]:
        libraries = f'"/LIBPATH:{self._library_folder}"'
        return libraries, f"link.exe {libraries} cudadevrt.lib cudart_static.lib"

    def choose_architecture(self) -> int:
        return self._device_code.targets[0].number

    def preprocess(self, source: str, dependency_options: list[str], output: str) -> int:
        options = spell_for_clang_cl(dependency_options)
        options += ["-P", f"-Fi{output}"] if output else ["-E"]
        if not self.line.is_cuda(source):
            return run_tool([*self._list_host_compiler_words(source), *options, "--", source])
        return run_tool(self._make_cuda_command(source, self._list_host_options(), options))

    def compile_cuda(self, source: str, output: str, dependency_options: list[str]) -> None:
        fat_binary = os.path.join(self.folder, "kernels.fatbin")
        self.write_device_code(source, "fatbin", fat_binary)
        options = [
            *spell_for_clang_cl(dependency_options),
            *("-Xclang", "-fcuda-include-gpubinary", "-Xclang", fat_binary, *LINE_TABLE_OPTIONS),
            *("-c", f"-Fo{output}"),
        ]
        if self.line.is_relocatable:
            options += ["-Xclang", f"--linker-option={make_mark_option(fat_binary)}"]
        run_step(self._make_cuda_command(source, self._list_host_options(), options))

    def compile_host_source(self, source: str, output: str, dependency_options: list[str]) -> int:
        words = [*self._list_host_compiler_words(source), *spell_for_clang_cl(dependency_options)]
        return run_tool([*words, "-c", f"-Fo{output}", "--", source])

    def write_device_code(self, source: str, kind: str, output: str) -> None:
        self._device_code.write(kind, partial(self._make_cuda_command, source), output)

    def link_device_code(self, files: list[str], output: str) -> int:
        link = DeviceLink(self.line, files, self._library_folder)
        nvlink = os.path.join(self.toolkit.root, "bin/nvlink")
        code = link.check(nvlink, self._device_code.targets, self.folder)
        if code != 0:
            return code
        source = os.path.join(self.folder, "marks.c")
        with open(source, "w", encoding="ascii") as file:
            file.write(link.render_marks())
        options = ["-c", "-Zl", "-Qunused-arguments", f"-Fo{output}"]
        return run_tool([*self._orders.clang_cl, *options, "--", source])

    def archive(self, members: list[str], output: str) -> int:
        return run_tool([os.path.join(self._orders.stubs, "llvm-lib"), f"/out:{output}", *members])

    def link(self, objects: dict[str, str], output: str) -> int:
        line = self.line
        inputs = [objects.get(name, name) for name in self.inputs]
        if not line.has("nodlink"):
            linked = os.path.join(self.folder, "a_dlink.obj")
            code = self.link_device_code(inputs, linked)
            if code != 0:
                return code
            inputs.append(linked)
        words = [f"/libpath:{folder}" for folder in line.list_items("L")]
        words += [f"{name.removesuffix('.lib')}.lib" for name in line.list_items("l")]
        words += [*line.list_forwarded_words("Xlinker"), f"/libpath:{self._library_folder}"]
        runtime = line.get_value("cudart")
        if runtime != "none":
            words.append("cudart.lib" if runtime == "shared" else "cudart_static.lib")
        kind = ["-LD"] if line.has("shared") else []
        return run_tool([self._host_compiler, *kind, f"-Fe{output}", *inputs, "/link", *words])

    def is_limit_of_clang(self) -> bool:
        """Return whether nvcc compiles the sources for Linux, and clang with ptxas does not."""
        clang = os.path.join(os.path.dirname(self._orders.clang_cl[0]), "clang++")
        option_names = ("D", "U", "I", "isystem", "include", "std")

        def make_command(source: str, options: list[str]) -> list[str]:
            words = [*self.line.list_compiler_words(option_names), *self._list_preprocessor_words()]
            cuda_words = ["-x", "cuda", *self._list_clang_options(), *options]
            return [clang, "-std=c++17", "-w", *words, *cuda_words, source]

        try:
            for source in filter(self.line.is_cuda, self.sources):
                run_step(make_command(source, [*self._list_host_options(), "-fsyntax-only"]))
                output = os.path.join(self.folder, "unused.fatbin")
                self._device_code.write("fatbin", partial(make_command, source), output)
        except CompilationFailed:
            targets = [
                f"-gencode=arch=compute_{target.virtual},code={target.code}"
                for target in self._device_code.targets
            ]
            return self.is_accepted_by_nvcc(clang, (*option_names, "Xptxas"), targets)
        return False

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
        folders = [*self.toolkit.cuda_includes, os.path.join(self.toolkit.root, "include")]
        includes = [f"-I{folder}" for folder in folders]
        return [*self.toolkit.list_macros(), *includes]

    def _list_host_compiler_words(self, source: str) -> list[str]:
        """Return the start of the command that reads a source in C or C++."""
        language = self.line.get_value("x") or ("c" if source.endswith(".c") else "c++")
        options = ["-TC" if language == "c" else "-TP", "-EHsc", *self._list_cl_words()]
        return [self._host_compiler, *options, *self._list_preprocessor_words()]

    def _list_host_options(self) -> list[str]:
        """Return clang's options for the host's half of a CUDA source, in gcc's dialect."""
        device_code = self._device_code
        return ["--cuda-host-only", *device_code.list_target_options(device_code.targets[0])]

    def _list_clang_options(self) -> list[str]:
        """Return what clang needs for any CUDA source, in gcc's dialect."""
        macros = list(_MACROS)
        if self.line.is_relocatable:
            macros.append("__CUDACC_RDC__")
        if self.line.has("G"):
            macros.append("__CUDACC_DEBUG__")
        return [
            f"--cuda-path={self.toolkit.root}",
            *(f"-D{macro}" for macro in macros),
            # These must come before the C++ library, some of whose headers they wrap.
            *(f"-isystem{_OWN_INCLUDE_FOLDER}", f"-isystem{INCLUDE_FOLDER}"),
            f"-isystem{self._orders.resource_folder}/include/cuda_wrappers",
            *("-include", "manycell_nvcc_for_windows.h"),
        ]

    def _make_cuda_command(
        self, source: str, options: list[str], cl_options: Sequence[str] = ()
    ) -> list[str]:
        """Return the command for either half of a CUDA source. `options` are in gcc's dialect."""
        return [
            *self._orders.clang_cl,
            *("-std:c++17", "-EHsc", *self._list_cl_words(), *self._list_preprocessor_words()),
            *spell_for_clang_cl([*self._list_clang_options(), *options]),
            # clang defines this for the GPU's format, and libc++ then imports nothing from its DLL.
            "-U__ELF__",
            # nvcc's warnings are for the cell that has it. Some of clang's are errors by default.
            *("-Wno-everything", "-WX-", "-Qunused-arguments", "-x", "cuda"),
            *(*cl_options, "--", source),
        ]
