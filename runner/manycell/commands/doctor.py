"""`manycell doctor` says what this host can do for each cell, and what it would download."""

from msgspec import Struct

from manycell.commands.invocation import Invocation
from manycell.commands.planning import plan_selected_cells
from manycell.host import gpus, machine
from manycell.pipeline import downloads, releases
from manycell.pipeline.forecast import CellForecast, forecast_cell
from manycell.pipeline.options import CellOptions
from manycell.provision.store import Store
from manycell.system.errors import ExitCode
from manycell.system.process import Launcher

_REACH_DESCRIPTIONS = {
    "full": "runs",
    "partial": "runs in part",
    "built": "builds only",
    "skipped": "cannot be built here",
    "broken": "will fail",
}
"""The words for each reach, which is how far a cell would get on this host."""


class DoctorOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell doctor`."""

    selectors: tuple[str, ...]
    offline: bool
    strict: bool


def main(invocation: Invocation, options: DoctorOptions) -> ExitCode:
    """Print a forecast for each selected cell, and return FAILED if one is bound to fail."""
    console = invocation.console
    matrix = invocation.load_matrix()
    cell_options = CellOptions(offline=options.offline)
    plans = plan_selected_cells(matrix, options.selectors, cell_options, console)
    store = downloads.open_store(plans[0])
    console.print_out(f"{_describe_host()}; cache in {store.location}\n")

    settled_plans = [releases.settle_release(plan, store, Launcher()) for plan in plans]
    resolved_bundles = downloads.resolve_bundles(
        downloads.list_needed_bundles(settled_plans), store, Launcher()
    )
    reaches = set()
    for plan, settled in zip(plans, settled_plans, strict=True):
        cell_forecast = forecast_cell(settled, store)
        reaches.add(cell_forecast.reach)
        console.print_out(f"{plan.id}: {_describe_reach(cell_forecast)}")
        move = releases.describe_move(plan, settled)
        if move:
            console.print_out(f"  {move}")
        for note in _list_notes(cell_forecast, store):
            console.print_out(f"  {note}")

    all_downloads = downloads.describe_downloads(resolved_bundles, store) or "nothing"
    console.print_out(f"\nTo download: {all_downloads}")
    lock_warning = downloads.describe_stale_lock(plans[0], resolved_bundles)
    if lock_warning:
        console.warn(lock_warning)

    if "broken" in reaches:
        return ExitCode.FAILED
    if options.strict and reaches != {"full"}:
        return ExitCode.INCOMPLETE
    return ExitCode.OK


def _describe_host() -> str:
    """Return a text such as "linux-x86_64, 8 cores, no GPU"."""
    gpu_names = [f"{gpu.name} (driver {gpu.driver})" for gpu in gpus.list_installed_gpus()]
    gpu_description = ", ".join(gpu_names) or "no GPU"
    return f"{machine.detect_host()}, {machine.count_cores()} cores, {gpu_description}"


def _describe_reach(cell_forecast: CellForecast) -> str:
    """Return a text such as "runs (native)" or "builds only"."""
    description = _REACH_DESCRIPTIONS[cell_forecast.reach]
    if cell_forecast.runtime_name:
        description += f" ({cell_forecast.runtime_name})"
    return description


def _list_notes(cell_forecast: CellForecast, store: Store) -> list[str]:
    """Return what limits a cell, how its programs start, and what it would download."""
    notes = list(cell_forecast.notes)
    runtime_source = cell_forecast.runtime_source
    if runtime_source and runtime_source.start_description:
        notes.append(f"its programs start through {runtime_source.start_description}")
    cell_downloads = downloads.describe_downloads(cell_forecast.bundles, store)
    if cell_downloads:
        notes.append(f"downloads {cell_downloads}")
    return notes
