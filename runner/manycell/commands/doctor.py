"""`manycell doctor`."""

from collections.abc import Sequence

from manycell.commands.invocation import Invocation
from manycell.host import gpus, machine
from manycell.pipeline import downloads
from manycell.pipeline.forecast import forecast
from manycell.pipeline.options import CellOptions
from manycell.system.errors import ExitCode
from manycell.system.process import Launcher

_WORDS = {
    "full": "runs",
    "partial": "runs in part",
    "built": "builds only",
    "skipped": "cannot be built here",
    "broken": "will fail",
}


def main(call: Invocation, selectors: Sequence[str], offline: bool, strict: bool) -> ExitCode:
    plans = call.plans(call.matrix(), selectors, CellOptions(offline=offline))
    store = downloads.store_for(plans[0])
    say = call.console.print_out
    reaches = set()
    cards = (
        ", ".join(f"{gpu.name} (driver {gpu.driver})" for gpu in gpus.list_installed_gpus())
        or "no GPU"
    )
    say(
        f"{machine.detect_host()}, {machine.count_cores()} cores, {cards}; cache in {store.cache}\n"
    )
    resolved = downloads.resolve_all(downloads.bundles_of(plans), store, Launcher())
    for plan in plans:
        reaches.add((cell := forecast(plan, store)).reach)
        say(f"{plan.id}: {_WORDS[cell.reach]}" + (f" ({cell.runtime})" if cell.runtime else ""))
        wanted = downloads.describe(cell.bundles, store)
        way = cell.source and cell.source.start
        start = [f"its programs start through {way}"] if way else []
        for note in [*cell.notes, *start, *([f"downloads {wanted}"] if wanted else [])]:
            say(f"  {note}")
    say(f"\nTo download: {downloads.describe(resolved, store) or 'nothing'}")
    if warning := downloads.stale_lock(plans[0], resolved):
        call.console.warn(warning)
    if "broken" in reaches:
        return ExitCode.FAILED
    return ExitCode.INCOMPLETE if strict and reaches != {"full"} else ExitCode.OK
