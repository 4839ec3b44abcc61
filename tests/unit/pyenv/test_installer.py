"""How the installer answers uv's messages. They were recorded from uv 0.14."""

from pathlib import Path

import pytest
from samples import write

from manycell.host import machine
from manycell.platforms.platform import PLATFORMS
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.pyenv.from_debian import DebianPackage
from manycell.pyenv.installer import Installer
from manycell.pyenv.interpreter import Python, PythonTraits
from manycell.runtimes.base import Runtime, make_native_runtime
from manycell.runtimes.loader import Loader
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher, ProcessResult

S390X = PLATFORMS["linux", "s390x", 64]
WHEELS_ONLY = "--only-binary=:all:"

SUCCESS = "Checked 1 package in 0.86ms\n"
DRY_RUN = """\
Resolved 2 packages in 10ms
Would download 2 packages
Would install 2 packages
 + numpy==2.1
 + plots==1.0
"""
ONLY_SOURCE = """\
error: No solution found when resolving dependencies
  cause: Because numpy==2.1 has no usable wheels and only numpy==2.1 is available, we can conclude that all versions of numpy cannot be used.
         And because all versions of plots depend on numpy and you require plots, we can conclude that your requirements are unsatisfiable.

hint: Wheels are required for `numpy` because building from source is disabled for all packages (i.e., with `--no-build`)
"""
ONLY_SOURCES = """\
error: No solution found when resolving dependencies
  cause: Because all versions of pyyaml have no usable wheels and you require pyyaml, we can conclude that your requirements are unsatisfiable.

hint: Wheels are required for `pyyaml` because building from source is disabled for all packages (i.e., with `--no-build`)
"""
OTHER_PLATFORM = """\
error: No solution found when resolving dependencies
  cause: Because cffi==1.0 has no wheels with a matching platform tag (e.g., `manylinux_2_36_x86_64`) and only cffi==1.0 is available, we can conclude that all versions of cffi cannot be used.
         And because you require cffi, we can conclude that your requirements are unsatisfiable.

hint: Wheels are available for `cffi` (v1.0) on the following platform: `win_amd64`
"""
OTHER_PYTHON = """\
error: No solution found when resolving dependencies
  cause: Because scipy==1.0 has no wheels with a matching Python ABI tag (e.g., `cp311`) and only scipy==1.0 is available, we can conclude that all versions of scipy cannot be used.
         And because you require scipy, we can conclude that your requirements are unsatisfiable.

hint: You require CPython 3.11 (`cp311`), but we only found wheels for `scipy` (v1.0) with the following Python ABI tag: `cp39`
"""
INSTALLED_PYYAML_NEEDS_NUMPY = """\
error: No solution found when resolving dependencies
  cause: Because numpy==2.1 has no usable wheels and only numpy==2.1 is available, we can conclude that all versions of numpy cannot be used.
         And because pyyaml==5.5 depends on numpy, we can conclude that pyyaml==5.5 cannot be used.
         And because all versions of pyyaml have no usable wheels and you require pyyaml, we can conclude that your requirements are unsatisfiable.

hint: Wheels are required for `pyyaml` because building from source is disabled for all packages (i.e., with `--no-build`)
hint: Wheels are required for `numpy` because building from source is disabled for all packages (i.e., with `--no-build`)
"""
NO_SUCH_PACKAGE = """\
error: No solution found when resolving dependencies
  cause: Because absent was not found in the provided package locations and you require absent, we can conclude that your requirements are unsatisfiable.
"""
BUILD_FAILED = """\
Resolved 1 package in 2ms
   Building numpy==2.1
error: Failed to build `numpy==2.1`
  cause: The build backend returned an error
"""


class ReplayingLauncher(Launcher):
    """A launcher that answers each command with the next recorded output."""

    outputs: list[str] = []
    commands: list[list[str]] = []

    def run(self, argv, *, env, cwd, timeout, watch=None):
        self.commands.append([str(word) for word in argv])
        output = self.outputs.pop(0)
        exit_code = 1 if "error:" in output else 0
        return ProcessResult(exit_code, output, 0)


@pytest.fixture
def make_installer(tmp_path):
    def make_installer(*outputs, platform=S390X):
        traits = PythonTraits(version="3.11.2", bits=64, low_heap=False, has_venv=True)
        python = Python(Path("python3"), traits, make_native_runtime(platform))
        launcher = ReplayingLauncher(outputs=list(outputs))
        provisioner = Provisioner(Store(tmp_path / "cache"), launcher)
        python.get_site_packages(tmp_path / "venv").mkdir(parents=True)
        return Installer(python, tmp_path / "venv", provisioner, tmp_path, {})

    return make_installer


@pytest.fixture(autouse=True)
def debian(tmp_path, monkeypatch):
    """Return a folder whose subfolders stand for Debian's packages. At first it has none."""
    root = tmp_path / "debian"

    def fetch(name, platform, provisioner):
        if not (root / name).exists():
            raise Unavailable(f"Debian has no {name}")
        return DebianPackage(name, root / name / "python", (root / name / "lib",))

    monkeypatch.setattr(DebianPackage, "fetch", fetch)
    return root


def add_package(debian, name, comes_with=None):
    files = {f"{name}.py": "", f"{name}-1.egg-info": ""}
    if comes_with:
        files[f"{comes_with}-1.egg-info"] = ""
    write(debian / name / "python", files)


def list_attempts(installer):
    """Return the arguments of each `uv pip install`, without those that all of them have."""
    attempts = []
    for command in installer.provisioner.launcher.commands:
        start = command.index("--link-mode=copy") + 1
        attempts.append(command[start : command.index("--python")])
    return attempts


def list_site_packages(installer):
    return sorted(
        path.name for path in installer.python.get_site_packages(installer.venv).iterdir()
    )


def test_on_the_host_uv_is_asked_once_and_may_build(make_installer):
    installer = make_installer(SUCCESS, platform=machine.detect_host())
    installer.install(["plots"], any_version=False)
    assert list_attempts(installer) == [["plots"]]


def test_on_the_host_an_error_stays_as_it_is(make_installer):
    installer = make_installer(BUILD_FAILED, platform=machine.detect_host())
    with pytest.raises(StageError, match=r"^installing packages failed \(exit code 1\)"):
        installer.install(["numpy"], any_version=False)


def test_on_another_processor_all_dependencies_are_asked_for_as_wheels(make_installer):
    installer = make_installer(DRY_RUN, SUCCESS)
    installer.install(["plots"], any_version=False)
    assert list_attempts(installer) == [
        ["--dry-run", "plots"],
        [WHEELS_ONLY, "plots", "numpy", "plots"],
    ]


@pytest.mark.parametrize(
    ("output", "name"),
    [
        (ONLY_SOURCE, "numpy"),
        (ONLY_SOURCES, "pyyaml"),
        (OTHER_PLATFORM, "cffi"),
        (OTHER_PYTHON, "scipy"),
    ],
    ids=["only a source", "only sources", "other platform", "other Python"],
)
@pytest.mark.parametrize("part", [0, 1], ids=["cause", "hint"])
def test_a_package_that_lacks_a_wheel_and_debian_lacks_is_built(make_installer, output, name, part):
    message = "error: " + output.split("hint:")[part]
    installer = make_installer(SUCCESS, message, SUCCESS)
    installer.install(["wanted"], any_version=False)
    assert list_attempts(installer)[-1] == [WHEELS_ONLY, f"--no-binary={name}", "wanted"]


def test_debians_package_stands_in_for_a_missing_wheel(make_installer, debian):
    add_package(debian, "numpy")
    installer = make_installer(SUCCESS, ONLY_SOURCE, SUCCESS)
    installation = installer.install(["plots"], any_version=False)
    assert list_attempts(installer)[-1] == [WHEELS_ONLY, "plots"]
    assert list_site_packages(installer) == ["numpy-1.egg-info", "numpy.py"]
    assert installation.libraries == [debian / "numpy/lib"]
    assert installation.shortfall == ""


def test_a_stand_in_is_not_blamed_for_a_dependency_that_lacks_a_wheel(make_installer, debian):
    add_package(debian, "numpy")
    add_package(debian, "pyyaml")
    installer = make_installer(SUCCESS, ONLY_SOURCE, INSTALLED_PYYAML_NEEDS_NUMPY, SUCCESS)
    installation = installer.install(["pyyaml"], any_version=False)
    assert installation.libraries == [debian / "numpy/lib", debian / "pyyaml/lib"]


def test_what_came_with_a_stand_in_is_not_fetched_again(make_installer, debian):
    add_package(debian, "pyyaml", comes_with="numpy")
    installer = make_installer(SUCCESS, ONLY_SOURCES, INSTALLED_PYYAML_NEEDS_NUMPY, SUCCESS)
    installer.install(["pyyaml"], any_version=False)
    assert list_attempts(installer)[-1] == [WHEELS_ONLY, "pyyaml"]


def test_a_stand_in_of_the_wrong_version_gives_way_to_a_build(make_installer, debian):
    add_package(debian, "numpy")
    installer = make_installer(SUCCESS, ONLY_SOURCE, ONLY_SOURCE, SUCCESS)
    installer.install(["numpy>=2"], any_version=False)
    assert list_attempts(installer)[-1] == [WHEELS_ONLY, "--no-binary=numpy", "numpy>=2"]
    assert list_site_packages(installer) == []


def test_a_package_that_needs_more_libraries_than_python_is_not_built(make_installer, debian):
    add_package(debian, "numpy")
    write(debian, {"numpy/lib/libexotic-blas.so.3": ""})
    installer = make_installer(SUCCESS, ONLY_SOURCE, ONLY_SOURCE)
    with pytest.raises(StageError) as raised:
        installer.install(["numpy>=2"], any_version=False)
    assert str(raised.value) == (
        "PyPI has no fitting wheel of numpy for linux-s390x and Python 3.11, and Debian's package "
        "is not the version that is asked for. To run the cell, give this cell `python: 3.13`, "
        "which brings Debian's next release, or loosen the requirement of numpy"
    )


def test_with_any_version_the_requirement_is_overridden(make_installer, debian):
    add_package(debian, "numpy")
    newest = S390X.with_python("3.13")
    installer = make_installer(SUCCESS, ONLY_SOURCE, ONLY_SOURCE, SUCCESS, platform=newest)
    installation = installer.install(["numpy>=2"], any_version=True)
    overrides = installer.venv / "loosened.txt"
    expected = [WHEELS_ONLY, f"--override={overrides.as_uri()}", "numpy>=2"]
    assert list_attempts(installer)[-1] == expected
    assert overrides.read_text() == "numpy"
    assert installation.shortfall.endswith("To run the cell, loosen the requirement of numpy")


def test_after_a_failed_build_uv_may_choose_older_versions(make_installer):
    installer = make_installer(DRY_RUN, ONLY_SOURCE, BUILD_FAILED, SUCCESS)
    installer.install(["plots"], any_version=False)
    assert list_attempts(installer)[-2:] == [
        [WHEELS_ONLY, "--no-binary=numpy", "plots", "numpy", "plots"],
        [WHEELS_ONLY, "plots"],
    ]


@pytest.mark.parametrize("last_output", [BUILD_FAILED, ONLY_SOURCE], ids=["failed", "refused"])
def test_a_package_that_cannot_be_built_either_is_named(make_installer, last_output):
    installer = make_installer(SUCCESS, ONLY_SOURCE, last_output)
    with pytest.raises(StageError, match=r"no fitting wheel of numpy .* not be built") as raised:
        installer.install(["plots"], any_version=False)
    assert raised.value.output == last_output


def test_an_error_that_is_not_about_wheels_stays_as_it_is(make_installer):
    installer = make_installer(NO_SUCH_PACKAGE, NO_SUCH_PACKAGE)
    with pytest.raises(StageError, match=r"^installing packages failed"):
        installer.install(["absent"], any_version=False)


def test_for_a_python_under_wine_uv_is_told_the_target_and_launchers_are_added(tmp_path):
    write(tmp_path, {"python.exe": "MZ", "venv/Scripts/python.exe": "MZ"})
    site = tmp_path / "venv/Lib/site-packages"
    entry_points = "[console_scripts]\ntool = tool:main"
    write(
        site,
        {"bin/tool": "", "bin/native.exe": "", "tool-1.dist-info/entry_points.txt": entry_points},
    )
    traits = PythonTraits(version="3.11.2", bits=64, low_heap=False, has_venv=True)
    runtime = Runtime(loader=Loader(PLATFORMS["windows", "x86", 64]), emulator=Path("wine"))
    python = Python(tmp_path / "python.exe", traits, runtime)
    launcher = ReplayingLauncher(outputs=[SUCCESS])
    provisioner = Provisioner(Store(tmp_path / "cache"), launcher)
    Installer(python, tmp_path / "venv", provisioner, tmp_path, {}).install(
        ["tool"], any_version=False
    )

    (command,) = launcher.commands
    assert "--python-platform=x86_64-pc-windows-msvc" in command
    assert "--python-version=3.11.2" in command
    assert f"--target={site}" in command
    scripts = sorted(path.name for path in (tmp_path / "venv/Scripts").iterdir())
    assert scripts == ["native.exe", "python.exe", "tool.exe"]
    assert not (site / "bin").exists()


def test_uvs_notes_tell_where_a_package_came_from(make_installer):
    installer = make_installer()
    notes = [
        "six-1.17.dist-info/INSTALLER",
        "Good_Pkg-1.0.dist-info/INSTALLER",
        "Good_Pkg-1.0.dist-info/uv_build.json",
        "local-2.dist-info/INSTALLER",
        "local-2.dist-info/direct_url.json",
        "debians-3.dist-info/METADATA",
    ]
    write(installer.python.get_site_packages(installer.venv), dict.fromkeys(notes, ""))
    assert installer.list_index_packages() == ["Good_Pkg==1.0", "six==1.17"]
    assert installer.list_packages_from_source() == {"good-pkg"}
