"""Builds and installs that fail or take too long."""

import pytest
from harness import ANSWER, Project


@pytest.mark.bits32
def test_a_failed_build_shows_its_first_error_and_spares_other_cells(tmp_path, junit_schema):
    source = b"#if __SIZEOF_POINTER__ == 4\n#error narrow \xff\x01\n#error later\n#endif\nint answer(void) { return 42; }"
    project = Project(tmp_path, "matrix: {bits: [32, 64]}", ANSWER)
    (tmp_path / "demo.c").write_bytes(source)
    ran = project.run()
    assert ran.statuses == {"linux-32-gcc": "failed", "linux-64-gcc": "passed"}
    assert "demo.c:2: #error narrow" in ran.cells["linux-32-gcc"]["reason"]
    junit_schema.validate(ran.reports / "junit.xml")
    assert "#error narrow" in next(ran.junit.iter("error")).text


def test_a_build_has_a_time_limit(tmp_path):
    ran = Project(tmp_path, "build: {command: sleep 600, timeout: 1}").run()
    assert "no end within 1 s" in ran.cell["reason"]


def test_a_failed_install_is_an_error_in_the_installers_words(tmp_path):
    ran = Project(tmp_path, "deps: [pytest==0.0.0.1]", ANSWER).run()
    assert ran.code == 1
    assert "pytest==0.0.0.1" in next(ran.junit.iter("error")).text
