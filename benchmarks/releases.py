"""Run source releases from PyPI through manycell, unchanged, and print a table of the results.

python benchmarks/releases.py FOLDER [PACKAGE...]
"""

import json
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

from manycell.host import machine
from manycell.provision import uv, web
from manycell.system.process import Launcher

MATRIX = """\
matrix:
  bits: [64, 32]
  include: [{arch: s390x}, {os: windows}]
"""
# Each release, and the lines that its matrix.yaml has beyond MATRIX.
RELEASES = {
    "markupsafe": "",
    "simplejson": "suites: {tests: simplejson/tests}",
    "bitarray": "suites: {tests: [bitarray/test_bitarray.py, bitarray/test_util.py]}",
    "cytoolz": "suites: {tests: cytoolz/tests}",
    "kiwisolver": "suites: {tests: py/tests}",
    "bottleneck==1.5.0": "suites: {tests: bottleneck/tests}\n"
    "overrides: [{when: {arch: s390x}, suites: {tests: {args: -k 'list_input or scalar_input'}}}]",
    "bottleneck": "suites: {tests: bottleneck/tests}",
}


def fetch(requirement: str, folder: Path) -> Path:
    launcher, listing = Launcher(), folder / "pylock.toml"
    (wanted := folder / "wanted.in").write_text(requirement)
    arguments = ["pip", "compile", "--no-deps", "--upgrade", str(wanted), "-o", str(listing)]
    uv.run("looking it up", arguments, launcher, cache=machine.cache_folder())
    url = tomllib.loads(listing.read_text())["packages"][0]["sdist"]["url"]
    web.download(url, folder / "release.tar.gz", launcher, lambda size: None)
    with tarfile.open(folder / "release.tar.gz") as archive:
        project = folder / archive.getnames()[0].partition("/")[0]
        if not project.exists():
            archive.extractall(folder, filter="data")
    return project


def describe(cell: dict) -> str:
    passed = sum(test["outcome"] == "passed" for test in cell["tests"])
    return (
        f"{passed:,} passed"
        if cell["status"] == "passed"
        else f"{passed:,} passed, {cell['reason']}"
    )


def main() -> None:
    (folder := Path(sys.argv[1]).absolute()).mkdir(parents=True, exist_ok=True)
    for requirement, settings in RELEASES.items():
        if requirement.partition("=")[0] in (sys.argv[2:] or [requirement.partition("=")[0]]):
            project = fetch(requirement, folder)
            (project / "matrix.yaml").write_text(f"{MATRIX}{settings}\n")
            with (folder / f"{project.name}.log").open("w") as log:
                subprocess.run([sys.executable, "-Pm", "manycell", "run"], cwd=project, stdout=log)
            cells = json.loads((project / "reports/results.json").read_bytes())["cells"]
            print(f"| {project.name} | {' | '.join(map(describe, cells))} |", flush=True)


if __name__ == "__main__":
    main()
