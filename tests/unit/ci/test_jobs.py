import pytest
import yaml
from samples import matrix

from manycell.ci import jobs, pipelines


def test_every_cell_is_in_one_job_within_githubs_limit():
    read = matrix(
        f"matrix: {{os: [linux, windows, macos], compiler: [clang, msvc], arch: [x86, arm], n: {list(range(400))}}}\nci: {{jobs: 9999}}"
    )
    planned = jobs.of(read, "github")
    assert len(planned) <= 256
    assert sorted(name for job in planned for name in job.cells) == sorted(
        cell.id for cell in read.cells
    )
    assert {job.runner for job in planned} == {
        "linux",
        "linux-arm",
        "windows",
        "macos",
        "macos-intel",
    }


def test_a_runner_can_be_turned_off():
    (job,) = jobs.of(matrix("matrix: {os: macos}\nci: {runners: {macos: []}}"), "github")
    assert job.labels == ("ubuntu-24.04",)


def test_users_text_is_no_expression():
    text = pipelines.render(matrix("ci: {install: '${{ secrets.X }}'}"), "github")
    assert "\"${{ '${{' }} secrets.X }}\"" in text


def test_unprotected_branches_get_the_history_and_cannot_change_the_protected_one():
    pipeline = yaml.safe_load(pipelines.render(matrix("matrix:"), "gitlab", only_jobs=True))
    own = pipeline["merge"]["cache"]
    copy = pipeline["pages"]["cache"]
    assert own["fallback_keys"] == [copy["key"].replace("COMMIT_REF", "DEFAULT_BRANCH")]
    assert (copy["paths"], copy["unprotect"], copy["policy"]) == (own["paths"], True, "push")
    assert "unprotect" not in own
    assert own["when"] == pipeline["linux-1"]["cache"]["when"] == "always"


@pytest.mark.parametrize(
    ("runners", "tags", "warnings"),
    [("", (), 1), ("macos: []", (), 0), ("macos: [m1]", ("m1",), 0)],
)
def test_gitlabs_paid_runners_are_used_only_when_asked_for(runners, tags, warnings):
    read = matrix(f"matrix: {{os: macos}}\nci: {{runners: {{{runners}}}}}")
    assert [job.labels for job in jobs.of(read, "gitlab")] == [tags]
    assert [len(list(jobs.unpaid(read, name))) for name in ("gitlab", "github")] == [warnings, 0]
