"""These tests check how cells are divided among CI jobs, and the pipelines that run those jobs."""

import pytest
import yaml
from samples import matrix

from manycell.ci import jobs, pipelines


def test_every_cell_is_in_one_job_within_githubs_limit():
    large_matrix = matrix(
        "matrix:\n"
        "  os: [linux, windows, macos]\n"
        "  compiler: [clang, msvc]\n"
        "  arch: [x86, arm]\n"
        f"  n: {list(range(400))}\n"
        "ci: {jobs: 9999}"
    )

    planned_jobs = jobs.plan_jobs(large_matrix, "github")

    assert len(planned_jobs) <= 256
    planned_cell_ids = [cell_id for job in planned_jobs for cell_id in job.cell_ids]
    assert sorted(planned_cell_ids) == sorted(cell.id for cell in large_matrix.cells)
    used_runners = {job.runner for job in planned_jobs}
    assert used_runners == {"linux", "linux-arm", "windows", "macos", "macos-intel"}


def test_a_runner_can_be_turned_off():
    without_macos_runner = matrix("matrix: {os: macos}\nci: {runners: {macos: []}}")
    (job,) = jobs.plan_jobs(without_macos_runner, "github")
    assert job.labels == ("ubuntu-24.04",)


def test_users_text_is_no_expression():
    workflow = pipelines.render_pipeline(matrix("ci: {install: '${{ secrets.X }}'}"), "github")
    assert "\"${{ '${{' }} secrets.X }}\"" in workflow


def test_unprotected_branches_get_the_history_and_cannot_change_the_protected_one():
    pipeline = yaml.safe_load(
        pipelines.render_pipeline(matrix("matrix:"), "gitlab", only_jobs=True)
    )
    history = pipeline["merge"]["cache"]
    unprotected_copy = pipeline["pages"]["cache"]

    default_branch_key = unprotected_copy["key"].replace("COMMIT_REF", "DEFAULT_BRANCH")
    assert history["fallback_keys"] == [default_branch_key]
    assert "unprotect" not in history
    assert unprotected_copy["paths"] == history["paths"]
    assert unprotected_copy["unprotect"] is True
    assert unprotected_copy["policy"] == "push"
    assert history["when"] == "always"
    assert pipeline["linux-1"]["cache"]["when"] == "always"


@pytest.mark.parametrize(
    ("runners", "expected_tags", "warning_count"),
    [
        ("{}", (), 1),
        ("{macos: []}", (), 0),
        ("{macos: [m1]}", ("m1",), 0),
    ],
)
def test_gitlabs_paid_runners_are_used_only_when_asked_for(runners, expected_tags, warning_count):
    macos_matrix = matrix(f"matrix: {{os: macos}}\nci:\n  runners: {runners}")
    (job,) = jobs.plan_jobs(macos_matrix, "gitlab")
    assert job.labels == expected_tags
    assert len(list(jobs.find_paid_runner_warnings(macos_matrix, "gitlab"))) == warning_count
    assert list(jobs.find_paid_runner_warnings(macos_matrix, "github")) == []
