"""What the benchmarks share: small projects on disk, and a stopwatch."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

TOOLS = Path(sys.executable).parent
CMAKE = "cmake_minimum_required(VERSION 3.21)\nproject(demo C)\nadd_library(demo SHARED demo.c)\n"


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The most memory that any one process held."""


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def environment() -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return env | {"PATH": f"{TOOLS}{os.pathsep}{env['PATH']}", "UV_SYSTEM_CERTS": "1"}


def measure(command: str, folder: Path) -> Cost:
    started = time.perf_counter()
    with (folder.parent / "last.log").open("w+") as log:
        process = subprocess.Popen(
            command.split(), cwd=folder, env=environment(), stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"`{command}` failed:\n{log.read()[-3000:]}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1000)
