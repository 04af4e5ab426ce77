"""Drops from the entry sets what is evicted on every path before it is used, since an edge might reload it in vain."""

from regfuzz.allocator.common.plan import Plan
from regfuzz.allocator.ir.cfg import predecessors_of
from regfuzz.allocator.ir.function import Block, Value
from regfuzz.allocator.ssa_spill.spilled import SpilledBlock


def _fates(block: Block, spilled: SpilledBlock) -> tuple[set[Value], set[Value]]:
    """Of the entry set: the values that are used from their register, and those that only reach the exit."""
    untouched = set(spilled.entry)
    used = set()
    for position, change in enumerate(spilled.changes):
        if not untouched:
            break
        for value in change.evicted:
            untouched.discard(value)
        for value in block.instructions[position].operands:
            if value in untouched:
                untouched.remove(value)
                used.add(value)
    return used, untouched


def prune(plan: Plan, spilled: list[SpilledBlock]) -> list[SpilledBlock]:
    blocks = plan.function.blocks
    if len(blocks) == 1:
        return spilled
    useful, passing = zip(*map(_fates, blocks, spilled), strict=True)
    predecessors = predecessors_of(plan.function.successors())
    stale = list(plan.order)
    waiting = set(stale)
    while stale:
        number = stale.pop()
        waiting.remove(number)
        count = len(useful[number])
        for target, arguments in blocks[number].edges:
            parameters = blocks[target].parameters
            ahead = useful[target]
            wanted = ahead.difference(parameters)
            wanted.update([arguments[place] for place, name in enumerate(parameters) if name in ahead])
            useful[number].update(passing[number] & wanted)
        if len(useful[number]) > count:
            again = set(predecessors[number]) - waiting
            stale += again
            waiting |= again
    return [
        _without(block, set(block.entry) - kept, through)
        for block, kept, through in zip(spilled, useful, passing, strict=True)
    ]


def _without(block: SpilledBlock, dropped: set[Value], passing: set[Value]) -> SpilledBlock:
    if not dropped:
        return block
    entry = [value for value in block.entry if value not in dropped]
    leaving = block.exit - (dropped & passing)
    for change in block.changes:
        if evicted := change.evicted:
            change.evicted = [value for value in evicted if value not in dropped]
            dropped.difference_update(evicted)
    return SpilledBlock(entry, block.changes, leaving)
