"""Choosing the release of Debian that a cell for another platform takes its tools from.

The compiler, the sysroot, the Python and the libraries must fit each other, so the whole cell
moves. The choice is made on the machine that runs the cell, whose mirrors and cache decide it.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec.structs import replace

from manycell.host import apt_sources, machine
from manycell.model import events
from manycell.pipeline import downloads
from manycell.pipeline.plan import Plan
from manycell.pipeline.recipe import Recipe
from manycell.provision.bundle import Bundle
from manycell.provision.debian.releases import CellReleaseDropped
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system.process import Launcher

Answer = TypeVar("Answer")


def settle_release(plan: Plan, store: Store, launcher: Launcher) -> Plan:
    """Return the plan with the first of its platform's releases that is served.

    A mirror is asked only for what the cache lacks. An error is left for the cell to report.
    """
    chosen = choose_known_release(plan, store, launcher)
    while has_choice_of_release(chosen):
        # This records a release that turns out to be dropped.
        downloads.resolve_bundles(_list_release_bundles(chosen), store, launcher)
        tried = chosen
        chosen = choose_known_release(tried, store, launcher)
        if chosen.cell == tried.cell:
            break
    return chosen


def settle_and_warn(plan: Plan, provisioner: Provisioner) -> Plan:
    """Return the plan with its release, and warn if that is not the one that was expected."""
    settled = settle_release(plan, provisioner.store, provisioner.launcher)
    move = describe_move(plan, settled)
    if move:
        provisioner.warn(move)
    return settled


def choose_known_release(plan: Plan, store: Store, launcher: Launcher) -> Plan:
    """Return the plan with the first release, from the lock's on, not known to be dropped."""
    if not has_choice_of_release(plan):
        return plan
    chosen = _with_release(plan, _get_expected_release(plan))
    while has_choice_of_release(chosen) and _is_release_dropped(chosen, store, launcher):
        successor = _with_release(chosen, chosen.cell.platform.list_releases()[1])
        if store.offline and _is_cached(chosen, store) and not _is_cached(successor, store):
            break
        chosen = successor
    return chosen


def has_choice_of_release(plan: Plan) -> bool:
    """Return whether a cell could move to a later release.

    A cell for the host's own platform has no sysroot, so the store moves each bundle by itself.
    """
    platform = plan.cell.platform
    return len(platform.list_releases()) > 1 and platform != machine.detect_host()


def _get_expected_release(plan: Plan) -> str:
    """Return the release that the lock has for a cell's platform, or else the platform's first."""
    platform = plan.cell.platform
    locked = plan.pins.debian_releases.get(str(platform), "")
    return locked if locked in platform.list_releases() else platform.release


def _with_release(plan: Plan, release: str) -> Plan:
    return replace(plan, cell=replace(plan.cell, debian_release=release))


def _list_release_bundles(plan: Plan) -> list[Bundle]:
    """Return the bundles that a cell takes from its release."""
    release = plan.cell.platform.release
    return [bundle for bundle in downloads.list_needed_bundles([plan]) if bundle.release == release]


def _is_release_dropped(plan: Plan, store: Store, launcher: Launcher) -> bool:
    return any(store.is_dropped(bundle, launcher) for bundle in _list_release_bundles(plan))


def _is_cached(plan: Plan, store: Store) -> bool:
    return all(store.can_resolve_locally(bundle) for bundle in _list_release_bundles(plan))


def describe_move(plan: Plan, settled: Plan) -> str | None:
    """Return a warning if `settle_release` has taken a plan off the release that was expected."""
    expected = _get_expected_release(plan)
    platform = settled.cell.platform
    if platform.release == expected:
        return None
    return (
        f"Debian's mirrors no longer have {expected} for {platform}, so {platform.release} is "
        "used, with a newer compiler, C library and Python. Run `manycell lock` to record that."
    )


def collect_release_pins(plans: Iterable[Plan], store: Store, launcher: Launcher) -> dict[str, str]:
    """Return the release that each platform's cells take, as the lock records it."""
    pins = {}
    for plan in filter(has_choice_of_release, plans):
        settled = settle_release(plan, store, launcher)
        if _list_release_bundles(settled):
            pins[str(plan.cell.platform)] = settled.cell.platform.release
    return pins


def describe_used_releases(recipe: Recipe, provisioner: Provisioner) -> dict[str, str]:
    """Return the entry of a cell's `tools` that names its releases of Debian, if it uses any."""
    bundles = [*recipe.to_build, *recipe.to_execute, *recipe.for_python]
    from_debian = [bundle for bundle in bundles if bundle.release]
    suites = set()
    for resolved in downloads.resolve_bundles(from_debian, provisioner.store, provisioner.launcher):
        if resolved.bundle.release:
            suites.update(apt_sources.list_apt_suites(resolved.bundle.release))
    return {"debian": ", ".join(sorted(suites))} if suites else {}


def repeat_if_release_was_dropped(
    run_stages: Callable[[Plan], Answer], emit: events.EventSink, plan: Plan
) -> Answer:
    """Call `run_stages`, and again if the cell's release turns out to be dropped midway.

    The drop is on record by then, so each further try takes a later release.
    """
    for _later_release in plan.cell.platform.list_releases()[1:]:
        try:
            return run_stages(plan)
        except CellReleaseDropped:
            emit(events.CellReset(plan.id))
    return run_stages(plan)
