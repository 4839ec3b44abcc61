"""Telling a misspelt package in the matrix file from one that a cell's platform lacks."""

from msgspec.structs import replace

from manycell.platforms.platform import REFERENCE_HOST
from manycell.provision.bundle import Bundle, Registry
from manycell.system.errors import NotInRegistry, StageError
from manycell.system.process import Launcher


def check_spelling(bundle: Bundle, registry: Registry, launcher: Launcher) -> None:
    """Raise StageError if the user's packages do not exist for the reference platform either.

    The registries serve that platform best. What it lacks is the user's mistake, which fails
    the cell. What only the cell's platform lacks is a gap, which does not.
    """
    if bundle.registry == "conda":
        registry_title = "conda-forge"
        reference_platform = REFERENCE_HOST.conda
    else:
        registry_title = "Debian"
        reference_platform = REFERENCE_HOST.debian

    if bundle.platform != reference_platform:
        reference_bundle = replace(bundle, platform=reference_platform)
        if _is_in_registry(reference_bundle, registry, launcher):
            return
    raise StageError(
        f"{registry_title} has nothing that fits `{bundle.name}`, "
        f"for this cell or for {reference_platform}. "
        f"Correct the name or the version in `{bundle.setting}`"
    )


def _is_in_registry(bundle: Bundle, registry: Registry, launcher: Launcher) -> bool:
    try:
        registry.resolve(bundle, launcher)
    except NotInRegistry:
        return False
    return True
