"""The commands that describe the matrix."""

import json

import click

from manycell.cli.shared import Context, config_option, plans_for, selectors_argument, strict_option
from manycell.system.errors import Exit


@click.command("list")
@selectors_argument
@config_option
@click.option("--all", "pruned", is_flag=True, help="Also the pruned cells, with the reasons.")
@click.option("--json", "as_json", is_flag=True, help="Print ids and axes as JSON.")
@click.pass_obj
def list_cells(context: Context, selectors: tuple[str, ...], pruned: bool, as_json: bool) -> None:
    """List the cells."""
    from manycell.config.selectors import select

    cells = select(context.matrix(), selectors, pruned=pruned)
    if as_json:
        entries = [
            {"id": it.id, "axes": it.axes, **({"pruned": it.pruned} if it.pruned else {})}
            for it in cells
        ]
        click.echo(json.dumps(entries))
    elif cells:
        click.echo(
            "\n".join(f"{it.id}  (pruned: {it.pruned})" if it.pruned else it.id for it in cells)
        )


@click.command()
@selectors_argument
@config_option
@click.option("--offline", is_flag=True, help="Ask no registry.")
@strict_option
@click.pass_obj
def doctor(context: Context, selectors: tuple[str, ...], offline: bool, strict: bool) -> int:
    """Say what this host can do for each cell, and what it would download."""
    from manycell.engine import doctor, downloads
    from manycell.engine.plan import Options
    from manycell.host import gpus, machine
    from manycell.system.process import Launcher

    plans = plans_for(context.matrix(), selectors, Options(offline=offline))
    store, launcher = downloads.store_for(plans[0]), Launcher()
    cards = ", ".join(f"{it.name} (driver {it.driver})" for it in gpus.installed()) or "no GPU"
    click.echo(f"{machine.host()}, {machine.cores()} cores, {cards}; cache in {store.cache}\n")
    resolved = downloads.resolve_all(downloads.bundles_of(plans), store, launcher)
    words = {
        "full": "runs",
        "partial": "runs in part",
        "built": "builds only",
        "skipped": "cannot be built here",
        "broken": "will fail",
    }
    reaches = set()
    for plan in plans:
        outlook = doctor.examine(plan, store, launcher)
        reaches.add(outlook.reach)
        click.echo(
            f"{plan.id}: {words[outlook.reach]}"
            + (f" ({outlook.runtime})" if outlook.runtime else "")
        )
        wanted = downloads.describe(outlook.bundles, store)
        for note in [*outlook.notes, *([f"downloads {wanted}"] if wanted else [])]:
            click.echo(f"  {note}")
    click.echo(f"\nTo download: {downloads.describe(resolved, store) or 'nothing'}")
    if warning := downloads.stale_lock(plans[0], resolved):
        click.echo(f"warning: {warning}", err=True)
    return (
        Exit.FAILED
        if "broken" in reaches
        else Exit.INCOMPLETE
        if strict and reaches != {"full"}
        else Exit.OK
    )


@click.command()
def schema() -> None:
    """Print the JSON Schema of matrix.yaml, for editors."""
    from manycell.config.schema import json_schema

    click.echo(json.dumps(json_schema(), indent=1))


COMMANDS = (list_cells, doctor, schema)
