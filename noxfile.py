# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "certifi>=2024.7.4",
#     "click>=8.2",
#     "cramjam>=2.9",
#     "filelock>=3.16",
#     "httpx>=0.28",
#     "installer>=0.7",
#     "jinja2>=3.1",
#     "lief>=0.17",
#     "lxml>=5",
#     "msgspec>=0.19",
#     "nox>=2025.5.1",
#     "nvidia-ml-py>=12",
#     "packageurl-python>=0.17.6",
#     "packaging>=24",
#     "patchelf>=0.19.3; sys_platform == 'linux'",
#     "platformdirs>=4",
#     "psutil>=6",
#     "py-rattler>=0.30,<0.31",
#     "pysequoia>=0.1.36; sys_platform == 'linux'",
#     "python-debian>=1",
#     "python-discovery>=1.1",
#     "pyyaml>=6",
#     "rich>=14",
#     "truststore>=0.10",
#     "uv>=0.11",
#     "virtualenv>=20.31",
# ]
# ///
"""`nox` runs the matrix, and `nox -l` lists the other sessions."""

import shutil
import sys
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).absolute().parent / "runner"))

import manycell.sessions

manycell.sessions.register()

TESTS_OF_DEPENDENCIES = [
    "tests/unit/artifacts",
    "tests/unit/ci",
    "tests/unit/config",
    "tests/unit/host",
    "tests/unit/provision",
    "tests/unit/pyenv",
    "tests/unit/report",
    "tests/unit/system",
    "tests/unit/test_cli.py",
]


@nox.session(venv_backend="uv", reuse_venv=True, default=False)
def tests(session: nox.Session) -> None:
    """manycell's own quick tests. `-- --all` runs all of them, and checks their coverage."""
    session.install("-e", ".[cluster]", "--group", "test")
    # The tests start manycell hundreds of times, and compiling it for each doubles their time.
    env = {"PYTHONDONTWRITEBYTECODE": None}
    command = ["pytest", "-nauto", "--dist=loadgroup", *session.posargs]
    if "--all" in session.posargs:
        command.append("--cov")
    session.run(*command, env=env)


# Not all of those versions have wheels for a later Python.
@nox.session(python="3.11", venv_backend="uv", default=False)
def lowest(session: nox.Session) -> None:
    """The tests that reach manycell's dependencies, with the oldest versions that it allows."""
    session.install("--resolution=lowest-direct", "-e", ".[cluster]")
    # The whole group `test` would bring newer versions of click and certifi.
    session.install("pytest>=9", "pytest-timeout", "pytest-xdist")
    session.install("hypothesis", "jsonschema", "xmlschema")
    command = ["pytest", "-nauto", "--dist=loadgroup", *TESTS_OF_DEPENDENCIES, *session.posargs]
    session.run(*command, env={"PYTHONDONTWRITEBYTECODE": None})


@nox.session(venv_backend="uv", reuse_venv=True, default=False)
def lint(session: nox.Session) -> None:
    """ruff, mypy and import-linter; for the report's page, TypeScript and Biome."""
    session.install("-e", ".[cluster]", "--group", "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")
    tools = shutil.copytree(".ci/page", session.create_tmp(), dirs_exist_ok=True)
    session.run("npm", "ci", "--prefix", tools, external=True)
    programs = Path(tools, "node_modules/.bin")
    page = Path("runner/manycell/report/page")
    sources = [*page.glob("*.js"), *page.glob("*.css")]
    session.run(programs / "tsc", "--project", ".ci/page", external=True)
    strictly = "ci", "--error-on-warnings", "--config-path=.ci/page"
    session.run(programs / "biome", *strictly, *sources, external=True)


@nox.session(venv_backend="uv", reuse_venv=True, default=False)
def docs(session: nox.Session) -> None:
    """Build the manual in site/, and check its links. `-- serve` shows it as you write."""
    session.install("--group", "docs")
    session.run("mkdocs", *(session.posargs or ["build", "--strict"]))


@nox.session(venv_backend="uv", reuse_venv=True, default=False)
def bench(session: nox.Session) -> None:
    """manycell against nox and tox. `-- scaling` measures its growth instead."""
    session.install("--reinstall-package", "manycell", "--compile-bytecode", ".", "tox", "tox-uv")
    script, *arguments = session.posargs or ["peers"]
    session.run("python", f"benchmarks/{script}.py", *arguments)
