"""Time the same four cells and 40 tests in manycell, in nox with uv, and in tox-uv.

python benchmarks/peers.py [ROUNDS]

The "floor" is the least that any tool could take: bare cmake and pytest, two at a time, in
virtualenvs that are already there.
"""

import shutil
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import (
    CMAKE_LISTS,
    parse_repetitions,
    print_table_header,
    print_table_row,
    time_command,
    write_files,
)

SLOW_SECONDS = 10
ROUNDS_OF_A_SLOW_COMMAND = 2
"""A command that takes `SLOW_SECONDS` or more is measured only this often."""

LEVELS = ("O0", "O1", "O2", "O3")
PROJECT_FILES = {
    "CMakeLists.txt": CMAKE_LISTS,
    "demo.c": "int square(int x) { return x * x; }\n",
    "tests/test_demo.py": """\
import ctypes, os, pytest
demo = ctypes.CDLL(os.path.join(os.environ["MANYCELL_LIB_DIR"], "libdemo.so"))
@pytest.mark.parametrize("n", range(40))
def test_square(n): assert demo.square(n) == n * n
""",
}

# The files named "many" each declare 10,000 cells.
MANYCELL_FILES = {
    "matrix.yaml": f"matrix: {{opt: [{', '.join(LEVELS)}]}}\nbuild: {{cflags: '-{{opt}}'}}\n",
    "many.yaml": f"matrix: {{a: {list(range(100))}, b: {list(range(100))}}}\n",
}
NOX_FILES = {
    "noxfile.py": f"""\
import os, nox
@nox.session(venv_backend="uv", allow_parallel=True)
@nox.parametrize("opt", {LEVELS})
def cell(session, opt):
    tree = os.path.abspath(f"build/{{opt}}")
    session.install("pytest")
    session.run_install("cmake", "-GNinja", "-B", tree, f"-DCMAKE_C_FLAGS=-{{opt}}", external=True)
    session.run("cmake", "--build", tree, external=True)
    session.run("pytest", "tests", f"--junitxml={{tree}}.xml", env={{"MANYCELL_LIB_DIR": tree}})
""",
    "many.py": """\
import nox
@nox.session
@nox.parametrize("a", range(100))
@nox.parametrize("b", range(100))
def cell(session, a, b): ...
""",
}
TOX_FILES = {
    "tox.ini": f"""\
[tox]
env_list = {",".join(LEVELS)}
no_package = true
[testenv]
deps = pytest
allowlist_externals = cmake
set_env = MANYCELL_LIB_DIR = {{tox_root}}/build/{{env_name}}
commands =
    cmake -GNinja -B build/{{env_name}} -DCMAKE_C_FLAGS=-{{env_name}}
    cmake --build build/{{env_name}}
    pytest tests --junitxml=build/{{env_name}}.xml
""",
    "many.ini": "[tox]\nenv_list = a{0-99}-b{0-99}\nno_package = true\n",
}

# The floor borrows tox's virtualenvs. xargs replaces each @ by an optimisation level.
FOR_EACH_LEVEL = f"printf '%s\\n' {' '.join(LEVELS)} | xargs -P2 -I@ sh -c"
CONFIGURE = "cmake -GNinja -B build/@ -DCMAKE_C_FLAGS=-@"
BUILD_AND_TEST = (
    "cmake --build build/@ && MANYCELL_LIB_DIR=$PWD/build/@ ../tox/.tox/@/bin/pytest tests"
)
FLOOR_FILES = {
    "new.sh": f"{FOR_EACH_LEVEL} '{CONFIGURE} && {BUILD_AND_TEST}'\n",
    "rerun.sh": f"{FOR_EACH_LEVEL} '{BUILD_AND_TEST}'\n",
}
FILES_BY_TOOL = {
    "manycell": MANYCELL_FILES,
    "nox": NOX_FILES,
    "tox": TOX_FILES,
    "floor": FLOOR_FILES,
}


class Case(NamedTuple):
    """One row of the table."""

    title: str
    commands: dict[str, str]
    """The command of each tool that takes part."""
    deleted_folders: tuple[str, ...] = ()
    """The folders of the project that are deleted before each round."""


PEER_RERUN_COMMANDS = {"nox": "nox -R -j 2", "tox": "tox p -p 2"}
CASES = [
    Case(
        title="new environments and builds",
        commands={
            "manycell": "manycell run -j 2",
            "nox": "nox -j 2",
            "tox": "tox p -p 2",
            "floor": "sh new.sh",
        },
        deleted_folders=(".manycell", ".nox", ".tox", "build"),
    ),
    Case(
        title="the same through `--recreate`",
        commands={"manycell": "manycell run -j 2 --recreate", "nox": "nox -j 2"},
        deleted_folders=("build",),
    ),
    Case(
        title="rerun",
        commands={"manycell": "manycell run -j 2", **PEER_RERUN_COMMANDS, "floor": "sh rerun.sh"},
    ),
    Case(
        title="`--changed`, nothing changed",
        commands={"manycell": "manycell run -j 2 --changed", **PEER_RERUN_COMMANDS},
    ),
    Case(
        title="listing 10,000 cells",
        commands={
            "manycell": "manycell list -c many.yaml",
            "nox": "nox -l -f many.py",
            "tox": "tox l -c many.ini --no-desc",
        },
    ),
]


def main() -> None:
    """Give each tool its own copy of the project, and print a row of times for each case."""
    round_count = parse_repetitions(__doc__, name="ROUNDS", default=7)
    with tempfile.TemporaryDirectory() as temporary_folder:
        root = Path(temporary_folder)
        for tool, files in FILES_BY_TOOL.items():
            write_files(root / tool, PROJECT_FILES | files)

        print_table_header(["case"], [*FILES_BY_TOOL, "against the faster", "against the floor"])
        for case in CASES:
            medians = measure_case(case, root, round_count)
            print_table_row(case.title, *format_times(medians), *format_ratios(medians))


def measure_case(case: Case, root: Path, round_count: int) -> dict[str, float]:
    """Let the tools take turns at a case, and return the median seconds of each."""
    # tox must come before the floor in the first round, because it makes the floor's virtualenvs.
    tools = sorted(case.commands, reverse=True)
    # The first round fills the download caches, and does not count.
    for tool in tools:
        time_tool(case, tool, root)

    times: dict[str, list[float]] = {tool: [] for tool in tools}
    for round_index in range(round_count):
        # The order alternates, so that a drift in the machine's speed favours no tool.
        tools.reverse()
        for tool in tools:
            if round_index < ROUNDS_OF_A_SLOW_COMMAND or times[tool][-1] < SLOW_SECONDS:
                times[tool].append(time_tool(case, tool, root))
    return {tool: statistics.median(seconds) for tool, seconds in times.items()}


def time_tool(case: Case, tool: str, root: Path) -> float:
    """Delete the folders that a case starts without, and return the seconds of a tool's command."""
    project = root / tool
    for name in case.deleted_folders:
        shutil.rmtree(project / name, ignore_errors=True)
    return time_command(case.commands[tool], project)


def format_times(medians: dict[str, float]) -> list[str]:
    """Return a column for each tool, which is empty if the tool has not taken part."""
    return [f"{medians[tool]:.2f} s" if tool in medians else "" for tool in FILES_BY_TOOL]


def format_ratios(medians: dict[str, float]) -> list[str]:
    """Return manycell's time over that of the faster peer, and over that of the floor."""
    faster_peer_seconds = min(medians[tool] for tool in ("nox", "tox") if tool in medians)
    against_peer = f"{medians['manycell'] / faster_peer_seconds:.2f}×"
    against_floor = ""
    if "floor" in medians:
        against_floor = f"{medians['manycell'] / medians['floor']:.2f}×"
    return [against_peer, against_floor]


if __name__ == "__main__":
    main()
