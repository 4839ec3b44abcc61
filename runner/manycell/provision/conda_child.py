"""Solves or installs conda packages. It is run as a script: py-rattler can crash at exit."""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

from rattler import (
    Channel,
    Gateway,
    MatchSpec,
    PackageRecord,
    RepoDataRecord,
    Subdir,
    VirtualPackage,
)
from rattler import install as install_records
from rattler import solve as solve_specs
from rattler.exceptions import SolverError
from rattler.virtual_package import GenericVirtualPackage


def virtual_packages(platform: str) -> list[Any]:
    from rattler import BuildString, PackageName, Version

    if platform == str(Subdir.current()):
        return VirtualPackage.detect()
    system = {
        "win": {"__win": "10"},
        "osx": {"__unix": "0", "__osx": "13"},
        "linux": {"__unix": "0", "__linux": "5.10", "__glibc": "2.28"},
    }[platform.partition("-")[0]]
    return [
        GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
        for name, version in system.items()
    ]


async def solve(job: dict[str, Any]) -> dict[str, Any]:
    try:
        records = await solve_specs(
            [Channel(job["channel"])],
            [MatchSpec(spec, strict=False) for spec in job["specs"]],
            gateway=Gateway(cache_dir=job["cache"]),
            platforms=[job["platform"], "noarch"],
            virtual_packages=virtual_packages(job["platform"]),
        )
    except SolverError as error:
        return {"unsolvable": str(error)}
    packages = [
        {
            "name": record.name.normalized,
            "version": str(record.version),
            "file": record.file_name,
            "sha256": (record.sha256 or b"").hex(),
            "size": record.size or 0,
            "subdir": record.subdir,
        }
        for record in records
    ]
    return {"packages": packages}


async def install(job: dict[str, Any]) -> dict[str, Any]:
    records = []
    for file in map(Path, job["files"]):
        found = await RepoDataRecord.from_package_archive(file)
        assert isinstance(found, PackageRecord)
        records.append(found)
    await install_records(
        records,
        job["prefix"],
        cache_dir=job["cache"],
        platform=Subdir(job["platform"]),
        execute_link_scripts=False,
        show_progress=False,
    )
    return {}


async def locate(job: dict[str, Any]) -> dict[str, Any]:
    return {"url": Channel(job["channel"]).base_url}


def main() -> None:
    file = Path(sys.argv[1])
    job = json.loads(file.read_text("utf-8"))
    action = {"solve": solve, "install": install, "locate": locate}[job["action"]]
    try:
        answer = asyncio.run(action(job))
    except Exception as error:
        print(f"{type(error).__name__}: {error}", flush=True)
        os._exit(1)
    file.with_name("answer.json").write_text(json.dumps(answer), "utf-8")
    os._exit(0)


if __name__ == "__main__":
    main()
