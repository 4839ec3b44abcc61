"""Environment variables: which of the user's may reach a program, and how to compose values."""

import fnmatch
import os
import shlex
import shutil
from collections.abc import Iterable

HOME_VARIABLES = ("HOME", "USERPROFILE")
"""The variables that name the user's home folder, on POSIX and on Windows."""

_SYSTEM_VARIABLES = (
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "TZ",
    "CI",
    # Windows
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "COMSPEC",
    "PATHEXT",
    "USERPROFILE",
    "USERNAME",
    "HOMEDRIVE",
    "HOMEPATH",
    "APPDATA",
    "LOCALAPPDATA",
    "PROGRAMDATA",
    "PROGRAMFILES*",
    "PROGRAMW6432",
    "COMMONPROGRAM*",
    "NUMBER_OF_PROCESSORS",
    "PROCESSOR_*",
    "OS",
    # macOS
    "DEVELOPER_DIR",
)
_NETWORK_VARIABLES = (
    "*_PROXY",
    "*_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
)
_GPU_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
_REGISTRY_VARIABLES = (
    "UV_INDEX*",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_INSECURE_HOST",
    "UV_HTTP_*",
    "UV_KEYRING_PROVIDER",
    "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
    "UV_CONFIG_FILE",
    "UV_EXCLUDE_NEWER",
    "SSL_CLIENT_CERT",
    "NETRC",
    "XDG_CONFIG_*",
    "SSH_AUTH_SOCK",
    "APT_CONFIG",
    "CONDA_OVERRIDE_*",
    "RATTLER_AUTH_FILE",
    "TMPDIR",
    "TEMP",
    "TMP",
)


def select_variables(patterns: Iterable[str]) -> dict[str, str]:
    """Return the user's variables whose names match one of the globs. Windows ignores case."""
    names = list(os.environ)
    wanted = set()
    for pattern in patterns:
        wanted.add(pattern)
        wanted.update(fnmatch.filter(names, pattern))
    return {name: os.environ[name] for name in names if name in wanted}


def get_system_variables() -> dict[str, str]:
    """Return the user's variables that describe the system, such as PATH and the locale."""
    return select_variables(_SYSTEM_VARIABLES)


def get_basic_variables() -> dict[str, str]:
    """Return the user's variables that every program may see."""
    return select_variables(_SYSTEM_VARIABLES + _NETWORK_VARIABLES + _GPU_VARIABLES)


def get_registry_variables() -> dict[str, str]:
    """Return the user's variables that a package manager may see.

    They include the index settings, which can hold passwords.
    """
    return select_variables(_SYSTEM_VARIABLES + _NETWORK_VARIABLES + _REGISTRY_VARIABLES)


def find_program(name: str, path: str) -> str | None:
    """Return a program by its absolute path, or from a search path. No relative path counts."""
    if os.path.dirname(name) and not os.path.isabs(name):
        return None
    folders = [folder for folder in path.split(os.pathsep) if os.path.isabs(folder)]
    return shutil.which(name, path=os.pathsep.join(folders))


def prepend_to_search_path(
    env: dict[str, str], name: str, folders: Iterable[object], sep: str = os.pathsep
) -> None:
    """Put folders at the front of the search path in the variable `name`."""
    entries = [str(folder) for folder in folders]
    if env.get(name):
        entries.append(env[name])
    if entries:
        env[name] = sep.join(entries)


def join_shell_words(words: Iterable[str]) -> str:
    """Join words into one value, such as that of CFLAGS, which the host's shell splits again."""
    if os.name == "nt":
        return " ".join(_quote_for_windows(word) for word in words)
    return shlex.join(words)


def _quote_for_windows(word: str) -> str:
    escaped = word.replace('"', '\\"')
    return f'"{escaped}"' if " " in escaped else escaped
