"""The commands that set a project up and keep it in order."""

from pathlib import Path

import click

from manycell.cli.shared import Context, config_option, plans_for, selectors_argument


@click.command()
@config_option
@click.pass_obj
def init(context: Context) -> None:
    """Write a first matrix.yaml and noxfile.py. No file is ever overwritten."""
    from manycell.engine import starting

    for line in starting.initialise(context.config or Path("matrix.yaml")):
        click.echo(line)


@click.command()
@selectors_argument
@config_option
@click.option("--upgrade", is_flag=True, help="Take the newest versions, not those at hand.")
@click.pass_obj
def lock(context: Context, selectors: tuple[str, ...], upgrade: bool) -> None:
    """Pin toolchains and test packages by version and hash, in matrix.lock."""
    from manycell.engine import locking
    from manycell.provision.lock import path_for
    from manycell.system import signals
    from manycell.system.words import plural

    matrix = context.matrix()
    with signals.on_signals() as stop:
        pins = locking.write(
            plans_for(matrix, selectors), stop, upgrade=upgrade, whole=not selectors
        )
    sets = plural(len(pins.packages), "set")
    tools = plural(len(pins.tools), "tool")
    click.echo(f"{path_for(matrix.path)} pins {tools} and {sets} of test packages.")


@click.command()
@config_option
@click.option(
    "--cache", "cache_too", is_flag=True, help="Also delete the downloads and toolchains."
)
@click.option("-n", "--dry-run", is_flag=True, help="Show the sizes, and delete nothing.")
@click.pass_obj
def clean(context: Context, cache_too: bool, dry_run: bool) -> None:
    """Show what takes disk space, and delete the cells' work folders."""
    from manycell.engine import cleaning
    from manycell.engine.plan import WORK
    from manycell.host import machine
    from manycell.system.words import megabytes

    matrix, freed = context.matrix_if_any(), 0
    seen: set[tuple[int, int]] = set()
    folders = dict.fromkeys(cleaning.cache_parts(machine.cache_folder()), cache_too)
    if matrix and (matrix.root / WORK).exists():
        folders[matrix.root / WORK] = True
    sizes = {folder: cleaning.size(folder, seen) for folder in folders}
    for folder, chosen in reversed(folders.items()):
        if chosen and not dry_run:
            cleaning.delete(folder)
            freed += sizes[folder]
        fate = (
            "deleted"
            if chosen and not dry_run
            else "would be deleted"
            if chosen
            else "kept; --cache deletes it"
        )
        click.echo(f"{megabytes(sizes[folder]):>10}  {folder}  ({fate})")
    click.echo(f"Freed {megabytes(freed)}.")


COMMANDS = (init, lock, clean)
