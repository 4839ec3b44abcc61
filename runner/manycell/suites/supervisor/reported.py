"""What a sanitizer has reported during one start of pytest."""

from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from manycell.suites.sanitizers import SanitizerWatch, records
from manycell.suites.sanitizers.reports import LEAK, SIGNAL, SanitizerReport


class Reported:
    def __init__(self, watch: SanitizerWatch, suite: str, warn: Callable[[str], object]) -> None:
        self._watch = watch
        self._suite = suite
        self._warn = warn
        self._leaked = Counter[object]()
        self.new_leaks: list[SanitizerReport] | None = None
        """Those of the whole session. None if the process did not live to look for them."""
        self.has_unclear_leaks = False
        """Whether the session leaked from a place that its stacks do not show."""
        self.suspects: list[str] = []
        """The tests that did, where each had a check."""

    def give_to(self, name: str | None) -> bool:
        """Whether the process is spent: sanitizers report each faulty line only once."""
        self._watch.blame(name or self._suite, found := self._watch.take(self._suite))
        return any(report.kind not in (LEAK, SIGNAL) for report in found)

    def take_leaks(self, when: str, test: str | None) -> None:
        """Each check lists all leaks again, so only growth is new."""
        now = Counter[object]()
        examples = {}
        for report in self._watch.take(self._suite, also_unclear=True):
            if report.kind != LEAK:
                self._watch.blame(self._suite, [report])
                continue
            now[key := tuple(self._watch.own.frames(report))] += report.size
            examples[key] = report
        new = [
            replace(report, words=f"{now[key] - self._leaked[key]} bytes leak")
            for key, report in examples.items()
            if key and now[key] > self._leaked[key]
        ]
        is_unclear = now[()] > self._leaked[()]
        self._leaked |= now
        if when == "after":
            self.new_leaks = new
            self.has_unclear_leaks = is_unclear
        elif when == "test" and test:
            self._watch.blame(test, new)
            self.suspects += [test] if is_unclear and not new else []
        elif new:
            self._warn(f"before any test, {records.summary(new[0], self._watch.own)[0]}.")
