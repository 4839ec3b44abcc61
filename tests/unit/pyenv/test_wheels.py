"""Reading what a built wheel needs and provides."""

import zipfile

import pytest

from manycell.pyenv import wheels
from manycell.system.errors import StageError

METADATA = """\
Provides-Extra: test
Provides-Extra: fast_io
Provides-Extra: docs
Requires-Dist: six; os_name == "nt"
Requires-Dist: my-pkg[fast-io]; extra == "test"
Requires-Dist: idna; extra == "fast_io"
Requires-Dist: my-pkg[test]; extra == "fast_io"
Requires-Dist: sphinx; os_name != "nt" and extra == 'docs'
"""
FOR_WINDOWS = 'six; os_name == "nt"'


@pytest.fixture
def wheel(make_wheel):
    files = {
        "my_pkg/_vendor/other-2.dist-info/METADATA": "Name: other",
        "_fast.abi3.so": "",
        "shared.libs/libz.so": "",
        "my_pkg-1.data/scripts/tool": "",
        "not-a-module.pth": "",
    }
    return make_wheel("My.Pkg", metadata=METADATA, files=files)


def test_without_extras_only_the_plain_requirements_count_and_keep_their_markers(wheel):
    assert wheels.list_dependencies(wheel, []) == [FOR_WINDOWS]


def test_an_extras_marker_becomes_true_and_the_other_markers_stay(wheel):
    expected = [FOR_WINDOWS, 'sphinx; os_name != "nt" and python_version > "0"']
    assert wheels.list_dependencies(wheel, ["Docs"]) == expected


def test_extras_can_name_each_other_even_in_a_circle(wheel):
    assert wheels.list_dependencies(wheel, ["test"]) == [FOR_WINDOWS, 'idna; python_version > "0"']


def test_an_unknown_extra_gets_a_suggestion(wheel):
    with pytest.raises(StageError, match=r"has no extra 'tests'\. Did you mean 'test'"):
        wheels.list_dependencies(wheel, ["tests"])


def test_the_top_level_names_are_those_that_can_be_imported(wheel):
    assert wheels.list_top_level_names(wheel) == ["_fast", "my_pkg"]


def test_the_installed_files_are_those_of_this_wheel_alone(make_wheel, tmp_path):
    site = tmp_path / "site"
    mine = make_wheel("mine", files={"mine.py": ""})
    for wheel in (mine, make_wheel("other", files={"other.py": ""})):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
    expected = ["mine-1.dist-info/METADATA", "mine-1.dist-info/WHEEL", "mine.py"]
    assert wheels.list_installed_files(mine, site) == [site / name for name in expected]
