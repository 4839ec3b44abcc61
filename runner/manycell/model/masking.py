"""Taking secrets out of texts.

A secret, and any piece of it that has 8 bytes or more, is replaced by "[$NAME]". The user name and
password of a URL are replaced by "***". The project's paths and the ids of tests stay as they are.
In this module, `secrets` are the values by the names of their variables.
"""

import html
import json
import os
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from manycell.model.pieces import PIECE_BYTES, PieceFinder, list_pieces
from manycell.model.secret_values import has_only_plain_parts, is_surely_credential

_SHORTEST_SECRET = 4
"""A shorter text, not counting spaces around it, would be found everywhere."""
_URL_CREDENTIALS = re.compile(rb"://([^/\s@]+)@")
_HIDDEN_CREDENTIALS = b"***"
_URL_SCHEME = re.compile(rb"^[\w+.-]+://")
# Matches "6b 65 79 ff", which is how a trace shows bytes.
_HEX_BYTES = re.compile(r"\b[0-9a-f]{2}(?: [0-9a-f]{2}){3,}\b")

# A "name" is a part of a path or of a test's id, such as `tests`, `test_k.py` or `test_add`.
_NAME_BYTES = (string.ascii_letters + string.digits + "_.+-").encode() + bytes(range(128, 256))
_NAME = re.compile(b"[" + re.escape(_NAME_BYTES) + b"]+")
_LONGEST_NAME = 255
_NAME_SEPARATORS = (b"/", b"\\", b"::")


class _Span(NamedTuple):
    """A part of some data that is to be replaced."""

    start: int
    end: int
    replacement: bytes


class SecretMasker:
    """Masks some secrets in texts, in the content of files and in the ids of tests."""

    def __init__(self, secrets: Mapping[str, str], project_paths: Iterable[str] = ()) -> None:
        """`project_paths` are never masked. They are not read unless there is a secret."""
        listed_paths = _encode_text("\n".join(project_paths)) if secrets else b""
        self.variable_by_spelling = _index_spellings(secrets, listed_paths)
        """Each form of a whole secret or of one of its lines, with the name of its variable."""
        self.piece_finder = _make_piece_finder(self.variable_by_spelling, listed_paths)
        self._public_names = set(_NAME.findall(listed_paths))
        self._credential_placeholders = _index_credentials(secrets, self.variable_by_spelling)
        # The piece finder would miss these, or a part of them.
        self._spellings_to_search = [
            spelling
            for spelling in self.variable_by_spelling
            if not self._is_made_of_pieces(spelling)
        ]

    def mask_text(self, text: str) -> str:
        """Return a text without the secrets, and without the credentials of any URL."""
        if not self.variable_by_spelling and "://" not in text:
            return text
        data = _encode_text(text)
        spans = self._find_secret_spans(data)
        for url in _URL_CREDENTIALS.finditer(data):
            spans.append(_Span(url.start(1), url.end(1), _HIDDEN_CREDENTIALS))
        if not spans:
            return text
        # A piece can end inside a character, whose other bytes are dropped here.
        return _replace_spans(data, spans).decode(errors="ignore")

    def mask_text_with_hex(self, text: str) -> str:
        """Return a masked text, in which bytes that are shown in hex give no secret away either."""

        def mask_hex(match: re.Match[str]) -> str:
            spans = self._find_secret_spans(bytes.fromhex(match[0]))
            return spans[0].replacement.decode(errors="ignore") if spans else match[0]

        return _HEX_BYTES.sub(mask_hex, self.mask_text(text))

    def mask_bytes(self, content: bytes) -> bytes:
        """Return the content of a file without the secrets."""
        return _replace_spans(content, self._find_secret_spans(content))

    def mask_credentials(self, label: str) -> str:
        """Return a label without passwords and tokens. Different labels stay different."""
        if not self._credential_placeholders:
            return label
        data = _encode_text(label)
        for spelling, placeholder in self._credential_placeholders.items():
            data = data.replace(spelling, placeholder)
        spans = []
        for run in self._find_runs_of_pieces(data):
            text = data[run.start : run.end]
            # A database's URL has pieces such as `postgres`, which are ordinary parameters.
            if not has_only_plain_parts(text.decode(errors="ignore")):
                spans.append(run._replace(replacement=self._name_part_of_secret(text)))
        if not spans:
            return data.decode(errors="surrogatepass")
        return _replace_spans(data, spans).decode(errors="ignore")

    def _name_part_of_secret(self, text: bytes) -> bytes:
        """Return a placeholder that says where in its secret a run of pieces starts and ends."""
        first_piece = text[:PIECE_BYTES]
        variable = self.piece_finder.variable_by_piece[first_piece]
        start = max(spelling.find(first_piece) for spelling in self.variable_by_spelling)
        return _format_placeholder(f"{variable}:{start}-{start + len(text)}")

    def admit_test_id(self, test_id: str) -> str:
        """Return the id under which a test is reported, and leave it whole in all later texts.

        It differs from `test_id` only if a password or a token is one of the test's parameters.
        """
        if not self.variable_by_spelling:
            return test_id
        name, bracket, parameters = test_id.partition("[")
        reported_id = name + bracket + self.mask_credentials(parameters)
        self._public_names.update(_NAME.findall(_encode_text(reported_id)))
        return reported_id

    def _is_made_of_pieces(self, spelling: bytes) -> bool:
        pieces = list_pieces(spelling)
        known_pieces = self.piece_finder.variable_by_piece
        return bool(pieces) and all(piece in known_pieces for piece in pieces)

    def _find_secret_spans(self, data: bytes) -> list[_Span]:
        spans = list(self._find_runs_of_pieces(data))
        for spelling in self._spellings_to_search:
            placeholder = _format_placeholder(self.variable_by_spelling[spelling])
            start = data.find(spelling)
            while start >= 0:
                span = _Span(start, start + len(spelling), placeholder)
                if not _is_inside_word(data, span):
                    spans.append(span)
                start = data.find(spelling, start + len(spelling))
        return [span for span in spans if not self._is_in_public_name(data, span)]

    def _find_runs_of_pieces(self, data: bytes) -> Iterator[_Span]:
        """Yield a span for each run of pieces that overlap."""
        run_start = 0
        run_end = 0
        last_piece = b""
        for start, piece in self.piece_finder.find_pieces(data):
            if start >= run_end:
                if last_piece:
                    yield self._make_run_span(run_start, run_end, last_piece)
                run_start = start
            run_end = start + PIECE_BYTES
            last_piece = piece
        if last_piece:
            yield self._make_run_span(run_start, run_end, last_piece)

    def _make_run_span(self, start: int, end: int, last_piece: bytes) -> _Span:
        # The last piece names the variable, since two tokens often start alike.
        variable = self.piece_finder.variable_by_piece[last_piece]
        return _Span(start, end, _format_placeholder(variable))

    def _is_in_public_name(self, data: bytes, span: _Span) -> bool:
        """Return whether a span lies in a part of one of the project's paths or of a test's id."""
        before = data[max(span.start - _LONGEST_NAME, 0) : span.start]
        after = data[span.end : span.end + _LONGEST_NAME]
        before_name = before.rstrip(_NAME_BYTES)
        after_name = after.lstrip(_NAME_BYTES)
        found = data[span.start : span.end]
        name = before[len(before_name) :] + found + after[: len(after) - len(after_name)]
        if name not in self._public_names:
            # The name may end a sentence.
            name = name.rstrip(b".")
        if name not in self._public_names:
            return False
        if len(name) > len(found):
            return True
        # The password `test` is masked where it stands alone, and not where it is a folder.
        return before_name.endswith(_NAME_SEPARATORS) or after_name.startswith(_NAME_SEPARATORS)


def _is_inside_word(data: bytes, span: _Span) -> bool:
    """Return whether a short secret is only some letters of a word, as `test` is of `pytest`."""
    found = data[span.start : span.end]
    if len(found) >= PIECE_BYTES or not found.isalpha():
        return False
    before = data[max(span.start - 2, 0) : span.start]
    # A backslash and a letter are an escape, such as a line's end inside quotes.
    follows_letter = before[-1:].isalpha() and not before.startswith(b"\\")
    return follows_letter or data[span.end : span.end + 1].isalpha()


def _encode_text(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _format_placeholder(variable: str) -> bytes:
    return _encode_text(f"[${variable}]")


def _index_spellings(secrets: Mapping[str, str], listed_paths: bytes) -> dict[bytes, str]:
    """Return the spellings of each secret and of each of its lines, with its variable's name."""
    variable_by_spelling = {}
    for variable, value in secrets.items():
        for text in (value, *value.splitlines()):
            for spelling in _list_spellings(text):
                is_path = any(separator in spelling for separator in _NAME_SEPARATORS)
                if is_path and spelling in listed_paths:
                    continue
                if len(spelling.strip()) >= _SHORTEST_SECRET:
                    variable_by_spelling[spelling] = variable
    return variable_by_spelling


def _list_spellings(text: str) -> list[bytes]:
    """Return a text and its looks in Python's and JSON's quotes, in HTML and in an id."""
    raw_bytes = os.fsencode(text)
    in_python_quotes = repr(text)[1:-1]
    in_bytes_quotes = repr(raw_bytes)[2:-1]
    in_json_quotes = json.dumps(text)[1:-1]
    in_test_id = text.encode("unicode_escape").decode()
    texts = [text, in_python_quotes, in_bytes_quotes, in_json_quotes, html.escape(text), in_test_id]
    return [raw_bytes, *map(_encode_text, texts)]


def _make_piece_finder(
    variable_by_spelling: Mapping[bytes, str], listed_paths: bytes
) -> PieceFinder:
    """Return a finder of the spellings' pieces, except those that give nothing away.

    These are a URL's scheme, indentation, and whatever is also a piece of the project's paths.
    """
    variable_by_piece = {}
    for spelling, variable in variable_by_spelling.items():
        for piece in list_pieces(_URL_SCHEME.sub(b"", spelling)):
            if len(piece.strip()) >= _SHORTEST_SECRET:
                variable_by_piece[piece] = variable
    in_paths = {piece for _, piece in PieceFinder(variable_by_piece).find_pieces(listed_paths)}
    for piece in in_paths:
        del variable_by_piece[piece]
    return PieceFinder(variable_by_piece)


def _index_credentials(
    secrets: Mapping[str, str], variable_by_spelling: Mapping[bytes, str]
) -> dict[bytes, bytes]:
    """Return a placeholder of its own for each spelling of a password or a token, longest first."""
    placeholders = {}
    for variable, value in secrets.items():
        if not is_surely_credential(variable, value):
            continue
        spellings = [text for text, owner in variable_by_spelling.items() if owner == variable]
        for number, spelling in enumerate(spellings):
            if len(spelling) >= PIECE_BYTES:
                label = f"{variable}:{number}" if number else variable
                placeholders[spelling] = _format_placeholder(label)
    longest_first = sorted(placeholders, key=len, reverse=True)
    return {spelling: placeholders[spelling] for spelling in longest_first}


def _replace_spans(data: bytes, spans: list[_Span]) -> bytes:
    """Return the data with the spans replaced. Of those that overlap, only the first is shown."""
    parts = []
    position = 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if span.start >= position:
            parts.append(data[position : span.start])
            parts.append(span.replacement)
        position = max(position, span.end)
    parts.append(data[position:])
    return b"".join(parts)
