"""`run --wheels`: the wheel that fits a cell is tested, and nothing is built."""

import re
import shutil
from pathlib import Path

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


class ReadyMade(BuildSystem):
    needs_python = True
    compiles = False

    def __init__(self, folder: Path, platform: Platform, libc: Libc) -> None:
        self._wheels: dict[Path, tuple[Version, set[tags.Tag]]] = {}
        names = set()
        for file in sorted(folder.glob("*.whl")):
            try:
                name, version, _, claimed = parse_wheel_filename(file.name)
            except InvalidWheelFilename as error:
                raise StageError(f"{error}. Give {file} its original name") from None
            for_libc = (tag for tag in claimed if libc.accepts_wheel_tag(tag.platform))
            if own := {tag for tag in for_libc if platform.accepts_wheel_tag(tag.platform)}:
                self._wheels[file] = version, own
                names.add(name)
        if not self._wheels:
            raise Unavailable(
                f"no wheel in {folder.name} is for {platform}" + f" with {libc}" * bool(libc)
            )
        if len(names) > 1:
            raise StageError(
                f"{folder} has wheels of {abbreviate_list(sorted(names))}. Leave only one package's"
            )

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        assert steps.virtualenvs
        wheel = self._best(steps.virtualenvs.python.traits)
        tree = build.folders.build_tree
        steps.provisioner.launcher.log.add_line(f"testing {wheel}")

        def unpack() -> None:
            try:
                shutil.unpack_archive(shutil.copy(wheel, tree), tree / "wheel", "zip")
            except shutil.ReadError:
                raise StageError(f"{wheel} is no zip file. Download or build it again") from None

        steps.once(compute_key(wheel.name, compute_sha256(wheel)), unpack)
        return BuildOutput(
            list(filter(magic.is_compiled, trees.walk_files(tree / "wheel"))), tree / wheel.name
        )

    def _best(self, python: PythonTraits) -> Path:
        """The newest version, and of that the wheel that an installer would prefer."""
        version = tuple(map(int, python.minor_version.split(".")))
        name = f"cp{python.minor_version.replace('.', '')}"
        order = [
            *tags.cpython_tags(version, [name + "t" * python.free_threaded], ["any"]),
            *tags.compatible_tags(version, name, ["any"]),
        ]
        ranks = {(tag.interpreter, tag.abi): -n for n, tag in reversed(list(enumerate(order)))}
        fitting = [
            (release, ranks[tag.interpreter, tag.abi], tag.platform != "any", file)
            for file, (release, claimed) in self._wheels.items()
            for tag in claimed
            if (tag.interpreter, tag.abi) in ranks and _glibc_of(tag.platform) <= python.glibc
        ]
        if not fitting:
            claims = sorted({str(tag) for _, claimed in self._wheels.values() for tag in claimed})
            raise Unavailable(
                f"no wheel fits this cell's Python {python.axis_value} and C library; they are for "
                f"{abbreviate_list(claims)}. Give the cell a `python` that one is for"
            )
        return max(fitting)[-1]


def _glibc_of(tag: str) -> tuple[int, ...]:
    found = re.match(r"manylinux_(\d+)_(\d+)", tag)
    return (int(found[1]), int(found[2])) if found else ()
