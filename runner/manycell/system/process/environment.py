"""The allow-list: which of the user's variables reach a program."""

import os
import shlex
import shutil
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache

_SYSTEM = """PATH HOME USER LOGNAME LANG LANGUAGE LC_* TZ CI
SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE USERNAME HOMEDRIVE HOMEPATH APPDATA
LOCALAPPDATA PROGRAMDATA PROGRAMFILES* PROGRAMW6432 COMMONPROGRAM* NUMBER_OF_PROCESSORS
PROCESSOR_* OS DEVELOPER_DIR"""
_NETWORK = """*_PROXY *_proxy SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
GIT_SSL_CAINFO"""
_GPU = "CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER"
_REGISTRIES = """UV_INDEX* UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_INSECURE_HOST
UV_HTTP_* UV_KEYRING_PROVIDER UV_NATIVE_TLS UV_SYSTEM_CERTS UV_CONFIG_FILE UV_EXCLUDE_NEWER
SSL_CLIENT_CERT NETRC XDG_CONFIG_* SSH_AUTH_SOCK APT_CONFIG CONDA_OVERRIDE_* RATTLER_AUTH_FILE
TMPDIR TEMP TMP"""
HOME_VARIABLES = ("HOME", "USERPROFILE")
_FOR_CELLS = f"{_SYSTEM} {_NETWORK} {_GPU}".split()


def matching(patterns: Iterable[str]) -> dict[str, str]:
    """The user's variables whose names fit one of the globs."""
    fits = _fitting(*patterns)
    return {name: os.environ[name] for name in filter(fits, os.environ)} if fits else {}


@cache
def _fitting(*patterns: str) -> Callable[[str], bool] | None:
    globs = {pattern.upper() if os.name == "nt" else pattern for pattern in patterns}
    wild = [glob for glob in globs if not glob.isidentifier()]

    @cache
    def fits(name: str) -> bool:
        return name in globs or any(fnmatchcase(name, glob) for glob in wild)

    return fits if patterns else None


def find_secrets(pass_env: Iterable[str]) -> dict[str, str]:
    """Return the passed variables whose values must be masked. A home folder starts most paths."""
    passed = matching(pass_env)
    return {name: value for name, value in passed.items() if name not in HOME_VARIABLES}


def for_cells() -> dict[str, str]:
    """What every build and test may see."""
    return matching(_FOR_CELLS)


def for_registries() -> dict[str, str]:
    """What the package clients may see: also the index settings, with their passwords."""
    return matching(f"{_SYSTEM} {_NETWORK} {_REGISTRIES}".split())


def find_program(name: str, path: str) -> str | None:
    """Return a program by its absolute path, or from a search path. No relative path counts."""
    is_relative = bool(os.path.dirname(name)) and not os.path.isabs(name)
    folders = filter(os.path.isabs, path.split(os.pathsep))
    return None if is_relative else shutil.which(name, path=os.pathsep.join(folders))


def prepend(
    env: dict[str, str], name: str, folders: Iterable[object], sep: str = os.pathsep
) -> None:
    """Put `folders` at the front of the search path `name`."""
    if parts := [*map(str, folders), *filter(None, [env.get(name)])]:
        env[name] = sep.join(parts)


def join(words: Iterable[str]) -> str:
    """Flags as one variable, which the host's shell splits again."""
    if os.name != "nt":
        return shlex.join(words)
    escaped = (word.replace('"', '\\"') for word in words)
    return " ".join(f'"{word}"' if " " in word else word for word in escaped)
