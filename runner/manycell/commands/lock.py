"""`manycell lock`."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from manycell.commands.invocation import Invocation
from manycell.host import machine
from manycell.pipeline import downloads
from manycell.pipeline.install import install_packages, open_virtualenvs
from manycell.pipeline.options import CellOptions
from manycell.pipeline.plan import Plan
from manycell.provision import lock
from manycell.provision.lock import HostPins
from manycell.provision.store import Store, strip_urls
from manycell.schedulers.single import open_cell
from manycell.system import signals
from manycell.system.console import Console
from manycell.system.errors import Unavailable
from manycell.system.process import Launcher
from manycell.system.words import format_count


def main(call: Invocation, selectors: Sequence[str], upgrade: bool) -> None:
    """What is pinned stays pinned, unless `upgrade`. Without selectors, what is unused goes."""
    options = CellOptions(recreate_before=time.time() if upgrade else 0, locking=True)
    plans = call.plans(matrix := call.matrix(), selectors, options)
    kept = plans[0].pins if selectors else HostPins()
    with signals.stop_on_signals() as stop:
        pins = _with_tools(kept, plans, Launcher(stop), upgrade)
        known = HostPins(pins.tools, {} if upgrade else plans[0].pins.packages)
        pins = replace(pins, packages=kept.packages | _packages(known, plans, stop, call.console))
    hosts = (plans[0].lock.hosts if plans[0].lock else {}) | {str(machine.detect_host()): pins}
    lock.write_lock(file := lock.get_lock_file_path(matrix.path), lock.Lock(lock.FORMAT, hosts))
    tools = format_count(len(pins.tools), "tool")
    sets = format_count(len(pins.packages), "set")
    call.console.print_out(f"{file} pins {tools} and {sets} of test packages.")


def _with_tools(
    pins: HostPins, plans: Sequence[Plan], launcher: Launcher, upgrade: bool
) -> HostPins:
    store = downloads.store_for(plans[0])
    tools = dict(pins.tools)
    debian = dict(pins.debian)
    # Also what this host has of its own: the next one may not.
    bundles = [*downloads.bundles_of(plans, host_tools=False), *downloads.bundles_of(plans)]
    for bundle in dict.fromkeys(bundles):
        with suppress(Unavailable):
            fresh = upgrade and bundle.registry != "debian"
            found = (store.resolve_newest if fresh else store.resolve)(bundle, launcher)
            if found.bundle.registry == "debian":
                versions = [f"{package.name}={package.version}" for package in found.packages]
                debian[found.bundle.request_key] = versions
            elif found.bundle.registry != "archive":
                tools[found.bundle.request_key] = strip_urls(found.packages)
    return replace(pins, tools=tools, debian=debian)


def _packages(
    known: HostPins, plans: Sequence[Plan], stop: threading.Event, console: Console
) -> dict[str, list[str]]:
    """Each set of test packages, with its hashes. Only a built cell can tell what they are."""
    store = Store(machine.get_cache_folder(), pins=known.tools)
    found = dict[str, list[str]]()

    def pinned(plan: Plan) -> Plan:
        hosts = {str(machine.detect_host()): replace(known, packages=known.packages | found)}
        return replace(plan, lock=lock.Lock(lock.FORMAT, hosts))

    for plan in plans:
        with (
            suppress(Unavailable),
            open_cell(pinned(plan), stop, console, store) as (prepared, context),
        ):
            key = prepared.python.lock_key
            if not prepared.venv or key in found:
                continue
            provisioned = prepared.provisioned
            virtualenvs = open_virtualenvs(provisioned, context)
            found[key] = known.packages.get(key) or virtualenvs.pin_with_hashes(prepared.venv)
            # Install from the pins now, so that the next run needs no index.
            recipe = replace(provisioned.recipe, plan=pinned(plan))
            install_packages(replace(provisioned, recipe=recipe), prepared.output.wheel, context)
    return found
