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


def test_cuda_under_wine_takes_no_runner_with_a_gpu():
    cells = "matrix: {os: windows, compiler: clang-cl, cuda: 12.9}\n"
    (job,) = jobs.plan_jobs(matrix(cells + "ci: {runners: {gpu: [dear]}}"), "github")
    assert job.labels == ("ubuntu-24.04",)


def test_users_text_is_no_expression():
    workflow = pipelines.render_pipeline(matrix("ci: {install: '${{ secrets.X }}'}"), "github")
    assert "\"${{ '${{' }} secrets.X }}\"" in workflow


def test_unprotected_branches_get_the_history_and_cannot_change_the_protected_one():
    pipeline = yaml.safe_load(
        pipelines.render_pipeline(matrix("matrix:"), "gitlab", only_jobs=True)
    )
    history = pipeline["merge"]["cache"]
    unprotected_copy = pipeline["share-history"]["cache"]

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


ON_DEFAULT_BRANCH = "github.ref == format('refs/heads/{0}', github.event.repository.default_branch)"
HAS_PUBLIC_PAGES = (
    "github.event.repository.visibility == 'public' && github.event.repository.has_pages"
)


def render(settings, service):
    text = pipelines.render_pipeline(
        matrix(f"ci: {settings}"), service, only_jobs=service == "gitlab"
    )
    return yaml.safe_load(text)


def list_conditions(job, action):
    return [step["if"] for step in job["steps"] if action in step.get("uses", "")]


@pytest.mark.parametrize(
    ("settings", "condition"),
    [("{}", f"{ON_DEFAULT_BRANCH} && {HAS_PUBLIC_PAGES}"), ("{pages: always}", ON_DEFAULT_BRANCH)],
)
def test_github_publishes_only_a_public_repository_unless_told(settings, condition):
    report = render(settings, "github")["jobs"]["report"]
    assert report["env"]["PUBLISH"] == "${{ " + condition + " }}"
    assert report["environment"] == "${{ " + condition + " && 'github-pages' || '' }}"
    assert list_conditions(report, "pages") == ["always() && env.PUBLISH == 'true'"] * 2


@pytest.mark.parametrize(
    ("settings", "more"),
    [("{}", ' && $CI_PROJECT_VISIBILITY == "public"'), ("{pages: always}", "")],
)
def test_gitlab_publishes_only_a_public_project_unless_told(settings, more):
    (rule,) = render(settings, "gitlab")["pages"]["rules"]
    assert rule["if"] == f"$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH{more}"


def test_without_pages_a_pipeline_has_no_right_to_publish():
    report = render("{pages: never}", "github")["jobs"]["report"]
    assert report["permissions"] == {"contents": "read"}
    assert "environment" not in report
    assert list_conditions(report, "pages") == []
    assert "pages" not in render("{pages: never}", "gitlab")


@pytest.mark.parametrize("settings", ["{}", "{pages: never}"])
def test_the_history_is_kept_whether_or_not_it_is_published(settings):
    report = render(settings, "github")["jobs"]["report"]
    assert list_conditions(report, "cache/save") == [f"always() && {ON_DEFAULT_BRANCH}"]
    (rule,) = render(settings, "gitlab")["share-history"]["rules"]
    assert rule["if"] == "$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH"
