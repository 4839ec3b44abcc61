"""Where this manycell was installed from, so that a noxfile or a pipeline can install the same."""

import json
from importlib import metadata
from pathlib import Path


def find_own_requirement() -> str:
    """Return a pip requirement that installs this manycell.

    The bare name is the last resort, because on PyPI it does not belong to this project.
    """
    url = _read_install_url() or _find_checkout_url()
    if url is None:
        return "manycell"
    return f"manycell @ {url}"


def _read_install_url() -> str | None:
    """Return the URL that the installer has recorded in direct_url.json (PEP 610), if any."""
    try:
        record_text = metadata.distribution("manycell").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None
    record = json.loads(record_text or "{}")
    url: str | None = record.get("url")
    vcs_info = record.get("vcs_info")
    if url is None or not vcs_info:
        return url

    vcs = vcs_info.get("vcs")
    if vcs is None:
        return None
    revision = vcs_info.get("requested_revision")
    if revision:
        return f"{vcs}+{url}@{revision}"
    return f"{vcs}+{url}"


def _find_checkout_url() -> str | None:
    """Return the URL of the source checkout that this module lies in, if it lies in one."""
    # In a checkout, this file is runner/manycell/host/origin.py.
    checkout = Path(__file__).parents[3]
    if (checkout / "runner").is_dir():
        return checkout.as_uri()
    return None
