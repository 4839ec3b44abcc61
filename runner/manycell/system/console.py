"""The output streams of a command, which the command line supplies."""

from collections.abc import Callable

from msgspec import Struct


class Console(Struct, frozen=True):
    """The two functions through which a command prints."""

    print_out: Callable[[str], None]
    """The function that prints a line on standard output."""
    print_err: Callable[[str], None]
    """The function that prints a line on standard error."""

    def warn(self, message: str) -> None:
        """Print a warning on standard error."""
        self.print_err(f"warning: {message}")
