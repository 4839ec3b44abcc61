"""Taking the place of pytest-benchmark's fixture, to measure its function in another way."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar

Reading = TypeVar("Reading")


class BenchmarkCall:
    """A benchmark's function, with the arguments of pytest-benchmark's `pedantic`."""

    def __init__(
        self,
        target: Any,
        args: Any = (),
        kwargs: Any = None,
        setup: Any = None,
        teardown: Any = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> None:
        self.most_calls = (rounds + warmup_rounds) * iterations
        """How often pytest-benchmark would call the function."""
        self._target = target
        self._arguments = (args, kwargs or {})
        self._setup = setup
        self._teardown = teardown
        self.last_result: Any = None

    @property
    def can_repeat(self) -> bool:
        """Whether calls can follow each other with no setup or teardown between them."""
        return not self._setup and not self._teardown

    def run(self, calls: int, read_clock: Callable[[], Reading]) -> tuple[Reading, Reading]:
        """Call the function some times, and return a clock's readings before and after that."""
        target = self._target
        from_setup = self._setup() if self._setup else None
        args, kwargs = from_setup or self._arguments
        before = read_clock()
        for _ in range(calls):
            self.last_result = target(*args, **kwargs)
        after = read_clock()
        if self._teardown:
            self._teardown(*args, **kwargs)
        return before, after


def take_over_fixture(fixture: Any, measure: Callable[[BenchmarkCall], object]) -> None:
    """Replace the two ways in which the fixture times a function with a call of `measure`."""

    def pedantic(_: object, *args: Any, **kwargs: Any) -> Any:
        call = BenchmarkCall(*args, **kwargs)
        fixture._mode = "manycell"
        measure(call)
        return call.last_result

    def call_directly(_: object, target: Any, /, *args: Any, **kwargs: Any) -> Any:
        return pedantic(_, target, args, kwargs, rounds=sys.maxsize)

    methods = {"__call__": call_directly, "pedantic": pedantic}
    fixture.__class__ = type("TakenOver", (type(fixture),), methods)
