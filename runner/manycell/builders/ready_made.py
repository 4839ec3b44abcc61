"""`run --wheels`, which builds nothing and tests the wheel that fits each cell."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from packaging import tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from manycell.artifacts import magic
from manycell.axes.libc import Libc
from manycell.builders.base import BuildOutput, BuildSteps, BuildSystem
from manycell.builders.environment import BuildEnvironment
from manycell.platforms.platform import Platform
from manycell.pyenv.interpreter import PythonTraits
from manycell.system import trees
from manycell.system.errors import StageError, Unavailable
from manycell.system.keys import compute_key, compute_sha256
from manycell.system.words import abbreviate_list


class _WheelFile(Struct, frozen=True):
    """What the name of a wheel says about it."""

    path: Path
    package: str
    version: Version
    platform_tags: list[tags.Tag]
    """Those of its tags that fit the cell's platform and C library."""


class _WheelRank(NamedTuple):
    """How well one tag of a wheel suits a Python. The greatest rank is the best."""

    version: Version
    tag_preference: int
    is_for_one_platform: bool
    path: Path


class PrebuiltWheels(BuildSystem):
    """A stand-in for a build, which takes a wheel from a folder."""

    needs_python = True
    compiles = False

    def __init__(self, folder: Path, platform: Platform, libc: Libc) -> None:
        """Find the wheels for a platform and a C library, or raise Unavailable if there is none."""
        wheels = [_parse_wheel(path, platform, libc) for path in sorted(folder.glob("*.whl"))]
        self._wheels = [wheel for wheel in wheels if wheel.platform_tags]
        if not self._wheels:
            target = f"{platform} with {libc}" if libc else str(platform)
            raise Unavailable(
                f"no wheel in {folder.name} is for {target}; add one, or leave out the cell"
            )
        packages = sorted({wheel.package for wheel in self._wheels})
        if len(packages) > 1:
            raise StageError(
                f"{folder} has wheels of {abbreviate_list(packages)}. Leave only one package's"
            )

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        assert steps.virtualenvs
        wheel = self.choose_wheel(steps.virtualenvs.python.traits)
        steps.provisioner.launcher.log.add_line(f"testing {wheel}")
        wheel_copy = build.folders.build_tree / wheel.name
        unpacked = build.folders.build_tree / "wheel"

        def copy_and_unpack() -> None:
            shutil.copy(wheel, wheel_copy)
            try:
                shutil.unpack_archive(wheel_copy, unpacked, "zip")
            except shutil.ReadError:
                raise StageError(f"{wheel} is no zip file. Download or build it again") from None

        steps.build_if_changed(compute_key(wheel.name, compute_sha256(wheel)), copy_and_unpack)
        binaries = [file for file in trees.walk_files(unpacked) if magic.is_compiled(file)]
        return BuildOutput(files=binaries, wheel=wheel_copy)

    def choose_wheel(self, python: PythonTraits) -> Path:
        """Return the wheel that an installer would prefer, of the newest version that fits."""
        supported_abis = _list_supported_abis(python)
        ranks = []
        for wheel in self._wheels:
            for tag in wheel.platform_tags:
                abi = (tag.interpreter, tag.abi)
                if abi not in supported_abis or _parse_oldest_glibc(tag) > python.glibc:
                    continue
                rank = _WheelRank(
                    version=wheel.version,
                    tag_preference=-supported_abis.index(abi),
                    is_for_one_platform=tag.platform != "any",
                    path=wheel.path,
                )
                ranks.append(rank)
        if not ranks:
            raise Unavailable(
                f"no wheel fits this cell's Python {python.axis_value} and C library; they are for "
                f"{_describe_tags(self._wheels)}. Give the cell a `python` that one is for"
            )
        return max(ranks).path


def _parse_wheel(path: Path, platform: Platform, libc: Libc) -> _WheelFile:
    try:
        package, version, _, all_tags = parse_wheel_filename(path.name)
    except InvalidWheelFilename as error:
        raise StageError(f"{error}. Give {path} its original name") from None
    platform_tags = []
    for tag in all_tags:
        if libc.accepts_wheel_tag(tag.platform) and platform.accepts_wheel_tag(tag.platform):
            platform_tags.append(tag)
    return _WheelFile(path=path, package=package, version=version, platform_tags=platform_tags)


def _list_supported_abis(python: PythonTraits) -> list[tuple[str, str]]:
    """Return the pairs of an interpreter tag and an ABI tag that a Python takes, best first."""
    version = [int(part) for part in python.minor_version.split(".")]
    interpreter = "cp" + python.minor_version.replace(".", "")
    abi = f"{interpreter}t" if python.free_threaded else interpreter
    supported_tags = [
        *tags.cpython_tags(version, abis=[abi], platforms=["any"]),
        *tags.compatible_tags(version, interpreter=interpreter, platforms=["any"]),
    ]
    return [(tag.interpreter, tag.abi) for tag in supported_tags]


def _parse_oldest_glibc(tag: tags.Tag) -> tuple[int, ...]:
    """Return the version of glibc that a tag asks for, or an empty tuple if it names none."""
    match = re.match(r"manylinux_(?P<major>\d+)_(?P<minor>\d+)", tag.platform)
    if not match:
        return ()
    return int(match["major"]), int(match["minor"])


def _describe_tags(wheels: Iterable[_WheelFile]) -> str:
    names: set[str] = set()
    for wheel in wheels:
        names.update(str(tag) for tag in wheel.platform_tags)
    return abbreviate_list(sorted(names))
