"""The options and arguments that several commands share, and the types of options' values."""

import os
from pathlib import Path

import click
from click import Argument, Option

from manycell.cli import completion

_RANDOM_SEED_BYTES = 4
_MAX_SEED = 2**64 - 1
_MAX_SEED_DIGITS = len(str(_MAX_SEED))

UNCHECKED_PATH = click.Path(readable=False, path_type=Path)
"""A path that click leaves unchecked, because the command gives better advice if it is wrong."""
POSITIVE_NUMBER = click.FloatRange(0, min_open=True)
_EXISTING_FILE = click.Path(exists=True, dir_okay=False)

CONFIG = Option(
    ["-c", "--config"],
    metavar="FILE",
    type=UNCHECKED_PATH,
    help="The matrix file. By default matrix.yaml, here or in a parent folder.",
)
COMPLETION = Option(
    ["--completion"],
    type=click.Choice(completion.SHELLS),
    callback=completion.print_completion_script,
    expose_value=False,
    help="Print the script that makes Tab complete in this shell.",
)
CELL = Argument(["cell"], shell_complete=completion.complete_cell_id)
SELECTORS = Argument(
    ["selectors"], nargs=-1, metavar="[SELECTOR]...", shell_complete=completion.complete_cell_id
)
SUITES = Option(
    ["--suite", "suites"],
    metavar="NAME",
    multiple=True,
    shell_complete=completion.complete_suite_name,
    help="Only this suite. Can be repeated.",
)
TESTS = Option(
    ["--test", "tests"],
    metavar="GLOB",
    multiple=True,
    help="Only tests with such an id. Can be repeated.",
)
REPORTS = Option(
    ["--reports"],
    metavar="DIR",
    type=UNCHECKED_PATH,
    help="The reports folder; reports/ beside the matrix.",
)
JOBS = Option(
    ["-j", "--jobs"],
    metavar="N",
    type=click.IntRange(1),
    help="Cells at once; by default one for each core.",
)
CI_JOB = Option(["--ci-job"], metavar="NAME", help="The cells of one job of `manycell ci`.")
STRICT = Option(["--strict"], is_flag=True, help="Exit 3 if anything fell short.")
OFFLINE = Option(["--offline"], is_flag=True, help="Use only the cache.")
TLS_FILES = (
    Option(["--tls-ca-file"], type=_EXISTING_FILE, help="The certificate that the cluster trusts."),
    Option(["--tls-cert"], type=_EXISTING_FILE, help="This side's certificate."),
    Option(["--tls-key"], type=_EXISTING_FILE, help="Its private key."),
)


def parse_seed(context: click.Context, parameter: click.Parameter, text: str) -> int:
    """Return the number that the value of `--seed` stands for, which may be `random`."""
    if text.lower() == "random":
        return int.from_bytes(os.urandom(_RANDOM_SEED_BYTES))
    # The length is checked first, because int() raises an error for thousands of digits.
    is_number = text.isascii() and text.isdigit() and len(text) <= _MAX_SEED_DIGITS
    if not is_number or int(text) > _MAX_SEED:
        raise click.BadParameter("give a whole number from 0 to 2**64 - 1, or `random`.")
    return int(text)
