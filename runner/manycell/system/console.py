"""Where a command's words go. The command line supplies the two streams."""

from collections.abc import Callable

from msgspec import Struct


class Console(Struct, frozen=True):
    say: Callable[[str], None]
    note: Callable[[str], None]
    """On standard error."""

    def warn(self, message: str) -> None:
        self.note(f"warning: {message}")
