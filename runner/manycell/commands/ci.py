"""`manycell ci`."""

from manycell.ci import pipelines
from manycell.ci.jobs import find_paid_runner_warnings
from manycell.commands.invocation import Invocation


def main(call: Invocation, service: str, jobs: bool) -> None:
    matrix = call.matrix(as_in_ci=True)
    if not pipelines.list_install_requirements(matrix):
        call.console.warn(pipelines.NO_REQUIREMENT_WARNING)
    for warning in find_paid_runner_warnings(matrix, service):
        call.console.warn(warning)
    call.console.print_out(
        pipelines.render_pipeline(matrix, service, only_jobs=jobs).removesuffix("\n")
    )
