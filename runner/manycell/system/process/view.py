"""The description of how a Linux machine is to look to a program and its descendants."""

from typing import NamedTuple


class MachineView(NamedTuple):
    """The ways in which a program's view of the machine differs from the real one.

    The module `entering` puts a view into effect, and takes these fields as keyword arguments.
    """

    handlers: tuple[bytes, ...] = ()
    """The lines to register in a private binfmt_misc, each for one kind of foreign program."""
    files: tuple[tuple[str, str], ...] = ()
    """The bind mounts. Each is a file to show, and the path at which to show it."""
    is_32_bit: bool = False
    """Whether the kernel calls the processor by its 32-bit name."""
    has_fixed_layout: bool = False
    """Whether address randomisation is turned off, if the host allows that."""


UNCHANGED_VIEW = MachineView()
"""The view that changes nothing."""
