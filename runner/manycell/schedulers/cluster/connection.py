"""This module checks a Dask scheduler's address, and sets up TLS for the connection to it."""

import ipaddress
from urllib.parse import urlsplit

import distributed
from msgspec import Struct

from manycell.system.errors import ManycellError, UsageError

CONNECT_TIMEOUT_SECONDS = 15
"""The time that a run or a worker waits for the Dask scheduler to answer."""


class TlsFiles(Struct, frozen=True):
    """The paths that the user gave with --tls-ca-file, --tls-cert and --tls-key."""

    ca_file: str | None = None
    cert: str | None = None
    key: str | None = None


def build_security(
    address: str, tls: TlsFiles, risk: str, *, insecure: bool
) -> distributed.Security | None:
    """Return Dask's security settings for an address, or None for an unencrypted connection.

    Unless the address is on loopback, both sides must prove who they are with TLS. The user can
    waive that with `insecure`. `risk` is the start of the error message, and says what could happen
    without TLS.
    """
    is_local = is_loopback(address)
    if address.startswith("tls://"):
        return _build_tls_security(tls)
    if tls.ca_file or tls.cert or tls.key:
        raise UsageError(f"{address} is not encrypted. Write tls://HOST:PORT.")
    if not is_local and not insecure:
        raise UsageError(
            f"{risk}, and nothing proves who that is. Use tls:// with --tls-ca-file, --tls-cert "
            "and --tls-key, or pass --insecure."
        )
    return None


def _build_tls_security(tls: TlsFiles) -> distributed.Security:
    """Return Dask's settings for TLS, which is always mutual: each side checks the other."""
    if not tls.ca_file or not tls.cert:
        raise UsageError("a tls:// address needs --tls-ca-file, --tls-cert and --tls-key.")
    return distributed.Security(
        require_encryption=True,
        tls_ca_file=tls.ca_file,
        tls_client_cert=tls.cert,
        tls_client_key=tls.key,
        tls_worker_cert=tls.cert,
        tls_worker_key=tls.key,
    )


def is_loopback(address: str) -> bool:
    """Return whether an address names this machine. Raise `UsageError` if it is malformed.

    Only the text of the address counts, because what a host name resolves to can change.
    """
    host = _parse_host(address)
    if host is None:
        raise UsageError(
            f"'{address}' is no scheduler's address. Write tcp://HOST:PORT or tls://HOST:PORT."
        )
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _parse_host(address: str) -> str | None:
    """Return the host of `[tcp://|tls://]HOST:PORT`, or None if the address has another form."""
    url = address if "://" in address else f"tcp://{address}"
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if not port or parts.scheme not in ("tcp", "tls"):
        return None
    return parts.hostname


def build_unreachable_error(address: str, error: BaseException) -> ManycellError:
    """Return the error that tells the user what to check after a connection has failed."""
    cause = error.__cause__ or error
    return ManycellError(
        f"cannot reach the scheduler at {address} ({cause}). Check that "
        "`dask scheduler` runs there, and that both sides have the same certificates."
    )
