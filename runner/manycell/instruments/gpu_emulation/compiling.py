"""Making an object file for this processor from one CUDA source. This runs inside `nvcc`."""

import hashlib
import os
import re
import traceback

from manycell.driver.command_line import pair_with_previous
from manycell.driver.nvcc_line import NvccLine
from manycell.driver.spawning import run_tool
from manycell.instruments.clang_as_nvcc import INCLUDE_FOLDER
from manycell.instruments.clang_as_nvcc.invocation import CompilationFailed, run_step
from manycell.instruments.clang_options import run_without_refused_options
from manycell.instruments.gpu_emulation.orders import NvccOrders
from manycell.instruments.gpu_emulation.translation import accesses, lacking, retargeting, tables

SOURCES = os.path.dirname(__file__)
"""The folder that has device/, include/ and runtime/."""
_FOR_THIS_PROCESSOR = ("--no-default-config", "--target=x86_64-unknown-linux-gnu")
DEVICE_FLAGS = (
    *(*_FOR_THIS_PROCESSOR, "-std=c++17", "-O2", "-fPIC"),
    *("-fno-math-errno", "-ffp-contract=off", "-fwrapv", "-fno-exceptions", "-fno-strict-aliasing"),
    *("-fno-omit-frame-pointer", "-fno-ident", "-fno-vectorize", "-fno-slp-vectorize"),
    *("-Xclang", "-fconvergent-functions", "-fno-optimize-sibling-calls", "-w", "-emit-llvm"),
)
"""The flags that compile device/, and the C++ for inline PTX."""
LIBRARY_BITCODE = "library.bc"
HOOKS_BITCODE = "hooks.bc"

_USUAL_ARCHITECTURE = 75
_KNOWN_ARCHITECTURES = (50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90)
_FOR_BOTH_HALVES = (
    *("-x", "cuda", "-nocudalib", "--cuda-feature=+ptx85", "-Xclang", "-target-sdk-version=12.5"),
    # nvcc's warnings are for the cell that has it. Some of clang's are errors unless turned off.
    *("-Wno-everything", "-Qunused-arguments", "-fno-lto", "-fno-ident", "-fno-caret-diagnostics"),
    *("-gdwarf-4", "-fno-omit-frame-pointer"),
)
# Sources are written for what nvcc does with code whose behaviour C++ leaves open.
_FOR_DEVICE = (
    *("--cuda-device-only", "-S", "-emit-llvm", "-O1", "-Xclang", "-disable-llvm-passes", "-g1"),
    *("-fno-discard-value-names", "-fvisibility=hidden", "-fno-strict-aliasing", "-fwrapv"),
    *("-fno-strict-return", "-fno-finite-loops", "-fno-delete-null-pointer-checks"),
    *("-ftrivial-auto-var-init=pattern", "-fno-optimize-sibling-calls"),
)
_PREPROCESSOR_OPTIONS = ("-D", "-U", "-I", "-std=", "-isystem", "-iquote", "-include", "-ftemplate")
_SHARED_OPTIONS = ("-pthread", "-fsigned-char", "-funsigned-char", "-fno-rtti", "-fshort-enums")
# The cell's sanitizer libraries may be gcc's, which lack some functions that clang would call.
_FOR_ANY_SANITIZER_LIBRARY = (
    *("-mllvm", "-asan-max-inline-poisoning-size=1000000000", "-fno-sanitize=function,vptr"),
    *("-fno-sanitize-address-globals-dead-stripping", "-mllvm", "-tsan-instrument-memintrinsics=0"),
)
# Accesses are checked before any pass that would move or merge them, and so blur their lines.
_SIMPLIFY = "function(sroa,early-cse,instsimplify,simplifycfg,sroa)"
_FIRST_PASSES = f"globaldce,forceattrs,{_SIMPLIFY},cgscc(inline,{_SIMPLIFY}),globaldce"
_FIRST_OPTIONS = (
    "-inline-threshold=1000",
    f"-internalize-public-api-list={retargeting.ROOTS}",
    # This keeps the optimiser from adding loads that the source would not make.
    "-force-attribute=sanitize_thread",
)
_PROCESSOR_ATTRIBUTE = re.compile(r' "(?:target-cpu|target-features|tune-cpu)"="[^"]*"')


def choose_architecture(line: NvccLine) -> int:
    """Return the target to compile for: the one that an sm_75 would run, or else the oldest."""
    wanted = line.list_architectures() or [_USUAL_ARCHITECTURE]
    chosen = max((number for number in wanted if number <= _USUAL_ARCHITECTURE), default=wanted[0])
    return max((known for known in _KNOWN_ARCHITECTURES if known <= chosen), default=chosen)


def _list_register_hooks() -> list[str]:
    """Return the functions for special registers, which only the last step links."""
    with open(os.path.join(SOURCES, "device", "registers.h"), encoding="ascii") as header:
        return [f"nvvm_read_ptx_sreg_{name}" for name in re.findall(r"each\((\w+),", header.read())]


class CudaCompiler:
    """Compiles the host's half and the device's half of one source, and joins them."""

    def __init__(self, orders: NvccOrders, line: NvccLine, source: str, folder: str) -> None:
        self._orders = orders
        self._line = line
        self._source = source
        self._folder = folder
        self._architecture = choose_architecture(line)
        self._options = line.list_compiler_words()

    def preprocess(self, options: list[str]) -> int:
        """Run the preprocessor on the host's half, and return its exit code."""
        words = [*self._list_device_options(), *self._list_last_words(), "--cuda-host-only"]
        return run_tool([*self._list_first_words(), *words, *options, self._source])

    def compile(self, output: str, dependency_options: list[str]) -> None:
        """Write the object file, or raise CompilationFailed."""
        identity = repr((os.path.abspath(self._source), self._options))
        unit_name = f"manycell-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
        host_half = self._compile_host_half(unit_name, dependency_options)
        for_gpu = self._compile_for_gpu(dependency_options)
        try:
            device_half = self._translate(for_gpu, unit_name)
        except (AssertionError, LookupError, ValueError):
            raise CompilationFailed(
                f"error: its IR is of an unknown form\n{traceback.format_exc()}"
            ) from None
        run_step([self._find_tool("ld.lld"), "-r", host_half, device_half, "-o", output])

    def _find_tool(self, name: str) -> str:
        return os.path.join(os.path.dirname(self._orders.clang), name)

    def _write(self, name: str, text: str) -> str:
        path = os.path.join(self._folder, name)
        with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
        return path

    def _read(self, name: str) -> str:
        path = os.path.join(self._folder, name)
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read()

    def _list_first_words(self) -> list[str]:
        orders = self._orders
        macros = ["__CUDACC_EXTENDED_LAMBDA__", "__CUDACC_RELAXED_CONSTEXPR__"]
        macros.append(f"__CUDA_ARCH_LIST__={self._architecture}0")
        return [
            *(orders.clang, *_FOR_THIS_PROCESSOR, "-std=c++17"),
            *(f"--cuda-path={orders.toolkit.root}", f"--cuda-gpu-arch=sm_{self._architecture}"),
            *orders.toolkit.list_macros(),
            *(f"-D{macro}" for macro in macros),
            f"-I{orders.device_library}/include",
            *(f"-I{SOURCES}/include", f"-I{INCLUDE_FOLDER}", "-include", "manycell_nvcc.h"),
        ]

    def _list_last_words(self) -> list[str]:
        includes = [f"-I{folder}" for folder in self._orders.toolkit.cuda_includes]
        return [*includes, *self._orders.include_options, *_FOR_BOTH_HALVES]

    def _list_device_options(self) -> list[str]:
        """Return the options that both halves must have to see the same source."""
        return [
            word
            for previous, word in pair_with_previous(self._options)
            if word.startswith(_PREPROCESSOR_OPTIONS)
            or word in _SHARED_OPTIONS
            or previous in _PREPROCESSOR_OPTIONS
        ]

    def _compile_host_half(self, unit_name: str, dependency_options: list[str]) -> str:
        output = os.path.join(self._folder, "host.o")
        name_file = self._write("name", f"{unit_name}\0")
        options = ["-g1", *self._options]
        last_words = [
            *self._list_last_words(),
            *self._orders.sanitizer_flags,
            *_FOR_ANY_SANITIZER_LIBRARY,
            *("--cuda-host-only", "-fPIC", "-fno-addrsig", "-gz=none", "-ffp-contract=off"),
            *("-Xclang", "-fcuda-include-gpubinary", "-Xclang", name_file),
            *dependency_options,
            *("-c", self._source, "-o", output),
        ]
        code, messages, _ = run_without_refused_options(
            self._list_first_words(), options, last_words
        )
        if code != 0:
            raise CompilationFailed(messages)
        return output

    def _compile_for_gpu(self, dependency_options: list[str]) -> str:
        """Return the IR of the device's half, and add its headers to the host's dependencies."""
        words = [*self._list_device_options(), *self._list_last_words(), *_FOR_DEVICE]
        if self._line.get_value("fmad") == "false":
            words.append("-ffp-contract=off")
        if dependency_options:
            words += [*dependency_options, "-MF", os.path.join(self._folder, "device.d")]
        output = os.path.join(self._folder, "gpu.ll")
        run_step([*self._list_first_words(), *words, self._source, "-o", output])
        if "-MF" in dependency_options:
            path = dependency_options[dependency_options.index("-MF") + 1]
            with open(path, "a", encoding="utf-8", errors="surrogateescape") as file:
                file.write(self._read("device.d"))
        return self._read("gpu.ll")

    def _translate(self, for_gpu: str, unit_name: str) -> str:
        """Return the path of an object file that has the device's half."""
        orders = self._orders
        module = retargeting.retarget_module(
            for_gpu, flushes_subnormals=self._line.flushes_subnormals
        )
        lines = self._link_and_inline(module).split("\n")
        lines = lacking.define_lacking_functions(lines, _list_register_hooks())
        lines = accesses.check_accesses(lines, module.spaces)
        lines = tables.add_tables(lines, module, unit_name, self._architecture)
        output = os.path.join(self._folder, "device.o")
        hooks_bitcode = os.path.join(orders.device_library, HOOKS_BITCODE)
        run_step([
            *(orders.clang, *_FOR_THIS_PROCESSOR),
            *("-O2", "-fPIC", "-w", "-fno-addrsig", "-fno-unroll-loops", "-fno-vectorize"),
            # Otherwise code whose behaviour is undefined may run on into the next function.
            *("-mllvm", "-trap-unreachable"),
            *orders.processor_flags,
            *("-Xclang", "-mlink-builtin-bitcode", "-Xclang", hooks_bitcode),
            *("-c", self._write("checked.ll", "\n".join(lines)), "-o", output),
        ])  # fmt: skip
        return output

    def _link_and_inline(self, module: retargeting.RetargetedModule) -> str:
        """Return a module's IR with the functions that it needs from device/."""
        orders = self._orders
        inputs = [self._write("retargeted.ll", module.text)]
        if module.assembly_source:
            source = self._write("assembly.cpp", module.assembly_source)
            inputs.append(os.path.join(self._folder, "assembly.bc"))
            include = f"-I{os.path.join(SOURCES, 'device')}"
            run_step([orders.clang, *DEVICE_FLAGS, include, "-c", source, "-o", inputs[-1]])
        inputs.append(os.path.join(orders.device_library, LIBRARY_BITCODE))
        linked = os.path.join(self._folder, "linked.bc")
        linker = self._find_tool("llvm-link")
        run_step([linker, "--only-needed", "--internalize", *inputs, "-o", linked])
        passes = _FIRST_PASSES if self._line.is_relocatable else f"internalize,{_FIRST_PASSES}"
        output = os.path.join(self._folder, "inlined.ll")
        optimiser = self._find_tool("opt")
        run_step([optimiser, f"-passes={passes}", *_FIRST_OPTIONS, "-S", linked, "-o", output])
        # The flags of the last step decide on the processor.
        return _PROCESSOR_ATTRIBUTE.sub("", self._read("inlined.ll"))
