"""Measure what the cells' copies cost, for a project with many files and one with large data.

python benchmarks/copies.py [MANYCELL]...

Name the programs to compare; by default it is this environment's.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import (
    commit_all_files,
    measure_disk_bytes,
    print_table_header,
    print_table_row,
    time_command,
    write_files,
)

PROJECT_FILES = {
    "t.c": "int main(void) { return 0; }\n",
    "matrix.yaml": "matrix: {n: [1, 2, 3, 4]}\nsuites: {a: {command: t}}\n",
}
CMAKE_LISTS = "cmake_minimum_required(VERSION 3.21)\nproject(t C)\nadd_executable(t t.c)\n"
FILES_BY_BUILD_SYSTEM = {
    "CMake": {"CMakeLists.txt": CMAKE_LISTS},
    "make": {"Makefile": "t: t.c\n"},
}
SMALL_FILE_COUNT = 20_000
LARGE_FILE_COUNT = 4
LARGE_FILE_MEGABYTES = 500
RERUN_COUNT = 5


def main() -> None:
    """Write the projects, and print a row for each project and program."""
    programs = sys.argv[1:] or ["manycell"]
    print_table_header(["project", "program"], ["first run", "rerun", "`.manycell/`"])
    with tempfile.TemporaryDirectory() as temporary_folder:
        projects = write_projects(Path(temporary_folder))
        for title, project in projects.items():
            for program in programs:
                print_table_row(title, program, *measure_costs(program, project))


def write_projects(root: Path) -> dict[str, Path]:
    """Write the projects below a folder, and return their folders by their titles."""
    projects = {}
    for build_system, build_files in FILES_BY_BUILD_SYSTEM.items():
        project = root / build_system
        write_files(project, PROJECT_FILES | build_files)
        add_small_files(project)
        commit_all_files(project)
        projects[f"{SMALL_FILE_COUNT:,} files in git, {build_system}"] = project

    project = root / "data"
    write_files(project, PROJECT_FILES | FILES_BY_BUILD_SYSTEM["make"])
    add_large_files(project)
    projects["2 GB of data, make"] = project
    return projects


def add_small_files(project: Path) -> None:
    """Write many files of about a kilobyte, a hundred in each folder."""
    for number in range(SMALL_FILE_COUNT):
        write_files(project, {f"cases/{number // 100}/{number}.txt": f"{number}\n" * 200})


def add_large_files(project: Path) -> None:
    """Write a few large files of random bytes."""
    for number in range(LARGE_FILE_COUNT):
        megabyte = os.urandom(1_000_000)
        (project / f"{number}.bin").write_bytes(megabyte * LARGE_FILE_MEGABYTES)


def measure_costs(program: str, project: Path) -> list[str]:
    """Return the columns for a first run's time, a rerun's time and the work folder's size."""
    subprocess.run([program, "clean"], cwd=project, check=True, stdout=subprocess.DEVNULL)
    first_seconds = time_command(f"{program} run", project)
    rerun_times = [time_command(f"{program} run", project) for _ in range(RERUN_COUNT)]
    rerun_seconds = statistics.median(rerun_times)
    megabytes = measure_disk_bytes(project / ".manycell") / 1e6
    return [f"{first_seconds:.1f} s", f"{rerun_seconds:.2f} s", f"{megabytes:,.0f} MB"]


if __name__ == "__main__":
    main()
