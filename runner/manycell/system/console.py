"""The output streams of a command, which the command line supplies."""

from collections.abc import Callable

from msgspec import Struct


class Console(Struct, frozen=True):
    """The two functions through which a command prints."""

    say: Callable[[str], None]
    """The function that prints a line on standard output."""
    note: Callable[[str], None]
    """The function that prints a line on standard error."""

    def warn(self, message: str) -> None:
        """Print a warning on standard error."""
        self.note(f"warning: {message}")
