import pytest

from manycell.builders import systems

BACKEND = '[build-system]\nrequires = ["%s"]'


@pytest.mark.parametrize(
    ("files", "system"),
    [
        ({"CMakeLists.txt": "", "pyproject.toml": "[tool.ruff]"}, "cmake"),
        ({"CMakeLists.txt": "", "pyproject.toml": BACKEND % "scikit-build-core"}, "python"),
        ({"meson.build": "", "Makefile": ""}, "meson"),
        ({"setup.py": "", "Makefile": ""}, "python"),
        ({"Makefile": ""}, "command"),
        ({}, "none"),
    ],
)
def test_detection(tmp_path, files, system):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert systems.detect(tmp_path) == system
