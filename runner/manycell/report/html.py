"""index.html, which is one file with its data, style and script inside.

The script builds the page in the browser. Its sources are in the folder `page`.
"""

import base64
import hashlib
import re
from graphlib import TopologicalSorter
from pathlib import Path

from manycell.report.contents import Contents
from manycell.report.page_data import encode_page_data

_PAGE_SOURCES = Path(__file__).with_name("page")
# Matches `import { data } from "./data.js";`, and captures the file's name.
_IMPORT_STATEMENT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)


def build_page(contents: Contents, reports: Path) -> str:
    """Return the text of index.html. The logs that it quotes are read from `reports`."""
    # No "<" is left, so no text of a test can end the element that holds the data.
    data = encode_page_data(contents, reports).replace("<", "\\u003c")
    style = "".join(_read_page_sources("*.css").values())
    script = _bundle_scripts()
    # The page's content security policy allows only the script with this hash.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = (_PAGE_SOURCES / "index.html").read_text("utf-8")
    return template.format(style=style, script=script, hash=script_hash, data=data)


def _read_page_sources(pattern: str) -> dict[str, str]:
    """Return the text of each matching file, by its name and in the order of the names."""
    return {file.name: file.read_text("utf-8") for file in sorted(_PAGE_SOURCES.glob(pattern))}


def _bundle_scripts() -> str:
    """Join the page's modules into one, each after those that it imports.

    The imports are dropped, so the modules share one set of names.
    """
    sources = _read_page_sources("*.js")
    imports_by_module = {name: _IMPORT_STATEMENT.findall(text) for name, text in sources.items()}
    ordered_names = TopologicalSorter(imports_by_module).static_order()
    return "".join(_IMPORT_STATEMENT.sub("", sources[name]) for name in ordered_names)
