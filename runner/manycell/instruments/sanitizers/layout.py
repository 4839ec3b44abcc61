"""Checking that ASan or TSan can start on a host that will not turn address randomisation off.

They need their memory at fixed places. A kernel with much randomness, such as Ubuntu 24.04's, puts
libraries there, so a cell turns randomisation off. Docker's default seccomp profile refuses that.
"""

import ctypes
import os
import re
import signal
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from manycell.axes import SANITIZER, combine_contributions
from manycell.diagnosis.remedies import FIXED_LAYOUT_ADVICE
from manycell.diagnosis.symptoms import HOST_SYMPTOMS
from manycell.instruments.base import ProvisionedTools
from manycell.model.failures import FailureKind
from manycell.system.errors import Unavailable
from manycell.system.process import ProcessResult

_ADDR_NO_RANDOMIZE = 0x40000
_STARTS = 40
"""An older ASan fails only about one start in four."""
_SECONDS_FOR_A_START = 10
_PROBE_OPTIONS = {
    # ASan's own handler may crash too, and then print for ever. Its leak check needs ptrace.
    "ASAN_OPTIONS": "handle_segv=0:detect_leaks=0",
    "TSAN_OPTIONS": "handle_segv=0",
}


def check_sanitizer_starts(tools: ProvisionedTools, link_words: Sequence[str]) -> None:
    """Raise Unavailable if random addresses keep the cell's sanitizer from starting.

    With less randomness it starts all the same. Only root can read how much there is, so it is
    tried with an empty program.
    """
    has_wide_addresses = tools.cell.platform.bits == 64 and not tools.is_emulated
    if not has_wide_addresses or _can_turn_off_randomisation():
        return
    launcher = tools.provisioner.launcher
    with tempfile.TemporaryDirectory(dir=tools.folders.work) as folder:
        program = _build_empty_program(tools, link_words, Path(folder))
        for _ in range(_STARTS):
            result = launcher.run(
                [program], env=_PROBE_OPTIONS, cwd=program.parent, timeout=_SECONDS_FOR_A_START
            )
            if _has_met_bad_layout(result):
                raise Unavailable(
                    f"{tools.cell.get_text(SANITIZER)} cannot start with this kernel's random "
                    "addresses, and the `personality` call that turns them off is refused, as it "
                    f"is in Docker; {FIXED_LAYOUT_ADVICE}"
                )


def _can_turn_off_randomisation() -> bool:
    personality = ctypes.CDLL(None).personality
    # Each thread has a personality of its own, so the change ends with this one.
    with ThreadPoolExecutor(1) as pool:
        result: int = pool.submit(personality, _ADDR_NO_RANDOMIZE).result()
    return result != -1


def _build_empty_program(tools: ProvisionedTools, link_words: Sequence[str], folder: Path) -> Path:
    (folder / "empty.c").write_text("int main(void) { return 0; }\n")
    flags = combine_contributions(tools.cell).forced_flags
    tools.provisioner.launcher.check_output(
        "linking an empty program with the sanitizer",
        [tools.compilers.c, *flags, *link_words, "empty.c", "-o", "empty"],
        env=tools.compilers.add_to_environment({"PATH": os.defpath}),
        cwd=folder,
    )
    return folder / "empty"


def _has_met_bad_layout(result: ProcessResult) -> bool:
    if result.exit_code == -signal.SIGSEGV:
        return True
    return bool(re.search(HOST_SYMPTOMS[FailureKind.RANDOM_ADDRESSES], result.output))
