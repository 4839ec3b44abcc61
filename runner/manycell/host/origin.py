"""Where this manycell came from, so that a noxfile or a pipeline can install the same."""

import json
from contextlib import suppress
from importlib import metadata
from pathlib import Path


def requirement() -> str:
    """Never the bare name, if that can be helped: on PyPI it is not this project's."""
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = json.loads(metadata.distribution("manycell").read_text("direct_url.json") or "{}")
        if vcs := origin.get("vcs_info"):
            revision = vcs.get("requested_revision")
            return f"manycell @ {vcs['vcs']}+{origin['url']}" + (f"@{revision}" if revision else "")
        return f"manycell @ {origin['url']}"
    checkout = Path(__file__).parents[3]
    return f"manycell @ {checkout.as_uri()}" if (checkout / "runner").is_dir() else "manycell"
