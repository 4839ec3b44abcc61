"""Reading ctest's list of tests."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from manycell.system.errors import StageError
from manycell.system.process.output import make_printable

# With one of these, ctest does not take a bad exit code for a failure.
_LENIENT = ("WILL_FAIL", "PASS_REGULAR_EXPRESSION", "SKIP_RETURN_CODE", "SKIP_REGULAR_EXPRESSION")


class ListedTest(Struct, frozen=True):
    """One test as CMake has declared it."""

    name: str
    command: list[str]
    needs_gpu: bool
    is_lenient: bool
    """Whether it can pass, or be skipped, with a bad exit code."""
    must_fail: bool
    required_fixtures: frozenset[str]
    served_fixtures: frozenset[str]
    """The fixtures that it sets up or cleans up."""


def read_listing(output: str) -> dict[str, ListedTest]:
    """Return the tests of `ctest --show-only=json-v1` by id. A repeated name gets " (2)" etc."""
    try:
        entries = json.loads(output[output.find("{") :], strict=False)["tests"]
    except ValueError:
        raise StageError("ctest's list of tests cannot be read", output) from None
    uses = Counter[str]()
    tests = {}
    for entry in entries:
        name = make_printable(entry["name"])
        uses[name] += 1
        test_id = name if uses[name] == 1 else f"{name} ({uses[name]})"
        tests[test_id] = _read_entry(entry)
    return tests


def _read_entry(entry: Mapping[str, Any]) -> ListedTest:
    properties = {item["name"]: item["value"] for item in entry.get("properties", [])}
    served = [*properties.get("FIXTURES_SETUP", []), *properties.get("FIXTURES_CLEANUP", [])]
    return ListedTest(
        name=entry["name"],
        command=entry.get("command", []),
        needs_gpu="gpu" in properties.get("LABELS", []),
        is_lenient=any(map(properties.get, _LENIENT)),
        must_fail=bool(properties.get("WILL_FAIL")),
        required_fixtures=frozenset(properties.get("FIXTURES_REQUIRED", [])),
        served_fixtures=frozenset(served),
    )


def add_fixture_tests(test_ids: Iterable[str], tests: Mapping[str, ListedTest]) -> list[str]:
    """Return these ids, followed by the tests that set up or clean up the fixtures they need."""
    chosen = dict.fromkeys(test_ids)
    while True:
        required = {fixture for test_id in chosen for fixture in tests[test_id].required_fixtures}
        serving = [test_id for test_id, test in tests.items() if test.served_fixtures & required]
        if all(test_id in chosen for test_id in serving):
            return list(chosen)
        chosen |= dict.fromkeys(serving)
