"""`manycell lock` pins the toolchains and the test packages in matrix.lock."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from manycell.commands.invocation import Invocation
from manycell.commands.planning import plan_selected_cells
from manycell.host import machine
from manycell.pipeline import downloads, releases
from manycell.pipeline.install import install_packages, open_virtualenvs
from manycell.pipeline.options import CellOptions
from manycell.pipeline.plan import Plan
from manycell.provision.bundle import Bundle
from manycell.provision.lock import FORMAT, HostPins, Lock, get_lock_file_path, write_lock
from manycell.provision.store import ResolvedBundle, Store, strip_urls
from manycell.schedulers.single import open_cell
from manycell.system.console import Console
from manycell.system.errors import Unavailable
from manycell.system.process import Launcher
from manycell.system.signals import stop_on_signals
from manycell.system.words import format_count


class LockOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell lock`."""

    selectors: tuple[str, ...]
    upgrade: bool


def main(invocation: Invocation, options: LockOptions) -> None:
    """Write the pins of this kind of host into the lock file, and keep those of other hosts.

    What is pinned keeps its version, except with `--upgrade`. Without selectors, the pins that no
    cell uses are dropped.
    """
    console = invocation.console
    recreate_before = time.time() if options.upgrade else 0
    cell_options = CellOptions(recreate_before=recreate_before, locking=True)
    matrix = invocation.load_matrix()
    plans = plan_selected_cells(matrix, options.selectors, cell_options, console)

    # All plans have the same lock.
    old_lock = plans[0].lock
    old_pins = plans[0].pins
    # With selectors, the cells that are not selected may need any of the old pins.
    pins = old_pins if options.selectors else HostPins()
    with stop_on_signals() as stop:
        pins = _add_tool_pins(pins, plans, Launcher(stop), upgrade=options.upgrade)
        reusable_packages = {} if options.upgrade else old_pins.packages
        known_pins = replace(pins, packages=reusable_packages)
        package_pins = _pin_test_packages(known_pins, plans, stop, console)
        pins = replace(pins, packages=pins.packages | package_pins)

    lock_file = get_lock_file_path(matrix.path)
    write_lock(lock_file, _set_host_pins(old_lock, pins))
    tool_count = format_count(len(pins.tools), "tool")
    set_count = format_count(len(pins.packages), "set")
    console.print_out(f"{lock_file} pins {tool_count} and {set_count} of test packages.")


def _set_host_pins(lock: Lock | None, pins: HostPins) -> Lock:
    """Return a lock that has these pins for this kind of host, and `lock`'s for the others."""
    hosts = dict(lock.hosts) if lock else {}
    hosts[str(machine.detect_host())] = pins
    return Lock(format=FORMAT, hosts=hosts)


def _add_tool_pins(
    pins: HostPins, plans: Sequence[Plan], launcher: Launcher, *, upgrade: bool
) -> HostPins:
    """Return the pins with those of every tool that the cells may download."""
    store = downloads.open_store(plans[0])
    release_pins = pins.debian_releases | releases.collect_release_pins(plans, store, launcher)
    plans = [releases.settle_release(plan, store, launcher) for plan in plans]
    tool_pins = dict(pins.tools)
    debian_pins = dict(pins.debian)
    # A tool that is installed on this host is pinned too, because the next host may lack it.
    bundles = [
        *downloads.list_needed_bundles(plans, host_tools=False),
        *downloads.list_needed_bundles(plans),
    ]
    for bundle in dict.fromkeys(bundles):
        try:
            resolved = _resolve_bundle(bundle, store, launcher, upgrade=upgrade)
        except Unavailable:
            continue
        key = resolved.bundle.request_key
        if resolved.bundle.registry == "debian":
            debian_pins[key] = [
                f"{package.name}={package.version}" for package in resolved.packages
            ]
        elif resolved.bundle.registry != "archive":
            tool_pins[key] = strip_urls(resolved.packages)
    return replace(pins, tools=tool_pins, debian=debian_pins, debian_releases=release_pins)


def _resolve_bundle(
    bundle: Bundle, store: Store, launcher: Launcher, *, upgrade: bool
) -> ResolvedBundle:
    if upgrade and bundle.registry != "debian":
        return store.resolve_newest(bundle, launcher)
    return store.resolve(bundle, launcher)


def _pin_test_packages(
    known_pins: HostPins, plans: Sequence[Plan], stop: threading.Event, console: Console
) -> dict[str, list[str]]:
    """Return the requirement lines, with hashes, of each set of test packages, by the set's key.

    The cells are built for this, because only a built cell can tell which packages it needs.
    """
    store = Store(machine.get_cache_folder(), pins=known_pins.tools)
    package_pins: dict[str, list[str]] = {}

    def apply_pins_so_far(plan: Plan) -> Plan:
        pins = replace(known_pins, packages=known_pins.packages | package_pins)
        return replace(plan, lock=_set_host_pins(None, pins))

    for plan in plans:
        with (
            suppress(Unavailable),
            open_cell(apply_pins_so_far(plan), stop, console, store) as (prepared, context),
        ):
            key = prepared.python.lock_key
            if not prepared.venv or key in package_pins:
                continue
            virtualenvs = open_virtualenvs(prepared.provisioned, context)
            known_lines = known_pins.packages.get(key)
            package_pins[key] = known_lines or virtualenvs.pin_with_hashes(prepared.venv)

            # Install from the pins now, so that the next run needs no index.
            recipe = replace(prepared.provisioned.recipe, plan=apply_pins_so_far(plan))
            provisioned = replace(prepared.provisioned, recipe=recipe)
            install_packages(provisioned, prepared.output.wheel, context)
    return package_pins
