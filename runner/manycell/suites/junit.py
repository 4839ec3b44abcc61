"""Reading a JUnit file that another program wrote."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from manycell.model.results import Outcome, Test
from manycell.system.errors import StageError
from manycell.system.process.output import printable, shorten

_OUTCOMES: dict[str, Outcome] = {"failure": "failed", "error": "error", "skipped": "skipped"}


def read_junit(file: Path, suite: str, *, with_class: bool = True) -> Iterator[Test]:
    try:
        cases = list(ElementTree.parse(file).iter("testcase"))
    except (OSError, ElementTree.ParseError) as error:
        raise StageError(f"cannot read the JUnit file {file.name}: {error}") from None
    uses: Counter[str] = Counter()
    for case in cases:
        parts = [case.get("classname") if with_class else "", case.get("name") or "unnamed"]
        uses[name := printable("::".join(filter(None, parts)))] += 1
        outcome: Outcome = "skipped" if case.get("status") in ("notrun", "disabled") else "passed"
        message = details = ""
        for tag, meaning in _OUTCOMES.items():
            if (element := case.find(tag)) is not None:
                outcome, details = meaning, element.text or ""
                message = element.get("message") or details.strip().partition("\n")[0]
                break
        output = "".join(case.findtext(tag) or "" for tag in ("system-out", "system-err"))
        texts = [shorten(printable(text), 1 << 15) for text in (message, details, output)]
        name += f" ({uses[name]})" if uses[name] > 1 else ""
        yield Test(
            suite, name, outcome, _seconds(case.get("time", "")), texts[0], texts[1], texts[2]
        )


def _seconds(text: str) -> float:
    try:
        return min(max(0.0, float(text)), 1e9)
    except ValueError:
        return 0
