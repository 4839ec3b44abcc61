"""Keeping secrets out of the records that become the results and the logs."""

import msgspec
from msgspec.structs import replace

from manycell.model import events
from manycell.model.masking import SecretMasker
from manycell.model.results import Finding

_FREE_TEXT_FIELDS = {
    "message",
    "details",
    "output",
    "log",
    "location",
    "subject",
    "flags",
    "tools",
    "search_paths",
}
"""The fields of events that are masked. In another, such as `outcome`, it would break a record."""


def mask_finding(finding: Finding, masker: SecretMasker) -> Finding:
    """Return a finding with its texts masked."""
    return replace(
        finding,
        message=masker.mask_text_with_hex(finding.message),
        source=masker.mask_text(finding.source),
        evidence=[masker.mask_text_with_hex(line) for line in finding.evidence],
    )


def mask_event(event: events.Event, masker: SecretMasker) -> events.Event:
    """Return a copy of an event with its texts masked, however deep they lie."""
    if isinstance(event, events.FileKept):
        name = masker.mask_text(event.name)
        return replace(event, name=name, content=masker.mask_bytes(event.content))
    fields = msgspec.to_builtins(event)
    masked_fields = _mask_value(fields, "", masker)
    return msgspec.convert(masked_fields, type(event))


def _mask_value(value: object, field_name: str, masker: SecretMasker) -> object:
    """Return a masked copy of the value of a field, which is made of JSON's types."""
    if isinstance(value, dict):
        return _mask_dict(value, field_name, masker)
    if isinstance(value, list | tuple):
        return [_mask_value(item, field_name, masker) for item in value]
    if not isinstance(value, str):
        return value
    if field_name == "id":
        return masker.admit_test_id(value)
    if field_name in _FREE_TEXT_FIELDS:
        return masker.mask_text(value)
    return value


def _mask_dict(
    entries: dict[str, object], field_name: str, masker: SecretMasker
) -> dict[str, object]:
    """Return a masked copy of a dict, or of a record in the form of one."""
    if field_name == "agreements":
        # The name of a value for `cell.agree` is the user's text, and serves as an id.
        return entries | {"name": masker.mask_credentials(str(entries["name"]))}
    if field_name in ("rates", "counters"):
        # A benchmark's program has chosen these names.
        return {masker.mask_text(name): figure for name, figure in entries.items()}
    if field_name in _FREE_TEXT_FIELDS:
        # The keys of such a dict, as of `tools`, are not the names of fields.
        return {key: _mask_value(value, field_name, masker) for key, value in entries.items()}
    return {key: _mask_value(value, key, masker) for key, value in entries.items()}
