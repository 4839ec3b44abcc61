"""`manycell init`: a first matrix file and noxfile, from what the project has."""

import json
from collections.abc import Iterator
from pathlib import Path

from manycell.axes import starter
from manycell.commands.init import native, pytests
from manycell.commands.init.project_files import ProjectFiles
from manycell.commands.invocation import Invocation
from manycell.config.writing import flow
from manycell.host.origin import requirement
from manycell.platforms.platform import OLDER_NUMPY
from manycell.pyenv.metadata import supported_pythons
from manycell.pyenv.sources import VERSIONS
from manycell.toolchains.gcc import NEWEST_VERSION

_NOXFILE = """\
# /// script
# dependencies = ["nox", {requirement}]
# ///
import manycell.sessions

manycell.sessions.register({matrix})
"""


def main(call: Invocation) -> None:
    file = call.config or Path("matrix.yaml")
    say = call.console.say
    root = file.absolute().parent
    root.mkdir(parents=True, exist_ok=True)
    if file.name == "matrix.yaml" and file.with_suffix(".yml").exists():
        file = file.with_suffix(".yml")
    name = "" if file.stem == "matrix" else json.dumps(file.name)
    noxfile = _NOXFILE.format(requirement=json.dumps(requirement()), matrix=name)
    say(_create(file, "".join(f"{line}\n" for line in _lines(ProjectFiles(root))), ""))
    advice = " For the sessions, add: import manycell.sessions; manycell.sessions.register()"
    say(_create(file.with_name("noxfile.py"), noxfile, advice))
    say("Next: `manycell doctor` says what will be downloaded, and `manycell run` runs the cells.")


def _create(file: Path, text: str, advice: str) -> str:
    try:
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
    except FileExistsError:
        return f"Kept {file}, which exists.{advice}"
    return f"Wrote {file}."


def _lines(files: ProjectFiles) -> Iterator[str]:
    found = native.choose(files)
    is_package = found.system == "python"
    tests = pytests.find(files, found.source if is_package else None, has_others=bool(found.suite))
    supported = supported_pythons(files.root / found.source)
    pythons = (
        [version for version in VERSIONS if f"{version}.99" in supported]
        if is_package or tests
        else []
    )
    has_cuda = any(name.endswith(".cu") for name in files.names)
    is_picky = bool(tests and tests.refuses("numpy", OLDER_NUMPY))
    chosen = starter.cells(NEWEST_VERSION, pythons, has_cuda=has_cuda, needs_new_numpy=is_picky)
    cells = {flow(axes): why for axes, why in chosen}
    yield from ("matrix:", "  include:")
    yield from (f"    - {cell:{max(map(len, cells))}}  # {why}" for cell, why in cells.items())
    build = {
        "system": found.system,
        "source": found.source * (found.source != "."),
        "command": found.command,
        "options": found.options,
        "tools": native.tools(files, found),
        "allow_pure": "true" * (is_package and not native.has_extension(files, found)),
        "extras": tests and tests.extras,
    }
    yield "build:"
    yield from (f"  {key}: {flow(value)}" for key, value in build.items() if value)
    if tests and tests.deps:
        yield f"deps: {flow(tests.deps)}"
    yield "suites:"
    if tests:
        yield f"  tests: {flow(tests.suite)}"
    if found.suite:
        yield f"  native: {flow({'kind': found.suite})}"
    if not tests and not found.suite:
        yield "  # No test was found, so the cells only build. Put a suite in this one's place."
        yield "  tests: {enabled: false}"
