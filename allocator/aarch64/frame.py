"""The stack frame. From SP upwards:

outgoing arguments | emergency slot | locals | spill slots | saved registers | incoming arguments
"""

from functools import lru_cache
from itertools import chain, groupby

from regfuzz.allocator.aarch64.immediates import add_offset
from regfuzz.allocator.aarch64.listing import Listing
from regfuzz.allocator.allocation import Allocation
from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, LINK_REGISTER, OUTGOING, Q0, SLOTS, Location, mask_of, members


def _aligned(size: int) -> int:
    return size + 15 & ~15


@lru_cache(maxsize=1024)
def _save_area(saved: int, vector_bytes: int) -> tuple[Listing, Listing, int]:
    """The stores and the loads of the saved registers, and the size of their area."""
    accesses = []
    offset = 0
    # Integers go first: their pairs reach only 504 bytes.
    for is_vector, group in groupby(members(saved), lambda register: register >= Q0):
        size = vector_bytes if is_vector else 8
        names = [f"{'xdq'[is_vector + size // 16]}{register % 32}" for register in group]
        for first in range(0, len(names), 2):
            pair = names[first : first + 2]
            accesses.append(f"{'rp'[len(pair) - 1]} {', '.join(pair)}, [sp, #{offset}]")
            offset += 2 * size
    return [f"st{access}" for access in accesses], [f"ld{access}" for access in accesses], offset


class Frame:
    def __init__(self, function: Function, machine: Machine, allocation: Allocation) -> None:
        convention = machine.convention
        written: set[Location] = set(machine.scratch)
        clobbered = outgoing = 0
        for instruction in function.instructions():
            op = instruction.op
            if not op.plain:
                clobbered |= op.constraints.clobbers
                if op.variadic and op.family != "return":
                    written.add(LINK_REGISTER)
                    types = [function.types[value] for value in instruction.operands[len(op.operands) :]]
                    outgoing = max(outgoing, convention.argument_locations(types, OUTGOING)[1])
        before, _, results, temporaries, edges = zip(*chain.from_iterable(allocation.blocks), strict=True)
        written.update(chain(*results, *temporaries), [edit[0] for edit in chain(*before, *chain(*edges))])
        clobbered |= mask_of([location for location in written if location < INCOMING])
        saved = clobbered & (convention.callee_saved | 1 << LINK_REGISTER)
        self._slots = allocation.slots

        self.emergency = outgoing
        """The offset of a slot that is always near, to free a register when there is no scratch register."""
        self._spills = self.emergency + 16 + _aligned(function.locals)
        self._below_saves = self._spills + _aligned(allocation.spill_bytes)
        self._saves, self._restores, self._save_bytes = _save_area(saved, convention.saved_vector_bytes)
        self.size = self._below_saves + self._save_bytes

    def offset(self, location: Location) -> int:
        """From SP."""
        if location >= SLOTS:
            return self._spills + self._slots[location - SLOTS].offset
        if location >= OUTGOING:
            return 8 * (location - OUTGOING)
        return self.size + 8 * (location - INCOMING)

    def prologue(self) -> Listing:
        return [*add_offset("sp", "sp", -self._save_bytes), *self._saves, *add_offset("sp", "sp", -self._below_saves)]

    def epilogue(self) -> Listing:
        return [*add_offset("sp", "sp", self._below_saves), *self._restores, *add_offset("sp", "sp", self._save_bytes)]
