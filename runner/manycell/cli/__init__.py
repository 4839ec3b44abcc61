"""The command line. A command's module is imported only when it runs, to start quickly."""

import io
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

import click
from msgspec.structs import replace

from manycell import __version__
from manycell.cli.options import COMMANDS, COMPLETION, CONFIG
from manycell.commands.invocation import Invocation
from manycell.system.console import Console
from manycell.system.errors import ExitCode, ManycellError, StageError, explain_os_error

TERMINAL = Invocation(Console(click.echo, partial(click.echo, err=True)))


@click.group(params=[CONFIG, COMPLETION], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="manycell")
@click.pass_context
def program(context: click.Context, config: Path | None) -> None:
    """Build and test native code across OS, bitness, compiler and CUDA."""
    context.obj = replace(context.obj, config=config or context.obj.config)


@click.pass_context
def _call(context: click.Context, /, config: Path | None = None, **options: object) -> object:
    call = replace(context.obj, config=config or context.obj.config)
    if files := [name for name in options if name.startswith("tls_")]:
        options["tls"] = {name.removeprefix("tls_"): options.pop(name) for name in files}
    return import_module(f"manycell.commands.{context.command.name}").main(call, **options)


for _name, (_help, *_parameters) in COMMANDS.items():
    program.add_command(click.Command(_name, callback=_call, params=_parameters, help=_help))


def invoke(arguments: Sequence[str], call: Invocation = TERMINAL) -> int:
    """Run a command line, and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    words = list(arguments)
    if "--" in words:
        end = words.index("--")
        call = replace(call, rest=words[end + 1 :])
        words = words[:end]
    try:
        return int(program.main(words, "manycell", standalone_mode=False, obj=call) or 0)
    except click.ClickException as error:
        error.show()
        return ExitCode.USAGE
    except (click.Abort, KeyboardInterrupt):
        return ExitCode.INTERRUPTED
    except ManycellError as error:
        output = f"\n{error.output}" if isinstance(error, StageError) and error.output else ""
        click.echo(f"error: {error}{output}", err=True)
        return error.exit_code
    except OSError as error:
        click.echo(f"error: {explain_os_error(error)}", err=True)
        return ExitCode.FAILED


def main() -> None:
    sys.exit(invoke(sys.argv[1:]))
