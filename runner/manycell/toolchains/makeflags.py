"""Variables that beat a Makefile's own, as those on make's command line do."""

from collections.abc import Mapping

from manycell.host import machine


def forcing(variables: Mapping[str, str], *, has_nmake: bool) -> dict[str, str]:
    """nmake reads MAKEFLAGS too, takes each character for an option, and stops at the first `-`."""
    words = [f"{name}={value}".replace(" ", "\\ ") for name, value in variables.items()]
    # make would hand the others on in MAKEFLAGS, to a recipe that calls nmake.
    words += ["MAKEOVERRIDES="] if has_nmake else []
    # Only GNU make from 4.0 on reads GNUMAKEFLAGS, and a Mac has 3.81.
    name = "GNUMAKEFLAGS" if machine.detect_host().os == "windows" else "MAKEFLAGS"
    return {name: " ".join(["--", *words])}
