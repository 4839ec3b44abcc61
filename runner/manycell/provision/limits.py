"""How long a registry may take."""

import os

from manycell.system.errors import UsageError

ATTEMPTS = 3


def download_seconds() -> float:
    """For one file, one index or one installation."""
    text = os.environ.get("MANYCELL_DOWNLOAD_TIMEOUT") or "3600"
    if not text.isdecimal() or not int(text):
        raise UsageError(f"MANYCELL_DOWNLOAD_TIMEOUT is '{text}'. Set it to a number of seconds.")
    return int(text)


def stall_seconds() -> float:
    """For a server to send anything at all."""
    return min(180, download_seconds())
