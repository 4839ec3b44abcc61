"""Downloading one file, with the user's proxies, certificates and passwords."""

import netrc
import os
import re
import shutil
import ssl
import threading
import time
from concurrent.futures import Future, wait
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import certifi
import truststore
from msgspec import Struct

from manycell.provision.bundle import ProgressCallback
from manycell.provision.clients import NoSuchFile, get_download_timeout, get_stall_timeout
from manycell.system.errors import StageError
from manycell.system.process import Launcher

Login = tuple[str, str]
"""A user name and a password, in the form that httpx takes."""

_POLL_SECONDS = 0.1
# Matches the "https://user:password@" of "https://user:password@example.org/file".
_SCHEME_AND_LOGIN = re.compile(r"^(?P<scheme>\w+://)[^/]*@")


def download_file(
    url: str,
    to: Path,
    launcher: Launcher,
    progress: ProgressCallback,
    login: Login | None = None,
    proxy: str | None = None,
) -> None:
    """Make one attempt to download an `http:`, `https:` or `file:` URL to the file `to`.

    A login in the URL takes priority over `login`, and that over the user's .netrc.
    """
    url_parts = urlsplit(url)
    if url_parts.scheme == "file":
        shutil.copyfile(url2pathname(url_parts.path), to)
        return

    timeout = get_download_timeout()
    deadline = time.monotonic() + timeout
    with to.open("wb") as file:
        transfer = _HttpTransfer(
            url=remove_login(url),
            login=parse_login(url) or login or _find_netrc_login(url),
            proxy=proxy,
            file=file,
            outcome=Future(),
        )
        # The transfer has a thread of its own, so that a silent server cannot delay Ctrl-C.
        threading.Thread(target=transfer.run, daemon=True).start()
        while not wait([transfer.outcome], _POLL_SECONDS).done:
            launcher.raise_if_stopped()
            progress(file.tell())
            if time.monotonic() > deadline:
                raise StageError(f"no end within {timeout:g} s (MANYCELL_DOWNLOAD_TIMEOUT)")
    # This raises the transfer's error, if it had one.
    transfer.outcome.result()


class _HttpTransfer(Struct, frozen=True):
    """An HTTP request whose body is written to an open file.

    To give up on a transfer, close the file. The transfer then ends at its next write.
    """

    url: str
    login: Login | None
    proxy: str | None
    file: BinaryIO
    outcome: Future[None]

    def run(self) -> None:
        """Make the request, and set `outcome` when it has succeeded or failed."""
        try:
            self._stream_to_file()
        except (NoSuchFile, OSError) as error:
            self.outcome.set_exception(error)
        except Exception as error:
            first_line = f"{type(error).__name__}: {error}".splitlines()[0]
            self.outcome.set_exception(StageError(first_line))
        else:
            self.outcome.set_result(None)

    def _stream_to_file(self) -> None:
        import httpx

        client = httpx.Client(
            auth=self.login,
            proxy=self.proxy,
            verify=_create_ssl_context(),
            timeout=get_stall_timeout(),
        )
        # The file must arrive exactly as it is stored, or its hash would differ.
        headers = {"Accept-Encoding": "identity"}
        with (
            client,
            client.stream("GET", self.url, headers=headers, follow_redirects=True) as response,
        ):
            if response.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                raise NoSuchFile(f"the server has no {self.url} ({response.status_code})")
            response.raise_for_status()
            for chunk in response.iter_raw():
                self.file.write(chunk)


@cache
def _create_ssl_context() -> ssl.SSLContext:
    """Return a context that trusts certifi's authorities and also the system's.

    A company's proxy is known only to the system.
    """
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(os.environ.get("SSL_CERT_FILE") or certifi.where())
    return context


def remove_login(url: str) -> str:
    """Return a URL without its user name and password, so that a message can show it."""
    return _SCHEME_AND_LOGIN.sub(r"\g<scheme>", url)


def parse_login(url: str) -> Login | None:
    """Return the user name and password that a URL contains, if any."""
    parts = urlsplit(url)
    if not parts.username:
        return None
    return unquote(parts.username), unquote(parts.password or "")


def _find_netrc_login(url: str) -> Login | None:
    """Return the login that the user's .netrc has for a URL's host, if any."""
    try:
        hosts = netrc.netrc().hosts
    except (OSError, netrc.NetrcParseError):
        return None
    entry = hosts.get(urlsplit(url).hostname or "")
    if not entry:
        return None
    user, _account, password = entry
    return user, password or ""
