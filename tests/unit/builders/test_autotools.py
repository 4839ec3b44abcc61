import pytest

from manycell.builders.autotools import _option


@pytest.mark.parametrize(
    ("name", "value", "word"),
    [
        ("enable-tests", "true", "--enable-tests=yes"),
        ("with-zlib", "OFF", "--with-zlib=no"),
        ("disable-shared", "true", "--disable-shared"),
        ("--disable-shared", "", "--disable-shared"),
        ("disable-shared", "false", "--enable-shared"),
        ("without-zlib", "no", "--with-zlib"),
        ("DEBUG", "true", "DEBUG=true"),
    ],
)
def test_an_option_of_configure(name, value, word):
    assert _option(name, value) == word
