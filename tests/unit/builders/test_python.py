"""What a package's build backend is given. The backend and the virtualenvs are stand-ins."""

import json
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from build_samples import build_in, steps_in
from msgspec.structs import replace

from manycell.builders.base import BuildSteps
from manycell.builders.python import PythonProject
from manycell.builders.tools import Tool
from manycell.provision.native_deps import SearchPaths
from manycell.runtimes.wine import forwarder
from manycell.system.errors import StageError, Unavailable

WHEEL = "a-1-py3-none-any.whl"
WINDOWS = "matrix: {os: windows}\nbuild: {cflags: -c1, ldflags: -l1}"


def describe_package(requires, backend="setuptools.build_meta"):
    return {
        "pyproject.toml": f"[build-system]\nrequires = {requires}\nbuild-backend = '{backend}'\n"
    }


class FakeBackend:
    """Stands for the virtualenvs and for the backend in them, and notes what they are given."""

    def __init__(self, folder, monkeypatch):
        self._folder = folder
        self.content = Path("/bin/sh").read_bytes()
        self.folder = Path("/venv")
        self.deps = SearchPaths()
        self.contents = SimpleNamespace(shortfall="")
        monkeypatch.setattr(BuildSteps, "run", self._answer)
        monkeypatch.setattr(
            Tool, "ensure_available", lambda tool, provisioner: Path("/tools", tool.name)
        )
        monkeypatch.setattr(
            forwarder, "build_stand_ins", lambda *args, **kwargs: Path("/forwarders")
        )

    def build(self, matrix, files, runs_on_host=True):
        steps = steps_in(self._folder, matrix, files)
        steps = replace(steps, build=replace(steps.build, deps=self.deps))
        self.tree = steps.build.folders.build_tree
        self.python = SimpleNamespace(
            exe=Path(sys.executable),
            traits=SimpleNamespace(version="3.11.2"),
            runtime=steps.build.runtime,
            runs_on_host=runs_on_host,
        )
        system = PythonProject(steps.build.folders.source)
        return system.run(steps.build, replace(steps, virtualenvs=self))

    def ensure_shared(self, requirements, finish=None, key=""):
        self.installed_lines = list(requirements.lines)
        return self

    def activate(self, env):
        return env

    def make_command(self, *arguments):
        return arguments

    def _answer(self, what, argv, env, cwd):
        self.env = env
        self.settings = json.loads(Path(argv[-1]).read_text())["config_settings"]
        (self.tree / "requirements.json").write_text('["asked-for"]')
        with zipfile.ZipFile(self.tree / WHEEL, "w") as wheel:
            wheel.writestr("a/native.so", self.content)


@pytest.fixture
def backend(tmp_path, monkeypatch):
    return FakeBackend(tmp_path, monkeypatch)


def test_setuptools_gets_the_build_types_flags_and_the_requirements(backend):
    matrix = "build: {requires: [six==1.16.0], options: {a: b}}"
    output = backend.build(matrix, describe_package(["setuptools", "Six>=1.17"]))
    assert backend.installed_lines == ["build", "setuptools", "asked-for", "six==1.16.0"]
    assert backend.env["CFLAGS"] == "-O3 -DNDEBUG -fwrapv"
    assert backend.settings == {"a": "b"}
    assert output.wheel == backend.tree / WHEEL
    assert output.files == [backend.tree / "wheel/a/native.so"]


def test_scikit_build_uses_the_hosts_cmake_and_the_cells_toolchain_file(backend):
    backend.build("build: {type: debug}", describe_package(["cmake"], "scikit_build_core.build"))
    assert backend.installed_lines == ["build", "asked-for"]
    assert backend.settings == {"cmake.build-type": "Debug"}
    assert backend.env["CMAKE_TOOLCHAIN_FILE"] == str(backend.tree / "manycell-toolchain.cmake")
    assert "CFLAGS" not in backend.env


def test_meson_gets_the_flags_only_through_the_machine_file(backend):
    backend.build("build: {cflags: -c1}", describe_package([], "mesonpy"))
    machine_file = backend.tree / "manycell-machine.ini"
    assert backend.settings == {
        "setup-args": [f"--native-file={machine_file}", "-Dbuildtype=release"]
    }
    assert "CFLAGS" not in backend.env


@pytest.mark.parametrize(("line", "pins"), [("cmake>=3.15", ["cmake==3.27.9"]), ("cmake>=4", [])])
def test_under_wine_an_old_cmake_is_installed_if_it_will_do(backend, line, pins):
    backend.build(WINDOWS, describe_package([line], "scikit_build_core.build"), runs_on_host=False)
    assert backend.installed_lines == ["build", line, "asked-for", *pins]
    assert "CMAKE_TOOLCHAIN_FILE" not in backend.env


def test_mingw_gets_its_flags_as_a_part_of_its_name(backend):
    backend.build(WINDOWS, describe_package([]))
    assert backend.env["CC"] == "gcc -O3 -DNDEBUG -fwrapv -DMS_WIN64= -c1 -l1"
    assert "CFLAGS" not in backend.env
    assert "[build_ext]\ncompiler = mingw32\n" in Path(backend.env["DIST_EXTRA_CONFIG"]).read_text()


def test_under_wine_mingw_gets_its_flags_from_the_forwarder(backend):
    backend.build(WINDOWS, describe_package([]), runs_on_host=False)
    flags = json.loads(backend.env["MANYCELL_FORWARD_FLAGS"])
    assert flags["CFLAGS"] == ["-O3", "-DNDEBUG", "-fwrapv", "-DMS_WIN64=", "-c1"]
    assert backend.env["PATH"].startswith("/forwarders:")


def test_under_wine_cmake_is_told_where_the_native_dependencies_are(backend):
    backend.deps = SearchPaths(roots=(Path("/a"), Path("/b")))
    backend.build(WINDOWS, describe_package([], "scikit_build_core.build"), runs_on_host=False)
    assert backend.env["CMAKE_PREFIX_PATH"] == "/a;/b"


def test_a_wheel_without_native_code_fails_unless_allowed(backend):
    backend.content = b""
    with pytest.raises(StageError, match="the wheel has no native code"):
        backend.build("{}", describe_package([]))
    assert backend.build("build: {allow_pure: true}", {}).wheel.name == WHEEL


def test_a_package_for_a_newer_python_is_skipped(backend):
    files = {"pyproject.toml": "[project]\nrequires-python = '>=3.12'"}
    with pytest.raises(Unavailable, match=r"needs Python >=3\.12, and this cell has 3\.11"):
        backend.build("{}", files)


def test_a_rust_extension_is_built_only_for_the_host(tmp_path):
    native = build_in(tmp_path, files=describe_package(["maturin>=1"], "maturin"))
    foreign = build_in(tmp_path, "matrix: {arch: s390x}")
    PythonProject(tmp_path).check_platform(native.platform, native.settings)
    with pytest.raises(Unavailable, match="a Rust extension"):
        PythonProject(tmp_path).check_platform(foreign.platform, foreign.settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[", "cannot read"),
        ("build-system = 1", "needs a table"),
        ("[build-system]\nrequires = 'a'", "needs a table"),
    ],
)
def test_a_broken_pyproject_is_an_error(tmp_path, text, message):
    (tmp_path / "pyproject.toml").write_text(text)
    with pytest.raises(StageError, match=message):
        PythonProject(tmp_path)
