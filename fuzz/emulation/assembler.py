"""Keystone, with a guard against each way in which it fails silently or ends the process."""

import re
import struct
from collections.abc import Mapping
from functools import cache

import keystone

from regfuzz.allocator.aarch64.listing import Listing, branch_of, reaches, size_of
from regfuzz.fuzz.finding import Found

_CACHE_LIMIT = 100_000
_encodings: dict[str, bytes] = {}
"""Lines that Keystone has assembled. Branches are held without their label, with an offset of zero."""

# Labels, directives and second statements would slip past the count of instructions and the range check,
# and a number with a leading zero would be read as octal.
_UNSAFE = re.compile(r"[^a-z0-9 ,.#!{}\[\]\n-]|(?<![a-z0-9.])0[0-9]|^[^a-z]", re.MULTILINE)


@cache
def _keystone() -> keystone.Ks:
    return keystone.Ks(keystone.KS_ARCH_ARM64, keystone.KS_MODE_LITTLE_ENDIAN)


def _rejected(line: str, why: str) -> Found:
    return Found("bad-assembly", f"`{line}` does not assemble: {why}", f"{line.partition(' ')[0]}: {why}")


def _encode(lines: list[str]) -> bytes:
    text = "\n".join(lines)
    if _UNSAFE.search(text) is None:
        try:
            code: bytes | None = _keystone().asm(text, 0, as_bytes=True)[0]
        except keystone.KsError:
            code = None
        if code is not None and len(code) == 4 * len(lines):
            return code
    if len(lines) == 1:
        raise _rejected(lines[0], "no such instruction, or an operand is out of range")
    # Keystone does not say which line it dislikes.
    return b"".join(_encode([line]) for line in lines)


def _encode_branch(line: str, bits: int, distance: int) -> bytes:
    if not reaches(bits, distance):
        raise _rejected(line, "its label is out of range")
    head = line.rpartition(" ")[0] + " #0"
    if head not in _encodings:
        _encodings[head] = _encode([head])
    offset = (distance >> 2) % (1 << bits)
    return struct.pack("<I", int.from_bytes(_encodings[head], "little") | offset << (0 if bits == 26 else 5))


def assemble(listing: Listing, symbols: Mapping[str, int] | None = None) -> bytes:
    """Machine code, or a `bad-assembly` finding that names the line.

    `symbols` gives labels outside the listing, as offsets from its start.
    """
    if len(_encodings) > _CACHE_LIMIT:
        _encodings.clear()
    labels = dict(symbols or ())
    pieces = [_encodings.get(line, b"") for line in listing]
    new: dict[int, str] = {}
    branches = []
    shift = 0  # the offset of a line, less four times its index
    for index in [index for index, piece in enumerate(pieces) if not piece]:
        line = listing[index]
        if line.endswith(":") and line[0] == ".":
            if line[:-1] in labels:
                raise _rejected(line, "the label is defined twice")
            labels[line[:-1]] = 4 * index + shift
            shift -= 4
        elif line.startswith(".skip "):
            pieces[index] = bytes(size_of(line))
            shift += size_of(line) - 4
        elif branch := branch_of(line):
            branches.append((index, 4 * index + shift, *branch))
        else:
            new[index] = line
    if new:
        code = _encode([line.partition("//")[0].strip() for line in new.values()])
        for start, (index, line) in zip(range(0, len(code), 4), new.items(), strict=True):
            pieces[index] = _encodings[line] = code[start : start + 4]
    for index, offset, bits, label in branches:
        if label not in labels:
            raise _rejected(listing[index], "its label is not defined")
        pieces[index] = _encode_branch(listing[index], bits, labels[label] - offset)
    return b"".join(pieces)
