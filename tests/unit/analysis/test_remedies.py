import re

import pytest

from manycell.analysis.remedies import TABLE, advice_for


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("a.c:1:10: fatal error: sys/mman.h: No such file or directory", "no sys/mman.h"),
        ("a.c:1:10: fatal error: 'immintrin.h' file not found", "one processor family"),
        ("ld: a.o: undefined reference to `__atomic_load_8'", "-latomic"),
        ("ld: a.o: undefined reference to `helper'", "defines helper"),
        ("gcc: error: unrecognized command-line option ‘-mavx2’", "no -mavx2"),  # noqa: RUF001
        ("nvcc fatal   : Unsupported gpu architecture 'compute_52'", "cuda_architectures"),
        ("AttributeError: function 'answer' not found", "answer is not exported"),
        ("/bin/sh: 1: ./generate: Exec format error", "emulator"),
    ],
)
def test_known_errors(error, advice):
    assert advice in advice_for(error)


def test_an_ordinary_failure_gets_no_advice():
    assert advice_for("assert 1 == 2", "KeyError: key not found") is None


def test_each_row_has_the_group_that_its_advice_uses():
    assert [
        advice for pattern, advice in TABLE if r"\1" in advice and not re.compile(pattern).groups
    ] == []
