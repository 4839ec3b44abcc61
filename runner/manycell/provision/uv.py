"""Running uv with the user's index settings, pip's among them."""

import configparser
import os
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

from manycell.provision.clients import run_client, stall_seconds
from manycell.provision.layout import client_folder
from manycell.system.process import Argv, Launcher, environment

# Before Python 3.12, a thread that finds uv while another loads these sees half of them.
sysconfig.get_config_vars()

_FROM_PIP = {
    "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL",
    "PIP_CERT": "SSL_CERT_FILE",
    "PIP_TRUSTED_HOST": "UV_INSECURE_HOST",
}


def _pip_index() -> str | None:
    home = Path.home()
    settings = configparser.RawConfigParser()
    files = ["/etc/pip.conf", home / ".pip/pip.conf", home / ".config/pip/pip.conf"]
    files += [Path(os.environ.get("APPDATA", home), "pip/pip.ini")]
    with suppress(configparser.Error, UnicodeError):
        settings.read([*map(str, files), os.environ.get("PIP_CONFIG_FILE", "")])
    return os.environ.get("PIP_INDEX_URL") or settings.get("global", "index-url", fallback=None)


def variables(cache: Path) -> dict[str, str]:
    env = environment.for_registries()
    for pip_name, uv_name in _FROM_PIP.items():
        if os.environ.get(pip_name):
            env.setdefault(uv_name, os.environ[pip_name])
    links = os.environ.get("PIP_FIND_LINKS", "").split()
    # pip ignores a folder that is not there, and uv fails.
    if links := [link for link in links if "://" in link or os.path.exists(link)]:
        env.setdefault("UV_FIND_LINKS", ",".join(links))
    if "UV_INDEX_URL" not in env and (index := _pip_index()):
        env.setdefault("UV_DEFAULT_INDEX", index)
    env.setdefault("UV_HTTP_TIMEOUT", f"{stall_seconds():g}")
    return env | {
        "UV_CACHE_DIR": str(client_folder(cache, "uv")),
        "UV_SYSTEM_CERTS": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_NO_PROGRESS": "1",
        "NO_COLOR": "1",
    }


def run(
    what: str,
    arguments: Argv,
    launcher: Launcher,
    cache: Path,
    cwd: Path | None = None,
    env: dict[str, str] | None = None,
) -> str:
    from uv import find_uv_bin

    python = [] if "--python" in arguments else ["--python", sys.executable]
    command: Argv = [find_uv_bin(), *arguments, *python]
    return run_client(what, command, launcher, cwd or cache, variables(cache) | (env or {}))
