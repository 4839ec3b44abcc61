"""`manycell worker`."""

import asyncio
import logging
import platform
import signal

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


def main(
    call: Invocation,
    address: str,
    name: str | None,
    jobs: int | None,
    insecure: bool,
    tls: dict[str, str],
) -> None:
    import distributed

    risk = f"a worker runs whatever {address} sends"
    security = build_security(address, TlsFiles(**tls), risk, insecure=insecure)
    logging.getLogger("distributed").setLevel(logging.ERROR)

    async def work() -> None:
        worker = distributed.Worker(
            address,
            name=name or f"{platform.node()}-{remote.INSTANCE_ID[:4]}",
            nthreads=jobs or machine.count_cores(),
            security=security,
            host="127.0.0.1" if is_loopback(address) else None,
            # Dask opens an HTTP port even without a dashboard.
            dashboard_address="127.0.0.1:0",
            memory_limit=0,
            local_directory=str(machine.get_cache_folder() / "sources"),
            death_timeout=CONNECT_TIMEOUT_SECONDS,
        )
        async with worker:
            call.console.print_out(
                f"{worker.name} has joined {address}, as {machine.detect_host()}"
            )
            await worker.finished()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        asyncio.run(work())
    except (OSError, RuntimeError, ValueError) as error:
        raise build_unreachable_error(address, error) from None
    finally:
        remote.stop_all_tasks()
