"""What the benchmark scripts share: writing small projects, timing commands and printing tables."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

SCRIPTS_FOLDER = Path(sys.executable).parent
"""The folder of this virtualenv's programs, among which are manycell, nox and tox."""
MANYCELL_COMMAND = (sys.executable, "-Pm", "manycell")
"""The words that start manycell. `-P` keeps a project's own modules from being imported by it."""
CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.21)
project(demo C)
add_library(demo SHARED demo.c)
"""
_SHOWN_LOG_CHARACTERS = 3000


def parse_repetitions(description: str, *, name: str, default: int) -> int:
    """Return the number that is the only, optional argument of a script."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("repetitions", metavar=name, type=int, nargs="?", default=default)
    return int(parser.parse_args().repetitions)


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    """Write each text into the file of its name below a folder."""
    for name, text in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


def commit_all_files(project: Path) -> None:
    """Make a folder a git repository, with all its files in one commit."""
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    # After a large commit, git would pack its files in the background while the benchmark runs.
    git = ["git", *identity, "-c", "gc.auto=0"]
    subprocess.run([*git, "init", "--quiet"], cwd=project, check=True)
    subprocess.run([*git, "add", "--all"], cwd=project, check=True)
    subprocess.run([*git, "commit", "--quiet", "-m", "a state"], cwd=project, check=True)


def build_environment() -> dict[str, str]:
    """Return the variables for a measured command, in which this virtualenv comes first on PATH."""
    env = dict(os.environ)
    # Without cached bytecode, each start of Python would compile its modules again.
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    env["PATH"] = f"{SCRIPTS_FOLDER}{os.pathsep}{env['PATH']}"
    env["UV_SYSTEM_CERTS"] = "1"
    return env


def time_command(command: str, folder: Path) -> float:
    """Run a command in a folder, and return its seconds. If it fails, exit with its output."""
    start_time = time.perf_counter()
    log_file = folder.parent / "last.log"
    with log_file.open("w") as log:
        process = subprocess.run(
            command.split(), cwd=folder, env=build_environment(), stdout=log, stderr=log
        )
    seconds = time.perf_counter() - start_time

    if process.returncode != 0:
        log_end = log_file.read_text()[-_SHOWN_LOG_CHARACTERS:]
        sys.exit(f"`{command}` failed:\n{log_end}")
    return seconds


def measure_disk_bytes(*folders: Path) -> int:
    """Return the space that folders take together. A file with several hard links counts once."""
    output = subprocess.check_output(["du", "-csB1", *folders], text=True)
    # Example of the last line: 4096 total
    last_line = output.splitlines()[-1]
    return int(last_line.split()[0])


def print_table_header(text_columns: Sequence[str], number_columns: Sequence[str]) -> None:
    """Print the head of a Markdown table, in which the columns of numbers are aligned right."""
    print_table_row(*text_columns, *number_columns)
    alignments = ["---"] * len(text_columns) + ["--:"] * len(number_columns)
    print(f"|{'|'.join(alignments)}|")


def print_table_row(*columns: object) -> None:
    """Print a row of a Markdown table at once, since the next one may take minutes."""
    text = " | ".join(str(column) for column in columns)
    print(f"| {text} |", flush=True)
