"""Which combinations of axes cannot exist, on any machine."""

from collections.abc import Mapping

from manycell.platforms import cuda
from manycell.platforms.axes import ARCHES, split_compiler


def why_impossible(axes: Mapping[str, str], arch_as_typed: str | None = None) -> str | None:
    system, bits, arch = axes["os"], axes["bits"], axes["arch"]
    family, _ = split_compiler(axes["compiler"])
    implied_bits = ARCHES[arch_as_typed or arch][1]
    if family in ("msvc", "mingw") and system != "windows":
        return f"{'MSVC' if family == 'msvc' else 'MinGW'} builds only for Windows"
    if system == "macos" and bits == "32":
        return "macOS runs no 32-bit programs"
    if implied_bits not in (None, bits):
        return f"{arch_as_typed or arch} is a {implied_bits}-bit processor"
    if arch == "s390x" and system != "linux":
        return "s390x runs only Linux"
    if "cpu" in axes and arch != "x86":
        return f"{axes['cpu']} is an x86 processor"
    return None if axes["cuda"] == "none" else _why_no_cuda(axes)


def _why_no_cuda(axes: Mapping[str, str]) -> str | None:
    family, version = split_compiler(axes["compiler"])
    if axes["os"] == "macos":
        return "there is no CUDA for macOS"
    if axes["bits"] == "32":
        return "there is no 32-bit CUDA"
    if axes["arch"] == "s390x":
        return "there is no CUDA for s390x"
    if axes["os"] == "windows" and family in ("mingw", "clang"):
        return "CUDA on Windows needs MSVC"
    if version and family in ("gcc", "clang"):
        newest = cuda.surely_refused_above(axes["cuda"], family)
        if newest and int(version.partition(".")[0]) > newest:
            return f"CUDA {axes['cuda']} accepts no {family} newer than {newest}"
    return None
