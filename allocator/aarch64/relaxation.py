"""Rewrites each conditional branch that cannot reach its label as the opposite branch over a plain `b`."""

from regfuzz.allocator.aarch64.listing import Listing, branch_of, offsets_of, reaches
from regfuzz.allocator.ir.ops.conditions import CONDITIONS

SHORTEST_REACH = 32 << 10

_OPPOSITE = {"cbz": "cbnz", "cbnz": "cbz", "tbz": "tbnz", "tbnz": "tbz"}
_OPPOSITE.update({f"b.{name}": f"b.{CONDITIONS[number ^ 1]}" for number, name in enumerate(CONDITIONS)})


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
        relaxed: Listing = []
        for line, offset in zip(listing, offsets, strict=False):
            branch = branch_of(line) if line.partition(" ")[0] in _OPPOSITE else None
            if branch is None or reaches(branch[0], labels[branch[1]] - offset):
                relaxed.append(line)
            else:
                serial += 1
                relaxed += opposite(line, f".near{serial}"), f"b {branch[1]}", f".near{serial}:"
        if len(relaxed) == len(listing):
            return listing
        listing = relaxed
