"""One call of a program that stands in for nvcc, as far as it does not depend on the target."""

import os
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from manycell.driver.command_line import C_AND_CXX_ENDINGS, is_probe_file
from manycell.driver.nvcc_line import NvccLine, NvccUsageError
from manycell.driver.spawning import become_tool, restore_signals, run_tool, run_tool_silently

_QUESTIONS = ("V", "h", "code-ls", "arch-ls")
_DEVICE_OUTPUTS = ("ptx", "cubin", "fatbin", "optix-ir", "ltoir")


class ToolkitOrders(NamedTuple):
    """What the program is told about its toolkit."""

    root: str
    """The folder of the toolkit that the build sees."""
    real_nvcc: str
    version: str
    """The toolkit's version, such as 12.9.86."""
    cuda_includes: list[str]
    """The toolkit's folders of headers."""
    refusal_file: str
    """The file that says why clang could not compile a source that nvcc accepts."""

    def list_macros(self) -> list[str]:
        """Return the options for the macros that nvcc defines in any language."""
        parts = zip(("MAJOR", "MINOR", "BUILD"), self.version.split("."), strict=False)
        return ["-D__NVCC__", *(f"-D__CUDACC_VER_{name}__={number}" for name, number in parts)]


class CompilationFailed(Exception):
    """One of the steps for a CUDA source has failed."""

    def __init__(self, messages: str) -> None:
        self.messages = messages


def run_step(command: list[str]) -> None:
    """Run one of the steps for a CUDA source, or raise CompilationFailed."""
    code, messages = run_tool_silently(command)
    if code != 0:
        raise CompilationFailed(messages)


class NvccInvocation(ABC):
    """The base class of one call. `folder` is for its temporary files."""

    object_ending: ClassVar[str]
    archive_name: ClassVar[str]
    program_name: ClassVar[str]
    """These two are the outputs of a command that names none."""

    def __init__(self, toolkit: ToolkitOrders, line: NvccLine, folder: str) -> None:
        self.toolkit = toolkit
        self.line = line
        self.folder = folder
        self.inputs = line.list_values("input")
        self.sources = list(filter(self._is_source, self.inputs))

    @abstractmethod
    def describe_link(self) -> tuple[str, str]:
        """Return the options for the toolkit's libraries, and a link's command that has them."""

    @abstractmethod
    def choose_architecture(self) -> int:
        """Return the command's first target, such as 75."""

    @abstractmethod
    def preprocess(self, source: str, dependency_options: list[str], output: str) -> int:
        """Run the preprocessor, and return its exit code. With no `output` it prints the text."""

    @abstractmethod
    def compile_cuda(self, source: str, output: str, dependency_options: list[str]) -> None:
        """Write the object file of a CUDA source, or raise CompilationFailed."""

    @abstractmethod
    def compile_host_source(self, source: str, output: str, dependency_options: list[str]) -> int:
        """Compile a source in C or C++, and return the exit code."""

    @abstractmethod
    def write_device_code(self, source: str, kind: str, output: str) -> None:
        """Write what an option such as -ptx asks for, or raise CompilationFailed."""

    @abstractmethod
    def link_device_code(self, files: list[str], output: str) -> int:
        """Write the result of -dlink for some objects and libraries. Return the exit code."""

    @abstractmethod
    def archive(self, members: list[str], output: str) -> int:
        """Make a static library, and return the exit code."""

    @abstractmethod
    def link(self, objects: dict[str, str], output: str) -> int:
        """Link, and return the exit code. `objects` has the object for each source."""

    @abstractmethod
    def is_limit_of_clang(self) -> bool:
        """Return whether the command has failed only because clang is not nvcc."""

    def run(self) -> int:
        """Do the work, and return the exit code."""
        line = self.line
        if not self.inputs:
            raise NvccUsageError("No input files specified; use option --help for more information")
        if line.has("v", "dryrun"):
            self._describe_toolkit()
        if line.has("dryrun"):
            return 0
        if line.has("E", "M", "MM"):
            return max(map(self._preprocess_source, self.inputs))
        kinds = [kind for kind in _DEVICE_OUTPUTS if line.has(kind)]
        if kinds and not line.has("dlink"):
            return max(self._compile_for_device(source, kinds[0]) for source in self.inputs)
        return self._compile_and_link()

    def is_accepted_by_nvcc(
        self, host_compiler: str, option_names: tuple[str, ...], targets: list[str]
    ) -> bool:
        """Return whether the real nvcc compiles the CUDA sources, given only some options.

        `targets` are its options for the GPUs.
        """
        line = self.line
        words = [
            *("-ccbin", host_compiler, "-allow-unsupported-compiler"),
            *("-w", "--extended-lambda", "--expt-relaxed-constexpr"),
            *targets,
            "-dc" if line.is_relocatable else "-c",
            *("-x", "cu", "-o", os.path.join(self.folder, "unused.o")),
        ]
        for name, value in line.items:
            if name in option_names:
                words += [f"-{name}", value]
        return all(
            run_tool_silently([self.toolkit.real_nvcc, *words, source])[0] == 0
            for source in filter(line.is_cuda, self.sources)
        )

    def _is_source(self, name: str) -> bool:
        return bool(self.line.get_value("x")) or name.endswith((".cu", *C_AND_CXX_ENDINGS))

    def _name_output(self, default: str) -> str:
        return os.path.join(self.line.get_value("odir"), self.line.get_value("o") or default)

    def _describe_toolkit(self) -> None:
        """Print the lines of `nvcc -v` from which CMake and Meson learn about a toolkit."""
        root = self.toolkit.root
        includes = " ".join(f'"-I{folder}"' for folder in self.toolkit.cuda_includes)
        libraries, link = self.describe_link()
        for text in (
            f"_HERE_={root}/bin",
            f"TOP={root}",
            f"NVVMIR_LIBRARY_DIR={root}/nvvm/libdevice",
            f"PATH={root}/bin:{os.environ.get('PATH', '')}",
            f"INCLUDES={includes}",
            f"LIBRARIES={libraries}",
            f"clang -arch compute_{self.choose_architecture()}",
            link,
        ):
            print(f"#$ {text}", file=sys.stderr, flush=True)

    def _list_dependency_options(self, target: str) -> list[str]:
        line = self.line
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

    def _preprocess_source(self, source: str) -> int:
        line = self.line
        target = os.path.join(line.get_value("odir"), _replace_ending(source, self.object_ending))
        return self.preprocess(source, self._list_dependency_options(target), line.get_value("o"))

    def _compile_for_device(self, source: str, kind: str) -> int:
        output = self._name_output(_replace_ending(source, kind))
        try:
            self.write_device_code(source, kind, output)
        except CompilationFailed as failure:
            return self._report_failure(source, failure)
        options = self._list_dependency_options(output)
        return self.preprocess(source, options, os.devnull) if options else 0

    def _compile_and_link(self) -> int:
        line = self.line
        only_compiles = line.has("c", "dc", "dw")
        objects = {}
        for number, source in enumerate(self.sources):
            name = _replace_ending(source, self.object_ending)
            objects[source] = os.path.join(self.folder, f"{number}_{name}")
            if only_compiles:
                objects[source] = self._name_output(name)
            code = self._compile(source, objects[source])
            if code != 0:
                return code
        if only_compiles:
            return 0
        files = [objects.get(name, name) for name in self.inputs]
        if line.has("dlink"):
            return self.link_device_code(files, self._name_output(f"a_dlink.{self.object_ending}"))
        if line.has("lib"):
            return self.archive(files, self._name_output(self.archive_name))

        output = self._name_output(self.program_name)
        code = self.link(objects, output)
        if code == 0 and line.has("run"):
            arguments = line.get_value("run-args").replace(",", " ").split()
            return run_tool([os.path.abspath(output), *arguments])
        return code

    def _compile(self, source: str, output: str) -> int:
        dependency_options = self._list_dependency_options(output)
        if not self.line.is_cuda(source):
            return self.compile_host_source(source, output, dependency_options)
        try:
            self.compile_cuda(source, output, dependency_options)
        except CompilationFailed as failure:
            return self._report_failure(source, failure)
        return 0

    def _report_failure(self, source: str, failure: CompilationFailed) -> int:
        print(failure.messages, file=sys.stderr)
        # A build goes on after a failed probe, but not without CMake's first.
        may_fail = is_probe_file(source) and "CompilerId" not in source
        if not may_fail and self.is_limit_of_clang():
            with open(self.toolkit.refusal_file, "wb") as file:
                file.write(os.fsencode(f"{source}\n{failure.messages}"))
        return 1


def run_as_nvcc(toolkit: ToolkitOrders, begin: Callable[[NvccLine, str], NvccInvocation]) -> None:
    """Do what the command line asks of nvcc, and exit. `begin` also takes a temporary folder."""
    restore_signals()
    arguments = sys.argv[1:]
    try:
        line = NvccLine(arguments)
        if line.has(*_QUESTIONS):
            sys.exit(become_tool([toolkit.real_nvcc, *arguments]))
        with tempfile.TemporaryDirectory() as folder:
            code = begin(line, folder).run()
    except NvccUsageError as error:
        sys.exit(f"nvcc fatal   : {error}")
    sys.exit(code)


def _replace_ending(source: str, ending: str) -> str:
    """Return the name, without a folder, of a file that is made from a source."""
    return f"{os.path.splitext(os.path.basename(source))[0]}.{ending}"
