"""Functions that convert the text of a setting into its value.

For a text that does not fit, each raises ValueError with a message for the user.
"""

import math
import re

_TRUE_WORDS = ("true", "yes", "on", "1")
_FALSE_WORDS = ("false", "no", "off", "0")

# Matches "60", "0.5", ".5" and "2e-6".
_DECIMAL_NUMBER = re.compile(r"\d*\.?\d+([eE][-+]?\d+)?")
# Matches what CMake leaves out of an architecture: the "sm_" of "sm_80", and the dot of "8.0".
_ARCHITECTURE_DECORATION = re.compile(r"^sm_?|\.")
# Matches "80", "90a", "90-virtual", "all", "all-major" and "native".
_CMAKE_ARCHITECTURE = re.compile(r"\d{2,3}[af]?(-real|-virtual)?|all|all-major|native")


def parse_boolean(text: str) -> bool:
    """Return the truth value of a word such as `true`, `no` or `1`."""
    if text.lower() in _TRUE_WORDS:
        return True
    if text.lower() in _FALSE_WORDS:
        return False
    raise ValueError(f"'{text}' is neither true nor false.")


def parse_seconds(text: str) -> float:
    """Return a positive and finite number of seconds."""
    if not _DECIMAL_NUMBER.fullmatch(text) or not 0 < float(text) < math.inf:
        raise ValueError(f"'{text}' is not a time. Write a number of seconds above 0, such as 60.")
    return float(text)


def parse_amount(text: str) -> float:
    """Return a positive and finite number, which may have underscores between its digits."""
    digits = text.replace("_", "")
    if not _DECIMAL_NUMBER.fullmatch(digits) or not 0 < float(digits) < math.inf:
        raise ValueError(f"'{text}' is not a number above 0. Write one such as 20 or 5e6.")
    return float(digits)


def parse_count(text: str) -> int:
    """Return a whole number of at most six digits."""
    if not re.fullmatch("[0-9]{1,6}", text):
        raise ValueError(f"'{text}' is not a count. Write a whole number, such as 2.")
    return int(text)


def parse_workers(text: str) -> int | str:
    """Return a number of workers, or "auto"."""
    if text.lower() == "auto":
        return "auto"
    try:
        return parse_count(text)
    except ValueError:
        raise ValueError(f"'{text}' is neither a whole number nor auto.") from None


def parse_glob_or_all(text: str) -> str:
    """Return a glob on test ids. `true` is one for all tests, and `false` one for none."""
    return {"true": "*", "false": ""}.get(text.lower(), text)


def parse_sha256(text: str) -> str:
    """Return a SHA-256 hash in lower case."""
    if not re.fullmatch("[0-9a-f]{64}", text.lower()):
        raise ValueError("a SHA-256 has 64 hexadecimal digits. `sha256sum FILE` prints it.")
    return text.lower()


def parse_cuda_architectures(text: str) -> list[str]:
    """Return the architectures in a text such as "sm_80, 8.6;90", as CMake spells them."""
    architectures = []
    for word in re.findall(r"[^;,\s]+", text.lower()):
        architecture = _ARCHITECTURE_DECORATION.sub("", word)
        if not _CMAKE_ARCHITECTURE.fullmatch(architecture):
            raise ValueError(
                f"unknown architecture '{architecture}'. Write 80, 90a, 90-virtual or native."
            )
        architectures.append(architecture)
    return architectures
