"""One download over HTTP, with the user's proxies, certificates and passwords."""

import netrc
import os
import re
import shutil
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote, urlsplit

from manycell.provision.bundle import Progress
from manycell.provision.clients import NoSuchFile, download_seconds, stall_seconds
from manycell.system.errors import StageError
from manycell.system.process import Launcher

Login = tuple[str, str]


def shown(url: str) -> str:
    """Without a user's name and password."""
    return re.sub(r"^(\w+://)[^/]*@", r"\1", url)


def download(
    url: str,
    to: Path,
    launcher: Launcher,
    progress: Progress,
    login: Login | None = None,
    proxy: str | None = None,
) -> None:
    if urlsplit(url).scheme == "file":
        from urllib.request import url2pathname

        shutil.copyfile(url2pathname(urlsplit(url).path), to)
        return
    # The transfer has a thread of its own, so that a silent server cannot delay Ctrl-C.
    ended = Future[None]()
    deadline = time.monotonic() + download_seconds()
    with to.open("wb") as file:
        arguments = shown(url), _in_address(url) or login or _from_netrc(url), proxy, file, ended
        threading.Thread(target=_transfer, args=arguments, daemon=True).start()
        while not wait([ended], 0.1).done:
            launcher.check_stop()
            progress(file.tell())
            if time.monotonic() > deadline:
                limit = f"{download_seconds():g} s (MANYCELL_DOWNLOAD_TIMEOUT)"
                raise StageError(f"no end within {limit}")
    ended.result()


def _transfer(
    url: str, login: Login | None, proxy: str | None, file: BinaryIO, ended: Future[None]
) -> None:
    """A transfer that is given up ends at its next write, since the file is closed."""
    import httpx

    try:
        client = httpx.Client(auth=login, proxy=proxy, verify=_trust(), timeout=stall_seconds())
        whole = {"Accept-Encoding": "identity"}
        with client, client.stream("GET", url, headers=whole, follow_redirects=True) as response:
            if response.status_code in (404, 410):
                ended.set_exception(NoSuchFile(f"the server has no {url} ({response.status_code})"))
                return
            for chunk in response.raise_for_status().iter_raw():
                file.write(chunk)
        ended.set_result(None)
    except Exception as error:
        words = f"{type(error).__name__}: {error}".splitlines()[0]
        ended.set_exception(error if isinstance(error, OSError) else StageError(words))


@cache
def _trust() -> Any:
    """The usual authorities, and the system's: a company's proxy is known only to the latter."""
    import ssl

    import certifi
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(os.environ.get("SSL_CERT_FILE") or certifi.where())
    return context


def _in_address(url: str) -> Login | None:
    parts = urlsplit(url)
    return (unquote(parts.username), unquote(parts.password or "")) if parts.username else None


def _from_netrc(url: str) -> Login | None:
    with suppress(OSError, netrc.NetrcParseError):
        if entry := netrc.netrc().hosts.get(urlsplit(url).hostname or ""):
            return entry[0], entry[2] or ""
    return None
