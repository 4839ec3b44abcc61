"""The command line. Each command imports what it needs only when it runs, to start quickly."""

import gc
import io
import sys
from collections.abc import Sequence

import click

from manycell import __version__
from manycell.cli import cells, reports, running, upkeep
from manycell.cli.shared import Context, config_option
from manycell.system.errors import Exit, ManycellError, StageError, explain_os_error


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="manycell")
@config_option
def program() -> None:
    """Build and test native code across OS, bitness, compiler and CUDA."""


for _module in (cells, reports, running, upkeep):
    for _command in _module.COMMANDS:
        program.add_command(_command)


def invoke(arguments: Sequence[str], context: Context | None = None) -> int:
    """Run a command line, and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    context, words = context or Context(), list(arguments)
    if "--" in words:
        words, context.rest = words[: words.index("--")], words[words.index("--") + 1 :]
    try:
        return int(program.main(words, "manycell", standalone_mode=False, obj=context) or 0)
    except click.ClickException as error:
        error.show()
        return Exit.USAGE
    except (click.Abort, KeyboardInterrupt):
        return Exit.INTERRUPTED
    except ManycellError as error:
        output = f"\n{error.output}" if isinstance(error, StageError) and error.output else ""
        click.echo(f"error: {error}{output}", err=True)
        return error.exit_code
    except OSError as error:
        click.echo(f"error: {explain_os_error(error)}", err=True)
        return Exit.FAILED


def main() -> None:
    # Nearly all that a run allocates lives to its end, so looking for cycles often is wasted.
    gc.set_threshold(100_000)
    code = invoke(sys.argv[1:])
    # This shortens the exit, but lief would print hundreds of lines about leaks.
    if "lief" not in sys.modules:
        gc.freeze()
    sys.exit(code)
