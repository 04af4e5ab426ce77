"""How many scratch registers each macro of the macro assembler holds at its peak."""

from collections.abc import Callable

from regfuzz.allocator.aarch64.immediates import fits_add, fits_logical, fits_offset
from regfuzz.allocator.call_trees.tree import CallTree, Step

Needs = Callable[[Step, CallTree], tuple[int, int]]
"""The integer and vector registers that a macro borrows. Only the tree's features and distance may matter."""

_ALWAYS = {
    "rem": (1, 0),
    "swap": (1, 0),
    "difference": (1, 0),
    "saturate": (2, 0),
    "descriptor": (2, 0),
    "vset": (1, 0),
    "vshift": (1, 1),
    "vsum": (0, 1),
    "abs": (3, 1),
    "absrows": (4, 2),
}


def macro_needs(step: Step, tree: CallTree) -> tuple[int, int]:
    op, operands = step.op, step.operands
    if op == "addi":
        return int(operands[0] == operands[1] and not fits_add(int(operands[2]))), 0
    if op == "xori":
        return int(not fits_logical(int(operands[2]), 64)), 0
    if op == "muladd":
        return int("multiply-add" not in tree.features), 0
    if op in ("popcount", "checksum"):
        return (0, 1) if "vector-count" in tree.features else (2, 0)
    if op in ("store", "storei", "copy", "vload", "vstore"):
        far = not fits_offset(tree.distance + int(operands[1]), 16 if op[0] == "v" else 8)
        return far + (op in ("storei", "copy")), 0
    return _ALWAYS.get(op, (0, 0))
