"""Learning a project's targets from CMake, through what its manual calls the "file API"."""

import json
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from manycell.system.files import write_atomic

_API_FOLDER = Path(".cmake/api/v1")
_QUERY = "codemodel-v2"
# Such as `check`, `tests` or `build-unit-tests`.
_TEST_TARGET_NAME = re.compile(r"(?i)((build|all|unit)[-_]?)*(check|tests?)")


class _CMakeTarget(Struct, frozen=True):
    """One target of a configured project."""

    name: str
    is_custom: bool
    """Whether it comes from `add_custom_target`."""
    binary: Path | None
    """The library or the program that it makes, if it makes one."""
    dependency_ids: list[str]


def request_target_list(tree: Path) -> None:
    """Ask CMake to describe the targets whenever it configures this build tree."""
    write_atomic(tree / _API_FOLDER / "query" / _QUERY, "")


def list_cmake_binaries(tree: Path) -> list[Path]:
    """Return the libraries and programs that have been built in a build tree."""
    targets = _read_cmake_targets(tree).values()
    return [target.binary for target in targets if target.binary and target.binary.exists()]


def list_unbuilt_test_targets(tree: Path) -> list[str]:
    """Return what `all` has left out, but a target such as `check` builds before it runs ctest."""
    targets_by_id = _read_cmake_targets(tree)
    needed_ids = []
    for target in targets_by_id.values():
        if target.is_custom and _TEST_TARGET_NAME.fullmatch(target.name):
            needed_ids += target.dependency_ids

    names = []
    for target_id in dict.fromkeys(needed_ids):
        needed = targets_by_id.get(target_id)
        if needed and needed.binary and not needed.binary.exists():
            names.append(needed.name)
    return names


def _read_cmake_targets(tree: Path) -> dict[str, _CMakeTarget]:
    """Return the targets by their ids.

    They come from CMake's own list, so the file that is left of a removed target does not count.
    """
    reply_folder = tree / _API_FOLDER / "reply"
    # The name of an index has its time in it.
    newest_index = max(reply_folder.glob("index-*.json"))
    index = json.loads(newest_index.read_bytes())
    model_file = reply_folder / index["reply"][_QUERY]["jsonFile"]
    model = json.loads(model_file.read_bytes())

    targets_by_id = {}
    for entry in model["configurations"][0]["targets"]:
        target_file = reply_folder / entry["jsonFile"]
        targets_by_id[entry["id"]] = _parse_cmake_target(json.loads(target_file.read_bytes()), tree)
    return targets_by_id


def _parse_cmake_target(data: dict[str, Any], tree: Path) -> _CMakeTarget:
    binary = None
    if data["type"] != "OBJECT_LIBRARY" and data.get("artifacts"):
        binary = tree / data["artifacts"][0]["path"]
    return _CMakeTarget(
        name=data["name"],
        is_custom=data["type"] == "UTILITY",
        binary=binary,
        dependency_ids=[dependency["id"] for dependency in data.get("dependencies", [])],
    )
