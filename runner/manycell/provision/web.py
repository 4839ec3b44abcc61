"""One download over HTTP, with the user's proxies, certificates and passwords."""

import netrc
import os
import queue
import shutil
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from manycell.provision.bundle import Progress
from manycell.provision.limits import download_seconds, stall_seconds
from manycell.system.errors import StageError
from manycell.system.process import Launcher

if TYPE_CHECKING:
    import ssl

Login = tuple[str, str]
Chunks = queue.Queue[bytes | Exception | None]
"""None ends them."""


def download(
    url: str, to: Path, launcher: Launcher, progress: Progress, login: Login | None = None
) -> None:
    if urlsplit(url).scheme == "file":
        from urllib.request import url2pathname

        shutil.copyfile(url2pathname(urlsplit(url).path), to)
        return
    # The transfer has a thread of its own, so that a silent server cannot delay Ctrl-C.
    chunks, abandoned = Chunks(64), threading.Event()
    arguments = (url, login or _from_netrc(url), chunks, abandoned)
    threading.Thread(target=_transfer, args=arguments, daemon=True).start()
    deadline = time.monotonic() + download_seconds()
    try:
        with to.open("wb") as file:
            while (chunk := _next(chunks, launcher, deadline)) is not None:
                file.write(chunk)
                progress(file.tell())
    finally:
        abandoned.set()
        with suppress(queue.Empty):
            while True:
                chunks.get_nowait()


def _next(chunks: Chunks, launcher: Launcher, deadline: float) -> bytes | None:
    while time.monotonic() < deadline:
        launcher.check_stop()
        with suppress(queue.Empty):
            chunk = chunks.get(timeout=0.1)
            if isinstance(chunk, Exception):
                raise StageError(f"{type(chunk).__name__}: {chunk}".splitlines()[0])
            return chunk
    raise StageError(f"no end within {download_seconds():g} s (MANYCELL_DOWNLOAD_TIMEOUT)")


def _transfer(url: str, login: Login | None, chunks: Chunks, abandoned: threading.Event) -> None:
    import httpx

    try:
        with httpx.stream(
            "GET",
            url,
            auth=login,
            verify=_trust(),
            follow_redirects=True,
            timeout=stall_seconds(),
            headers={"Accept-Encoding": "identity"},
        ) as response:
            for chunk in response.raise_for_status().iter_raw():
                if abandoned.is_set():
                    return
                chunks.put(chunk)
        chunks.put(None)
    except Exception as error:
        chunks.put(error)


@cache
def _trust() -> "ssl.SSLContext":
    """The usual authorities, and the system's: a company's proxy is known only to the latter."""
    import ssl

    import certifi
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(os.environ.get("SSL_CERT_FILE") or certifi.where())
    return context


def _from_netrc(url: str) -> Login | None:
    with suppress(OSError, netrc.NetrcParseError):
        if entry := netrc.netrc().hosts.get(urlsplit(url).hostname or ""):
            return entry[0], entry[2] or ""
    return None
