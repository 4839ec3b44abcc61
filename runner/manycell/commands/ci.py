"""`manycell ci` prints the pipeline that runs the matrix on GitHub Actions or GitLab CI."""

from msgspec import Struct

from manycell.ci import pipelines
from manycell.ci.jobs import find_paid_runner_warnings
from manycell.commands.invocation import Invocation


class CiOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell ci`."""

    service: str
    only_jobs: bool


def main(invocation: Invocation, options: CiOptions) -> None:
    """Print the pipeline, after warning of what could make it fail or cost money."""
    console = invocation.console
    matrix = invocation.load_matrix(as_in_ci=True)
    if not pipelines.list_install_requirements(matrix):
        console.warn(pipelines.NO_REQUIREMENT_WARNING)
    for warning in find_paid_runner_warnings(matrix, options.service):
        console.warn(warning)

    pipeline = pipelines.render_pipeline(matrix, options.service, only_jobs=options.only_jobs)
    console.print_out(pipeline.removesuffix("\n"))
