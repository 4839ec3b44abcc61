"""Comparing and showing the values that tests give to `cell.agree`."""

import math
import struct

from manycell.model.results import AgreementValue

_HASH_PREFIX = "sha256:"
_SHOWN_HASH_DIGITS = 16
_HEX_DIGITS_PER_BYTE = 2
_SHOWN_BYTES = 32
_BYTES_PER_ROW = 16
"""An excerpt of bytes starts at a multiple of this, as a row of a hex dump does."""


def do_values_agree(first: AgreementValue, second: AgreementValue) -> bool:
    """Return whether two values are the same, within the tolerance that both allow."""
    return find_first_difference(first, second) is None


def find_first_difference(first: AgreementValue, second: AgreementValue) -> int | None:
    """Return the index of the first number or byte that differs, or None if the values agree."""
    if first.kind != second.kind:
        return 0
    if first.kind == "bytes":
        return _find_differing_byte(first.values[0], second.values[0])
    return _find_differing_number(first, second)


def _find_differing_byte(first_hex: str, second_hex: str) -> int | None:
    if first_hex == second_hex:
        return None
    digit_pairs = zip(first_hex, second_hex, strict=False)
    for position, (first_digit, second_digit) in enumerate(digit_pairs):
        if first_digit != second_digit:
            return position // _HEX_DIGITS_PER_BYTE
    # They differ only in their lengths.
    return 0


def _find_differing_number(first: AgreementValue, second: AgreementValue) -> int | None:
    ulps = min(first.ulps, second.ulps)
    is_single_precision = first.single and second.single
    text_pairs = zip(first.values, second.values, strict=False)
    for index, (first_text, second_text) in enumerate(text_pairs):
        if first_text == second_text:
            continue
        first_number = _parse_number(first_text)
        second_number = _parse_number(second_text)
        if not _are_within_ulps(first_number, second_number, ulps, is_single_precision):
            return index
    if len(first.values) != len(second.values):
        return min(len(first.values), len(second.values))
    return None


def _parse_number(text: str) -> int | float:
    """Return the int that is written in decimal, or the float that is written in hex."""
    if text.lstrip("-").isdigit():
        return int(text)
    return float.fromhex(text)


def _are_within_ulps(
    first: int | float, second: int | float, ulps: int, is_single_precision: bool
) -> bool:
    """Return whether two numbers are at most `ulps` representable values apart."""
    if isinstance(first, int) and isinstance(second, int):
        return abs(first - second) <= ulps
    if isinstance(first, int) or isinstance(second, int):
        return first == second
    # Infinity is one step from the largest float, and still no rounding error of it.
    if math.isinf(first) or math.isinf(second):
        return first == second
    if math.isnan(first) or math.isnan(second):
        return math.isnan(first) and math.isnan(second)
    first_ulps = _count_ulps_from_zero(first, is_single_precision)
    second_ulps = _count_ulps_from_zero(second, is_single_precision)
    return abs(first_ulps - second_ulps) <= ulps


def _count_ulps_from_zero(number: float, is_single_precision: bool) -> int:
    """Return how many floats a number is above zero. The count is negative below zero."""
    # The bits of neighbouring positive floats are neighbouring integers.
    float_format = "<f" if is_single_precision else "<d"
    bits = struct.pack(float_format, abs(number))
    count = int.from_bytes(bits, "little")
    return -count if number < 0 else count


def format_value(value: AgreementValue, index: int) -> str:
    """Return a value for a message. Of a long one, it has the part at the given index."""
    if value.kind == "number":
        return repr(_parse_number(value.values[0]))
    if value.kind == "numbers":
        return _format_element(value.values, index)
    return _format_bytes(value.values[0], index)


def _format_element(numbers: list[str], index: int) -> str:
    element = "absent"
    if index < len(numbers):
        element = repr(_parse_number(numbers[index]))
    return f"[{index}] = {element} (of {len(numbers)})"


def _format_bytes(text: str, index: int) -> str:
    """Return an excerpt of bytes in hex that includes the given byte, or the start of a hash."""
    if text.startswith(_HASH_PREFIX):
        return text[: len(_HASH_PREFIX) + _SHOWN_HASH_DIGITS]
    byte_count = len(text) // _HEX_DIGITS_PER_BYTE
    first_byte = 0
    if byte_count > _SHOWN_BYTES:
        first_byte = index - index % _BYTES_PER_ROW
    start = first_byte * _HEX_DIGITS_PER_BYTE
    end = start + _SHOWN_BYTES * _HEX_DIGITS_PER_BYTE
    excerpt = text[start:end]
    if first_byte:
        excerpt += f" from byte {first_byte}"
    return f"{excerpt} ({byte_count} bytes)"
