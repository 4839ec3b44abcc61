"""manycell as users install it, and `init` followed by a first run."""

import subprocess
import sys

import pytest
from harness import REPOSITORY, Project, environment
from uv import find_uv_bin


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
@pytest.mark.parametrize("how", ["wheel", "git"])
def test_installed_elsewhere_init_works_at_once(tmp_path, how):
    def uv(*arguments):
        subprocess.run(
            [find_uv_bin(), "-q", *map(str, arguments)],
            check=True,
            env=environment(UV_SYSTEM_CERTS=1),
        )

    source = Project.copy_of("runner", tmp_path / "source/runner").root.parent
    Project(
        source,
        files={name: (REPOSITORY / name).read_text() for name in ("pyproject.toml", "README.md")},
    ).commit()
    if how == "wheel":
        uv("build", "--wheel", source, "-o", tmp_path)
    uv("venv", "-p", sys.executable, tmp_path / "venv")
    uv(
        "pip",
        "install",
        "-p",
        tmp_path / "venv",
        next(tmp_path.glob("*.whl"), f"git+{source.as_uri()}"),
    )
    project = Project.copy_of(
        "examples/python" if how == "git" else "examples/cmake", tmp_path / "project"
    )
    (project.root / "matrix.yaml").unlink()

    def call(name, *arguments):
        return project.finish(
            project.start(*arguments, program=[str(tmp_path / "venv/bin" / name)])
        )

    assert call("manycell", "init").out.count("Wrote") == 2
    if how == "wheel":
        # These cells need the C files and the scripts that the wheel must hold.
        assert len(call("manycell", "list").out.split()) == 14
        ran = call("nox", "--", "os=windows,bits=64", "arch=s390x", "sanitizer=asan+ubsan")
    else:
        ran = call("nox", "-s", "cell(linux-32-gcc)")
    assert (ran.code, set(ran.statuses.values())) == (0, {"passed"}), ran
    project.write({"noxfile.py": "mine"})
    assert call("manycell", "init").out.count("Kept") == 2
    assert (project.root / "noxfile.py").read_text() == "mine"
