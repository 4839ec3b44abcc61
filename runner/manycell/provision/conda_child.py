"""A script that solves or installs conda packages with py-rattler.

Usage: python conda_child.py REQUEST_FILE ANSWER_FILE

The request is JSON that names one of the ACTIONS and gives its keyword arguments. What the action
returns is written as JSON too. This is a process of its own because py-rattler can crash at exit.
"""

import asyncio
import json
import os
import sys
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import rattler
from rattler import BuildString, PackageName, Version
from rattler.exceptions import SolverError
from rattler.virtual_package import GenericVirtualPackage

JsonObject = dict[str, object]


async def solve(
    *,
    channel: str,
    specs: list[str],
    platform: str,
    virtual_versions: dict[str, str],
    detect_host: bool,
    cache: str,
) -> JsonObject:
    """Return the packages that satisfy `specs`, or the solver's reason why none do.

    `virtual_versions` describes the target machine. With `detect_host`, this host's real
    properties are used instead, provided that it has the target's platform.
    """
    virtual_packages: list[Any]
    if detect_host and platform == str(rattler.Subdir.current()):
        virtual_packages = rattler.VirtualPackage.detect()
    else:
        virtual_packages = [
            GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
            for name, version in virtual_versions.items()
        ]

    platforms: list[Any] = [platform, "noarch"]
    try:
        records = await rattler.solve(
            [rattler.Channel(channel)],
            [rattler.MatchSpec(spec, strict=False) for spec in specs],
            gateway=rattler.Gateway(cache_dir=Path(cache)),
            platforms=platforms,
            virtual_packages=virtual_packages,
        )
    except SolverError as error:
        return {"unsolvable": str(error)}
    return {"packages": [describe_package(record) for record in records]}


def describe_package(record: rattler.RepoDataRecord) -> JsonObject:
    """Return the fields of manycell's `Package` for one of rattler's records."""
    return {
        "name": record.name.normalized,
        "version": str(record.version),
        "file": record.file_name,
        "sha256": record.sha256.hex() if record.sha256 else "",
        "size": record.size or 0,
        "subdir": record.subdir,
    }


async def install(*, files: list[str], prefix: str, platform: Any, cache: str) -> JsonObject:
    """Install downloaded packages into `prefix`, without running their scripts."""
    records = [await rattler.RepoDataRecord.from_package_archive(Path(file)) for file in files]
    await rattler.install(
        records,
        prefix,
        cache_dir=Path(cache),
        platform=rattler.Subdir(platform),
        execute_link_scripts=False,
        show_progress=False,
    )
    return {}


async def locate_channel(*, channel: str) -> JsonObject:
    """Return the address of a channel, which may be given by its name."""
    return {"url": rattler.Channel(channel).base_url.rstrip("/")}


ACTIONS: dict[str, Callable[..., Coroutine[None, None, JsonObject]]] = {
    "solve": solve,
    "install": install,
    "locate_channel": locate_channel,
}


def main() -> None:
    """Answer one request, and end without Python's clean-up, in which py-rattler can crash."""
    request_file = Path(sys.argv[1])
    answer_file = Path(sys.argv[2])
    request = json.loads(request_file.read_text("utf-8"))
    action = ACTIONS[request["action"]]
    try:
        answer = asyncio.run(action(**request["arguments"]))
    except Exception as error:
        print(f"{type(error).__name__}: {error}", flush=True)
        os._exit(1)
    answer_file.write_text(json.dumps(answer), "utf-8")
    os._exit(0)


if __name__ == "__main__":
    main()
