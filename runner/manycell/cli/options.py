"""The commands and their options. Each option reaches the command's `main` by its name."""

import os
from pathlib import Path
from typing import Any

import click
from click import Argument, Option

from manycell.cli import completion


def flag(names: str, text: str) -> Option:
    return Option(names.split(), is_flag=True, help=text)


def option(names: str, metavar: str | None, text: str, **more: Any) -> Option:
    return Option(names.split(), metavar=metavar, help=text, **more)


def _seed(context: click.Context, parameter: click.Parameter, text: str) -> int:
    if text.lower() == "random":
        return int.from_bytes(os.urandom(4))
    if not (text.isascii() and text.isdigit() and len(text) <= 20 and int(text) < 2**64):
        raise click.BadParameter("give a whole number from 0 to 2**64 - 1, or `random`.")
    return int(text)


_FILE = click.Path(exists=True, dir_okay=False)
_PATH = click.Path(readable=False, path_type=Path)
_POSITIVE = click.FloatRange(0, min_open=True)
_ABOVE = "By default matrix.yaml, here or in a parent folder."
CONFIG = option("-c --config", "FILE", f"The matrix file. {_ABOVE}", type=_PATH)
COMPLETION = option(
    "--completion",
    None,
    "Print the script that makes Tab complete in this shell.",
    type=click.Choice(completion.SHELLS),
    callback=completion.print_script,
    expose_value=False,
)
CELL = Argument(["cell"], shell_complete=completion.cells)
CELLS = (
    Argument(["selectors"], nargs=-1, metavar="[SELECTOR]...", shell_complete=completion.cells),
    CONFIG,
)
SUITES = option(
    "--suite suites",
    "NAME",
    "Only this suite. Can be repeated.",
    multiple=True,
    shell_complete=completion.suites,
)
REPORTS = option("--reports", "DIR", "The reports folder; reports/ beside the matrix.", type=_PATH)
STRICT = flag("--strict", "Exit 3 if anything fell short.")
OFFLINE = flag("--offline", "Use only the cache.")
TESTS = option(
    "--test tests", "GLOB", "Only tests with such an id. Can be repeated.", multiple=True
)
JOBS = option(
    "-j --jobs", "N", "Cells at once; by default one for each core.", type=click.IntRange(1)
)
TLS = (
    option("--tls-ca-file", None, "The certificate that the cluster trusts.", type=_FILE),
    option("--tls-cert", None, "This side's certificate.", type=_FILE),
    option("--tls-key", None, "Its private key.", type=_FILE),
)
COMMANDS: dict[str, tuple[str, *tuple[click.Parameter, ...]]] = {
    "run": (
        "Provision, build, inspect, test, time and report. Words after `--` go to pytest.",
        *CELLS,
        JOBS,
        SUITES,
        TESTS,
        option(
            "--wheels",
            "DIR",
            "Test the wheels in this folder, and build none.",
            type=click.Path(readable=False),
        ),
        flag("--build-only", "Build and inspect, and run no test."),
        REPORTS,
        STRICT,
        flag("--fail-fast", "Stop everything when a stage of a cell fails."),
        flag("--last-failed only_failed", "Only the cells that failed when they last ran."),
        flag("--changed", "Reuse a cell's last pass if nothing differs."),
        flag("--recreate", "Make the builds and virtualenvs anew."),
        OFFLINE,
        flag("--explain", "Then find the causes of the failures, as `manycell explain` does."),
        option(
            "--seed", "N|random", "The tests' seed; 666 by default.", default="666", callback=_seed
        ),
        option("--device", "GPU", "Use only this GPU, by index or UUID."),
        option("--scheduler", "ADDRESS", "Send the cells to this Dask scheduler's workers."),
        *TLS,
        flag("--insecure", "Send the project to a scheduler off loopback without TLS."),
        option("--ci-job", "NAME", "The cells of one job of `manycell ci`."),
    ),
    "explain": (
        "Find the causes of the last run's failures by experiment, and add them to the reports.",
        *CELLS,
        TESTS,
        flag("--json as_json", "Print the findings alone, as JSON."),
        option(
            "--max-seconds",
            "N",
            "The time for all experiments; 600 by default.",
            type=_POSITIVE,
            default=600.0,
        ),
        REPORTS,
        OFFLINE,
    ),
    "debug": (
        "Run one test of CELL under gdb. Words after `--` go to gdb.",
        CELL,
        CONFIG,
        TESTS,
    ),
    "list": (
        "List the cells.",
        *CELLS,
        flag("--all pruned", "Also the pruned cells, with the reasons."),
        flag("--json as_json", "Print ids and axes as JSON."),
    ),
    "doctor": (
        "Say what this host can do for each cell, and what it would download.",
        *CELLS,
        flag("--offline", "Ask no registry."),
        STRICT,
    ),
    "exec": (
        "Run the command after `--`, or a shell, in the built CELL.",
        CELL,
        CONFIG,
    ),
    "compare": (
        "Time the working tree's benchmarks against those of a git REVISION.",
        Argument(["revision"]),
        *CELLS,
        option(
            "--threshold",
            "PERCENT",
            "The slowdown that counts; 5 by default.",
            type=_POSITIVE,
            default=5.0,
        ),
        option(
            "--max-seconds",
            "N",
            "How long to measure one benchmark at most; 20 by default.",
            type=_POSITIVE,
            default=20.0,
        ),
        SUITES,
        flag("--json as_json", "Print the comparisons as JSON."),
        STRICT,
    ),
    "report": (
        "Write the reports again from what is on disk, also after a killed run.",
        CONFIG,
        REPORTS,
    ),
    "merge": (
        "Make one report from the reports of several jobs.",
        Argument(["folders"], nargs=-1, required=True, type=_PATH, metavar="DIR..."),
        CONFIG,
        REPORTS,
        STRICT,
        flag("--find", "Merge whatever reports lie in or just below each DIR."),
    ),
    "ci": (
        "Print the CI pipeline for this matrix.",
        Argument(["service"], type=click.Choice(["github", "gitlab"])),
        CONFIG,
        flag("--jobs", "Print only the jobs. The pipeline calls this."),
    ),
    "worker": (
        "Join the Dask scheduler at ADDRESS, and run whatever it sends.",
        Argument(["address"]),
        option("--name", None, "What results call this worker; by default the host's name."),
        JOBS,
        *TLS,
        flag("--insecure", "Join a scheduler off loopback without TLS."),
    ),
    "init": ("Write a first matrix.yaml and noxfile.py. No file is ever overwritten.", CONFIG),
    "lock": (
        "Pin toolchains and test packages by version and hash, in matrix.lock.",
        *CELLS,
        flag("--upgrade", "Take the newest versions, not those at hand."),
    ),
    "clean": (
        "Show what takes disk space, and delete the cells' work folders.",
        CONFIG,
        flag("--cache cache_too", "Also delete the downloads and toolchains."),
        option(
            "--unused days",
            "DAYS",
            "Delete only what no run has used in the cache for so long.",
            type=_POSITIVE,
        ),
        flag("-n --dry-run", "Show the sizes, and delete nothing."),
    ),
    "schema": ("Print the JSON Schema of matrix.yaml, for editors.",),
}
