"""The GPU's half of a CUDA source: its targets, its PTX from clang, and its machine code."""

import os
import re
from collections.abc import Callable
from functools import cached_property

from manycell.driver.nvcc_line import GpuTarget, NvccLine
from manycell.driver.spawning import read_tool_output, run_tool_silently
from manycell.instruments.clang_as_nvcc.invocation import CompilationFailed, ToolkitOrders, run_step

_CLANGS_ARCHITECTURES = (
    *("50", "52", "53", "60", "61", "62", "70", "72", "75"),
    *("80", "86", "87", "89", "90", "90a"),
)
_PTX_HEADER = re.compile(rb"^\.version \S+\s+\.target sm_\w+", re.MULTILINE)
_LIST_OF_OTHERS_KERNELS = re.compile(rb"^.* __clang_gpu_used_external\[.*", re.MULTILINE)
_EXPORTED_STATIC = re.compile(rb"^\.visible (.* (\w+))__static__\w+", re.MULTILINE)

MakeClangCommand = Callable[[list[str]], list[str]]
"""Returns the command that compiles one source, given more options in gcc's dialect."""


class DeviceCode:
    """What one call of nvcc asks of the GPU's code. `folder` is for temporary files."""

    def __init__(self, toolkit: ToolkitOrders, line: NvccLine, folder: str) -> None:
        self._toolkit = toolkit
        self._ptxas = os.path.join(toolkit.root, "bin/ptxas")
        self._line = line
        self._folder = folder

    @cached_property
    def targets(self) -> list[GpuTarget]:
        """The targets of the command. Code for -dlto is ordinary machine code here."""
        named = [
            GpuTarget(target.virtual, target.code.replace("lto_", "sm_"))
            for target in self._line.list_targets()
        ]
        return list(dict.fromkeys(named)) or self._list_default_targets()

    @cached_property
    def _ptx_version(self) -> str:
        """The newest version of PTX that ptxas knows, which it names as it refuses a later one."""
        _, refusal = run_tool_silently([self._ptxas, "--input-as-string", ".version 99.9"])
        version = re.search(r"current version is '([\d.]+)'", refusal)
        if not version:
            raise CompilationFailed(refusal)
        return version[1]

    def _list_default_targets(self) -> list[GpuTarget]:
        architectures = ["52" if self._toolkit.version.startswith("12.") else "75"]
        wanted = self._line.get_value("arch")
        if wanted in ("all", "all-major"):
            listing = read_tool_output([self._toolkit.real_nvcc, "--list-gpu-code"]).decode()
            architectures = sorted((name.removeprefix("sm_") for name in listing.split()), key=int)
        if wanted == "all-major":
            architectures[1:] = [name for name in architectures[1:] if name.endswith("0")]
        machine_code = [GpuTarget(name, f"sm_{name}") for name in architectures]
        return [*machine_code, GpuTarget(architectures[-1], f"compute_{architectures[-1]}")]

    def list_target_options(self, target: GpuTarget) -> list[str]:
        """Return clang's options for either half of a source, in the pass for one target."""
        # For a later architecture, the macros and the head of the PTX make the difference.
        known = target.virtual if target.virtual in _CLANGS_ARCHITECTURES else "90"
        numbers = sorted({other.number * 10 for other in self.targets})
        options = [f"--cuda-gpu-arch=sm_{known}"]
        options.append(f"-D__CUDA_ARCH_LIST__={','.join(map(str, numbers))}")
        if target.number < 60:
            # clang would read this header of CUDA's, whose functions need sm_60.
            options.append("-D__SM_60_ATOMIC_FUNCTIONS_HPP__")
        return options

    def write(self, kind: str, make_command: MakeClangCommand, output: str) -> None:
        """Write what an option such as -ptx asks for, or raise CompilationFailed."""
        first = self.targets[0]
        if kind == "ptx":
            self._write_ptx(first, make_command, output)
        elif kind == "cubin":
            self._write_ptx(first, make_command, f"{self._folder}/ptx")
            self._assemble(f"{self._folder}/ptx", f"sm_{first.code.partition('_')[2]}", output)
        elif kind == "fatbin":
            self._write_fat_binary(make_command, output)
        else:
            raise CompilationFailed(f"error: clang cannot write {kind}")

    def _write_ptx(self, target: GpuTarget, make_command: MakeClangCommand, output: str) -> None:
        line = self._line
        options = [*self.list_target_options(target), *_list_architecture_macros(target)]
        options += ["--cuda-device-only", "-S", "-O0" if line.has("G") else "-O3", "-g0"]
        if line.is_relocatable:
            options.append("-fgpu-rdc")
        if line.flushes_subnormals:
            options.append("-fgpu-flush-denormals-to-zero")
        if line.get_value("fmad") == "false":
            options.append("-ffp-contract=off")
        clangs_ptx = os.path.join(self._folder, "from_clang.ptx")
        run_step(make_command([*options, f"-o{clangs_ptx}"]))

        # Inline assembly may use all that ptxas knows, which is more than clang does.
        header = f".version {self._ptx_version}\n.target sm_{target.virtual}".encode()
        with open(clangs_ptx, "rb") as original, open(output, "wb") as file:
            file.write(_PTX_HEADER.sub(header, _mend_for_nvlink(original.read()), count=1))

    def _assemble(self, ptx: str, code: str, output: str) -> None:
        options = ["-m64", f"-arch={code}", *self._line.list_forwarded_words("Xptxas")]
        if self._line.is_relocatable:
            options.append("-c")
        if self._line.has("maxrregcount"):
            options.append(f"-maxrregcount={self._line.get_value('maxrregcount')}")
        run_step([self._ptxas, *options, ptx, "-o", output])

    def _write_fat_binary(self, make_command: MakeClangCommand, output: str) -> None:
        ptx_files: dict[str, str] = {}
        images = []
        for target in self.targets:
            if target.virtual not in ptx_files:
                ptx_files[target.virtual] = f"{self._folder}/{target.virtual}.ptx"
                self._write_ptx(target, make_command, ptx_files[target.virtual])
            kind, _, architecture = target.code.partition("_")
            if kind == "sm":
                cubin = f"{self._folder}/{target.code}"
                self._assemble(ptx_files[target.virtual], target.code, cubin)
                images.append(f"kind=elf,sm={architecture},file={cubin}")
            else:
                images.append(f"kind=ptx,sm={architecture},file={ptx_files[target.virtual]}")
        options = [f"--create={output}", "-64", *(f"--image3={image}" for image in images)]
        run_step([f"{self._toolkit.root}/bin/fatbinary", *options])


def _list_architecture_macros(target: GpuTarget) -> list[str]:
    """Return the options for the macros with which nvcc tells device code its target."""
    value = target.number * 10
    macros = [f"__CUDA_ARCH__={value}"]
    if target.virtual.endswith(("a", "f")):
        macros.append(f"__CUDA_ARCH_FAMILY_SPECIFIC__={value}")
    if target.virtual.endswith("a"):
        macros += [f"__CUDA_ARCH_SPECIFIC__={value}", f"__CUDA_ARCH_FEAT_SM{target.number}_ALL"]
    return ["-U__CUDA_ARCH__", *(f"-D{macro}" for macro in macros)]


def _mend_for_nvlink(ptx: bytes) -> bytes:
    """Return the PTX without what clang adds for its own linker if the code is relocatable."""
    # This list has the kernels of other files as ordinary functions.
    ptx = _LIST_OF_OTHERS_KERNELS.sub(b"", ptx)
    # A static variable that the host uses gets a second name, and the first stays undefined.
    for _, name in _EXPORTED_STATIC.findall(ptx):
        ptx = re.sub(rb"(?m)^\.extern .* %b\b.*" % name, b"", ptx)
    return re.sub(rb"__static__\w+", b"", _EXPORTED_STATIC.sub(rb"\1", ptx))
