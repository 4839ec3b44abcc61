"""Reaching a scheduler safely."""

import ipaddress
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import distributed
from msgspec import Struct

from manycell.system.errors import ManycellError, UsageError

CONNECT_SECONDS = 15


class Tls(Struct, frozen=True):
    ca_file: str | None = None
    cert: str | None = None
    key: str | None = None

    def security(self, address: str) -> Any:
        """None for a plain address. Dask's TLS is mutual: each side checks the other."""
        if not address.startswith("tls://"):
            if self.ca_file or self.cert or self.key:
                raise UsageError(f"{address} is not encrypted. Write tls://HOST:PORT.")
            return None
        if not (self.ca_file and self.cert):
            raise UsageError("a tls:// address needs --tls-ca-file, --tls-cert and --tls-key.")
        files = {"cert": self.cert, "key": self.key}
        own = {f"tls_{role}_{kind}": files[kind] for role in ("client", "worker") for kind in files}
        return distributed.Security(require_encryption=True, tls_ca_file=self.ca_file, **own)


def is_loopback(address: str) -> bool:
    """By how it is written: what a name resolves to can change."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        host = parts.hostname or ""
        port = parts.port
    except ValueError:
        host = ""
        port = None
    if not (host and port) or parts.scheme not in ("tcp", "tls"):
        raise UsageError(
            f"'{address}' is no scheduler's address. Write tcp://HOST:PORT or tls://HOST:PORT."
        )
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def checked_security(address: str, tls: Tls, risk: str, *, insecure: bool) -> Any:
    """Off loopback, both sides must prove themselves, unless the user accepts the `risk`."""
    local = is_loopback(address)
    security = tls.security(address)
    if not (local or security or insecure):
        raise UsageError(
            f"{risk}, and nothing proves who that is. Use tls:// with --tls-ca-file, --tls-cert "
            "and --tls-key, or pass --insecure."
        )
    return security


def unreachable(address: str, error: BaseException) -> ManycellError:
    return ManycellError(
        f"cannot reach the scheduler at {address} ({error.__cause__ or error}). Check that "
        "`dask scheduler` runs there, and that both sides have the same certificates."
    )
