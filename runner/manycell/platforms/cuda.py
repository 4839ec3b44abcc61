"""What each CUDA toolkit accepts and needs."""

# The newest host compilers, from each toolkit's crt/host_config.h.
_NEWEST = {
    "11.8": (11, 14),
    "12.0": (12, 14),
    "12.1": (12, 15),
    "12.2": (12, 16),
    "12.4": (13, 17),
    "12.6": (13, 18),
    "12.8": (14, 19),
    "12.9": (14, 19),
    "13.0": (15, 20),
    "13.1": (15, 21),
    "13.2": (15, 21),
    "13.4": (16, 22),
    "13.5": (16, 22),
}
_OLDEST_DRIVER = {11: 450, 12: 525, 13: 580}


def _limit(toolkit: str, family: str) -> int:
    return _NEWEST[toolkit][family == "clang"]


def surely_accepted(toolkit: str, family: str) -> int:
    """The newest major version of gcc or clang that the toolkit is known to accept."""
    known = [version for version in _NEWEST if version <= toolkit]
    return _limit(known[-1], family) if known else 9


def surely_refused_above(toolkit: str, family: str) -> int | None:
    """Limits only rise, so an unlisted toolkit refuses whatever the next listed one does."""
    known = [version for version in _NEWEST if version >= toolkit]
    return _limit(known[0], family) if known else None


def oldest_driver(toolkit: str) -> int | None:
    return _OLDEST_DRIVER.get(int(toolkit.partition(".")[0]))
