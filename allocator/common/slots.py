"""The spill area, and which slot each spilled value gets."""

from collections.abc import Collection, Sequence

from regfuzz.allocator.allocation import Slot
from regfuzz.allocator.common.liveness import Liveness
from regfuzz.allocator.ir.function import Function, Value
from regfuzz.allocator.ir.types import BYTES
from regfuzz.allocator.machine.locations import SLOTS, Location, mask_of, members


class SpillArea:
    """Grows as needed. Sets of slots are bit masks of their numbers."""

    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self._end = 0
        self._of_size = {4: 0, 8: 0, 16: 0}

    def add(self, size: int) -> int:
        """The number of a new slot."""
        offset = -(-self._end // size) * size
        self._end = offset + size
        self._of_size[size] |= 1 << len(self.slots)
        self.slots.append(Slot(offset, size))
        return len(self.slots) - 1

    def choose(self, size: int, busy: int) -> int:
        """The first slot of this size that is not busy."""
        free = self._of_size[size] & ~busy
        return (free & -free).bit_length() - 1 if free else self.add(size)


def colour_slots(
    function: Function, order: Sequence[int], liveness: Liveness, spilled: Collection[Value], area: SpillArea
) -> dict[Value, Location]:
    """Give each value a slot for its whole life. Values share a slot if they are never live together.

    In SSA form, taking the definitions in dominance order needs no more slots than values are live at once.
    The slots that the area has already are left alone.
    """
    if not spilled:
        return {}
    blocks, types = function.blocks, function.types
    wanted = mask_of(spilled)
    slot_of: dict[Value, int] = {}

    def take(value: Value, busy: int) -> int:
        slot_of[value] = area.choose(BYTES[types[value]], busy)
        return busy | 1 << slot_of[value]

    busy_at = {0: (1 << len(area.slots)) - 1}
    for number in order:
        block = blocks[number]
        busy = busy_at[number]
        for value in block.parameters:
            if value in spilled and liveness.live_in[number] >> value & 1:
                busy = take(value, busy)
        for instruction, dying in zip(block.instructions, liveness.dying[number], strict=True):
            # A result is stored after the instruction, so it may have the slot of an operand that dies here.
            for value in dying:
                if value in slot_of:
                    busy &= ~(1 << slot_of[value])
            for value in instruction.results:
                if value in spilled and value not in dying:
                    busy = take(value, busy)
        for target, _ in block.instructions[-1].edges:
            if target not in busy_at:
                through = liveness.live_in[target] & ~mask_of(blocks[target].parameters)
                ending = liveness.live_out[number] & wanted & ~through
                busy_at[target] = busy & ~mask_of(slot_of[value] for value in members(ending))
    return {value: SLOTS + slot for value, slot in slot_of.items()}
