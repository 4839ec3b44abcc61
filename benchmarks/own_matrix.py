"""Run this repository's matrix from an empty cache, and then again. Print time and disk space.

python benchmarks/own_matrix.py [ROUNDS]
"""

import math
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from common import (
    measure_disk_bytes,
    parse_repetitions,
    print_table_header,
    print_table_row,
    time_command,
)

REPOSITORY = Path(__file__).parents[1]


def main() -> None:
    """Print a table of the measurements, which are taken in a clone of the last commit."""
    round_count = parse_repetitions(__doc__, name="ROUNDS", default=3)
    with tempfile.TemporaryDirectory() as temporary_folder:
        project = Path(temporary_folder, "project")
        cache = Path(temporary_folder, "cache")
        subprocess.run(["git", "clone", "--quiet", REPOSITORY, project], check=True)
        command = f"env MANYCELL_CACHE={cache} manycell run"

        print_table_header(["measurement"], ["result"])
        print_table_row("from an empty cache", measure_median_time(command, project, 1))
        print_table_row("rerun", measure_median_time(command, project, round_count))
        changed_time = measure_median_time(f"{command} --changed", project, round_count)
        print_table_row("rerun with `--changed`", changed_time)
        print_table_row("download", measure_size(cache / "downloads"))
        disk_size = measure_size(cache, project / ".manycell")
        print_table_row("disk space, including the builds", disk_size)


def measure_median_time(command: str, project: Path, round_count: int) -> str:
    """Run a command some times, and return its median time as text."""
    times = []
    for _ in range(round_count):
        # What the previous run has written must not slow this one down.
        os.sync()
        times.append(time_command(command, project))
    return f"{statistics.median(times):.1f} s"


def measure_size(*folders: Path) -> str:
    """Return the space that folders take as text, in whole megabytes."""
    return f"{math.ceil(measure_disk_bytes(*folders) / 1e6):,} MB"


if __name__ == "__main__":
    main()
