"""Assembly text as a list of lines.

A line is one instruction, a label (`.name:`) or `.skip BYTES`. A branch names its label last.
"""

from itertools import accumulate
from typing import Final

Listing = list[str]

OFFSET_BITS: Final = {"b": 26, "bl": 26, "b.": 19, "cbz": 19, "cbnz": 19, "adr": 19, "tbz": 14, "tbnz": 14}
"""The width of each branch's signed offset, which counts instructions. `b.` stands for every b.cond."""
BRANCH_PREFIXES: Final = tuple(mnemonic if mnemonic == "b." else f"{mnemonic} " for mnemonic in OFFSET_BITS)


def branch_of(line: str) -> tuple[int, str] | None:
    """The offset width and the label of a branch; None for any other line."""
    mnemonic = line.partition(" ")[0]
    bits = OFFSET_BITS.get("b." if mnemonic.startswith("b.") else mnemonic)
    return None if bits is None else (bits, line.rpartition(" ")[2])


def reaches(bits: int, distance: int) -> bool:
    """Whether an offset of this width spans `distance` bytes."""
    return -(2 << bits) <= distance < 2 << bits


def size_of(line: str) -> int:
    if line[0] != ".":
        return 4
    return 0 if line[-1] == ":" else int(line.removeprefix(".skip "))


def offsets_of(listing: Listing) -> list[int]:
    """The byte offset of each line, and then that of the end."""
    return [0, *accumulate([4 if line[0] != "." else size_of(line) for line in listing])]
