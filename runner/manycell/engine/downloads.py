"""What cells will fetch, known before anything is."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from manycell.engine import recipe
from manycell.engine.plan import Plan
from manycell.engine.workshop import STALE_LOCK, pins_of
from manycell.host import machine
from manycell.provision.bundle import Bundle
from manycell.provision.store import Resolved, Store
from manycell.system.errors import ManycellError
from manycell.system.process import Launcher
from manycell.system.words import megabytes


def store_for(plan: Plan) -> Store:
    return Store(machine.cache_folder(), offline=plan.options.offline, pins=pins_of(plan).tools)


def bundles_of(plans: Iterable[Plan]) -> list[Bundle]:
    """A cell that cannot be planned says so itself, when it runs."""
    bundles: dict[Bundle, None] = {}
    for plan in plans:
        with suppress(Exception):
            bundles |= dict.fromkeys(recipe.of(plan).bundles())
    return list(bundles)


def resolve_all(bundles: Sequence[Bundle], store: Store, launcher: Launcher) -> list[Resolved]:
    def resolve(bundle: Bundle) -> Resolved | None:
        with suppress(ManycellError, OSError):
            return store.resolve(bundle, launcher)
        return None

    with ThreadPoolExecutor(3) as pool:
        return [it for it in pool.map(resolve, bundles) if it]


def describe(resolved: Iterable[Resolved], store: Store) -> str | None:
    """Such as "240 MB: clang 19 (206 MB), Debian i386 (34 MB)". A shared file counts once."""
    seen: set[str] = set()
    sizes: dict[str, int] = {}
    for each in resolved:
        if new := [it for it in store.to_download(each) if it.file not in seen]:
            seen |= {package.file for package in new}
            sizes[each.bundle.name] = sizes.get(each.bundle.name, 0) + sum(it.size for it in new)
    parts = [
        f"{name} ({megabytes(size) if size else 'size unknown'})" for name, size in sizes.items()
    ]
    return f"{megabytes(sum(sizes.values()))}: {', '.join(parts)}" if sizes else None


def stale_lock(plan: Plan, resolved: Iterable[Resolved]) -> str | None:
    pinned = pins_of(plan).tools
    bundles = [it.bundle for it in resolved if it.bundle.registry in ("conda", "pypi")]
    lacking = [bundle.name for bundle in bundles if bundle.request not in pinned]
    return STALE_LOCK.format(", ".join(lacking)) if plan.lock and lacking else None
