"""From a listing to machine code. We fill in branch offsets ourselves: one out of range makes Keystone exit."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Final

from regfuzz.allocator.aarch64.listing import BRANCH_PREFIXES, Listing, branch_of, reaches, size_of
from regfuzz.fuzz.emulation.encoding import encode, encode_branch
from regfuzz.fuzz.finding import Found

_CACHE_LIMIT: Final = 150_000
_encodings: dict[str, bytes] = {}
"""By line."""

_SPECIAL_PREFIXES: Final = (".", *BRANCH_PREFIXES)
_NO_SUCH_INSTRUCTION: Final = "no such instruction, or an operand is out of range"


def _rejected(line: str, why: str) -> Found:
    return Found("bad-assembly", f"`{line}` does not assemble: {why}", f"{line.partition(' ')[0]}: {why}")


@lru_cache(maxsize=20_000)
def _branch(line: str) -> tuple[int, int, str]:
    """The word with an offset of zero, the width of the offset, and the label."""
    bits, label = branch_of(line) or (0, "")
    word = encode_branch(line.rpartition(" ")[0])
    if word is None:
        raise _rejected(line, _NO_SUCH_INSTRUCTION)
    return word, bits, label


def assemble(listing: Listing, symbols: Mapping[str, int] | None = None) -> bytes:
    """Machine code, or a `bad-assembly` finding that names the line.

    `symbols` gives labels outside the listing, as offsets from its start.
    """
    if len(_encodings) > _CACHE_LIMIT:
        _encodings.clear()
    labels = dict(symbols or ())
    pieces: list[Any] = list(map(_encodings.get, listing))
    new: dict[int, str] = {}
    branches = []
    shift = 0  # the offset of a line, less four times its index
    for index in [index for index, piece in enumerate(pieces) if piece is None]:
        line = listing[index]
        if not line.startswith(_SPECIAL_PREFIXES):
            new[index] = line
        elif line[0] != ".":
            branches.append((index, 4 * index + shift))
        elif line[-1] == ":":
            if line[:-1] in labels:
                raise _rejected(line, "the label is defined twice")
            labels[line[:-1]] = 4 * index + shift
            pieces[index] = b""
            shift -= 4
        elif line.startswith(".skip "):
            pieces[index] = bytes(size_of(line))
            shift += size_of(line) - 4
        else:
            raise _rejected(line, "no such directive")
    text = [line.partition("//")[0].strip() for line in new.values()]
    for (index, line), code in zip(new.items(), encode(text), strict=True):
        if code is None:
            raise _rejected(line, _NO_SUCH_INSTRUCTION)
        pieces[index] = _encodings[line] = code.to_bytes(4, "little")
    for index, offset in branches:
        word, bits, label = _branch(listing[index])
        if label not in labels:
            raise _rejected(listing[index], "its label is not defined")
        distance = labels[label] - offset
        if not reaches(bits, distance):
            raise _rejected(listing[index], "its label is out of range")
        field = (distance >> 2) % (1 << bits) << (0 if bits == 26 else 5)
        pieces[index] = (word | field).to_bytes(4, "little")
    return b"".join(pieces)
