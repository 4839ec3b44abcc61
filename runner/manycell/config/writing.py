"""Writing values as YAML, the way that a person would type them into a matrix file."""

import json
import re
from collections.abc import Mapping, Sequence

# Matches text that needs no quotes, such as "3.10", "asan+ubsan" and "numpy>=2".
_PLAIN_SCALAR = re.compile(r"\w[\w./+=<>-]*", re.ASCII)


def format_flow_yaml(value: object) -> str:
    """Return a value as one line of YAML in flow style, such as `{os: linux, bits: [32, 64]}`."""
    if isinstance(value, Mapping):
        entries = [
            f"{format_flow_yaml(key)}: {format_flow_yaml(item)}" for key, item in value.items()
        ]
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, Sequence) and not isinstance(value, str):
        items = [format_flow_yaml(item) for item in value]
        return "[" + ", ".join(items) + "]"
    return _quote_if_needed(str(value))


def _quote_if_needed(text: str) -> str:
    """Return a text as a YAML scalar.

    `3.10` and `no` need no quotes, because manycell reads every scalar but null as text.
    """
    if _PLAIN_SCALAR.fullmatch(text) and text.lower() != "null":
        return text
    return json.dumps(text, ensure_ascii=False)
