"""`manycell worker`."""

import asyncio
import logging
import platform
import signal

from manycell.commands.invocation import Invocation
from manycell.host import machine
from manycell.schedulers.cluster import remote
from manycell.schedulers.cluster.connection import (
    CONNECT_SECONDS,
    Tls,
    checked_security,
    is_loopback,
    unreachable,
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
    security = checked_security(address, Tls(**tls), risk, insecure=insecure)
    logging.getLogger("distributed").setLevel(logging.ERROR)

    async def work() -> None:
        worker = distributed.Worker(
            address,
            name=name or f"{platform.node()}-{remote.INSTANCE[:4]}",
            nthreads=jobs or machine.cores(),
            security=security,
            host="127.0.0.1" if is_loopback(address) else None,
            # Dask opens an HTTP port even without a dashboard.
            dashboard_address="127.0.0.1:0",
            memory_limit=0,
            local_directory=str(machine.cache_folder() / "sources"),
            death_timeout=CONNECT_SECONDS,
        )
        async with worker:
            call.console.say(f"{worker.name} has joined {address}, as {machine.host()}")
            await worker.finished()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        asyncio.run(work())
    except (OSError, RuntimeError, ValueError) as error:
        raise unreachable(address, error) from None
    finally:
        remote.stop_all()
