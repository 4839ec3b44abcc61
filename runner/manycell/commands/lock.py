"""`manycell lock`."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from manycell.commands.invocation import Invocation
from manycell.host import machine
from manycell.pipeline import downloads, prepare
from manycell.pipeline.plan import Options, Plan
from manycell.provision import lock
from manycell.provision.lock import HostPins
from manycell.provision.store import Store, without_urls
from manycell.schedulers.single import opened
from manycell.system import signals
from manycell.system.console import Console
from manycell.system.errors import Unavailable
from manycell.system.process import Launcher
from manycell.system.words import plural


def main(call: Invocation, selectors: Sequence[str], upgrade: bool) -> None:
    """What is pinned stays pinned, unless `upgrade`. Without selectors, what is unused goes."""
    matrix, options = call.matrix(), Options(recreate_before=time.time() if upgrade else 0)
    plans = call.plans(matrix, selectors, options)
    kept = plans[0].pins if selectors else HostPins()
    with signals.on_signals() as stop:
        pins = _with_tools(kept, plans, Launcher(stop), upgrade)
        known = HostPins(pins.tools, {} if upgrade else plans[0].pins.packages)
        pins = replace(pins, packages=kept.packages | _packages(known, plans, stop, call.console))
    hosts = (plans[0].lock.hosts if plans[0].lock else {}) | {str(machine.host()): pins}
    lock.write(file := lock.path_for(matrix.path), lock.Lock(lock.FORMAT, hosts))
    tools, sets = plural(len(pins.tools), "tool"), plural(len(pins.packages), "set")
    call.console.say(f"{file} pins {tools} and {sets} of test packages.")


def _with_tools(
    pins: HostPins, plans: Sequence[Plan], launcher: Launcher, upgrade: bool
) -> HostPins:
    store, tools, debian = downloads.store_for(plans[0]), dict(pins.tools), dict(pins.debian)
    # Also what this host has of its own: the next one may not.
    bundles = [*downloads.bundles_of(plans, host_tools=False), *downloads.bundles_of(plans)]
    for bundle in dict.fromkeys(bundles):
        with suppress(Unavailable):
            fresh = upgrade and bundle.registry != "debian"
            found = (store.look_up if fresh else store.resolve)(bundle, launcher)
            if found.bundle.registry == "debian":
                debian[found.bundle.request] = [f"{p.name}={p.version}" for p in found.packages]
            elif found.bundle.registry != "archive":
                tools[found.bundle.request] = without_urls(found.packages)
    return replace(pins, tools=tools, debian=debian)


def _packages(
    known: HostPins, plans: Sequence[Plan], stop: threading.Event, console: Console
) -> dict[str, list[str]]:
    """Each set of test packages, with its hashes. Only a built cell can tell what they are."""
    store, found = Store(machine.cache_folder(), pins=known.tools), dict[str, list[str]]()

    def with_pins(plan: Plan, packages: dict[str, list[str]]) -> Plan:
        hosts = {str(machine.host()): replace(known, packages=known.packages | packages)}
        return replace(plan, lock=lock.Lock(lock.FORMAT, hosts))

    for plan in plans:
        with suppress(Unavailable):
            with opened(with_pins(plan, found), stop, console, store, quiet=True) as (
                cell,
                context,
            ):
                venv, request = cell.installed.venv, cell.installed.request
                if not venv or request in found:
                    continue
                maker = prepare.virtualenvs(cell.provisioned, context)
                found[request] = known.packages.get(request) or maker.hashes(venv)
            # Install from the pins now, so that the next run needs no index.
            with opened(
                replace(with_pins(plan, found), options=Options()), stop, console, store, True
            ):
                pass
    return found
