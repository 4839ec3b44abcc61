"""The entry point of `python -m manycell`."""

from manycell.cli import main

main()
