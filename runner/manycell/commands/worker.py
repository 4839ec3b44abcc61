"""`manycell worker` joins a Dask cluster, and runs the cells that its scheduler sends."""

import asyncio
import logging
import platform
import signal

from msgspec import Struct

from manycell.commands.invocation import Invocation
from manycell.host import machine
from manycell.schedulers.cluster import remote
from manycell.schedulers.cluster.connection import (
    CONNECT_TIMEOUT_SECONDS,
    TlsFiles,
    build_security,
    build_unreachable_error,
    is_loopback,
)

_NAME_SUFFIX_LENGTH = 4
"""The number of characters that tell apart the default names of two workers on one host."""


class WorkerOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell worker`."""

    address: str
    """The address of the Dask scheduler."""
    name: str | None
    jobs: int | None
    tls_ca_file: str | None
    tls_cert: str | None
    tls_key: str | None
    insecure: bool


def main(invocation: Invocation, options: WorkerOptions) -> None:
    """Work for the scheduler until it closes, or until this process is told to stop."""
    # Dask is optional. It is imported after manycell.schedulers.cluster, because that package
    # tells the user how to install it.
    import distributed

    address = options.address
    tls_files = TlsFiles(ca_file=options.tls_ca_file, cert=options.tls_cert, key=options.tls_key)
    risk = f"a worker runs whatever {address} sends"
    security = build_security(address, tls_files, risk, insecure=options.insecure)
    logging.getLogger("distributed").setLevel(logging.ERROR)

    async def run_worker() -> None:
        worker = distributed.Worker(
            address,
            name=options.name or _make_default_name(),
            nthreads=options.jobs or machine.count_cores(),
            security=security,
            host="127.0.0.1" if is_loopback(address) else None,
            # Dask opens an HTTP port even without a dashboard.
            dashboard_address="127.0.0.1:0",
            memory_limit=0,
            local_directory=str(machine.get_cache_folder() / "sources"),
            death_timeout=CONNECT_TIMEOUT_SECONDS,
        )
        async with worker:
            host = machine.detect_host()
            invocation.console.print_out(f"{worker.name} has joined {address}, as {host}")
            await worker.finished()

    # SIGTERM then acts as Ctrl-C does, so that the running cells are stopped below.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        asyncio.run(run_worker())
    except (OSError, RuntimeError, ValueError) as error:
        raise build_unreachable_error(address, error) from None
    finally:
        remote.stop_all_tasks()


def _make_default_name() -> str:
    return f"{platform.node()}-{remote.INSTANCE_ID[:_NAME_SUFFIX_LENGTH]}"
