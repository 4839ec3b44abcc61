"""Keeping the values that `pass_env` lets in, and passwords in URLs, out of the record."""

import json
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from manycell.model import events
from manycell.model.results import Finding

SHORTEST = 4
"""A shorter value, such as 1 or gcc, is no secret and would be found everywhere."""
_TEXTS = {"id", "message", "details", "output", "log", "location", "subject", "flags", "tools"}
_PASSWORD = re.compile(r"(?<=://)[^/\s@]+(?=@)")


def forms_of(passed: Mapping[str, str]) -> dict[str, str]:
    """The variable's name for each text that would give its value away."""
    if not passed:
        return {}
    import html

    return {
        form: name
        for name, value in passed.items()
        for line in (value, *value.splitlines())
        for form in (line, repr(line)[1:-1], json.dumps(line)[1:-1], html.escape(line))
        if len(form.strip()) >= SHORTEST
    }


def hider(passed: Mapping[str, str]) -> Callable[[str], str]:
    """A trace can show the bytes of a passed value, and a line of source can hold one."""
    forms = forms_of(passed)
    forms |= {form.encode()[:8].hex(" "): name for form, name in forms.items()}

    def hide(text: str) -> str:
        for form in sorted(forms, key=len, reverse=True):
            text = text.replace(form, f"[${forms[form]}]")
        return _PASSWORD.sub("***", text)

    return hide


def masked_finding(finding: Finding, passed: Mapping[str, str]) -> Finding:
    hide = hider(passed)
    texts = {"message": hide(finding.message), "source": hide(finding.source)}
    return msgspec.structs.replace(finding, evidence=list(map(hide, finding.evidence)), **texts)


def _hide_bytes(file: events.FileKept, names: Mapping[str, str]) -> bytes:
    content = file.content
    for form in sorted(names, key=len, reverse=True):
        content = content.replace(os.fsencode(form), f"[${names[form]}]".encode())
    return content


def masked(emit: events.Emit, passed: Mapping[str, str]) -> events.Emit:
    names = forms_of(passed)
    pattern = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))

    def hide(value: Any, field: str) -> Any:
        if field == "agreements":
            return [each | {"name": hide(each["name"], "id")} for each in value]
        if isinstance(value, dict):
            return {key: hide(value[key], field if field in _TEXTS else key) for key in value}
        if isinstance(value, list | tuple):
            return [hide(item, field) for item in value]
        if not (field in _TEXTS and isinstance(value, str)):
            return value
        value = pattern.sub(lambda match: f"[${names[match[0]]}]", value) if names else value
        # Two tests must not end up with one id.
        return value if field == "id" else _PASSWORD.sub("***", value)

    def hidden(event: events.Event) -> None:
        if isinstance(event, events.FileKept):
            event = events.FileKept(event.cell, hide(event.name, "id"), _hide_bytes(event, names))
        elif names or (isinstance(event, events.StageEnded) and "://" in repr(event)):
            event = msgspec.convert(hide(msgspec.to_builtins(event), ""), type(event))
        emit(event)

    return hidden
