"""Machine code in an answer."""

from typing import Any

from regfuzz.fuzz.emulation.layout import CODE_BYTES
from regfuzz.fuzz.own.reading import Malformed, integer, unexpected


def read_code(value: Any) -> bytes:
    try:
        code = bytes.fromhex(value)
    except (TypeError, ValueError):
        raise unexpected(value, "a string with two hexadecimal digits to a byte") from None
    if not 4 <= len(code) <= CODE_BYTES:
        raise Malformed(f"has {len(code)} bytes, not from 4 to {CODE_BYTES >> 20} MB")
    return code


def read_offset(value: Any, last: int) -> int:
    offset = integer(value, "an offset in the code", range(last + 1))
    if offset % 4:
        raise Malformed(f"is {offset}, not a multiple of 4")
    return offset
