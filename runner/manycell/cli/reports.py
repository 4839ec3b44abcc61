"""The commands that work on reports and on CI."""

import json
from pathlib import Path

import click

from manycell.cli.shared import Context, config_option, reports_option, strict_option


@click.command()
@config_option
@reports_option
@click.pass_obj
def report(context: Context, reports: Path | None) -> int:
    """Write the reports again from what is on disk, also after a killed run."""
    from manycell.engine import publishing
    from manycell.matrix.project import Project

    matrix = context.matrix_if_any()
    root, project = (matrix.root, matrix.project) if matrix else (Path.cwd(), Project())
    return publishing.report((reports or root / "reports").absolute(), root, project.history)


@click.command()
@click.argument("folders", nargs=-1, required=True, type=Path, metavar="DIR...")
@config_option
@reports_option
@strict_option
@click.pass_obj
def merge(context: Context, folders: tuple[Path, ...], reports: Path | None, strict: bool) -> int:
    """Make one report from the reports of several jobs."""
    from manycell.engine import publishing
    from manycell.matrix.project import Project

    matrix = context.matrix_if_any()
    root, project = (matrix.root, matrix.project) if matrix else (Path.cwd(), Project())
    if not matrix:
        publishing.warn("there is no matrix.yaml here, so a missing cell cannot be noticed; use -c")
    target = (reports or root / "reports").absolute()
    return publishing.merge(
        folders, target, matrix.cells if matrix else [], root, project.history, strict=strict
    )


@click.command()
@click.argument("service", type=click.Choice(["github", "gitlab"]))
@config_option
@click.option(
    "--jobs", "as_jobs", is_flag=True, help="Print the jobs themselves; the pipeline calls this."
)
@click.option(
    "--cells", "job", metavar="JOB", help="Print one job's cells; the pipeline calls this."
)
@click.pass_obj
def ci(context: Context, service: str, as_jobs: bool, job: str | None) -> None:
    """Print the CI pipeline for this matrix."""
    from manycell.report import jobs, pipelines

    matrix = context.matrix()
    if job:
        click.echo("\n".join(jobs.cells_of(matrix, service, job)))
    elif as_jobs and service == "github":
        click.echo(json.dumps(pipelines.github_jobs(matrix)))
    else:
        click.echo(pipelines.render(matrix, f"{service}-jobs" if as_jobs else service), nl=False)


COMMANDS = (report, merge, ci)
