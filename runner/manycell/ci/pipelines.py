"""CI pipelines. Each works out its jobs when it runs, so it follows the matrix as that changes."""

import json
from pathlib import Path

import jinja2

from manycell.ci import jobs
from manycell.config.file import Matrix
from manycell.host import origin
from manycell.platforms import runners

NO_REQUIREMENT = (
    "the pipeline needs to know where to get manycell. Add `ci: {install: git+URL}` to the matrix "
    "file and print it again, or set the CI variable MANYCELL_INSTALL."
)


def requirements(matrix: Matrix) -> list[str]:
    """What a runner can install. A folder of this machine is of no use there."""
    if matrix.project.ci.install:
        return list(matrix.project.ci.install)
    own = origin.requirement()
    return [own] if "://" in own and "file:" not in own else []


def _text(value: object, service: str) -> str:
    """A YAML scalar in which the service expands nothing."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(_text(item, service) for item in value)}]"
    escapes = ("${{", "${{ '${{' }}") if service == "github" else ("$", "$$")
    return json.dumps(str(value).replace(*escapes), ensure_ascii=False)


def _in_repository(file: Path) -> Path:
    top = next((folder for folder in file.parents if (folder / ".git").exists()), file.parent)
    return file.relative_to(top)


def render(matrix: Matrix, service: str, *, only_jobs: bool = False) -> str:
    planned = jobs.of(matrix, service)
    if only_jobs and service == "github":
        return json.dumps([{"name": job.name, "runner": job.labels} for job in planned]) + "\n"
    # The services have uses of their own for braces.
    environment = jinja2.Environment(
        "<%",
        "%>",
        "<<",
        ">>",
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["text"] = lambda value: _text(value, service)
    file = _in_repository(matrix.path)
    wanted = requirements(matrix)
    install = {f"MANYCELL_INSTALL_{number}": line for number, line in enumerate(wanted, 1)}
    return environment.get_template(f"{service}{'-jobs' if only_jobs else ''}.yml.j2").render(
        jobs=planned,
        general=jobs.labels(matrix, service)[runners.GENERAL],
        runs_linux=runners.runs_linux,
        variables={"MANYCELL_MATRIX": file.as_posix(), **install},
        install="python -m pip install "
        + " ".join(f'"${name}"' for name in install or ["MANYCELL_INSTALL"]),
        from_settings=not wanted,
    )
