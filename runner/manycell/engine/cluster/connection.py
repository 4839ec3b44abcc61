"""Reaching a scheduler safely, and being a worker."""

import asyncio
import ipaddress
import logging
import platform
import signal
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import click
import distributed

from manycell.engine.cluster import remote
from manycell.host import machine
from manycell.system.errors import Exit, ManycellError, UsageError

CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Tls:
    ca_file: str | None
    cert: str | None
    key: str | None

    def security(self, address: str) -> Any:
        """None for a plain address. Dask's TLS is mutual: each side checks the other."""
        if not address.startswith("tls://"):
            if self.ca_file or self.cert or self.key:
                raise UsageError(f"{address} is not encrypted. Write tls://HOST:PORT.")
            return None
        if not (self.ca_file and self.cert):
            raise UsageError("a tls:// address needs --tls-ca-file, --tls-cert and --tls-key.")
        own = {
            f"tls_{role}_{kind}": it
            for role in ("client", "worker")
            for kind, it in (("cert", self.cert), ("key", self.key))
        }
        return distributed.Security(require_encryption=True, tls_ca_file=self.ca_file, **own)


def is_loopback(address: str) -> bool:
    """By how it is written: what a name resolves to can change."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        host, port = "", None
    if not (host and port) or parts.scheme not in ("tcp", "tls"):
        raise UsageError(
            f"'{address}' is no scheduler's address. Write tcp://HOST:PORT or tls://HOST:PORT."
        )
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def unreachable(address: str, error: BaseException) -> ManycellError:
    return ManycellError(
        f"cannot reach the scheduler at {address} ({error.__cause__ or error}). Check that "
        "`dask scheduler` runs there, and that both sides have the same certificates."
    )


def serve(address: str, name: str | None, jobs: int | None, tls: Tls, *, insecure: bool) -> int:
    local, security = is_loopback(address), tls.security(address)
    if not (local or security or insecure):
        raise UsageError(
            f"a worker runs whatever {address} sends, and nothing proves who that is. Use tls:// "
            "with --tls-ca-file, --tls-cert and --tls-key, or pass --insecure."
        )
    logging.getLogger("distributed").setLevel(logging.ERROR)

    async def work() -> None:
        worker = distributed.Worker(
            address,
            name=name or f"{platform.node()}-{remote.INSTANCE[:4]}",
            nthreads=jobs or machine.cores(),
            security=security,
            host="127.0.0.1" if local else None,
            # Dask opens an HTTP port even without a dashboard.
            dashboard_address="127.0.0.1:0",
            memory_limit=0,
            local_directory=str(machine.cache_folder() / "sources"),
            death_timeout=CONNECT_SECONDS,
        )
        async with worker:
            click.echo(f"{worker.name} has joined {address}, as {machine.host()}")
            await worker.finished()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        asyncio.run(work())
    except (OSError, RuntimeError, ValueError) as error:
        raise unreachable(address, error) from None
    finally:
        remote.stop_all()
    return Exit.OK
