"""index.html: one file with its data, style and script inside. The script builds the page."""

import base64
import hashlib
import re
from graphlib import TopologicalSorter
from pathlib import Path

import msgspec

from manycell.report import page_data
from manycell.report.contents import Contents

_PARTS = Path(__file__).with_name("page")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)


def page(contents: Contents, reports: Path) -> str:
    # No "<" is left, so no text of a test can end the element that holds the data.
    data = msgspec.json.encode(page_data.of(contents, reports)).decode().replace("<", "\\u003c")
    script = _script()
    parts = {
        "style": "".join(file.read_text("utf-8") for file in sorted(_PARTS.glob("*.css"))),
        "script": script,
        "hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "data": data,
    }
    return (_PARTS / "index.html").read_text("utf-8").format_map(parts)


def _script() -> str:
    """The modules as one, each after those that it imports. They share one set of names."""
    texts = {file.name: file.read_text("utf-8") for file in sorted(_PARTS.glob("*.js"))}
    order = TopologicalSorter({name: _IMPORT.findall(text) for name, text in texts.items()})
    return "".join(_IMPORT.sub("", texts[name]) for name in order.static_order())
