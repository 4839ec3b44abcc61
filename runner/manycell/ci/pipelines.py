"""This module renders the pipeline files for GitHub Actions and GitLab CI.

A pipeline does not list its jobs. Its first step works them out with `manycell ci --jobs`, so that
the pipeline follows the matrix as that changes.
"""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import jinja2

from manycell.ci import jobs
from manycell.config.file import Matrix
from manycell.host import origin
from manycell.platforms import runners

NO_REQUIREMENT_WARNING = (
    "the pipeline needs to know where to get manycell. Add `ci: {install: git+URL}` to the matrix "
    "file and print it again, or set the CI variable MANYCELL_INSTALL."
)
_TEMPLATE_FOLDER = Path(__file__).with_name("templates")


def list_install_requirements(matrix: Matrix) -> list[str]:
    """Return the pip requirements that install manycell on a runner, or [] if none is known."""
    if matrix.project.ci.install:
        return list(matrix.project.ci.install)
    # A runner can install from the same URL as this machine did, but not from one of its folders.
    local_requirement = origin.find_own_requirement()
    if "://" in local_requirement and "file:" not in local_requirement:
        return [local_requirement]
    return []


def render_pipeline(matrix: Matrix, service: str, *, only_jobs: bool = False) -> str:
    """Return a service's pipeline file, or with `only_jobs` the jobs that the pipeline asks for.

    GitHub takes the jobs as JSON, and GitLab takes them as a child pipeline.
    """
    if not only_jobs:
        return _render_template(f"{service}.yml.j2", matrix, service)
    if service == "github":
        return _render_github_jobs(jobs.plan_jobs(matrix, service))
    return _render_template(f"{service}-jobs.yml.j2", matrix, service)


def _render_github_jobs(planned_jobs: Sequence[jobs.CiJob]) -> str:
    entries = [{"name": job.name, "runner": job.labels} for job in planned_jobs]
    return json.dumps(entries) + "\n"


def _render_template(template_name: str, matrix: Matrix, service: str) -> str:
    # Each requirement travels in a variable, so that no text of the user's enters a shell command.
    install_variables = {}
    for number, requirement in enumerate(list_install_requirements(matrix), start=1):
        install_variables[f"MANYCELL_INSTALL_{number}"] = requirement
    matrix_file = _make_relative_to_repository(matrix.path)

    template = _create_environment(service).get_template(template_name)
    return template.render(
        jobs=jobs.plan_jobs(matrix, service),
        linux_labels=jobs.get_runner_labels(matrix, service)[runners.DEFAULT_RUNNER],
        runs_linux=runners.runs_linux,
        variables={"MANYCELL_MATRIX": matrix_file.as_posix(), **install_variables},
        install_command=_format_install_command(list(install_variables)),
        has_requirements=bool(install_variables),
        compares=matrix.project.ci.compare,
        pages=matrix.project.ci.pages,
    )


def _format_install_command(variable_names: list[str]) -> str:
    """Return the shell command that installs the requirements in these environment variables."""
    if not variable_names:
        # The user has to set this variable in the settings of the CI service.
        variable_names = ["MANYCELL_INSTALL"]
    arguments = " ".join(f'"${name}"' for name in variable_names)
    return f"python -m pip install {arguments}"


def _make_relative_to_repository(file: Path) -> Path:
    """Return a file's path from the top of its git repository, or its name if it is in none."""
    for folder in file.parents:
        if (folder / ".git").exists():
            return file.relative_to(folder)
    return Path(file.name)


def _create_environment(service: str) -> jinja2.Environment:
    # Jinja's usual delimiters would clash with the braces of the services' own expressions.
    environment = jinja2.Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        loader=jinja2.FileSystemLoader(_TEMPLATE_FOLDER),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["quote"] = partial(_quote_for_yaml, service=service)
    return environment


def _quote_for_yaml(value: object, service: str) -> str:
    """Return a value, or a list of values, as YAML in which the service expands nothing."""
    if isinstance(value, list | tuple):
        items = [_quote_for_yaml(item, service) for item in value]
        return f"[{', '.join(items)}]"
    if service == "github":
        # GitHub has no escape character, so "${{" is written as an expression with that value.
        escaped = str(value).replace("${{", "${{ '${{' }}")
    else:
        escaped = str(value).replace("$", "$$")
    # A JSON string is also a YAML string.
    return json.dumps(escaped, ensure_ascii=False)
