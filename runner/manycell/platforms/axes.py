"""The built-in axes, and the spellings that people use for their values."""

import re
from collections.abc import Callable, Collection, Mapping

from manycell.system.errors import suggest

BUILT_IN = ("os", "bits", "compiler", "cuda", "arch", "python", "cpu")
RESERVED = ("libc", "abi", "sanitizer", "gpu")
UNSET = "default"
"""The value of `python` or `cpu` that stands for not setting the axis."""

SYSTEMS = {
    "linux": "linux",
    **dict.fromkeys(("windows", "win"), "windows"),
    **dict.fromkeys(("macos", "mac", "osx", "macosx", "darwin"), "macos"),
}
FAMILIES = ("gcc", "clang", "mingw", "msvc")
USUAL_COMPILER = {"linux": "gcc", "windows": "mingw", "macos": "clang"}
VISUAL_STUDIOS = {"2017": 15, "2019": 16, "2022": 17, "2026": 18}

# Each spelling of a processor: its family, and the width that it implies.
ARCHES: dict[str, tuple[str, str | None]] = {
    "x86": ("x86", None),
    "arm": ("arm", None),
    "s390x": ("s390x", "64"),
    **dict.fromkeys(("x86_64", "x86-64", "amd64", "x64"), ("x86", "64")),
    **dict.fromkeys(("i686", "i386"), ("x86", "32")),
    **dict.fromkeys(("aarch64", "arm64"), ("arm", "64")),
    **dict.fromkeys(("armhf", "armv7", "armv7l", "arm32"), ("arm", "32")),
}
# QEMU's names, which it takes in this letter case only.
CPUS = """qemu64 core2duo Conroe Penryn Nehalem Westmere SandyBridge IvyBridge Haswell Broadwell
Skylake-Client Denverton Snowridge Opteron_G1 Opteron_G2 Opteron_G3 Opteron_G4 Opteron_G5 EPYC
EPYC-Rome""".split()  # noqa: SIM905

_NOTHING = ("none", "off", "no", "false", "null", "~", "")


def split_compiler(name: str) -> tuple[str, str | None]:
    """`gcc-13` as ('gcc', '13'). A name from `compilers:` comes back whole."""
    family, _, version = name.partition("-")
    if family in FAMILIES and re.fullmatch(r"\d+(\.\d+)*", version):
        return family, version
    return name, None


def version_fits(found: str, wanted: str | None) -> bool:
    """Whether 13.2.0, say, is a 13."""
    return wanted is None or f"{found}.".startswith(f"{wanted}.")


def _lookup(axis: str, text: str, spellings: Mapping[str, str]) -> str:
    try:
        return spellings[text.lower()]
    except KeyError:
        choices = dict.fromkeys(spellings.values())
        raise ValueError(f"unknown {axis} '{text}'. {suggest(text, choices)}") from None


def _bits(text: str) -> str:
    if match := re.fullmatch(r"(32|64)[-_ ]?(bits?)?", text.lower()):
        return match[1]
    raise ValueError(f"unknown bits '{text}'. Choose from: 32, 64.")


def _compiler(text: str, named: Collection[str]) -> str:
    if text in named:
        return text
    match = re.fullmatch(r"(gcc|clang|mingw|msvc)(?:[- ]?(\d+(?:\.\d+)*))?", text.lower())
    if match and match[1] == "msvc" and match[2] and match[2] not in VISUAL_STUDIOS:
        years = [f"msvc-{year}" for year in VISUAL_STUDIOS]
        raise ValueError(f"unknown compiler '{text}'. Choose from: {', '.join(years)}.")
    if match and text.lower() not in ("mingw32", "mingw64"):
        return f"{match[1]}-{match[2]}" if match[2] else match[1]
    if "/" in text or "\\" in text:
        raise ValueError(f"'{text}' is a path. Give it a name under `compilers:`, and use that.")
    raise ValueError(f"unknown compiler '{text}'. {suggest(text, [*FAMILIES, *named])}")


def _cuda(text: str) -> str:
    if text.lower() in _NOTHING:
        return "none"
    if match := re.fullmatch(r"(?:cuda[- ]?)?([1-9]\d\.\d)", text.lower()):
        return match[1]
    raise ValueError(f"unknown cuda '{text}'. Write none, or a major and minor version: 12.9.")


def _python(text: str) -> str:
    if text.lower() in (UNSET, *_NOTHING):
        return UNSET
    match = re.fullmatch(r"(?:py(?:thon)?)?(3\.(\d+))", text.lower())
    if match and int(match[2]) >= 8:
        return match[1]
    raise ValueError(f"unknown python '{text}'. Write a version from 3.8 on, such as 3.12.")


def _cpu(text: str) -> str:
    if text.lower() in (UNSET, "native", "host", *_NOTHING):
        return UNSET
    return _lookup("cpu", text, {cpu.lower(): cpu for cpu in CPUS})


_READERS: dict[str, Callable[[str], str]] = {
    "os": lambda text: _lookup("os", text, SYSTEMS),
    "arch": lambda text: _lookup("arch", text, {arch: arch for arch in ARCHES}),
    "bits": _bits,
    "cuda": _cuda,
    "python": _python,
    "cpu": _cpu,
}


def normalise(axis: str, text: str, named_compilers: Collection[str] = ()) -> str:
    """The usual spelling of a value. ValueError, with a suggestion, if there is none."""
    if axis == "compiler":
        return _compiler(text.strip(), named_compilers)
    return _READERS[axis](text.strip()) if axis in _READERS else text
