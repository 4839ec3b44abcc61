"""Defining the device functions that the emulator lacks, so that only a call of one is a skip."""

import re
from collections.abc import Collection

from manycell.instruments.gpu_emulation.translation.spelling import (
    FUNCTION_START,
    define_text,
    get_source_name,
)

# What the name of a function or of an instruction shows about the feature that it belongs to.
_FEATURES = {
    "tensor cores": r"mma|ldmatrix|stmatrix|movmatrix|tcgen",
    "asynchronous barriers and bulk copies": r"mbarrier|cp.async",
    "clusters of blocks": r"cluster|mapa|ctarank",
    "the runtime API inside kernels": r"^_*cuda",
}
# The functions that nvcc would have supplied. Any other must come from the project's own files.
_NVIDIAS = re.compile(r"nvvm_|__|cuda[A-Z]")


def name_lacking_feature(name: str, otherwise: str) -> str:
    """Return a text such as "tensor cores (mma.sync)" for a function or an instruction."""
    for feature, pattern in _FEATURES.items():
        if re.search(pattern, name):
            return f"{feature} ({name})"
    return f"{otherwise} {name}"


def define_lacking_functions(lines: list[str], hooks: Collection[str]) -> list[str]:
    """Return a module that defines each of NVIDIA's functions which is not among the `hooks`."""
    defined = []
    count = 0
    for line in lines:
        start = FUNCTION_START.fullmatch(line) if line.startswith("declare ") else None
        name = get_source_name(start["name"]) if start else ""
        if not start or name in hooks or not _NVIDIAS.match(name):
            defined.append(line)
            continue
        count += 1
        text = f"@manycell.lacking.{count}"
        result = re.sub(r"^declare (?:!dbg !\d+ )?(?:dso_local |hidden )*", "", start["start"])
        signature = f"{result}{start['name']}({start['parameters']})"
        defined += [
            define_text(text, name_lacking_feature(name, "the device function")),
            f'define internal {signature} "frame-pointer"="all" {{',
            f"  call void @manycell_lack(ptr {text})",
            "  unreachable",
            "}",
        ]
    if not any(line.startswith("declare ") and "@manycell_lack(" in line for line in lines):
        defined.append("declare void @manycell_lack(ptr)")
    return defined
