"""The commands that build and run cells."""

from pathlib import Path
from typing import Any

import click

from manycell.cli.shared import (
    Context,
    config_option,
    plans_for,
    reports_option,
    selectors_argument,
    strict_option,
)
from manycell.system.errors import Exit, UsageError


def _seed(context: click.Context, parameter: click.Parameter, text: str) -> int:
    if text.lower() == "random":
        import secrets

        return secrets.randbelow(2**32)
    if not (text.isascii() and text.isdigit() and len(text) <= 20 and int(text) < 2**64):
        raise click.BadParameter("give a whole number from 0 to 2**64 - 1, or `random`.")
    return int(text)


jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="Cells at once; by default one for each core.",
)


def tls_options(command: Any) -> Any:
    file = click.Path(exists=True, dir_okay=False)
    for option in (
        click.option("--tls-ca-file", type=file, help="The certificate that the cluster trusts."),
        click.option("--tls-cert", type=file, help="This side's certificate."),
        click.option("--tls-key", type=file, help="Its private key."),
    ):
        command = option(command)
    return command


@click.command()
@selectors_argument
@config_option
@jobs_option
@click.option(
    "--suite", "suites", multiple=True, metavar="NAME", help="Run only this suite. Can be repeated."
)
@click.option("--build-only", is_flag=True, help="Build and inspect, and run no test.")
@reports_option
@strict_option
@click.option("--fail-fast", is_flag=True, help="Stop everything when a stage of a cell fails.")
@click.option("--last-failed", is_flag=True, help="Only the cells that failed when they last ran.")
@click.option("--changed", is_flag=True, help="Reuse a cell's last pass if nothing differs.")
@click.option("--recreate", is_flag=True, help="Make the builds and virtualenvs anew.")
@click.option("--offline", is_flag=True, help="Use only the cache.")
@click.option(
    "--seed",
    default="666",
    callback=_seed,
    metavar="N|random",
    help="The tests' seed; 666 by default.",
)
@click.option("--device", metavar="GPU", help="Use only this GPU, by index or UUID.")
@click.option(
    "--scheduler", metavar="ADDRESS", help="Send the cells to this Dask scheduler's workers."
)
@tls_options
@click.option("--ci-job", metavar="NAME", help="The cells of one job of `manycell ci`.")
@click.pass_obj
def run(context: Context, /, selectors: tuple[str, ...], **given: Any) -> int:
    """Provision, build, inspect, test, time and report. Words after `--` go to pytest."""
    import time

    from manycell.engine import last_failed, plan
    from manycell.engine.local import Local
    from manycell.engine.run import Request, Scheduler, execute
    from manycell.host import gpus
    from manycell.provision import limits

    matrix = context.matrix(as_in_ci=bool(given["ci_job"]))
    if given["ci_job"]:
        from manycell.ci import jobs

        selectors = (*selectors, *jobs.cells_of(matrix, given["ci_job"]))
    limits.download_seconds()
    if given["device"] and not given["scheduler"]:
        gpus.usable(given["device"])
    options = plan.Options(
        given["seed"],
        given["suites"],
        *plan.split_pytest_args(context.rest, matrix.root),
        **{name: given[name] for name in ("build_only", "changed", "offline", "device")},
        recreate_before=time.time() if given["recreate"] else 0,
    )
    plans = plans_for(matrix, selectors, options)
    if given["last_failed"]:
        failed = last_failed.read(matrix.path)
        if not (plans := [it for it in plans if it.id in failed]):
            click.echo("No cell failed when it last ran.")
            return Exit.OK
    scheduler: Scheduler = Local(given["jobs"])
    if given["scheduler"]:
        from manycell.engine import cluster

        tls = cluster.Tls(given["tls_ca_file"], given["tls_cert"], given["tls_key"])
        scheduler = cluster.connect(given["scheduler"], tls)
    reports: Path = (given["reports"] or matrix.root / "reports").absolute()
    command = [*context.run_command, *(["-c", str(context.config)] if context.config else [])]
    code = execute(
        Request(matrix, plans, scheduler, reports, command, given["strict"], given["fail_fast"])
    )
    context.reports = reports
    return code


@click.command("exec")
@click.argument("cell")
@config_option
@click.pass_obj
def execute(context: Context, cell: str) -> int:
    """Run the command after `--`, or a shell, in the built CELL."""
    from manycell.engine import opening

    plans = plans_for(context.matrix(), [cell])
    if len(plans) > 1:
        raise UsageError(f"'{cell}' selects {len(plans)} cells. Name one, such as {plans[0].id}.")
    return opening.execute(plans[0], context.rest)


@click.command()
@click.argument("revision")
@selectors_argument
@config_option
@click.option(
    "--threshold",
    type=click.FloatRange(0, min_open=True),
    default=5.0,
    metavar="PERCENT",
    help="The slowdown that counts; 5 by default.",
)
@click.option(
    "--max-seconds",
    type=click.FloatRange(0, min_open=True),
    default=20.0,
    metavar="N",
    help="How long to measure one benchmark at most; 20 by default.",
)
@click.option("--suite", "suites", multiple=True, metavar="NAME", help="Compare only this suite.")
@click.option("--json", "as_json", is_flag=True, help="Print the comparisons as JSON.")
@strict_option
@click.pass_obj
def compare(context: Context, /, revision: str, selectors: tuple[str, ...], **given: Any) -> int:
    """Time the working tree's benchmarks against those of a git REVISION."""
    import msgspec

    from manycell.ci import github
    from manycell.engine import comparing, plan
    from manycell.report import comparisons

    matrix = context.matrix()
    options = plan.Options(
        plan.USUAL_SEED, given["suites"], *plan.split_pytest_args(context.rest, matrix.root)
    )
    plans = plans_for(matrix, selectors, options)
    result = comparing.compare(plans, revision, given["threshold"] / 100, given["max_seconds"])
    if given["as_json"]:
        # JSON's own escape keeps GitHub's older form of command, `##[`, out of the line.
        click.echo(msgspec.json.encode(result).replace(b"##[", b"#\\u0023["))
    else:
        with github.commands_stopped():
            click.echo("\n".join(comparisons.lines(result, revision)))
    return result.exit_code(strict=given["strict"])


@click.command()
@click.argument("address")
@click.option("--name", help="What results call this worker; by default the host's name.")
@jobs_option
@tls_options
@click.option("--insecure", is_flag=True, help="Join a scheduler off loopback without TLS.")
def worker(
    address: str, name: str | None, jobs: int | None, insecure: bool, **tls: str | None
) -> int:
    """Join the Dask scheduler at ADDRESS, and run whatever it sends."""
    from manycell.engine import cluster

    return cluster.serve(
        address,
        name,
        jobs,
        cluster.Tls(tls["tls_ca_file"], tls["tls_cert"], tls["tls_key"]),
        insecure=insecure,
    )


COMMANDS = (run, execute, compare, worker)
