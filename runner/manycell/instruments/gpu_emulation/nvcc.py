"""The emulator's nvcc. It is a program of its own, which a cell's build starts."""

import os
import shlex
import shutil
from functools import partial

from manycell.driver.nvcc_line import NvccLine
from manycell.driver.spawning import run_tool
from manycell.instruments.clang_as_nvcc.invocation import NvccInvocation, run_as_nvcc
from manycell.instruments.gpu_emulation.compiling import CudaCompiler, choose_architecture
from manycell.instruments.gpu_emulation.orders import NvccOrders

_PLACEHOLDER = "// The GPU emulator makes no code for NVIDIA's GPUs.\n"


def run_nvcc(orders: NvccOrders) -> None:
    """Do what the command line asks of nvcc, and exit."""
    run_as_nvcc(orders.toolkit, partial(_EmulatorInvocation, orders))


class _EmulatorInvocation(NvccInvocation):
    """One call of nvcc, whose kernels are to run on the processor."""

    object_ending = "o"
    archive_name = "a.a"
    program_name = "a.out"

    def __init__(self, orders: NvccOrders, line: NvccLine, folder: str) -> None:
        super().__init__(orders.toolkit, line, folder)
        self._orders = orders
        self._library_folder = os.path.join(orders.toolkit.root, "lib64")

    def describe_link(self) -> tuple[str, str]:
        libraries = f'"-L{self._library_folder}"'
        compiler = shlex.quote(self._orders.cxx_compiler)
        return libraries, f"{compiler} {libraries} -lcudadevrt -lcudart_static -lrt -lpthread -ldl"

    def choose_architecture(self) -> int:
        return choose_architecture(self.line)

    def preprocess(self, source: str, dependency_options: list[str], output: str) -> int:
        options = ["-E", *dependency_options]
        if output:
            options += ["-o", output]
        if not self.line.is_cuda(source):
            return run_tool([*self._list_host_compiler_words(source), *options])
        return self._make_cuda_compiler(source).preprocess(options)

    def compile_cuda(self, source: str, output: str, dependency_options: list[str]) -> None:
        self._make_cuda_compiler(source).compile(output, dependency_options)

    def compile_host_source(self, source: str, output: str, dependency_options: list[str]) -> int:
        words = self._list_host_compiler_words(source)
        return run_tool([*words, *dependency_options, "-c", "-o", output])

    def write_device_code(self, source: str, kind: str, output: str) -> None:
        """Write a file that a build can copy or embed. To load it, a test needs the driver API."""
        with open(output, "w", encoding="ascii") as file:
            file.write(_PLACEHOLDER)

    def link_device_code(self, files: list[str], output: str) -> int:
        # The host's linker joins the device code too.
        empty = ["-fPIC", "-c", "-x", "assembler", os.devnull, "-Wa,--noexecstack"]
        return run_tool([self._orders.c_compiler, *empty, "-o", output])

    def archive(self, members: list[str], output: str) -> int:
        return run_tool([shutil.which("ar") or "ar", "rcs", output, *members])

    def link(self, objects: dict[str, str], output: str) -> int:
        line = self.line
        words = [*line.list_compiler_words(), *line.list_linker_words(objects), "-o", output]
        if not line.has("r"):
            words += [f"-L{self._library_folder}", "-lcudart", "-lrt", "-lpthread", "-ldl"]
        return run_tool([self._orders.cxx_compiler, *words])

    def is_limit_of_clang(self) -> bool:
        option_names = ("D", "U", "I", "isystem", "include", "std", "Xcompiler")
        target = f"-arch=sm_{self.choose_architecture()}"
        return self.is_accepted_by_nvcc(self._orders.cxx_compiler, option_names, [target])

    def _make_cuda_compiler(self, source: str) -> CudaCompiler:
        return CudaCompiler(self._orders, self.line, source, self.folder)

    def _list_host_compiler_words(self, source: str) -> list[str]:
        """Return the start of the command that reads a source in C or C++."""
        orders = self._orders
        language = self.line.get_value("x") or ("c" if source.endswith(".c") else "c++")
        options = self.line.list_compiler_words()
        if language == "c":
            options = [word for word in options if not word.startswith("-std=c++")]
        return [
            orders.c_compiler if language == "c" else orders.cxx_compiler,
            *self.toolkit.list_macros(),
            *options,
            *(f"-I{folder}" for folder in self.toolkit.cuda_includes),
            *("-x", language, source),
        ]
