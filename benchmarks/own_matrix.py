"""Run the matrix of release 0.1.0 with that release and with this one. Print time and disk space.

python benchmarks/own_matrix.py [ROUNDS]
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import (
    SCRIPTS_FOLDER,
    build_environment,
    measure_disk_bytes,
    parse_repetitions,
    print_table_header,
    print_table_row,
    time_command,
)

RELEASE_COMMIT = "6e0f99b"
"""The commit of release 0.1.0."""
REPOSITORY = Path(__file__).parents[1]


class Installation(NamedTuple):
    """One version of manycell, with a project and a cache of its own."""

    program: Path
    project: Path
    cache: Path


def main() -> None:
    """Print a table with a column for each version."""
    round_count = parse_repetitions(__doc__, name="ROUNDS", default=3)
    with tempfile.TemporaryDirectory() as temporary_folder:
        installations = set_up_installations(Path(temporary_folder))
        print_table_header([""], ["0.1.0", "now"])
        print_times("empty cache", installations, "run", round_count=1)
        print_times("again", installations, "run", round_count)
        print_times("again, with `--changed`", installations, "run --changed", round_count)
        print_sizes(installations)


def set_up_installations(root: Path) -> list[Installation]:
    """Return the release and the present version, each with a checkout of the release to test."""
    release_project = root / "release"
    check_out_release(release_project)
    release_program = install_manycell(release_project, root / "venv")
    release = Installation(
        program=release_program, project=release_project, cache=root / "release-cache"
    )

    present_project = root / "now"
    check_out_release(present_project)
    present = Installation(
        program=SCRIPTS_FOLDER / "manycell", project=present_project, cache=root / "now-cache"
    )
    return [release, present]


def check_out_release(folder: Path) -> None:
    """Clone this repository into a folder, as it was at the release."""
    subprocess.run(["git", "clone", "--quiet", REPOSITORY, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", RELEASE_COMMIT], cwd=folder, check=True)


def install_manycell(checkout: Path, venv: Path) -> Path:
    """Install manycell from a checkout into a new virtualenv, and return its program."""
    env = build_environment()
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, venv], env=env, check=True)
    subprocess.run(
        ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", venv, checkout],
        env=env,
        check=True,
    )
    return venv / "bin/manycell"


def print_times(
    title: str, installations: list[Installation], arguments: str, round_count: int
) -> None:
    """Let the versions take turns at running with these arguments, and print the median times."""
    times: dict[Installation, list[float]] = {installation: [] for installation in installations}
    for _ in range(round_count):
        for installation in installations:
            # What the previous run has written must not slow this one down.
            os.sync()
            command = f"env MANYCELL_CACHE={installation.cache} {installation.program} {arguments}"
            times[installation].append(time_command(command, installation.project))
    medians = [f"{statistics.median(seconds):.1f} s" for seconds in times.values()]
    print_table_row(title, *medians)


def print_sizes(installations: list[Installation]) -> None:
    """Print how much each version has downloaded, and how much disk space it takes in all."""
    download_sizes = []
    disk_sizes = []
    for installation in installations:
        download_bytes = measure_disk_bytes(installation.cache / "downloads")
        download_sizes.append(format_megabytes(download_bytes))
        disk_bytes = measure_disk_bytes(installation.cache, installation.project / ".manycell")
        disk_sizes.append(format_megabytes(disk_bytes))
    print_table_row("download", *download_sizes)
    print_table_row("disk", *disk_sizes)


def format_megabytes(size: int) -> str:
    """Return a number of bytes as whole megabytes, rounded up."""
    return f"{math.ceil(size / 1e6):,} MB"


if __name__ == "__main__":
    main()
