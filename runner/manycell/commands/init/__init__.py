"""`manycell init` writes a first matrix file and a noxfile, based on what the project contains."""

import json
from pathlib import Path

from manycell.commands.init.matrix_file import render_matrix_file
from manycell.commands.init.project_files import ProjectFiles
from manycell.commands.invocation import Invocation
from manycell.host.origin import find_own_requirement

_NOXFILE_TEMPLATE = """\
# /// script
# dependencies = ["nox", {requirement}]
# ///
import manycell.sessions

manycell.sessions.register({matrix_argument})
"""


def main(invocation: Invocation) -> None:
    """Write the matrix file and the noxfile. A file that exists already is left as it is."""
    say = invocation.console.print_out
    matrix_file = _choose_matrix_file(invocation.config)
    root = matrix_file.absolute().parent
    root.mkdir(parents=True, exist_ok=True)

    matrix_text = render_matrix_file(ProjectFiles(root))
    if _write_new_file(matrix_file, matrix_text):
        say(f"Wrote {matrix_file}.")
    else:
        say(f"Kept {matrix_file}, which exists.")

    noxfile = matrix_file.with_name("noxfile.py")
    if _write_new_file(noxfile, _render_noxfile(matrix_file)):
        say(f"Wrote {noxfile}.")
    else:
        say(
            f"Kept {noxfile}, which exists. "
            "For the sessions, add: import manycell.sessions; manycell.sessions.register()"
        )
    say("Next: `manycell doctor` says what will be downloaded, and `manycell run` runs the cells.")


def _choose_matrix_file(requested_file: Path | None) -> Path:
    """Return the path of the matrix file. An existing matrix.yml stands in for matrix.yaml."""
    file = requested_file or Path("matrix.yaml")
    if file.name == "matrix.yaml" and file.with_suffix(".yml").exists():
        return file.with_suffix(".yml")
    return file


def _render_noxfile(matrix_file: Path) -> str:
    has_default_name = matrix_file.stem == "matrix"
    matrix_argument = "" if has_default_name else json.dumps(matrix_file.name)
    return _NOXFILE_TEMPLATE.format(
        requirement=json.dumps(find_own_requirement()), matrix_argument=matrix_argument
    )


def _write_new_file(file: Path, text: str) -> bool:
    """Write a file unless it exists, and return whether it was written."""
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except FileExistsError:
        return False
    return True
