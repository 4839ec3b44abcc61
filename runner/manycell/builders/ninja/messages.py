"""A build's warnings stay in its log for as long as what caused them is not built again."""

import re
from collections.abc import Mapping

from manycell.builders.ninja.queries import NinjaQueries
from manycell.system.process import Launcher

_CONFIGURING = "Configuring"


class Messages:
    def __init__(self) -> None:
        self._by_step: dict[str, str] = {}

    def of_configuring(self, output: str) -> None:
        self._by_step[_CONFIGURING] = output if "warning" in output.lower() else ""

    def of_ninja(self, output: str) -> None:
        _, *parts = re.split(r"(?m)^\[\d+/\d+\] (.*)\n?", output)
        self._by_step |= dict(zip(parts[::2], parts[1::2], strict=True))

    def with_earlier(
        self, earlier: Mapping[str, str], queries: NinjaQueries, launcher: Launcher
    ) -> dict[str, str]:
        """What each step printed when it last ran. The log gets those that did not run now."""
        kept = {step: text for step, text in earlier.items() if step not in self._by_step}
        if kept and _CONFIGURING in self._by_step:
            # CMake and Meson both end a step's description with what it makes.
            targets = queries.rules()
            kept = {
                step: kept[step]
                for step in kept
                if re.split(r" (?:object|target|library|executable) ", step)[-1] in targets
            }
        for step, text in kept.items():
            launcher.log.add_line(f"[as before] {step}\n{text.rstrip()}")
        return kept | {step: text for step, text in self._by_step.items() if text.strip()}
