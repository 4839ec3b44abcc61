"""The same four cells and 40 tests in manycell, nox with uv and tox-uv.

python benchmarks/peers.py [ROUNDS]
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from common import CMAKE, measure, write

LEVELS = ("O0", "O1", "O2", "O3")
PROJECT = {
    "CMakeLists.txt": CMAKE,
    "demo.c": "int square(int x) { return x * x; }\n",
    "tests/test_demo.py": """\
import ctypes, os, pytest
demo = ctypes.CDLL(os.path.join(os.environ["MANYCELL_LIB_DIR"], "libdemo.so"))
@pytest.mark.parametrize("n", range(40))
def test_square(n): assert demo.square(n) == n * n
""",
}
SETTINGS = {
    "manycell": {
        "matrix.yaml": f"matrix: {{opt: [{', '.join(LEVELS)}]}}\nbuild: {{cflags: '-{{opt}}'}}\n",
        "many.yaml": f"matrix: {{a: {list(range(100))}, b: {list(range(100))}}}\n",
    },
    "nox": {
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
    },
    "tox": {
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
    },
}
FLOOR = f"""\
printf '%s\\n' {" ".join(LEVELS)} | xargs -P2 -I@ sh -c \\
  '$0 cmake --build build/@ && MANYCELL_LIB_DIR=$PWD/build/@ ../tox/.tox/@/bin/pytest tests'
"""
FLOORS = {
    "rerun.sh": FLOOR.replace("$0 ", ""),
    "new.sh": FLOOR.replace("$0", "cmake -GNinja -B build/@ -DCMAKE_C_FLAGS=-@ &&"),
}
RERUNS = {"nox": "nox -R -j 2", "tox": "tox p -p 2"}
CASES = {
    "new environments and builds": {
        "manycell": "manycell run -j 2",
        "nox": "nox -j 2",
        "tox": "tox p -p 2",
        "floor": "sh new.sh",
    },
    "the same through `--recreate`": {
        "manycell": "manycell run -j 2 --recreate",
        "nox": "nox -j 2",
    },
    "rerun": {"manycell": "manycell run -j 2", **RERUNS, "floor": "sh rerun.sh"},
    "`--changed`, nothing changed": {"manycell": "manycell run -j 2 --changed", **RERUNS},
    "listing 10,000 cells": {
        "manycell": "manycell list -c many.yaml",
        "nox": "nox -l -f many.py",
        "tox": "tox l -c many.ini --no-desc",
    },
}
REMOVED = {
    "new environments and builds": (".manycell", ".nox", ".tox", "build"),
    "the same through `--recreate`": ("build",),
}


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 7
    with tempfile.TemporaryDirectory() as top:
        folders = {
            name: write(Path(top, name), PROJECT | files) for name, files in SETTINGS.items()
        }
        folders["floor"] = write(Path(top, "floor"), PROJECT | FLOORS)
        print(
            "| case | manycell | nox | tox | floor | against the faster | against the floor |\n|---|--:|--:|--:|--:|--:|--:|"
        )
        for case, commands in CASES.items():
            times: dict[str, list[float]] = {name: [] for name in commands}
            # The first round fills the download caches, and does not count.
            for number in range(rounds + 1):
                for name in sorted(commands, reverse=not number % 2):
                    for made in REMOVED.get(case, ()):
                        shutil.rmtree(folders[name] / made, ignore_errors=True)
                    if number < 3 or times[name][-1] < 10:
                        times[name].append(measure(commands[name], folders[name]).seconds)
            medians = {name: statistics.median(seconds[1:]) for name, seconds in times.items()}
            shown = [
                f"{medians[tool]:.2f} s" if tool in medians else "" for tool in (*SETTINGS, "floor")
            ]
            faster = min(medians["nox"], medians.get("tox", medians["nox"]))
            bases = faster, medians.get("floor")
            shown += [f"{medians['manycell'] / base:.2f}×" if base else "" for base in bases]
            print(f"| {case} | {' | '.join(shown)} |", flush=True)


if __name__ == "__main__":
    main()
