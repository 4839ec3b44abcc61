from pathlib import Path

import pytest
from samples import LINUX, write

from manycell.axes.libc import Libc
from manycell.builders.ready_made import PrebuiltWheels
from manycell.pyenv.interpreter import PythonTraits
from manycell.system.errors import StageError, Unavailable

MANYLINUX = "manylinux_2_17_x86_64"


def choose(folder: Path, names, libc="glibc", free_threaded=False):
    """Return the name of the wheel that Python 3.13 on linux-64 with glibc 2.28 gets."""
    write(folder, {f"{name}.whl": "" for name in names})
    python = PythonTraits("3.13.2", 64, False, True, glibc=(2, 28), free_threaded=free_threaded)
    return PrebuiltWheels(folder, LINUX, Libc(libc)).choose_wheel(python).stem


@pytest.mark.parametrize(
    ("best", "other"),
    [
        (f"a-1-cp313-cp313-{MANYLINUX}", f"a-1-cp312-cp312-{MANYLINUX}"),
        (f"a-1-cp313-cp313-{MANYLINUX}", f"a-1-cp39-abi3-{MANYLINUX}"),
        (f"a-1-cp311-abi3-{MANYLINUX}", f"a-1-cp39-abi3-{MANYLINUX}"),
        (f"a-10-cp39-abi3-{MANYLINUX}", f"a-9-cp313-cp313-{MANYLINUX}"),
        (f"a-1-py3-none-{MANYLINUX}", "a-1-py3-none-any"),
        (f"a-1-cp313-cp313-{MANYLINUX}", "a-2-cp313-cp313-manylinux_2_34_x86_64"),
        (f"a-1-cp313-cp313-{MANYLINUX}", "a-2-cp313-cp313-musllinux_1_2_x86_64"),
        (f"a-1-cp313-cp313-{MANYLINUX}", "b-2-cp313-cp313-win_amd64"),
    ],
)
def test_the_newest_and_most_specific_wheel_that_fits_is_chosen(tmp_path, best, other):
    assert choose(tmp_path, [best, other]) == best


def test_a_free_threaded_python_takes_neither_the_usual_nor_the_stable_abi(tmp_path):
    names = [
        f"a-1-cp313-cp313t-{MANYLINUX}",
        f"a-2-cp313-cp313-{MANYLINUX}",
        f"a-2-cp39-abi3-{MANYLINUX}",
    ]
    assert choose(tmp_path, names, free_threaded=True) == names[0]


@pytest.mark.parametrize(
    ("names", "libc", "error", "message"),
    [
        (["a-1-cp313-cp313-win_amd64"], "glibc", Unavailable, "is for linux-x86_64;"),
        ([f"a-1-cp313-cp313-{MANYLINUX}"], "musl", Unavailable, "is for linux-x86_64 with musl;"),
        (
            [f"a-1-cp312-cp312-{MANYLINUX}"],
            "glibc",
            Unavailable,
            "Python 3.13 .* are for cp312-cp312-many",
        ),
        (["a-1-py3-none-any", "b-1-py3-none-any"], "glibc", StageError, "Leave only one package's"),
        (["renamed"], "glibc", StageError, "its original name"),
    ],
)
def test_unsuitable_wheels_are_refused_with_the_reason(tmp_path, names, libc, error, message):
    with pytest.raises(error, match=message):
        choose(tmp_path, names, libc)
