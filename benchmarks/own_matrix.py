"""The matrix of release 0.1.0, in that release and in this one: time, download and disk.

python benchmarks/own_matrix.py [ROUNDS]
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import TOOLS, environment, measure

RELEASE = "6e0f99b"
REPOSITORY = Path(__file__).parents[1]


def megabytes(*folders: Path) -> int:
    """A file with several names counts once."""
    answer = subprocess.check_output(["du", "-csB1000000", *folders], text=True)
    return int(answer.split()[-2])


def prepare(top: Path, name: str) -> str:
    """The command, for a checkout and a cache of its own."""
    for words in (
        ["clone", "-q", REPOSITORY, top / name],
        ["-C", top / name, "checkout", "-q", RELEASE],
    ):
        subprocess.run(["git", *words], check=True)
    program = TOOLS / "manycell"
    if name == RELEASE:
        venv = top / "venv"
        program = top / "venv/bin/manycell"
        for words in (
            ["venv", "-q", "--python", sys.executable, venv],
            ["pip", "install", "-q", "--compile-bytecode", "--python", venv, top / name],
        ):
            subprocess.run(["uv", *words], env=environment(), check=True)
    return f"env MANYCELL_CACHE={top / name}-cache {program} run"


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 3
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder)
        rows = dict[str, list[str]]()
        commands = {name: prepare(top, name) for name in (RELEASE, "now")}
        for case, option, count in (
            ("empty cache", "", 1),
            ("again", "", rounds),
            ("again, with `--changed`", " --changed", rounds),
        ):
            times: dict[str, list[float]] = {name: [] for name in commands}
            for _ in range(count):
                for name, command in commands.items():
                    os.sync()
                    times[name].append(measure(command + option, top / name).seconds)
            rows[case] = [f"{statistics.median(seconds):.1f} s" for seconds in times.values()]
        caches = {name: top / f"{name}-cache" for name in commands}
        rows["download"] = [f"{megabytes(cache / 'downloads'):,} MB" for cache in caches.values()]
        rows["disk"] = [
            f"{megabytes(caches[name], top / name / '.manycell'):,} MB" for name in caches
        ]
        print("| | 0.1.0 | now |\n|---|--:|--:|")
        for case, figures in rows.items():
            print(f"| {case} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
