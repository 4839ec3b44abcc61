"""Run `manycell explain` on each bug of real_bugs.yaml, and print a table and the score.

python benchmarks/real_bugs.py FOLDER [--only NAME]... [--verify]

The releases are downloaded into FOLDER, where each bug becomes a project of its own. `--verify`
explains nothing. It checks that each test fails as listed, and passes with the fixed release.
"""

import argparse
import json
import lzma
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any, Literal

import msgspec
import yaml
from common import MANYCELL_COMMAND, print_table_row
from debian.deb822 import Deb822
from planted import Axes, find_first_failed_test_id, judge_location, run_and_explain

from manycell.host import apt_sources, machine
from manycell.model.results import CellResult
from manycell.provision import uv, web
from manycell.report.folder import ReportFolder
from manycell.system import archives
from manycell.system.process import Launcher

BUGS_FILE = Path(__file__).with_suffix(".yaml")
DEBIAN_RELEASE = "bookworm"
DEFAULT_AXES: Axes = {"os": "linux"}


class Bug(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of real_bugs.yaml."""

    registry: Literal["pypi", "debian"]
    package: str
    buggy: str
    """The version that has the bug. In Debian, that is the version of the upstream tarball."""
    fixed: str
    """The version that has the fix."""
    kind: str
    note: str
    fails: Axes
    """The axes of the cell that shows the bug."""
    passes: Axes
    """The axes of a cell that does not show it."""
    settings: dict[str, Any]
    """The matrix file without its cells. Its only suite runs only the test of the bug."""
    right_lines: list[str]
    """Each `file:line` of the buggy release that counts as a right answer."""
    patch: str = ""
    """The name of Debian's patch that turns the upstream tarball into the fixed release."""
    copied_tests: list[str] = []
    """The test files that are taken from the fixed release."""
    appended: dict[str, str] = {}
    """The text to add to the end of each of these files, which are created if they are missing."""


def main() -> None:
    """Print a row for each bug, and then the score."""
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", action="append", metavar="NAME")
    parser.add_argument("--verify", action="store_true")
    options = parser.parse_args()

    bugs = msgspec.convert(yaml.safe_load(BUGS_FILE.read_text()), dict[str, Bug])
    names = options.only or list(bugs)
    for name in names:
        if name not in bugs:
            parser.error(f"{BUGS_FILE.name} has no bug {name}")

    folder = options.folder.absolute()
    try_bug = verify_bug if options.verify else explain_bug
    verdict_counts: Counter[str] = Counter()
    for name in names:
        verdict = try_bug(name, bugs[name], folder)
        verdict_counts[verdict] += 1

    score = ", ".join(f"{count} {verdict}" for verdict, count in verdict_counts.items())
    print(f"Of {verdict_counts.total()}: {score}")
    if verdict_counts["unverified"]:
        sys.exit(1)


def explain_bug(name: str, bug: Bug, folder: Path) -> str:
    """Have a bug explained, print its row, and return the verdict on the explanation."""
    project = folder / name
    write_project(bug, project, is_fixed=False)
    explanation = run_and_explain(project)
    verdicts = [judge_location(line, explanation.location) for line in bug.right_lines]
    verdict = "right" if "right" in verdicts else verdicts[0]
    print_table_row(
        name,
        bug.kind,
        verdict,
        f"{explanation.seconds:.0f} s",
        ", ".join(bug.right_lines),
        explanation.location,
        explanation.message,
    )
    return verdict


def verify_bug(name: str, bug: Bug, folder: Path) -> str:
    """Run a bug's test with both releases, print its row, and return whether it is as listed."""
    start_time = time.monotonic()
    problem = find_discrepancy(name, bug, folder)
    seconds = time.monotonic() - start_time
    verdict = "unverified" if problem else "verified"
    print_table_row(name, bug.kind, verdict, f"{seconds:.0f} s", problem)
    return verdict


def find_discrepancy(name: str, bug: Bug, folder: Path) -> str:
    """Return the first way in which a bug's test does not behave as listed, or "" if it does."""
    buggy_project = folder / name
    write_project(bug, buggy_project, is_fixed=False)
    failing_result, passing_result = run_cells(buggy_project)
    if find_first_failed_test_id(failing_result) is None:
        return f"no test fails with {bug.buggy}: {describe_result(failing_result)}"
    if passing_result.status != "passed":
        return f"with {bug.buggy}, {describe_result(passing_result)}"

    fixed_project = folder / f"{name}-fixed"
    write_project(bug, fixed_project, is_fixed=True)
    (fixed_result,) = run_cells(fixed_project)
    if fixed_result.status != "passed":
        return f"with {bug.fixed}, {describe_result(fixed_result)}"
    return ""


def run_cells(project: Path) -> list[CellResult]:
    """Run a project's cells and return their results. The output goes to a log next to it."""
    with project.with_suffix(".run.log").open("w") as log:
        subprocess.run([*MANYCELL_COMMAND, "run"], cwd=project, stdout=log, stderr=log)
    return list(ReportFolder(project / "reports").load().cells)


def describe_result(cell_result: CellResult) -> str:
    """Return a cell's id, status and reason."""
    return f"{cell_result.id} is {cell_result.status} ({cell_result.reason})"


def write_project(bug: Bug, project: Path, *, is_fixed: bool) -> None:
    """Write a release with the bug's test and matrix file. A fixed one has only the failing cell."""
    downloads = project.parent / "downloads"
    downloads.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(project, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=downloads) as scratch_name:
        fixed_release = unpack_fixed_release(bug, downloads, Path(scratch_name, "fixed"))
        if is_fixed:
            fixed_release.rename(project)
        else:
            buggy_release = unpack_buggy_release(bug, downloads, Path(scratch_name, "buggy"))
            buggy_release.rename(project)
            for test_file in bug.copied_tests:
                shutil.copyfile(fixed_release / test_file, project / test_file)

    for file_name, text in bug.appended.items():
        with (project / file_name).open("a") as file:
            file.write(text)

    cells = [DEFAULT_AXES | bug.fails]
    if not is_fixed:
        cells.append(DEFAULT_AXES | bug.passes)
    matrix = {"matrix": {"include": cells}, **bug.settings}
    (project / "matrix.yaml").write_text(json.dumps(matrix, indent=2))


def unpack_buggy_release(bug: Bug, downloads: Path, destination: Path) -> Path:
    """Unpack the release that has a bug, and return its top folder."""
    if bug.registry == "pypi":
        url = find_sdist_url(bug.package, bug.buggy, downloads)
    else:
        url = find_debian_url(bug.package, f"_{bug.buggy}.orig.tar.", downloads)
    return unpack_archive(download_once(url, downloads), destination)


def unpack_fixed_release(bug: Bug, downloads: Path, destination: Path) -> Path:
    """Unpack the release that has a bug's fix, and return its top folder."""
    if bug.registry == "pypi":
        url = find_sdist_url(bug.package, bug.fixed, downloads)
        return unpack_archive(download_once(url, downloads), destination)

    release = unpack_buggy_release(bug, downloads, destination / "upstream")
    # The revision is left open, because a mirror drops a revision when a point release replaces it.
    url = find_debian_url(bug.package, ".debian.tar.", downloads)
    packaging = unpack_archive(download_once(url, downloads), destination / "packaging")
    patch_file = packaging / "patches" / bug.patch
    command = ["patch", "--strip=1", "--batch", "--silent", f"--input={patch_file}"]
    subprocess.run(command, cwd=release, check=True)
    return release


def find_sdist_url(package: str, version: str, downloads: Path) -> str:
    """Return the URL of a source release on PyPI."""
    requirements_file = downloads / "wanted.in"
    requirements_file.write_text(f"{package}=={version}")
    lock_file = downloads / "pylock.toml"
    arguments = ["pip", "compile", "--no-deps", "--upgrade"]
    arguments += [str(requirements_file), "-o", str(lock_file)]
    uv.run_uv(f"looking up {package}", arguments, Launcher(), machine.get_cache_folder())
    locked_package = tomllib.loads(lock_file.read_text())["packages"][0]
    return str(locked_package["sdist"]["url"])


def find_debian_url(package: str, name_part: str, downloads: Path) -> str:
    """Return the URL of the file of a Debian source package that has `name_part` in its name."""
    preferred_sources = next(apt_sources.list_source_choices(DEBIAN_RELEASE))
    mirror = preferred_sources[0].mirror
    index_file = download_once(f"{mirror}/dists/{DEBIAN_RELEASE}/main/source/Sources.xz", downloads)
    index = lzma.decompress(index_file.read_bytes()).decode()

    # Parsing the whole index would take many seconds.
    stanza_pattern = rf"^Package: {re.escape(package)}\n(?:.+\n)+"
    for stanza_text in re.findall(stanza_pattern, index, re.MULTILINE):
        stanza = Deb822(stanza_text)
        for word in stanza["Files"].split():
            if name_part in word and not word.endswith(".asc"):
                return f"{mirror}/{stanza['Directory']}/{word}"
    raise LookupError(f"{package} has no file *{name_part}* in Debian's {DEBIAN_RELEASE}")


def download_once(url: str, downloads: Path) -> Path:
    """Return the file at a URL, which is downloaded unless an earlier call has done that."""
    file = downloads / url.rpartition("/")[2]
    if not file.exists():
        partial_file = downloads / "partial"
        web.download_file(url, partial_file, Launcher(), progress=lambda size: None)
        partial_file.rename(file)
    return file


def unpack_archive(file: Path, destination: Path) -> Path:
    """Unpack a tarball into a new folder, and return the tarball's top folder."""
    destination.mkdir(parents=True)
    with tarfile.open(file) as archive:
        archives.extract_safely(archive, destination)
    (top_folder,) = destination.iterdir()
    return top_folder


if __name__ == "__main__":
    main()
