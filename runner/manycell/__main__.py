"""The entry point of the `manycell` command, and of `python -m manycell`.

It imports nothing at the top, since a Ctrl-C there would print a traceback.
"""

_INTERRUPTED_EXIT_CODE = 130


def main() -> None:
    """Load the command line's code, and run this process's command."""
    try:
        from manycell.system.signals import exit_on_interrupt

        with exit_on_interrupt():
            from manycell import cli
        cli.main()
    except KeyboardInterrupt:
        raise SystemExit(_INTERRUPTED_EXIT_CODE) from None


if __name__ == "__main__":
    main()
