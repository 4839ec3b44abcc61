"""Runs NVIDIA's CUDA samples, unchanged, in an emulated cell, and prints how each ends.

    nox -s bench -- cuda_samples FOLDER [COUNT] [--skip N] [--sanitizer NAME]

The samples come from Debian 13's contrib, and are unpacked into FOLDER. The rule takes each that has
a .cu file, and that neither links a library nor includes one's header, in the order of the SHA-256
of their names. Each checks its own result, and is built by its own Makefile.
"""

import argparse
import hashlib
import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from common import MANYCELL_COMMAND, build_environment, print_table_header, print_table_row

from manycell.host import apt_sources
from manycell.provision import web
from manycell.system import archives
from manycell.system.process import Launcher

_RELEASE = "trixie"
_ARCHIVE = "pool/contrib/n/nvidia-cuda-samples/nvidia-cuda-samples_12.4.1~dfsg.orig.tar.xz"
# A Makefile names a library with -l, or includes a script that looks for one, or calls mpicxx.
_NEEDS_LIBRARY = re.compile(r"(?m)^\s*(LIBRARIES \+=.* -l(?!pthread|rt\b)|include \S*find|MPICXX)")
# These need a library too, which their Makefiles do not show.
_INCLUDES_LIBRARY = re.compile(rb"(?i)#include <(cuda_d3d|d3d|boost/)")
_OWN_TARGETS = re.compile(r"(?m)^SMS \?= (.*)")
_OLDEST_TARGET = 75
_MATRIX = """\
root: ../../..
matrix: {{cuda: 12.9, gpu: emulated, sanitizer: {sanitizer}}}
native_deps: {{conda: [cuda-profiler-api]}}
build: {{system: command, command: [make, SMS={target}]}}
suites: {{sample: {{kind: command, command: [./{name}], timeout: {timeout}}}}}
"""
_TIMEOUT = 300
# What a sample prints about a wrong result, even if it then exits with 0.
_COMPLAINT = re.compile(r"(?i)\bfail(ed|ure)?\b|mismatch|incorrect")


def main() -> None:
    """Run the samples that the command line asks for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("count", type=int, nargs="?", default=20)
    parser.add_argument("--skip", type=int, default=0, help="pass over the first samples")
    parser.add_argument("--sanitizer", default="none")
    arguments = parser.parse_args()
    top = _fetch_samples(arguments.folder.absolute())
    samples = _choose_samples(top)[arguments.skip :][: arguments.count]

    print_table_header(["sample", "result", "why"], ["seconds"])
    right_count = 0
    for sample in samples:
        project = arguments.folder.absolute() / "projects" / sample.name
        result, reason, seconds = _run_sample(sample, top, project, arguments.sanitizer)
        right_count += result == "right"
        print_table_row(sample.name, result, reason.partition("\n")[0][:300], f"{seconds:.0f}")
    print(f"\n{right_count} of {len(samples)} are right.")


def _fetch_samples(folder: Path) -> Path:
    """Return the top folder of the samples, and download them first if need be."""
    unpacked = folder / "unpacked"
    if not unpacked.exists():
        folder.mkdir(parents=True, exist_ok=True)
        mirror = next(apt_sources.list_source_choices(_RELEASE))[0].mirror
        file = folder / "samples.tar.xz"
        web.download_file(f"{mirror}/{_ARCHIVE}", file, Launcher(), progress=lambda size: None)
        with tarfile.open(file) as archive:
            archives.extract_safely(archive, unpacked)
    return next(unpacked.glob("*/Samples")).parent


def _choose_samples(top: Path) -> list[Path]:
    samples = [
        makefile.parent
        for makefile in top.glob("Samples/*/*/Makefile")
        if any(makefile.parent.glob("*.cu")) and not _needs_library(makefile)
    ]
    return sorted(samples, key=lambda sample: hashlib.sha256(sample.name.encode()).digest())


def _needs_library(makefile: Path) -> bool:
    sources = [file for file in makefile.parent.iterdir() if file.suffix in (".h", ".cpp", ".cu")]
    has_include = any(_INCLUDES_LIBRARY.search(source.read_bytes()) for source in sources)
    return has_include or bool(_NEEDS_LIBRARY.search(makefile.read_text()))


def _run_sample(sample: Path, top: Path, project: Path, sanitizer: str) -> tuple[str, str, float]:
    """Return how a sample has ended, the reason, and the seconds of its suite."""
    folder = project / sample.relative_to(top)
    shutil.copytree(sample, folder, dirs_exist_ok=True)
    shutil.copytree(top / "Common", project / "Common", dirs_exist_ok=True)
    # Some of a Makefile's own targets are too old for the toolkit.
    targets = " ".join(_OWN_TARGETS.findall((sample / "Makefile").read_text())).split()
    target = min(
        (int(number) for number in targets if int(number) >= _OLDEST_TARGET), default=_OLDEST_TARGET
    )
    matrix = _MATRIX.format(name=sample.name, sanitizer=sanitizer, target=target, timeout=_TIMEOUT)
    (folder / "matrix.yaml").write_text(matrix)
    subprocess.run(
        [*MANYCELL_COMMAND, "run"], cwd=folder, env=build_environment(), capture_output=True
    )

    [cell] = json.loads((folder / "reports/results.json").read_text())["cells"]
    seconds = sum(stage["seconds"] for stage in cell["stages"] if stage["name"] == "test:sample")
    if not cell["tests"]:
        return f"not built ({cell['status']})", cell["reason"], seconds
    test = cell["tests"][0]
    if test["outcome"] != "passed":
        return test["outcome"], test["message"], seconds
    complaint = _COMPLAINT.search(test.get("output", ""))
    if complaint:
        return "passed, but complains", test["output"][complaint.start() :], seconds
    return "right" if cell["status"] == "passed" else cell["status"], cell["reason"] or "", seconds


if __name__ == "__main__":
    main()
