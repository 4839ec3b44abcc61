"""Running uv with the user's index settings, including those that were made for pip."""

import configparser
import os
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from uv import find_uv_bin

from manycell.provision.clients import get_stall_timeout, run_client
from manycell.provision.layout import ensure_client_folder
from manycell.system.process import Argv, Launcher, environment

# find_uv_bin reads these variables. They are loaded now, because before Python 3.12 a thread
# sees only half of them while another thread is loading them.
sysconfig.get_config_vars()

_PIP_TO_UV_VARIABLES = {
    "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL",
    "PIP_CERT": "SSL_CERT_FILE",
    "PIP_TRUSTED_HOST": "UV_INSECURE_HOST",
}


def run_uv(
    what: str,
    arguments: Argv,
    launcher: Launcher,
    cache: Path,
    cwd: Path | None = None,
    env: dict[str, str] | None = None,
) -> str:
    """Run uv and return its output. `what` describes the step in messages.

    uv works with manycell's own Python, unless the arguments name another.
    """
    command = [find_uv_bin(), *arguments]
    if "--python" not in arguments:
        command += ["--python", sys.executable]
    uv_env = build_uv_environment(cache)
    if env:
        uv_env.update(env)
    return run_client(what, command, launcher, cwd=cwd or cache, extra_env=uv_env)


def clean_cache(uv_cache: Path, package_names: Sequence[str], launcher: Launcher) -> None:
    """Have uv remove all that one of its caches holds of some packages."""
    if not package_names:
        # Without a name, uv would remove everything.
        return
    command = [find_uv_bin(), "cache", "clean", f"--cache-dir={uv_cache}", "--", *package_names]
    # uv refuses to run inside its cache.
    run_client("cleaning uv's cache", command, launcher, cwd=uv_cache.parent, extra_env={})


def build_uv_environment(cache: Path) -> dict[str, str]:
    """Return the environment for uv. A setting for uv takes priority over the same one for pip."""
    env = environment.get_registry_variables()
    for pip_name, uv_name in _PIP_TO_UV_VARIABLES.items():
        if os.environ.get(pip_name):
            env.setdefault(uv_name, os.environ[pip_name])

    find_links = _list_pip_find_links()
    if find_links:
        env.setdefault("UV_FIND_LINKS", ",".join(find_links))

    if "UV_INDEX_URL" not in env:
        pip_index = _find_pip_index()
        if pip_index:
            env.setdefault("UV_DEFAULT_INDEX", pip_index)

    env.setdefault("UV_HTTP_TIMEOUT", f"{get_stall_timeout():g}")
    return env | {
        "UV_CACHE_DIR": str(ensure_client_folder(cache, "uv")),
        "UV_SYSTEM_CERTS": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_NO_PROGRESS": "1",
        "NO_COLOR": "1",
    }


def _list_pip_find_links() -> list[str]:
    """Return the URLs and the existing folders in PIP_FIND_LINKS.

    pip ignores a folder that is not there, but uv fails.
    """
    links = os.environ.get("PIP_FIND_LINKS", "").split()
    return [link for link in links if "://" in link or os.path.exists(link)]


def _find_pip_index() -> str | None:
    """Return the index that pip's variable or one of pip's configuration files names, if any."""
    index_url = os.environ.get("PIP_INDEX_URL")
    if index_url:
        return index_url

    home = Path.home()
    # A later file overrides an earlier one.
    files: list[str | Path] = [
        "/etc/pip.conf",
        home / ".pip/pip.conf",
        home / ".config/pip/pip.conf",
        Path(os.environ.get("APPDATA", home), "pip/pip.ini"),
        os.environ.get("PIP_CONFIG_FILE", ""),
    ]
    settings = configparser.RawConfigParser()
    with suppress(configparser.Error, UnicodeError):
        settings.read(files)
    return settings.get("global", "index-url", fallback=None)
