"""What the clients of all registries share: time limits, retries and their environment."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from manycell.system.errors import StageError, UsageError
from manycell.system.process import Argv, Launcher, environment

ATTEMPTS = 3
PAUSE_SECONDS = 2
"""The pause after the first attempt. Later ones are longer: a busy mirror refuses for seconds."""
_DEFAULT_DOWNLOAD_SECONDS = 3600
_MAX_STALL_SECONDS = 180


class NoSuchFile(StageError):
    """A server says that it does not have a file."""


def get_download_timeout() -> float:
    """Return the time limit in seconds for one file, one index or one installation."""
    text = os.environ.get("MANYCELL_DOWNLOAD_TIMEOUT")
    if not text:
        return _DEFAULT_DOWNLOAD_SECONDS
    if not text.isdecimal() or int(text) == 0:
        raise UsageError(f"MANYCELL_DOWNLOAD_TIMEOUT is '{text}'. Set it to a number of seconds.")
    return int(text)


def get_stall_timeout() -> float:
    """Return for how many seconds a server may send nothing at all."""
    return min(_MAX_STALL_SECONDS, get_download_timeout())


def retry_download(name: str, download: Callable[[], object], launcher: Launcher) -> None:
    """Call `download` until it succeeds, at most ATTEMPTS times. Messages call the file `name`.

    A file that the server does not have is not asked for again.
    """
    for attempt in range(1, ATTEMPTS + 1):
        try:
            download()
            return
        except NoSuchFile as error:
            raise NoSuchFile(f"downloading {name} failed: {error}") from None
        except StageError as error:
            launcher.log.add_line(f"attempt {attempt} for {name}: {error}")
            if attempt == ATTEMPTS:
                message = f"downloading {name} failed {ATTEMPTS} times: {error}"
                raise StageError(message, error.output) from None
            launcher.stop.wait(PAUSE_SECONDS * attempt**2)


def run_client(
    description: str, argv: Argv, launcher: Launcher, cwd: Path, extra_env: Mapping[str, str]
) -> str:
    """Run a registry's client with the user's network settings, and return its output."""
    cwd.mkdir(parents=True, exist_ok=True)
    env = {**environment.get_registry_variables(), **extra_env}
    return launcher.check_output(
        description, argv, env=env, cwd=cwd, timeout=get_download_timeout()
    )
