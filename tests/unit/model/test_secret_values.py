"""Which passed values are secrets."""

import base64
import os
import random

import pytest

from manycell.model.secret_values import find_secrets


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("APP_ENV", "test"),
        ("VERBOSE", "true"),
        ("BUILD_TYPE", "RelWithDebInfo"),
        ("GIT_AUTHOR_NAME", "Alice"),
        ("SOURCE_DATE_EPOCH", "1700000000"),
        ("VERSION", "3.12.1"),
        ("DATA_PATH", "data"),
        ("DATA_PATH", "./data/"),
        ("LD_LIBRARY_PATH", f"{os.getcwd()}{os.pathsep}./data{os.pathsep}"),
        ("SERVER", "https://example.org:8080/v1/items?page=2"),
        ("PATH", "/no/such/folder"),
        ("PWD", "/no/such/folder"),
    ],
)
def test_a_plainly_ordinary_value_is_no_secret(tmp_path, monkeypatch, name, value):
    (tmp_path / "data").mkdir()
    monkeypatch.setenv(name, value)
    assert find_secrets([name], tmp_path) == {}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASSWORD", "test"),
        ("MYSQL_PWD", "test"),
        ("CARD_PIN", "1234"),
        ("apikey", "abcdef"),
        ("AUTHORIZATION", "basic"),
        ("THING", "hunter22"),
        ("THING", "qwkdjfuzhrbdmxla"),
        ("THING", "kQzRwXpLmN"),
        ("THING", "two words"),
        ("THING", "1234567890" * 3),
        ("THING", "/no/such/folder"),
        ("THING", "x/" * 5000),
        ("SERVER", "postgres://me:pw@example.org/db"),
        ("SERVER", "https://example.org/file?sig=a1b2c3"),
        ("SERVER", "https://example.org/file?token=word"),
        ("SERVER", "https://example.org/services/T0/B0/a1B2c3D4e5F6g7H8i9"),
    ],
    ids=lambda text: text[:30],
)
def test_any_other_value_is_a_secret(tmp_path, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert find_secrets([name], tmp_path) == {name: value}


def test_a_token_in_a_urls_path_is_a_secret_whatever_signs_it_has(tmp_path, monkeypatch):
    chance = random.Random(1)
    for _ in range(500):
        token = base64.urlsafe_b64encode(chance.randbytes(15)).decode()
        monkeypatch.setenv("SERVER", f"https://example.org/v2/{token}")
        assert find_secrets(["SERVER"], tmp_path), token
