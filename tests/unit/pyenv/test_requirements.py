import zipfile

import pytest

from manycell.pyenv import wheels
from manycell.pyenv.requirements import Requirements
from manycell.system.errors import StageError


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "latin-1"])
def test_a_file_means_the_same_however_it_was_saved(tmp_path, encoding):
    keys = []
    for text, saved_as in (
        ("six\n", "ascii"),
        ("six  # für alle\r\n", encoding),
        ("idna\n", encoding),
    ):
        (tmp_path / "needs.txt").write_bytes(text.encode(saved_as))
        keys.append(Requirements(("-r needs.txt",), tmp_path).key)
    assert keys[0] == keys[1] != keys[2]


def test_a_wheels_extras_can_name_each_other(tmp_path):
    metadata = """Metadata-Version: 2.1\nName: My.Pkg\nVersion: 1
Provides-Extra: test\nProvides-Extra: fast_io\nProvides-Extra: docs
Requires-Dist: six; os_name == "nt"
Requires-Dist: my-pkg[fast-io]; extra == "test"
Requires-Dist: idna; extra == "fast_io"
Requires-Dist: sphinx; extra == "docs"
"""
    with zipfile.ZipFile(wheel := tmp_path / "my_pkg-1-py3-none-any.whl", "w") as archive:
        archive.writestr("my_pkg-1.dist-info/METADATA", metadata)
        archive.writestr("my_pkg/_vendor/other-2.dist-info/METADATA", "Name: other")
        archive.writestr("_fast.abi3.so", "")
    assert wheels.dependencies(wheel, ["test"]) == [
        'six; os_name == "nt"',
        'idna; python_version > "0"',
    ]
    assert wheels.top_level_names(wheel) == ["_fast", "my_pkg"]
    with pytest.raises(StageError, match="Did you mean 'test'"):
        wheels.dependencies(wheel, ["tests"])
