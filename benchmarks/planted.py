"""Plant each bug of planted.yaml, run `manycell explain` on it, and print a table and the score.

python benchmarks/planted.py FOLDER [--only NAME]...

FOLDER is that of releases.py: the bugs in other people's projects go into copies of its releases.
"""

import argparse
import json
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path
from textwrap import indent

import yaml
from releases import MANYCELL, choose

HEADERS = "".join(f"#include <{name}.h>\n" for name in ("assert", "stdint", "stdlib", "string"))
MODULE = """
static PyMethodDef methods[] = {{"parse", parse, METH_VARARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "lib", 0, -1, methods};
PyMODINIT_FUNC PyInit_lib(void) { return PyModule_Create(&module); }
"""
# By build system: the kind of its suite, and its files. C stands for the sources' ending.
SYSTEMS = {
    "cmake": ("ctest", {"CMakeLists.txt": """cmake_minimum_required(VERSION 3.21)
project(planted)
add_library(lib SHARED src/lib.C)
if(EXISTS ${CMAKE_SOURCE_DIR}/check.C)
  enable_testing()
  add_executable(check check.C)
  target_link_libraries(check lib)
  add_test(NAME check COMMAND check)
endif()
"""}),
    "meson": ("meson", {"meson.build": """project('planted', 'c')
test('check', executable('check', 'check.C', link_with: static_library('lib', 'src/lib.C')))
"""}),
    "make": ("make", {"Makefile": """CFLAGS = -O2
t: check.C src/lib.C
\t$(CC) $(CFLAGS) -o $@ $^
check: t
\t./t
"""}),
    "autotools": ("make", {
        "configure.ac": """AC_INIT([planted], [1])
AM_INIT_AUTOMAKE([foreign subdir-objects])
AC_PROG_CC
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
""",
        "Makefile.am": "bin_PROGRAMS = t\nt_SOURCES = check.C src/lib.C\nTESTS = t\n",
    }),
    "python": ("pytest", {"setup.py": """from setuptools import Extension, setup
setup(name="lib", version="1", packages=[], ext_modules=[Extension("lib", ["src/lib.C"])])
"""}),
}  # fmt: skip


def cells_of(bug: dict) -> dict:
    cells = [{"os": "linux"} | bug.get(key, {}) for key in ("fails", "passes")]
    return {"include": cells[: 1 + (cells[0] != cells[1])]}


def write_small(bug: dict, project: Path) -> str:
    system = bug.get("system", "cmake")
    ending = f".{bug.get('language', 'c')}"
    kind, files = SYSTEMS[system]
    is_package = system == "python"
    code = "#include <Python.h>\n" * is_package + HEADERS + bug["code"] + MODULE * is_package
    files = {name: text.replace(".C", ending) for name, text in files.items()}
    files[f"src/lib{ending}"] = code.replace(" /* BUG */", "")
    if "check" in bug:
        files[f"check{ending}"] = f"{HEADERS}int main(void) {{\n{indent(bug['check'], '    ')}}}\n"
    else:
        loading = "import lib" if is_package else "lib = cell.load('lib')"
        body = indent(f"{loading}\n{bug['pytest']}", "    ")
        files["test_lib.py"] = f"import struct\nfrom ctypes import *\ndef test_lib(cell):\n{body}"
    suites = {"tests": {"kind": kind if "check" in bug else "pytest"}}
    files["matrix.yaml"] = json.dumps({"matrix": cells_of(bug), "suites": suites})
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    line = code.partition("/* BUG */")[0].count("\n") + 1
    return f"src/lib{ending}:{line}"


def write_real(bug: dict, project: Path, corpus: Path) -> str:
    for fresh in (0, 1, 2):
        choose(corpus, fresh)
    ignored = shutil.ignore_patterns(".manycell", "reports", "matrix.yaml")
    shutil.copytree(corpus / bug["project"], project, ignore=ignored, symlinks=True)
    before, found, after = (project / bug["file"]).read_text().partition(bug["old"])
    assert found, f"{bug['project']} has changed"
    (project / bug["file"]).write_text(before + bug["new"] + after)
    subprocess.run([*MANYCELL, "init"], cwd=project, capture_output=True, check=True)
    matrix = yaml.safe_load((project / "matrix.yaml").read_text()) | {"matrix": cells_of(bug)}
    matrix["build"] |= bug.get("build", {})
    (project / "matrix.yaml").write_text(json.dumps(matrix))
    line = before.count("\n") + 1
    return f"{bug['file']}:{line}"


def judge(planted: str, found: str) -> str:
    if not found:
        return "none"
    (file, line) = planted.split(":")
    (other_file, other_line) = found.split(":")
    return "right" if file == other_file and abs(int(line) - int(other_line)) <= 1 else "wrong"


def try_out(project: Path) -> tuple[dict, float]:
    """The finding on the first test that fails, and the seconds that it took."""
    subprocess.run([*MANYCELL, "run"], cwd=project, capture_output=True, check=False)
    cell, *others = json.loads((project / "reports/results.json").read_bytes())["cells"]
    bad = [test for test in cell["tests"] if test["outcome"] in ("failed", "crashed", "timeout")]
    if not bad or any(other["status"] != "passed" for other in others):
        reasons = [each["reason"] for each in (cell, *others)]
        return {"location": "", "message": f"it does not fail as planned: {reasons}"}, 0
    started = time.monotonic()
    command = [*MANYCELL, "explain", cell["id"], "--json"]
    with project.with_suffix(".log").open("w") as log:
        command += ["--test", bad[0]["id"]]
        done = subprocess.run(command, cwd=project, stdout=subprocess.PIPE, stderr=log, check=False)
    return json.loads(done.stdout)[0], time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", action="append")
    parser.add_argument("--bugs", type=Path, default=Path(__file__).with_suffix(".yaml"))
    options = parser.parse_args()
    score = Counter[str]()
    (folder := options.folder.absolute()).mkdir(parents=True, exist_ok=True)
    for name, bug in yaml.safe_load(options.bugs.read_text()).items():
        if options.only and name not in options.only:
            continue
        shutil.rmtree(project := folder / "planted" / name, ignore_errors=True)
        planted = (
            write_real(bug, project, folder) if "project" in bug else write_small(bug, project)
        )
        finding, seconds = try_out(project)
        score[verdict := judge(planted, finding["location"])] += 1
        columns = name, bug["kind"], verdict, f"{seconds:.0f} s", planted, finding["location"]
        print(f"| {' | '.join(columns)} | {finding['message']} |", flush=True)
    print(f"Of {score.total()}: " + ", ".join(f"{number} {word}" for word, number in score.items()))


if __name__ == "__main__":
    main()
