"""Keeping secrets out of the results and the logs.

A secret is the value of a variable that the setting `pass_env` lets into a cell, and it is replaced
by "[$NAME]". The user name and password of a URL are replaced by "***". In this module, `secrets`
are the values by the names of their variables.
"""

import html
import json
import os
import re
from collections.abc import Callable, Mapping

import msgspec
from msgspec.structs import replace

from manycell.model import events
from manycell.model.results import Finding

_SHORTEST_SECRET = 4
"""A shorter value, such as 1 or gcc, is no secret and would be found everywhere."""
_BYTES_IN_A_TRACE = 8
"""How many of a secret's first bytes are looked for in the hex that a trace shows."""
_FREE_TEXT_FIELDS = {
    "id",
    "message",
    "details",
    "output",
    "log",
    "location",
    "subject",
    "flags",
    "tools",
}
"""The fields of events that are masked. In another, such as `outcome`, it would break a record."""
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s@]+(?=@)")


def index_secret_spellings(secrets: Mapping[str, str]) -> dict[str, str]:
    """Return each text that would give a secret away, with the name of the secret's variable.

    These spellings are the value and each of its lines: as they are, and escaped for Python, JSON
    and HTML.
    """
    variable_by_spelling = {}
    for variable, value in secrets.items():
        for text in (value, *value.splitlines()):
            for spelling in _list_spellings(text):
                if len(spelling.strip()) >= _SHORTEST_SECRET:
                    variable_by_spelling[spelling] = variable
    return variable_by_spelling


def _list_spellings(text: str) -> list[str]:
    """Return a text as it is, and as it looks inside Python's and JSON's quotes and in HTML."""
    in_python_quotes = repr(text)[1:-1]
    in_json_quotes = json.dumps(text)[1:-1]
    return [text, in_python_quotes, in_json_quotes, html.escape(text)]


def _sort_longest_first(variable_by_spelling: Mapping[str, str]) -> list[str]:
    """Return the spellings in the order in which to replace them, since one may contain another."""
    return sorted(variable_by_spelling, key=len, reverse=True)


def _format_placeholder(variable: str) -> str:
    return f"[${variable}]"


def _mask_url_credentials(text: str) -> str:
    return _URL_CREDENTIALS.sub("***", text)


def make_text_masker(secrets: Mapping[str, str]) -> Callable[[str], str]:
    """Return a function that masks a text, such as a line of source or a finding.

    It also masks the first bytes of a secret in hex, which is how a trace would show them.
    """
    variable_by_spelling = index_secret_spellings(secrets)
    for spelling, variable in list(variable_by_spelling.items()):
        first_bytes = os.fsencode(spelling)[:_BYTES_IN_A_TRACE]
        variable_by_spelling[first_bytes.hex(" ")] = variable
    spellings = _sort_longest_first(variable_by_spelling)

    def mask_text(text: str) -> str:
        for spelling in spellings:
            text = text.replace(spelling, _format_placeholder(variable_by_spelling[spelling]))
        return _mask_url_credentials(text)

    return mask_text


def mask_finding(finding: Finding, secrets: Mapping[str, str]) -> Finding:
    """Return a finding with its texts masked."""
    mask_text = make_text_masker(secrets)
    return replace(
        finding,
        message=mask_text(finding.message),
        source=mask_text(finding.source),
        evidence=[mask_text(line) for line in finding.evidence],
    )


def make_masking_sink(emit: events.EventSink, secrets: Mapping[str, str]) -> events.EventSink:
    """Return a function that masks each event, and then passes it on to `emit`."""
    masker = _EventMasker(secrets)

    def mask_and_emit(event: events.Event) -> None:
        emit(masker.mask_event(event))

    return mask_and_emit


class _EventMasker:
    """Masks the texts in events, however deep they lie."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._variable_by_spelling = index_secret_spellings(secrets)
        self._spellings = _sort_longest_first(self._variable_by_spelling)
        self._any_spelling = re.compile("|".join(map(re.escape, self._spellings)))

    def mask_event(self, event: events.Event) -> events.Event:
        """Return a masked copy of an event."""
        if isinstance(event, events.FileKept):
            name = self._mask_secrets(event.name)
            return replace(event, name=name, content=self._mask_bytes(event.content))
        fields = msgspec.to_builtins(event)
        masked_fields = self._mask_value(fields, field_name="")
        return msgspec.convert(masked_fields, type(event))

    def _mask_value(self, value: object, field_name: str) -> object:
        """Return a masked copy of the value of a field, which is made of JSON's types."""
        if isinstance(value, dict):
            return self._mask_dict(value, field_name)
        if isinstance(value, list | tuple):
            return [self._mask_value(item, field_name) for item in value]
        if not isinstance(value, str) or field_name not in _FREE_TEXT_FIELDS:
            return value
        text = self._mask_secrets(value)
        if field_name == "id":
            # Two tests whose ids differ only in a URL's user must not end up with one id.
            return text
        return _mask_url_credentials(text)

    def _mask_dict(self, entries: dict[str, object], field_name: str) -> dict[str, object]:
        """Return a masked copy of a dict, or of a record in the form of one."""
        if field_name == "agreements":
            # The name of a value for `cell.agree` is the user's text, and serves as an id.
            return entries | {"name": self._mask_value(entries["name"], "id")}
        if field_name in _FREE_TEXT_FIELDS:
            # The keys of such a dict, as of `tools`, are not the names of fields.
            return {key: self._mask_value(value, field_name) for key, value in entries.items()}
        return {key: self._mask_value(value, key) for key, value in entries.items()}

    def _mask_secrets(self, text: str) -> str:
        if not self._spellings:
            return text
        return self._any_spelling.sub(lambda match: self._get_placeholder(match[0]), text)

    def _mask_bytes(self, content: bytes) -> bytes:
        for spelling in self._spellings:
            placeholder = self._get_placeholder(spelling)
            content = content.replace(os.fsencode(spelling), placeholder.encode())
        return content

    def _get_placeholder(self, spelling: str) -> str:
        return _format_placeholder(self._variable_by_spelling[spelling])
