"""The OpenPGP keys that may sign a Release file, and the check of such a signature."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from pysequoia import Cert, Sig, verify
from pysequoia.packet import PacketPile

from manycell.host.apt_sources import APT_FOLDER, AptSource
from manycell.system.errors import StageError

KEYRING_PACKAGE = "debian-archive-keyring"
# For Debian 11, 12 and 13: the archive's key, the security archive's, and the release team's.
DEBIAN_FINGERPRINTS = (
    "1F89983E0081FDE018F3CC9673A4F27B8DD47936",
    "AC530D520F2F3269F5E98313A48449044AAD5C5D",
    "A4285295FC7B1A81600062A9605C66F00D6C9793",
    "B8B80B5B623EAB6AD8775C45B7C5D7D6350947F8",
    "05AB90340C0C5E797F44A8C8254CF3B5AEC0A8F0",
    "4D64FEC119C2029067D6E791F8D2585B8783D481",
    "04B54C3CDCA79751B16BC6B5225629DF75B188BD",
    "5E04A1E3223A19A20706E20F9904613D4CCE68C6",
    "41587F7DB8C774BCCF131416762F67A0B2C39DE4",
)
# Matches a fingerprint in `signed-by`: 40 hexadecimal digits, after which apt allows a "!".
_FINGERPRINT = re.compile(r"[\dA-Fa-f]{40}!?")


def read_debian_keyring(root: Path) -> list[Cert]:
    """Return the keys of Debian's keyring package, as installed or unpacked below `root`.

    None of them is trusted yet; `select_trusted_keys` decides that.
    """
    return _read_keys(sorted(root.glob(f"usr/share/keyrings/{KEYRING_PACKAGE}.*")))


def select_trusted_keys(source: AptSource, untrusted_keys: list[Cert]) -> list[Cert]:
    """Return the keys that may sign a source's Release file.

    With `signed-by`, these are the keys that it names. Otherwise they are Debian's, and for a `deb`
    line also those that apt trusts. One of `untrusted_keys` counts only by its fingerprint.
    """
    signed_by = source.get_option_values("signed-by")
    if signed_by:
        return _select_named_keys(signed_by, untrusted_keys)

    trusted_keys = _filter_by_fingerprint(untrusted_keys, DEBIAN_FINGERPRINTS)
    is_users_deb_line = source.options is not None
    if is_users_deb_line:
        trusted_keys += _read_apt_keys()
    return trusted_keys


def _select_named_keys(signed_by: list[str], untrusted_keys: list[Cert]) -> list[Cert]:
    """Return the keys that the values of `signed-by` name. Each is a fingerprint or a file."""
    fingerprints = []
    files = []
    for value in signed_by:
        if _FINGERPRINT.fullmatch(value):
            fingerprints.append(value.removesuffix("!").upper())
        else:
            files.append(Path(value))

    for file in files:
        if not os.access(file, os.R_OK):
            raise StageError(f"the keyring {file} cannot be read")
    known_keys = untrusted_keys + _read_apt_keys()
    return _read_keys(files) + _filter_by_fingerprint(known_keys, fingerprints)


def _read_apt_keys() -> list[Cert]:
    """Return the keys that the host's apt trusts for all sources."""
    return _read_keys([APT_FOLDER / "trusted.gpg", *APT_FOLDER.glob("trusted.gpg.d/*")])


def _read_keys(files: Iterable[Path]) -> list[Cert]:
    """Return the keys in some keyring files. A file that is missing or malformed is skipped."""
    keys = []
    for file in files:
        with suppress(OSError, RuntimeError):
            keys += Cert.split_bytes(file.read_bytes())
    return keys


def _filter_by_fingerprint(keys: Iterable[Cert], fingerprints: Collection[str]) -> list[Cert]:
    return [key for key in keys if key.fingerprint.upper() in fingerprints]


def extract_signed_data(
    data: bytes, detached_signature: bytes | None, keys: list[Cert]
) -> bytes | None:
    """Return the part of `data` that one of the keys has signed, or None if none has.

    Without a detached signature, `data` must contain its signature, as an InRelease file does.
    """
    # pysequoia raises RuntimeError for a signature that is not valid.
    if detached_signature is None:
        try:
            return verify(data, store=lambda key_ids: keys).bytes
        except RuntimeError:
            return None

    for signature in _split_signatures(detached_signature):
        try:
            verify(data, store=lambda key_ids: keys, signature=signature)
        except RuntimeError:
            continue
        return data
    return None


def _split_signatures(data: bytes) -> list[Sig]:
    """Return each of the signatures in a Release.gpg file, or none if the file is malformed."""
    try:
        return [Sig.from_bytes(bytes(packet)) for packet in PacketPile.from_bytes(data)]
    except RuntimeError:
        return []
