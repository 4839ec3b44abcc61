"""Overriding a Makefile's own variables from the environment, as make's command line would."""

from collections.abc import Mapping

from manycell.host import machine


def make_override_variable(variables: Mapping[str, str], *, has_nmake: bool) -> dict[str, str]:
    """Return the environment variable that makes GNU make override these variables."""
    words = ["--"]
    for name, value in variables.items():
        words.append(f"{name}={value}".replace(" ", "\\ "))
    if has_nmake:
        # make would hand the overrides on in MAKEFLAGS, to a recipe that calls nmake.
        words.append("MAKEOVERRIDES=")
    # nmake reads MAKEFLAGS too, takes each character for an option, and stops at the first `-`.
    # GNUMAKEFLAGS cannot serve everywhere: make reads it only from 4.0 on, and a Mac has 3.81.
    flags_variable = "GNUMAKEFLAGS" if machine.detect_host().os == "windows" else "MAKEFLAGS"
    return {flags_variable: " ".join(words)}
