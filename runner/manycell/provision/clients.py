"""Running a registry's client, and how long it may take."""

import os
from collections.abc import Mapping
from pathlib import Path

from manycell.system.errors import UsageError
from manycell.system.process import Argv, Launcher, environment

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


def run_client(what: str, argv: Argv, launcher: Launcher, cwd: Path, env: Mapping[str, str]) -> str:
    cwd.mkdir(parents=True, exist_ok=True)
    env = {**environment.for_registries(), **env}
    return launcher.check(what, argv, env=env, cwd=cwd, timeout=download_seconds())
