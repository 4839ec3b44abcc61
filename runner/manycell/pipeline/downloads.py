"""Working out what the cells will download, before any of them starts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from manycell.host import machine
from manycell.pipeline.plan import Plan
from manycell.pipeline.recipe import make_recipe
from manycell.provision.bundle import Bundle
from manycell.provision.store import ResolvedBundle, Store
from manycell.system.errors import ManycellError
from manycell.system.process import Launcher
from manycell.system.words import format_size

STALE_LOCK_WARNING = "the lock is out of date: it lacks {}. Run `manycell lock`."
_PARALLEL_RESOLVES = 3
_LOCKED_REGISTRIES = ("conda", "pypi")


def open_store(plan: Plan) -> Store:
    """Return the store of downloaded tools, with a plan's pins and its `--offline`."""
    return Store(machine.get_cache_folder(), offline=plan.options.offline, pins=plan.pins.tools)


def list_needed_bundles(plans: Iterable[Plan], *, host_tools: bool = True) -> list[Bundle]:
    """Return the bundles that some cells need, each once.

    Without `host_tools`, they include the tools that the host has.
    """
    bundles = []
    for plan in plans:
        try:
            recipe = make_recipe(plan, host_tools=host_tools)
            bundles += [*recipe.to_build, *recipe.to_execute, *recipe.for_python]
            bundles += recipe.for_counting
        except Exception:
            # The cell meets the same error when it runs, and reports it then.
            continue
    return list(dict.fromkeys(bundles))


def resolve_bundles(
    bundles: Sequence[Bundle], store: Store, launcher: Launcher
) -> list[ResolvedBundle]:
    """Return the bundles with their packages, except those that cannot be resolved."""

    def try_to_resolve(bundle: Bundle) -> ResolvedBundle | None:
        try:
            return store.resolve(bundle, launcher)
        except (ManycellError, OSError):
            return None

    with ThreadPoolExecutor(max_workers=_PARALLEL_RESOLVES) as pool:
        return [resolved for resolved in pool.map(try_to_resolve, bundles) if resolved]


def describe_downloads(resolved_bundles: Iterable[ResolvedBundle], store: Store) -> str | None:
    """Return a summary of what the store lacks of some bundles, or None if it lacks nothing.

    An example is "240 MB: clang 19 (206 MB), Debian i386 (34 MB)".
    """
    sizes_by_name = _sum_missing_sizes(resolved_bundles, store)
    if not sizes_by_name:
        return None
    parts = []
    for name, size in sizes_by_name.items():
        size_text = format_size(size) if size else "size unknown"
        parts.append(f"{name} ({size_text})")
    return f"{format_size(sizes_by_name.total())}: {', '.join(parts)}"


def _sum_missing_sizes(resolved_bundles: Iterable[ResolvedBundle], store: Store) -> Counter[str]:
    """Return the bytes to download by the bundle's name. A shared file counts for the first."""
    counted_files = set()
    sizes_by_name: Counter[str] = Counter()
    for resolved in resolved_bundles:
        for package in store.list_missing_packages(resolved):
            if package.file not in counted_files:
                counted_files.add(package.file)
                sizes_by_name[resolved.bundle.name] += package.size
    return sizes_by_name


def describe_stale_lock(plan: Plan, resolved_bundles: Iterable[ResolvedBundle]) -> str | None:
    """Return a warning if the project has a lock, and that lacks some of the bundles."""
    if not plan.lock:
        return None
    unpinned_names = []
    for resolved in resolved_bundles:
        bundle = resolved.bundle
        if bundle.registry in _LOCKED_REGISTRIES and bundle.request_key not in plan.pins.tools:
            unpinned_names.append(bundle.name)
    if not unpinned_names:
        return None
    return STALE_LOCK_WARNING.format(", ".join(unpinned_names))
