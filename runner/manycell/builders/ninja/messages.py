"""Keeping a build's warnings in its log for as long as their step does not run again."""

import re
from collections.abc import Mapping

from manycell.builders.ninja.queries import NinjaQueries
from manycell.system.process import Launcher

_CONFIGURE_STEP = "Configuring"
# The line with which Ninja starts a step, such as `[3/9] Building C object a.c.o`.
_STEP_LINE = re.compile(r"(?m)^\[\d+/\d+\] (.*)\n?")
# CMake and Meson both end a step's description with one of these words and the step's target.
_WORD_BEFORE_TARGET = re.compile(r" (?:object|target|library|executable) ")


class StepMessages:
    """What each step of one build has printed, by the step's description."""

    def __init__(self) -> None:
        self._output_by_step: dict[str, str] = {}

    def add_configure_output(self, output: str) -> None:
        """Note that the configure step has run. Its output is kept only if it has a warning."""
        self._output_by_step[_CONFIGURE_STEP] = output if "warning" in output.lower() else ""

    def add_ninja_output(self, output: str) -> None:
        """Note each step in Ninja's output, with what it has printed."""
        # After the text before the first step, descriptions and their outputs take turns.
        pieces = _STEP_LINE.split(output)
        descriptions = pieces[1::2]
        outputs = pieces[2::2]
        self._output_by_step.update(zip(descriptions, outputs, strict=True))

    def merge_with_earlier(
        self, earlier: Mapping[str, str], queries: NinjaQueries, launcher: Launcher
    ) -> dict[str, str]:
        """Return what each step printed when it last ran, if it printed anything.

        The earlier messages of the steps that have not run again are added to the launcher's log.
        """
        messages = {
            step: text for step, text in earlier.items() if step not in self._output_by_step
        }
        if messages and _CONFIGURE_STEP in self._output_by_step:
            messages = _drop_removed_steps(messages, queries)
        for step, text in messages.items():
            launcher.log.add_line(f"[as before] {step}\n{text.rstrip()}")

        for step, text in self._output_by_step.items():
            if text.strip():
                messages[step] = text
        return messages


def _drop_removed_steps(messages: Mapping[str, str], queries: NinjaQueries) -> dict[str, str]:
    """Return the messages of the steps whose targets the project still has."""
    targets = queries.list_rules_by_target()
    remaining = {}
    for step, text in messages.items():
        target = _WORD_BEFORE_TARGET.split(step)[-1]
        if target in targets:
            remaining[step] = text
    return remaining
