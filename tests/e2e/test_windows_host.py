"""manycell itself in a Windows Python under Wine: job objects, MinGW, and a stand-in for MSVC."""

import json
import re
import subprocess
import sys
import tomllib

import pytest
from harness import ANSWER, CMAKE, REPOSITORY, Project, provisioner
from uv import find_uv_bin

from manycell.platforms.platform import PLATFORMS
from manycell.provision.bundle import Bundle
from manycell.suites.supervisor import setup
from manycell.toolchains import clang, mingw
from manycell.toolchains.base import CompilerRequest

pytestmark = [pytest.mark.wine, pytest.mark.xdist_group("windows-host")]
FORWARD = REPOSITORY / "runner/manycell/runtimes/wine/forwarder/forward"
VCVARSALL = "@set Path=%~dp0%1;C:\\sdk;%PATH%\r\n@set INCLUDE=from vcvarsall %1\r\n"
# A package that only notes the variables of its build.
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "noting"\nbackend-path = ["."]'
NOTING = """
    import json, os, zipfile
    def build_wheel(folder, *_, **__):
        with open(r"%s/" + NAME + ".json", "w") as file:
            json.dump(dict(os.environ), file)
        with zipfile.ZipFile(f"{folder}/{NAME}-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{NAME}-1.dist-info/METADATA", f"Metadata-Version: 2.1\\nName: {NAME}\\nVersion: 1")
            wheel.writestr(f"{NAME}-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
            wheel.writestr(f"{NAME}-1.dist-info/RECORD", "")
        return f"{NAME}-1-py3-none-any.whl"
    NAME = "%s"
    """


def on_z(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """A Windows cell whose packages are manycell's own dependencies."""
    needs = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    settings = {
        "matrix": {"os": "windows"},
        "deps": [*needs, "cmake", "ninja"],
        "pass_env": ["PYTHONPATH", "WINEPATH"],
    }
    return Project(tmp_path_factory.mktemp("host"), json.dumps(settings))


def on_windows(host, project, *arguments, folders=(), **env):
    site = host.root / ".manycell/cells/windows-64-mingw/venv/Lib/site-packages"
    path = ";".join(map(on_z, [*folders, site / "cmake/data/bin", site / "bin"]))
    start = f"import os, manycell.cli; os.environ.update({env}); manycell.cli.main()"
    words = ["python", "-c", start, *arguments, "-c", on_z(project.root / "matrix.yaml")]
    ran = host.call(
        "exec", "*", "--", *words, PYTHONPATH=on_z(REPOSITORY / "runner"), WINEPATH=path
    )
    return type(ran)(ran.code, ran.out, project.root / "reports")


def what_uv_needs(folder):
    """Wheels, so that it needs no network; and a DLL that Wine 8 lacks and Rust programs load."""
    pip = [find_uv_bin(), "tool", "run", "--system-certs", "pip", "download", "-q", "-d", folder]
    subprocess.run([*pip, *setup.PYTEST_PACKAGES, "colorama", "build"], check=True)
    source = "int SystemFunction036(void *, long);\nint ProcessPrng(void *to, long long n) { return SystemFunction036(to, n) & 1; }"
    command = [mingw_gcc(), "-shared", "-xc", "-", "-o", folder / "bcryptprimitives.dll"]
    subprocess.run(command, input=source, text=True, check=True)
    return folder


def mingw_gcc():
    return (
        mingw.choose_mingw(CompilerRequest(PLATFORMS["windows", "x86", 64], "mingw"))
        .prepare(provisioner())
        .c
    )


def test_mingw_pytest_ctest_and_job_objects(host, tmp_path):
    gcc = provisioner().fetch_bundle(Bundle("m2w64-gcc", "conda", ("m2w64-gcc",), "win-64"))
    (tmp_path / "msys64").mkdir()
    (tmp_path / "msys64/mingw64").symlink_to(gcc / "Library/mingw-w64")
    source = """
        #include <process.h>
        #include <windows.h>
        int answer(void);
        int main(int count, char **words) {
            if (count == 2) _spawnl(_P_NOWAIT, words[0], "child", "a", "b", NULL);
            if (count > 1) Sleep(INFINITE);
            return answer() != 42;
        }
        """
    cmake = (
        CMAKE
        + "enable_testing()\nadd_executable(check check.c)\ntarget_link_libraries(check demo)\nadd_test(NAME a COMMAND check)"
    )
    matrix = """
        matrix: {include: [{os: windows}, {os: linux}]}
        suites: {native: {kind: ctest}, tree: {command: check spawn, timeout: 2}, after: {command: check}, py: tests}
        """
    project = Project(
        tmp_path / "project",
        matrix,
        ANSWER
        | {
            "CMakeLists.txt": cmake,
            "check.c": source,
            "tests/test_a.py": "import os\ndef test_abort(): os.abort()",
        },
    )
    settings = {
        "MSYS2_ROOT": on_z(tmp_path / "msys64"),
        "UV_FIND_LINKS": on_z(what_uv_needs(tmp_path / "uv")),
    }
    ran = on_windows(host, project, "run", "--offline", folders=[tmp_path / "uv"], **settings)
    assert ran.outcomes("windows-64-mingw") == {
        "a": "passed",
        "tree": "timeout",
        "after": "passed",
        "test_abort": "crashed",
        "test_answer": "passed",
    }, ran
    cell = ran.cells["windows-64-mingw"]
    assert (cell["runtime"], cell["facts"]["compiler"]) == ("native", "gcc 5.3.0")
    assert ran.statuses["linux-64-gcc"] == "skipped"
    assert "AppData\\Local\\manycell" in on_windows(host, project, "doctor").out


@pytest.fixture
def scripts(tmp_path):
    """vswhere and cl are stand-ins that start scripts of the host; cl's is clang in MSVC's mode."""
    tools = provisioner()
    studio = tmp_path / "Visual Studio"
    real = (
        clang.choose_clang(CompilerRequest(PLATFORMS["linux", "x86", 64], "clang")).prepare(tools).c
    )
    build = studio / "VC/Auxiliary/Build"
    scripts = (
        Project(tmp_path / "scripts")
        .write(
            {
                "vswhere": f"#!/bin/sh\necho \"$@\" >> '{tmp_path}/asked'\ncase \"$*\" in *'[16.0'*) ;; *) printf '%s\\n' '{on_z(studio)}';; esac",
                "cl": f"#!/bin/sh\nexec '{real}' --driver-mode=cl -m64 -fuse-ld=lld '-I{tmp_path}/scripts' \"$@\"",
                "cl32": f"#!/bin/sh\nexec '{real}' --driver-mode=cl -m32 -fuse-ld=lld '-I{tmp_path}/scripts' \"$@\"",
                "stdlib.h": "",
                "main.c": f"""
            #include <stdlib.h>
            #include <windows.h>
            #define _wgetenv(name) (name[17] == 'P' ? L"{sys.executable}" : L"{tmp_path}/scripts/start.py")
            #include "{FORWARD}.c"
            """,
                "start.py": f"""
            import os, runpy, sys
            os.environ.update(PATH="{tmp_path}/scripts:/usr/bin:/bin", MANYCELL_FORWARD_FLAGS="{{}}")
            sys.argv[3] = sys.argv[3].replace("x86\\\\cl", "x86\\\\cl32")
            sys.argv[4:] = [os.path.relpath(it[2:].replace("\\\\", "/")) if it[:2] == "Z:" else it for it in sys.argv[4:]]
            runpy.run_path("{FORWARD}.py", run_name="__main__")
            """,
            }
        )
        .root
    )
    for name in ("vswhere", "cl", "cl32"):
        (scripts / name).chmod(0o755)
    compiler = mingw_gcc()
    for program in (scripts / "vswhere.exe", build / "amd64/cl.exe", build / "amd64_x86/cl.exe"):
        program.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([compiler, "-municode", scripts / "main.c", "-o", program], check=True)
    (build / "vcvarsall.bat").write_text(VCVARSALL)
    return scripts


def test_msvc_is_found_through_vswhere_and_set_up_through_vcvarsall(host, scripts, tmp_path):
    matrix = """
        matrix: {compiler: [msvc-2022, msvc-2019], bits: [32, 64]}
        build:
          command: cl /O2 /Zl /GS- /LD demo.c /link /nodefaultlib /noentry
          exports: answer
        """
    project = Project(
        tmp_path / "project",
        matrix,
        {"demo.c": "__declspec(dllexport) int answer(void) { return 42; }"},
    )
    ran = on_windows(host, project, "run", "--build-only", folders=[scripts])
    assert list(ran.statuses.values()) == ["built", "built", "skipped", "skipped"], ran
    assert [cell["binaries"][0]["bits"] for cell in ran.cells.values() if cell["binaries"]] == [
        32,
        64,
    ]
    assert "vswhere finds no Visual Studio 2019" in ran.cells["windows-64-msvc-2019"]["reason"]
    assert "-version [17.0,18.0)" in (tmp_path / "asked").read_text()


def test_python_packages_are_built_with_msvcs_variables(host, scripts, tmp_path):
    matrix = """
        matrix: {compiler: msvc}
        build: {system: python, allow_pure: true, cflags: /DA=1, ldflags: /DEBUG}
        deps: ./dependency
        suites: {any: {command: python -V}}
        """
    files = {}
    for folder, name in ((".", "own"), ("dependency", "dependency")):
        files[f"{folder}/pyproject.toml"] = PYPROJECT
        files[f"{folder}/noting.py"] = NOTING % (on_z(tmp_path), name)
    project = Project(tmp_path / "project", matrix, files)
    wheels = what_uv_needs(tmp_path / "uv")
    ran = on_windows(
        host, project, "run", "--offline", folders=[scripts, wheels], UV_FIND_LINKS=on_z(wheels)
    )
    assert ran.cell["status"] == "passed", ran
    own, dependency = (
        json.loads((tmp_path / f"{name}.json").read_text()) for name in ("own", "dependency")
    )
    for env in (own, dependency):
        assert ("C:\\sdk" in env["PATH"].split(";"), env["INCLUDE"]) == (
            True,
            "from vcvarsall amd64",
        )
    assert (own["_CL_"], own["_LINK_"]) == ("/O2 /DNDEBUG /DA#1", "/Brepro /DEBUG")
    assert own["_MSPDBSRV_ENDPOINT_"] == dependency["_MSPDBSRV_ENDPOINT_"]


def test_msvc_cells_share_no_server_and_still_share_their_set_up(host, scripts, tmp_path):
    matrix = "matrix: {compiler: msvc, n: [1, 2]}\nbuild: {command: cmd /c set}"
    project = Project(tmp_path / "project", matrix)
    ran = on_windows(host, project, "run", "--build-only", folders=[scripts])
    assert list(ran.statuses.values()) == ["built"] * 2, ran
    builds, set_ups = (
        "".join(log.read_text() for log in ran.reports.glob(f"cells/*/{stage}.log"))
        for stage in ("build", "provision")
    )
    assert len(set(re.findall(r"_MSPDBSRV_ENDPOINT_=(\S+)", builds))) == 2
    assert re.findall(r"(?m)^\w*MAKEFLAGS", builds) == ["GNUMAKEFLAGS"] * 2
    assert (set_ups.count("ask.bat"), set_ups.count("probe.c")) == (1, 1)
