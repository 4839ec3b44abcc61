"""Which of the values that `pass_env` lets into a cell are secrets."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from manycell.system.process import environment

_SECRET_NAME = re.compile(
    # These count anywhere in a name, as in APIKEY, but not in BYPASS or AUTHOR.
    r"TOKEN|SECRET|(?<!BY)PASS|KEY|CRED|AUTH(?!OR(?!I))|PRIVATE|LICEN[CS]E|COOKIE|SESSION"
    r"|SIGNING|SIGNATURE|SALT|WEBHOOK|BEARER|JWT"
    # These are too short to count inside another word.
    r"|(?<![A-Z])(?:PW|PWD|PIN|PAT|T?OTP|PSK|DSN)(?![A-Z])",
    re.IGNORECASE,
)
_SHELL_FOLDER_VARIABLES = ("PWD", "OLDPWD")
# Matches "8", "-0.5" and "3.12.1". A 64-bit integer has at most 20 digits.
_NUMBER = re.compile(r"[+-]?[0-9]{1,20}(?:\.[0-9]{1,20})*")
# Matches "test", "ON" and "RelWithDebInfo".
_WORD = re.compile(r"[a-z]+|[A-Z]+|(?:[A-Z][a-z]{2,})+|[A-Z][a-z]")
_LONGEST_WORD = 15
"""Generated passwords of nothing but letters start at 16."""
_RANDOM_RUN = re.compile(r"[A-Za-z0-9]{16}|[0-9a-fA-F-]{32}")
"""What a generated token has: a long run of letters and digits, or a UUID."""
# Matches a URL that has no user name or password before its host.
_URL_WITHOUT_USER = re.compile(
    r"[A-Za-z][\w+.-]*://[\w.:\[\]-]*(?P<path>/[\w./~+%:@-]*)?(?:\?(?P<query>[^#]*))?"
)
# Matches "v2", "sha256" and "7b".
_WORD_WITH_NUMBER = re.compile(r"[A-Za-z][a-z]*[0-9]{1,4}|[0-9]{1,4}[A-Za-z]")
_URL_WITH_USER = re.compile(r"://[^/\s@]+@")


def find_secrets(pass_env: Iterable[str], project: Path) -> dict[str, str]:
    """Return the passed variables that are not plainly ordinary.

    `project` is the folder in which tests start, and so the one that a relative path starts from.
    """
    # Every cell sees these anyway.
    public_names = {*environment.get_system_variables(), *_SHELL_FOLDER_VARIABLES}
    secrets = {}
    for name, value in environment.select_variables(pass_env).items():
        if not value or name in public_names:
            continue
        if _SECRET_NAME.search(name) or not _is_ordinary_value(value, project):
            secrets[name] = value
    return secrets


def is_surely_credential(name: str, value: str) -> bool:
    """Return whether a secret is a password or a token, and not just a value of an unknown kind."""
    if _is_number_or_word(value):
        return False
    if _SECRET_NAME.search(name):
        return True
    if _RANDOM_RUN.search(value) or _URL_WITH_USER.search(value):
        return True
    return not has_only_plain_parts(value)


def has_only_plain_parts(text: str) -> bool:
    """Return whether a text has only words and numbers between its signs, as "v2/resnet-50" has."""
    parts = re.findall(r"[A-Za-z0-9]+", text)
    return all(_is_number_or_word(part) or _WORD_WITH_NUMBER.fullmatch(part) for part in parts)


def _is_ordinary_value(value: str, project: Path) -> bool:
    if _is_number_or_word(value) or _is_url_without_credentials(value):
        return True
    paths = [path for path in value.split(os.pathsep) if path]
    return all(os.path.exists(project / path) for path in paths)


def _is_number_or_word(value: str) -> bool:
    if _NUMBER.fullmatch(value):
        return True
    return len(value) <= _LONGEST_WORD and bool(_WORD.fullmatch(value))


def _is_url_without_credentials(value: str) -> bool:
    """Return whether a value is a URL with no password or token, in its path and query either."""
    url = _URL_WITHOUT_USER.fullmatch(value)
    if not url or _RANDOM_RUN.search(value) or not has_only_plain_parts(url["path"] or ""):
        return False
    if not url["query"]:
        return True
    for parameter in url["query"].split("&"):
        name, _, argument = parameter.partition("=")
        if _SECRET_NAME.search(name) or not _is_number_or_word(argument):
            return False
    return True
