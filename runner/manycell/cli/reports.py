"""The commands that work on reports and on CI."""

from pathlib import Path

import click

from manycell.cli.shared import Context, config_option, reports_option, strict_option


@click.command()
@config_option
@reports_option
@click.pass_obj
def report(context: Context, reports: Path | None) -> int:
    """Write the reports again from what is on disk, also after a killed run."""
    from manycell.config.settings import Project
    from manycell.engine import publishing

    matrix = context.matrix_if_any()
    root, project = (matrix.root, matrix.project) if matrix else (Path.cwd(), Project())
    return publishing.report((reports or root / "reports").absolute(), root, project.history)


@click.command()
@click.argument("folders", nargs=-1, required=True, type=Path, metavar="DIR...")
@config_option
@reports_option
@strict_option
@click.option("--find", is_flag=True, help="Merge whatever reports lie in or just below each DIR.")
@click.pass_obj
def merge(
    context: Context, folders: tuple[Path, ...], reports: Path | None, strict: bool, find: bool
) -> int:
    """Make one report from the reports of several jobs."""
    from manycell.config.settings import Project
    from manycell.engine import publishing

    matrix = context.matrix_if_any()
    root, project = (matrix.root, matrix.project) if matrix else (Path.cwd(), Project())
    if not matrix:
        publishing.warn("there is no matrix.yaml here, so a missing cell cannot be noticed; use -c")
    if find:
        found = (
            file
            for it in folders
            for depth in ("", "*/")
            for file in it.glob(f"{depth}results.json")
        )
        folders = tuple(sorted(file.parent for file in found))
    target = (reports or root / "reports").absolute()
    return publishing.merge(
        folders, target, matrix.cells if matrix else [], root, project.history, strict=strict
    )


@click.command()
@click.argument("service", type=click.Choice(["github", "gitlab"]))
@config_option
@click.option("--jobs", is_flag=True, help="Print only the jobs. The pipeline calls this.")
@click.pass_obj
def ci(context: Context, service: str, jobs: bool) -> None:
    """Print the CI pipeline for this matrix."""
    from manycell.ci import pipelines

    matrix = context.matrix(as_in_ci=True)
    if not pipelines.requirements(matrix):
        click.echo(f"warning: {pipelines.NO_REQUIREMENT}", err=True)
    click.echo(pipelines.render(matrix, service, only_jobs=jobs), nl=False)


COMMANDS = (report, merge, ci)
