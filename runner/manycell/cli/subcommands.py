"""The list of manycell's commands, with the options and the help of each.

Where an option has a second name without dashes, as `["--json", "as_json"]` has, that is the name
of its field in the command's options.
"""

from importlib import import_module
from typing import get_type_hints

import click
from click import Argument, Option
from msgspec.structs import replace

from manycell.cli.options import (
    CELL,
    CI_JOB,
    CONFIG,
    JOBS,
    OFFLINE,
    POSITIVE_NUMBER,
    REPORTS,
    SELECTORS,
    STRICT,
    SUITES,
    TESTS,
    TLS_FILES,
    UNCHECKED_PATH,
    parse_seed,
)
from manycell.model.options import USUAL_SEED
from manycell.system.signals import exit_on_interrupt


class Subcommand(click.Command):
    """A command that is carried out by `main` in the module of its name in `manycell.commands`.

    `main` is given the invocation. If it has a parameter `options`, it is also given the command's
    options, in the Struct with which that parameter is annotated.
    """

    def invoke(self, context: click.Context) -> object:
        values = dict(context.params)
        invocation = context.obj
        config = values.pop("config", None)
        if config:
            invocation = replace(invocation, config=config)

        # Importing all commands up front would slow each start, and `worker` needs an extra.
        with exit_on_interrupt():
            main = import_module(f"manycell.commands.{self.name}").main
        options_class = get_type_hints(main).get("options")
        if options_class is None:
            return main(invocation)
        return main(invocation, options_class(**values))


SUBCOMMANDS = [
    Subcommand(
        "run",
        help="Provision, build, inspect, test, time and report. Words after `--` go to pytest.",
        params=[
            SELECTORS,
            CONFIG,
            JOBS,
            SUITES,
            TESTS,
            Option(
                ["--wheels"],
                metavar="DIR",
                type=click.Path(readable=False),
                help="Test the wheels in this folder, and build none.",
            ),
            Option(["--build-only"], is_flag=True, help="Build and inspect, and run no test."),
            REPORTS,
            STRICT,
            Option(
                ["--fail-fast"], is_flag=True, help="Stop everything when a stage of a cell fails."
            ),
            Option(
                ["--last-failed"],
                is_flag=True,
                help="Only the cells that failed when they last ran.",
            ),
            Option(
                ["--changed"], is_flag=True, help="Reuse a cell's last pass if nothing differs."
            ),
            Option(["--recreate"], is_flag=True, help="Make the builds and virtualenvs anew."),
            OFFLINE,
            Option(
                ["--explain"],
                is_flag=True,
                help="Then find the causes of the failures, as `manycell explain` does.",
            ),
            Option(
                ["--seed"],
                metavar="N|random",
                default=str(USUAL_SEED),
                callback=parse_seed,
                help=f"The tests' seed; {USUAL_SEED} by default.",
            ),
            Option(["--device"], metavar="GPU", help="Use only this GPU, by index or UUID."),
            Option(
                ["--scheduler"],
                metavar="ADDRESS",
                help="Send the cells to this Dask scheduler's workers.",
            ),
            *TLS_FILES,
            Option(
                ["--insecure"],
                is_flag=True,
                help="Send the project to a scheduler off loopback without TLS.",
            ),
            CI_JOB,
        ],
    ),
    Subcommand(
        "explain",
        help="Find the causes of the latest failures by experiment, and add them to the reports.",
        params=[
            SELECTORS,
            CONFIG,
            TESTS,
            Option(["--json", "as_json"], is_flag=True, help="Print the findings alone, as JSON."),
            Option(
                ["--max-seconds"],
                metavar="N",
                type=POSITIVE_NUMBER,
                default=600.0,
                help="The time for all experiments; 600 by default.",
            ),
            REPORTS,
            OFFLINE,
        ],
    ),
    Subcommand(
        "debug",
        help="Run one test of CELL under gdb. Words after `--` go to gdb.",
        params=[CELL, CONFIG, TESTS],
    ),
    Subcommand(
        "list",
        help="List the cells.",
        params=[
            SELECTORS,
            CONFIG,
            Option(
                ["--all", "include_pruned"],
                is_flag=True,
                help="Also the pruned cells, with the reasons.",
            ),
            Option(["--json", "as_json"], is_flag=True, help="Print ids and axes as JSON."),
        ],
    ),
    Subcommand(
        "doctor",
        help="Say what this host can do for each cell, and what it would download.",
        params=[
            SELECTORS,
            CONFIG,
            Option(["--offline"], is_flag=True, help="Ask no registry."),
            STRICT,
        ],
    ),
    Subcommand(
        "exec",
        help="Run the command after `--`, or a shell, in the built CELL.",
        params=[CELL, CONFIG],
    ),
    Subcommand(
        "compare",
        help="Say whether the working tree's benchmarks are slower than at a git REVISION.",
        params=[
            Argument(["revision"]),
            SELECTORS,
            CONFIG,
            Option(
                ["--by"],
                type=click.Choice(["time", "instructions"]),
                help="Judge by this alone. By default counts serve where the clock cannot.",
            ),
            Option(
                ["--threshold", "threshold_percent"],
                metavar="PERCENT",
                type=POSITIVE_NUMBER,
                help="The slowdown that counts; 5 by default, and 1 where nothing is timed.",
            ),
            Option(
                ["--max-seconds"],
                metavar="N",
                type=POSITIVE_NUMBER,
                default=20.0,
                help="How long to time one benchmark at most; 20 by default.",
            ),
            Option(
                ["--own-benchmarks"],
                is_flag=True,
                help="Let the revision run its own benchmarks, and not today's.",
            ),
            SUITES,
            TESTS,
            REPORTS,
            CI_JOB,
            Option(["--json", "as_json"], is_flag=True, help="Print the comparisons as JSON."),
            STRICT,
        ],
    ),
    Subcommand(
        "report",
        help="Write the reports again from what is on disk, also after a killed run.",
        params=[CONFIG, REPORTS],
    ),
    Subcommand(
        "merge",
        help="Make one report from the reports of several jobs.",
        params=[
            Argument(["folders"], nargs=-1, required=True, type=UNCHECKED_PATH, metavar="DIR..."),
            CONFIG,
            REPORTS,
            STRICT,
            Option(
                ["--find"],
                is_flag=True,
                help="Merge whatever reports lie in or just below each DIR.",
            ),
        ],
    ),
    Subcommand(
        "ci",
        help="Print the CI pipeline for this matrix.",
        params=[
            Argument(["service"], type=click.Choice(["github", "gitlab"])),
            CONFIG,
            Option(
                ["--jobs", "only_jobs"],
                is_flag=True,
                help="Print only the jobs. The pipeline calls this.",
            ),
        ],
    ),
    Subcommand(
        "worker",
        help="Join the Dask scheduler at ADDRESS, and run whatever it sends.",
        params=[
            Argument(["address"]),
            Option(["--name"], help="What results call this worker; by default the host's name."),
            JOBS,
            *TLS_FILES,
            Option(["--insecure"], is_flag=True, help="Join a scheduler off loopback without TLS."),
        ],
    ),
    Subcommand(
        "init",
        help="Write a first matrix.yaml and noxfile.py. No file is ever overwritten.",
        params=[CONFIG],
    ),
    Subcommand(
        "lock",
        help="Pin toolchains and test packages by version and hash, in matrix.lock.",
        params=[
            SELECTORS,
            CONFIG,
            Option(
                ["--upgrade"], is_flag=True, help="Take the newest versions, not those at hand."
            ),
        ],
    ),
    Subcommand(
        "clean",
        help="Show what takes disk space, and delete the cells' work folders.",
        params=[
            CONFIG,
            Option(
                ["--cache", "include_cache"],
                is_flag=True,
                help="Also delete the downloads and toolchains.",
            ),
            Option(
                ["--unused", "unused_days"],
                metavar="DAYS",
                type=POSITIVE_NUMBER,
                help="Delete only what no run has used in the cache for so long.",
            ),
            Option(["-n", "--dry-run"], is_flag=True, help="Show the sizes, and delete nothing."),
        ],
    ),
    Subcommand("schema", help="Print the JSON Schema of matrix.yaml, for editors."),
]
