"""Places that hold a value, as small integers. A set of registers is a bit mask of locations.

| location | place |
|---|---|
| 0 to 30 | x0 to x30 |
| 32 to 63 | q0 to q31 |
| INCOMING + n | the function's stack argument at byte 8n |
| OUTGOING + n | a callee's stack argument at byte 8n |
| SLOTS + n | spill slot n |
"""

import re
from collections.abc import Iterable, Iterator
from typing import Final

Location = int

Q0: Final = 32
INCOMING: Final = 64
OUTGOING: Final = 512
SLOTS: Final = 1024

FRAME_POINTER, LINK_REGISTER = 29, 30

CLASS_MASKS: Final = (2**31 - 1, (2**32 - 1) << Q0)
"""All registers, by class."""


def mask_of(numbers: Iterable[int]) -> int:
    mask = 0
    for number in numbers:
        mask |= 1 << number
    return mask


def members(mask: int) -> Iterator[int]:
    """The numbers of the set bits, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def following(register: Location, steps: int = 1) -> Location:
    """The vector register `steps` further on in a tuple: q0 follows q31."""
    return Q0 + (register - Q0 + steps) % 32


def location_name(location: Location) -> str:
    if location < Q0:
        return f"x{location}"
    if location < INCOMING:
        return f"q{location - Q0}"
    if location < OUTGOING:
        return f"in{location - INCOMING}"
    if location < SLOTS:
        return f"out{location - OUTGOING}"
    return f"slot{location - SLOTS}"


_NAME: Final = re.compile(r"(x|q|v|in|out|slot)([0-9]{1,7})")
_RANGES: Final = {
    "x": range(31),
    "q": range(Q0, INCOMING),
    "v": range(Q0, INCOMING),
    "in": range(INCOMING, OUTGOING),
    "out": range(OUTGOING, SLOTS),
    "slot": range(SLOTS, SLOTS + 10**7),
}


def parse_location(name: str) -> Location:
    """The inverse of `location_name`; v3 is another name for q3."""
    match = _NAME.fullmatch(name.lower())
    if match is None or int(match[2]) >= len(_RANGES[match[1]]):
        raise ValueError(f"'{name[:40]}' is not a location: expected x0 to x30, q0 to q31, inN, outN or slotN")
    return _RANGES[match[1]][int(match[2])]
