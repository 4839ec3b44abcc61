"""Stand-ins for the functions of NVIDIA's libraries. To call one skips the test.

A build can then link with cuBLAS, say, and the tests that do not reach it still run.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from manycell.system.files import write_atomic
from manycell.system.process import Argv, Launcher

# What each library is called, by the start of its name.
_FEATURES = {
    "cudart": "this function of the runtime API",
    "cuda": "the driver API",
    "nvidia-ml": "NVML",
    "cublas": "cuBLAS",
    "cufft": "cuFFT",
    "curand": "cuRAND's host API",
    "cusolver": "cuSOLVER",
    "cusparse": "cuSPARSE",
    "cudnn": "cuDNN",
    "cudss": "cuDSS",
    "cutensor": "cuTENSOR",
    "cufile": "cuFile",
    "cupti": "CUPTI",
    "nccl": "NCCL",
    "npp": "NPP",
    "nvrtc": "NVRTC",
    "nvjpeg": "nvJPEG",
    "nvJitLink": "nvJitLink",
}
_RUNTIME_FEATURES = {
    "graphs": r"Graph(?!ics)|Capture|UserObject",
    "graphics interoperability": r"Graphics|GL|VDPAU|External",
    "sharing between processes": r"Ipc",
    "mipmaps": r"Mipmapped",
    "the driver API": r"DriverEntryPoint|cudaLibrary",
}
_FILE_NAME = re.compile(r"lib([\w-]+)\.so[\d.]*")
# Matches `cublasCreate_v2@@libcublas.so.12 T 00000000001a2b30 4c`.
_FUNCTION = re.compile(r"(?m)^([A-Za-z]\w*|__cuda\w+)(?:@\S*)? [TWi] ")
# The forms of a function that use a default stream for each thread.
_PER_THREAD_ENDING = re.compile(r"_pt(?:sz|ds)$")
_LONGEST_LISTING = 1 << 28


def find_nvidia_libraries(folders: Iterable[Path]) -> dict[str, Path]:
    """Return the shared libraries of NVIDIA's in some folders, by each of their file names."""
    found: dict[str, Path] = {}
    for folder in folders:
        for file in sorted(folder.glob("lib*.so*")):
            if _name_feature(file.name) and file.is_file():
                found.setdefault(file.name, file.resolve())
    return found


def _name_feature(file_name: str) -> str:
    parts = _FILE_NAME.fullmatch(file_name)
    if not parts:
        return ""
    for start, feature in _FEATURES.items():
        # Many other libraries start with "cuda".
        if parts[1] == start or (parts[1].startswith(start) and start != "cuda"):
            return feature
    return ""


def write_stand_ins(
    output: Path, libraries: Mapping[str, Path], symbol_lister: Path, launcher: Launcher
) -> None:
    """Write assembly with a weak function for each that the libraries export."""
    unlogged = Launcher(launcher.stop, output_limit=_LONGEST_LISTING)
    features = {path: _name_feature(name) for name, path in libraries.items()}
    functions: dict[str, str] = {}
    for path, feature in features.items():
        command: Argv = [symbol_lister, "--dynamic", "--defined-only", "--portability", path]
        listing = unlogged.check_output(f"listing {path.name}", command, env={}, cwd=output.parent)
        functions |= dict.fromkeys(_FUNCTION.findall(listing), feature)

    lines = ['.section .note.GNU-stack,"",@progbits', ".text"]
    for name, feature in functions.items():
        lines += [f".weak {name}", f".type {name},@function", f"{name}:"]
        usual_name = _PER_THREAD_ENDING.sub("", name)
        if usual_name != name and usual_name in functions:
            lines.append(f"jmp {usual_name}@PLT")
        else:
            text = f"{_refine_feature(name, feature)} ({name})"
            lines += ["lea 1f(%rip), %rdi", "jmp manycell_lack@PLT", f'1: .string "{text}"']
    write_atomic(output, "\n".join(lines) + "\n")


def _refine_feature(function: str, feature: str) -> str:
    if feature == _FEATURES["cudart"]:
        for finer_feature, pattern in _RUNTIME_FEATURES.items():
            if re.search(pattern, function):
                return finer_feature
    return feature
