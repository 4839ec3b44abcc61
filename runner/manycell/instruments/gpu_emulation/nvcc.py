"""The emulator's nvcc. It is a program of its own, which a cell's build starts."""

import os
import shlex
import shutil
import sys
import tempfile

from manycell.driver.command_line import C_AND_CXX_ENDINGS, is_probe_file
from manycell.driver.nvcc_line import NvccLine, NvccUsageError
from manycell.driver.spawning import become_tool, restore_signals, run_tool, run_tool_silently
from manycell.instruments.gpu_emulation.compiling import (
    CompilationFailed,
    CudaCompiler,
    choose_architecture,
    list_nvcc_macros,
)
from manycell.instruments.gpu_emulation.orders import NvccOrders

_QUESTIONS = ("V", "h", "code-ls", "arch-ls")
_DEVICE_OUTPUTS = ("ptx", "cubin", "fatbin", "optix-ir", "ltoir")
_PLACEHOLDER = "// The GPU emulator makes no code for NVIDIA's GPUs.\n"


def run_nvcc(orders: NvccOrders) -> None:
    """Do what the command line asks of nvcc, and exit."""
    restore_signals()
    arguments = sys.argv[1:]
    try:
        line = NvccLine(arguments)
        if line.has(*_QUESTIONS):
            sys.exit(become_tool([orders.real_nvcc, *arguments]))
        with tempfile.TemporaryDirectory() as folder:
            code = _Invocation(orders, line, folder).run()
    except NvccUsageError as error:
        sys.exit(f"nvcc fatal   : {error}")
    sys.exit(code)


def _replace_ending(source: str, ending: str) -> str:
    """Return the name, without a folder, of a file that is made from a source."""
    return f"{os.path.splitext(os.path.basename(source))[0]}.{ending}"


class _Invocation:
    """One call of nvcc."""

    def __init__(self, orders: NvccOrders, line: NvccLine, folder: str) -> None:
        self._orders = orders
        self._line = line
        self._folder = folder
        self._inputs = line.list_values("input")
        self._sources = list(filter(self._is_source, self._inputs))
        self._library_folder = os.path.join(orders.root, "lib64")

    def run(self) -> int:
        """Do the work, and return the exit code."""
        line = self._line
        if not self._inputs:
            raise NvccUsageError("No input files specified; use option --help for more information")
        if line.has("v", "dryrun"):
            self._describe_toolkit()
        if line.has("dryrun"):
            return 0
        if line.has("E", "M", "MM"):
            return max(map(self._preprocess, self._inputs))
        if line.has("dlink"):
            # The host's linker joins the device code too.
            empty = ["-fPIC", "-c", "-x", "assembler", os.devnull, "-Wa,--noexecstack"]
            return run_tool([self._orders.c_compiler, *empty, "-o", self._name_output("a_dlink.o")])
        kinds = [kind for kind in _DEVICE_OUTPUTS if line.has(kind)]
        if kinds:
            return max(self._write_placeholder(source, kinds[0]) for source in self._inputs)
        return self._compile_and_link()

    def _is_source(self, name: str) -> bool:
        return bool(self._line.get_value("x")) or name.endswith((".cu", *C_AND_CXX_ENDINGS))

    def _name_output(self, default: str) -> str:
        return os.path.join(self._line.get_value("odir"), self._line.get_value("o") or default)

    def _name_output_for(self, source: str, ending: str) -> str:
        return self._name_output(_replace_ending(source, ending))

    def _make_cuda_compiler(self, source: str) -> CudaCompiler:
        return CudaCompiler(self._orders, self._line, source, self._folder)

    def _describe_toolkit(self) -> None:
        """Print the lines of `nvcc -v` from which CMake and Meson learn about a toolkit."""
        orders = self._orders
        includes = " ".join(f'"-I{folder}"' for folder in orders.cuda_includes)
        libraries = f'"-L{self._library_folder}"'
        link = f"{shlex.quote(orders.cxx_compiler)} {libraries} -lcudadevrt -lcudart_static"
        for text in (
            f"_HERE_={orders.root}/bin",
            f"TOP={orders.root}",
            f"NVVMIR_LIBRARY_DIR={orders.root}/nvvm/libdevice",
            f"PATH={orders.root}/bin:{os.environ.get('PATH', '')}",
            f"INCLUDES={includes}",
            f"LIBRARIES={libraries}",
            f"emulate -arch compute_{choose_architecture(self._line)}",
            f"{link} -lrt -lpthread -ldl",
        ):
            print(f"#$ {text}", file=sys.stderr, flush=True)

    def _list_dependency_options(self, target: str) -> list[str]:
        line = self._line
        options = [f"-{name}" for name in ("M", "MM", "MD", "MMD", "MP") if line.has(name)]
        if not options:
            return []
        file = line.get_value("MF")
        if not file and line.has("MD", "MMD"):
            file = f"{os.path.splitext(target)[0]}.d"
        if file:
            options += ["-MF", file]
        given_target = line.get_value("MT")
        return [*options, "-MT", given_target] if given_target else [*options, "-MQ", target]

    def _preprocess(self, source: str) -> int:
        line = self._line
        target = os.path.join(line.get_value("odir"), _replace_ending(source, "o"))
        options = ["-E", *self._list_dependency_options(target)]
        if line.has("o"):
            options += ["-o", line.get_value("o")]
        if not line.is_cuda(source):
            return run_tool([*self._list_host_compiler_words(source), *options])
        return self._make_cuda_compiler(source).preprocess(options)

    def _write_placeholder(self, source: str, kind: str) -> int:
        """Write a file that a build can copy or embed. To load it, a test needs the driver API."""
        output = self._name_output_for(source, kind)
        with open(output, "w", encoding="ascii") as file:
            file.write(_PLACEHOLDER)
        options = self._list_dependency_options(output)
        if not options:
            return 0
        return self._make_cuda_compiler(source).preprocess(["-E", *options, "-o", os.devnull])

    def _compile_and_link(self) -> int:
        line = self._line
        only_compiles = line.has("c", "dc", "dw")
        objects = {}
        for number, source in enumerate(self._sources):
            objects[source] = os.path.join(self._folder, f"{number}.o")
            if only_compiles:
                objects[source] = self._name_output_for(source, "o")
            code = self._compile(source, objects[source])
            if code != 0:
                return code
        if only_compiles:
            return 0
        if line.has("lib"):
            members = [objects.get(name, name) for name in self._inputs]
            return run_tool([shutil.which("ar") or "ar", "rcs", self._name_output("a.a"), *members])

        output = self._name_output("a.out")
        words = [*line.list_compiler_words(), *line.list_linker_words(objects), "-o", output]
        if not line.has("r"):
            words += [f"-L{self._library_folder}", "-lcudart", "-lrt", "-lpthread", "-ldl"]
        code = run_tool([self._orders.cxx_compiler, *words])
        if code == 0 and line.has("run"):
            return run_tool(
                [os.path.abspath(output), *line.get_value("run-args").replace(",", " ").split()]
            )
        return code

    def _list_host_compiler_words(self, source: str) -> list[str]:
        """Return the command with which the cell's own compiler reads a source in C or C++."""
        orders = self._orders
        language = self._line.get_value("x") or ("c" if source.endswith(".c") else "c++")
        options = self._line.list_compiler_words()
        if language == "c":
            options = [word for word in options if not word.startswith("-std=c++")]
        return [
            orders.c_compiler if language == "c" else orders.cxx_compiler,
            *list_nvcc_macros(orders),
            *options,
            *(f"-I{folder}" for folder in orders.cuda_includes),
            *("-x", language, source),
        ]

    def _compile(self, source: str, output: str) -> int:
        dependency_options = self._list_dependency_options(output)
        if not self._line.is_cuda(source):
            words = self._list_host_compiler_words(source)
            return run_tool([*words, *dependency_options, "-c", "-o", output])
        try:
            self._make_cuda_compiler(source).compile(output, dependency_options)
        except CompilationFailed as failure:
            print(failure.messages, file=sys.stderr)
            # A build goes on after a failed probe, but not without CMake's first.
            may_fail = is_probe_file(source) and "CompilerId" not in source
            if not may_fail and self._is_accepted_by_nvcc():
                with open(self._orders.refusal_file, "wb") as file:
                    file.write(os.fsencode(f"{source}\n{failure.messages}"))
            return 1
        return 0

    def _is_accepted_by_nvcc(self) -> bool:
        """Return whether the real nvcc compiles the sources, so that the failure is not theirs."""
        line = self._line
        words = [
            *("-ccbin", self._orders.cxx_compiler),
            *("-w", "--extended-lambda", "--expt-relaxed-constexpr"),
            f"-arch=sm_{choose_architecture(line)}",
            "-dc" if line.is_relocatable else "-c",
            *("-x", "cu", "-o", os.path.join(self._folder, "unused.o")),
        ]
        for name, value in line.items:
            if name in ("D", "U", "I", "isystem", "include", "std", "Xcompiler"):
                words += [f"-{name}", value]
        cuda_sources = filter(line.is_cuda, self._sources)
        return all(
            run_tool_silently([self._orders.real_nvcc, *words, source])[0] == 0
            for source in cuda_sources
        )
