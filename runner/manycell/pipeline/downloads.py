"""What cells will fetch, known before anything is."""

from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from manycell.host import machine
from manycell.pipeline.plan import Plan
from manycell.pipeline.recipe import make_recipe
from manycell.provision.bundle import Bundle
from manycell.provision.store import ResolvedBundle, Store
from manycell.system.errors import ManycellError
from manycell.system.process import Launcher
from manycell.system.words import format_size

STALE_LOCK = "the lock is out of date: it lacks {}. Run `manycell lock`."


def store_for(plan: Plan) -> Store:
    return Store(machine.get_cache_folder(), offline=plan.options.offline, pins=plan.pins.tools)


def bundles_of(plans: Iterable[Plan], *, host_tools: bool = True) -> list[Bundle]:
    """A cell that cannot be planned says so itself, when it runs."""
    bundles: dict[Bundle, None] = {}
    for plan in plans:
        with suppress(Exception):
            recipe = make_recipe(plan, host_tools=host_tools)
            bundles |= dict.fromkeys([*recipe.to_build, *recipe.to_execute, *recipe.for_python])
    return list(bundles)


def resolve_all(
    bundles: Sequence[Bundle], store: Store, launcher: Launcher
) -> list[ResolvedBundle]:
    def resolve(bundle: Bundle) -> ResolvedBundle | None:
        with suppress(ManycellError, OSError):
            return store.resolve(bundle, launcher)
        return None

    with ThreadPoolExecutor(3) as pool:
        return list(filter(None, pool.map(resolve, bundles)))


def describe(resolved: Iterable[ResolvedBundle], store: Store) -> str | None:
    """Such as "240 MB: clang 19 (206 MB), Debian i386 (34 MB)". A shared file counts once."""
    seen: set[str] = set()
    sizes = Counter[str]()
    for each in resolved:
        if new := [
            package for package in store.list_missing_packages(each) if package.file not in seen
        ]:
            seen |= {package.file for package in new}
            sizes[each.bundle.name] += sum(package.size for package in new)
    shown = {name: format_size(size) if size else "size unknown" for name, size in sizes.items()}
    parts = [f"{name} ({size})" for name, size in shown.items()]
    return f"{format_size(sum(sizes.values()))}: {', '.join(parts)}" if sizes else None


def stale_lock(plan: Plan, resolved: Iterable[ResolvedBundle]) -> str | None:
    bundles = [each.bundle for each in resolved if each.bundle.registry in ("conda", "pypi")]
    lacking = [bundle.name for bundle in bundles if bundle.request_key not in plan.pins.tools]
    return STALE_LOCK.format(", ".join(lacking)) if plan.lock and lacking else None
