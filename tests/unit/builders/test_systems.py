import pytest
from build_samples import build_in

from manycell.builders import systems

BACKEND = '[build-system]\nrequires = ["%s"]'


@pytest.mark.parametrize(
    ("files", "system"),
    [
        ({"CMakeLists.txt": "", "pyproject.toml": "[tool.ruff]"}, "cmake"),
        ({"CMakeLists.txt": "", "pyproject.toml": BACKEND % "scikit-build-core"}, "python"),
        ({"meson.build": "", "Makefile": ""}, "meson"),
        ({"setup.py": "", "Makefile": ""}, "python"),
        ({"Makefile": "", "pyproject.toml": BACKEND % "hatchling"}, "command"),
        ({"pyproject.toml": BACKEND % "hatchling"}, "python"),
        ({"configure.in": "", "Makefile": ""}, "autotools"),
        ({"Makefile": ""}, "command"),
        ({}, "none"),
    ],
)
def test_detection(tmp_path, files, system):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert systems.detect_build_system(tmp_path) == system


def test_subprojects_are_found_nearest_first(tmp_path):
    files = {
        "a/deep/configure.ac": "",
        "lib/CMakeLists.txt": "PROJECT (lib)",
        "part/CMakeLists.txt": "add_library(part part.c)",
        "examples/meson.build": "project('example')",
        "much/too/far/down/configure.ac": "",
    }
    source_files = build_in(tmp_path, files=files).folders.source_files
    assert systems.find_subprojects(source_files) == [tmp_path / "lib", tmp_path / "a/deep"]
