"""`manycell lock`."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from manycell.engine import downloads
from manycell.engine.opening import opened
from manycell.engine.plan import Plan
from manycell.engine.workshop import pins_of
from manycell.host import machine
from manycell.provision import lock
from manycell.provision.store import Store, without_urls
from manycell.system.errors import Unavailable
from manycell.system.process import Launcher


@contextmanager
def _without_host_tools() -> Iterator[None]:
    before = os.environ.get("MANYCELL_HOST_TOOLS", "")
    os.environ["MANYCELL_HOST_TOOLS"] = "0"
    try:
        yield
    finally:
        os.environ["MANYCELL_HOST_TOOLS"] = before


def write(plans: Sequence[Plan], stop: threading.Event, *, upgrade: bool, whole: bool) -> lock.Pins:
    """What is pinned stays pinned, unless `upgrade`. `whole` drops what no cell needs any more."""
    first, old = plans[0], pins_of(plans[0])
    pins = lock.Pins() if whole else old
    store, launcher = downloads.store_for(first), Launcher(stop)
    # Also what this host has of its own: the next one may not.
    with _without_host_tools():
        bundles = downloads.bundles_of(plans)
    for bundle in dict.fromkeys([*bundles, *downloads.bundles_of(plans)]):
        with suppress(Unavailable):
            fresh = upgrade and bundle.registry != "debian"
            found = (store.look_up if fresh else store.resolve)(bundle, launcher)
            if found.bundle.registry == "debian":
                pins.debian[found.bundle.request] = [
                    f"{it.name}={it.version}" for it in found.packages
                ]
            elif found.bundle.registry != "archive":
                pins.tools[found.bundle.request] = without_urls(found.packages)
    store = Store(store.cache, pins=pins.tools)
    options, done = replace(first.options, recreate_before=time.time() if upgrade else 0), set()
    usable = lock.Pins(pins.tools, {} if upgrade else dict(old.packages))
    for plan in plans:
        plan = replace(
            plan, options=options, lock=lock.Lock(lock.FORMAT, {str(machine.host()): usable})
        )
        with suppress(Unavailable), opened(plan, stop, store, quiet=True) as shop:
            if shop.venv and (request := shop.environments.request(shop.wanted)) not in done:
                done.add(request)
                pins.packages[request] = usable.packages.get(request) or shop.environments.hashes(
                    shop.venv
                )
                # Install from the pins now, so that the next run needs no index.
                usable.packages[request] = pins.packages[request]
                shop.make_venv()
    hosts = (first.lock.hosts if first.lock else {}) | {str(machine.host()): pins}
    lock.write(lock.path_for(Path(first.matrix_file)), lock.Lock(lock.FORMAT, hosts))
    return pins
