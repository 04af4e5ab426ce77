"""Rewrites each conditional branch that cannot reach its label as the opposite branch over a plain `b`."""

from typing import Final

from regfuzz.allocator.aarch64.listing import Listing, branch_of, offsets_of, reaches
from regfuzz.allocator.ir.ops.conditions import CONDITIONS

SHORTEST_REACH: Final = 32 << 10

_OPPOSITE: Final = {"cbz": "cbnz", "cbnz": "cbz", "tbz": "tbnz", "tbnz": "tbz"}
_OPPOSITE.update({f"b.{name}": f"b.{CONDITIONS[number ^ 1]}" for number, name in enumerate(CONDITIONS)})
_CONDITIONAL: Final = ("b.", "cb", "tbz", "tbnz")


def opposite(branch: str, label: str) -> str:
    """The branch with the opposite condition, to another label."""
    mnemonic, *operands, _ = branch.split(" ")
    return " ".join([_OPPOSITE[mnemonic], *operands, label])


def relax(listing: Listing) -> Listing:
    """It repeats, because one longer branch can push another out of range."""
    serial = 0
    while True:
        offsets = offsets_of(listing)
        labels = {line[:-1]: offset for line, offset in zip(listing, offsets, strict=False) if line[-1] == ":"}
        far = []
        for index, line in enumerate(listing):
            branch = branch_of(line) if line.startswith(_CONDITIONAL) else None
            if branch is not None and not reaches(branch[0], labels[branch[1]] - offsets[index]):
                far.append((index, branch[1]))
        if not far:
            return listing
        listing = listing.copy()
        for index, label in reversed(far):
            serial += 1
            listing[index : index + 1] = opposite(listing[index], f".near{serial}"), f"b {label}", f".near{serial}:"
