"""The generated pipelines: valid by the services' own rules, and with steps that work."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import ANSWER, REPOSITORY, Project, environment, from_conda

MATRIX = """
    matrix:
      n: [1, 2, 3, 4, 5]
      include: [{os: windows, compiler: msvc}, {cuda: 12.9}]
    build: {system: none}
    ci:
      install: ["pytest; python_version > '3'"]
      runners: {gpu: [self-hosted, gpu]}
    """
NAME = "sub dir/it's $(ci).yaml"


@pytest.fixture
def project(tmp_path):
    files = {
        NAME: MATRIX,
        "sub dir/test_a.py": "def test_a(cell): assert cell.axes['n'] != '5', '\\n::warning::x'",
    }
    return Project(tmp_path / "project", files=files).commit()


def check(schema, text, folder):
    (file := folder / "pipeline.yml").write_text(text)
    subprocess.run(
        [sys.executable, "-m", "check_jsonschema", "--builtin-schema", schema, file], check=True
    )
    return yaml.safe_load(text)


def shell(project, script, **env):
    """manycell is at hand already, so the step that installs it is passed over."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    command = ["bash", "-eo", "pipefail", "-c", script.replace("python -m pip install", ":")]
    return subprocess.run(
        command, cwd=project.root, env=environment(PATH=path, **env), text=True, capture_output=True
    )


def test_this_repository_uses_the_generated_workflow():
    generated = Project(REPOSITORY).call("ci", "github").out
    assert (REPOSITORY / ".github/workflows/manycell.yml").read_text() == generated


def test_github(project, tmp_path):
    workflow = check(
        "vendor.github-workflows", project.call("ci", "github", "-c", NAME).out, tmp_path
    )
    subprocess.run(
        [from_conda("actionlint") / "bin/actionlint", tmp_path / "pipeline.yml"], check=True
    )
    assert workflow["permissions"] == {}

    def run(job, temp, **env):
        env |= workflow["env"] | {
            "RUNNER_TEMP": temp,
            "GITHUB_ACTIONS": "true",
            "GITHUB_WORKSPACE": project.root,
        }
        script = "\n".join(step["run"] for step in workflow["jobs"][job]["steps"] if "run" in step)
        return shell(
            project,
            script,
            GITHUB_OUTPUT=tmp_path / "output",
            GITHUB_STEP_SUMMARY=tmp_path / "summary",
            **env,
        )

    run("plan", tmp_path)
    jobs = {
        job["name"]: job["runner"]
        for job in json.loads((tmp_path / "output").read_text().removeprefix("jobs="))
    }
    assert jobs == {
        "linux-1": ["ubuntu-24.04"],
        "linux-2": ["ubuntu-24.04"],
        "windows-1": ["windows-2025"],
        "gpu-1": ["self-hosted", "gpu"],
    }
    for name in ("linux-1", "linux-2", "windows-1"):
        done = run("cells", tmp_path / name, JOB=name)
        assert done.returncode == (name == "linux-2"), done
        shutil.copytree(tmp_path / name / "reports", tmp_path / "last/jobs" / name)
    merged = run("report", tmp_path / "last")
    cells = json.loads((tmp_path / "last/site/results.json").read_text())["cells"]
    assert [cell["status"] for cell in cells] == ["passed"] * 4 + ["failed", "skipped", "missing"]
    assert merged.returncode == 1
    stop, *_, resume, annotation = merged.stdout.splitlines()
    assert resume == stop.replace("stop-commands::", "") + "::"
    assert annotation.startswith("::error file=sub dir/test_a.py,line=1,")
    assert "linux-64-gcc-n_5" in (tmp_path / "summary").read_text()
    assert (tmp_path / "last/site/cells/linux-64-gcc-n_5/test-tests.log").exists()


def test_github_saves_new_downloads_even_after_a_failure(project, tmp_path):
    jobs = yaml.safe_load(project.call("ci", "github", "-c", NAME).out)["jobs"]
    steps = [step for job in jobs.values() for step in job["steps"]]
    caching = [step for step in steps if step.get("uses", "").startswith("actions/cache")]
    assert [(step["uses"].partition("@")[0], step.get("if", "")[:8]) for step in caching] == [
        ("actions/cache/restore", ""),
        ("actions/cache/save", "always()"),
    ] * 2
    (naming,) = (step["run"] for step in steps if step.get("id") == "fetched")

    def key_with(*files):
        Project(tmp_path, files={f"manycell/{name}": "" for name in files})
        (output := tmp_path / "output").write_text("")
        done = shell(project, naming, RUNNER_TEMP=tmp_path, JOB="linux-1", GITHUB_OUTPUT=output)
        assert done.returncode == 0, done
        return output.read_text()

    assert key_with() == ""
    first = key_with("downloads/a/gcc.conda")
    assert first.startswith("key=tools-linux-1-")
    assert key_with("tools/gcc/bin/gcc") == first
    assert len({first, key_with("downloads/b/wine.deb"), key_with("uv/wheels-v8/pypi/a/1")}) == 3


def test_gitlab(project, tmp_path):
    parent = check("vendor.gitlab-ci", project.call("ci", "gitlab", "-c", NAME).out, tmp_path)
    env = {name: value.replace("$$", "$") for name, value in parent["variables"].items()}
    shell(project, *parent["plan"]["script"], **env)
    child = check("vendor.gitlab-ci", (project.root / "manycell-jobs.yml").read_text(), tmp_path)
    jobs = [job for job in child.values() if isinstance(job, dict) and "script" in job]
    codes = [shell(project, "\n".join(job["script"]), **env).returncode for job in jobs]
    assert codes == [0, 1, 3, 0, 1, 0, 0]
    assert len(list((project.root / "public/history").iterdir())) == 1


def test_a_pipeline_compares_a_change_with_its_base(tmp_path):
    matrix = """
        build: {system: none}
        suites: {speed: {kind: benchmark, command: [sh, speed.sh]}}
        ci: {install: [a], compare: true}
        """
    script = """echo '[{"name": "b", "unit": "s", "value": 1}]' > "$MANYCELL_BENCHMARKS" """
    project = Project(tmp_path / "project", matrix, {"speed.sh": script}).commit()
    project.git("branch", "base")
    project.git("remote", "add", "origin", project.root)
    project.edit("speed.sh", ": 1}", ": 2}")
    project.commit()

    workflow = check("vendor.github-workflows", project.call("ci", "github").out, tmp_path)
    steps = workflow["jobs"]["cells"]["steps"]
    (step,) = (step for step in steps if "manycell compare" in step.get("run", ""))
    done = shell(project, step["run"], **workflow["env"], JOB="linux-1", RUNNER_TEMP=tmp_path)
    assert (done.returncode, "against HEAD^1: 1 slower" in done.stdout) == (1, True), done

    child = check("vendor.gitlab-ci", project.call("ci", "gitlab", "--jobs").out, tmp_path)
    env = child["variables"] | {"CI_DEFAULT_BRANCH": "base", "CI_COMMIT_BRANCH": "change"}
    scripts = ["\n".join(child[job]["script"]) for job in ("linux-1", "merge")]
    assert [shell(project, script, **env).returncode for script in scripts] == [1, 0]
    assert "**slower**" in (project.root / "public/summary.md").read_text()
    assert shell(project, scripts[0], **env | {"CI_COMMIT_BRANCH": "base"}).returncode == 0


def test_a_free_gitlab_pipeline_passes_and_shows_that_macos_did_not_run(tmp_path):
    project = Project(tmp_path, "matrix: {os: [linux, macos]}\nci: {install: pytest}", ANSWER)
    planned = shell(project, "python -m manycell ci gitlab --jobs")
    assert "no test will run in macos-64-clang" in planned.stderr
    child = yaml.safe_load(planned.stdout)
    assert "tags" not in planned.stdout
    for name in ("linux-1", "merge"):
        done = shell(project, "\n".join(child[name]["script"]), **child["variables"])
        assert done.returncode == 0, done
    assert "built: macos-64-clang" in done.stdout
