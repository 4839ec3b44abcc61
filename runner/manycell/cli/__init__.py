"""The command line, which parses the arguments, calls one command and reports its errors."""

import gc
import io
import signal
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from manycell import __version__
from manycell.cli.options import COMPLETION, CONFIG
from manycell.cli.subcommands import SUBCOMMANDS
from manycell.commands.invocation import Invocation
from manycell.system.console import Console
from manycell.system.errors import ExitCode, ManycellError, StageError, explain_os_error

DEFAULT_INVOCATION = Invocation(
    Console(print_out=click.echo, print_err=partial(click.echo, err=True))
)
"""An invocation that prints on the standard streams, and to which no argument has been applied."""


# This function's docstring is the description in `manycell --help`.
@click.group(
    commands=SUBCOMMANDS,
    params=[CONFIG, COMPLETION],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="manycell")
@click.pass_context
def program(context: click.Context, config: Path | None) -> None:
    """Build and test native code across OS, bitness, compiler and CUDA."""
    if config:
        context.obj = replace(context.obj, config=config)


def main() -> None:
    """Run this process's command line, and exit with the command's code."""
    exit_code = invoke(sys.argv[1:])
    # The work is done, and a KeyboardInterrupt during Python's exit would print a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Otherwise Python's exit searches all modules for garbage, which takes a fifth of a short run.
    gc.freeze()
    sys.exit(exit_code)


def invoke(arguments: Sequence[str], invocation: Invocation = DEFAULT_INVOCATION) -> int:
    """Run a command line, print any error as a message, and return the exit code."""
    _escape_unencodable_output()
    try:
        return _dispatch_command(list(arguments), invocation)
    except click.ClickException as error:
        error.show()
        return ExitCode.USAGE
    except (click.Abort, KeyboardInterrupt):
        return ExitCode.INTERRUPTED
    except ManycellError as error:
        click.echo(_format_error(error), err=True)
        return error.exit_code
    except OSError as error:
        click.echo(f"error: {explain_os_error(error)}", err=True)
        return ExitCode.FAILED


def _escape_unencodable_output() -> None:
    """Make the standard streams escape a character that their encoding lacks, and not raise."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _dispatch_command(arguments: list[str], invocation: Invocation) -> int:
    """Have click parse the arguments and call the command, and return the exit code."""
    # click would take the words after `--` for the command's own positional arguments.
    if "--" in arguments:
        separator = arguments.index("--")
        invocation = replace(invocation, trailing_args=arguments[separator + 1 :])
        arguments = arguments[:separator]

    exit_code = program.main(arguments, prog_name="manycell", standalone_mode=False, obj=invocation)
    if exit_code is None:
        return ExitCode.OK
    return int(exit_code)


def _format_error(error: ManycellError) -> str:
    """Return an error's message, followed by the failed tool's output if there is any."""
    if isinstance(error, StageError) and error.output:
        return f"error: {error}\n{error.output}"
    return f"error: {error}"
