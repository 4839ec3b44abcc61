"""`manycell worker`."""

import asyncio
import logging
import platform
import signal

from manycell.commands.invocation import Invocation
from manycell.host import machine
from manycell.schedulers.cluster import remote
from manycell.schedulers.cluster.connection import CONNECT_SECONDS, Tls, is_loopback, unreachable
from manycell.system.errors import UsageError


def main(
    call: Invocation,
    address: str,
    name: str | None,
    jobs: int | None,
    insecure: bool,
    tls: dict[str, str],
) -> None:
    import distributed

    local, security = is_loopback(address), Tls(**tls).security(address)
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
            call.console.say(f"{worker.name} has joined {address}, as {machine.host()}")
            await worker.finished()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        asyncio.run(work())
    except (OSError, RuntimeError, ValueError) as error:
        raise unreachable(address, error) from None
    finally:
        remote.stop_all()
