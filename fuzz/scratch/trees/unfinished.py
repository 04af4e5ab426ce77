"""The borrows and returns of an emission that raised, and so left no code."""

import sys

from regfuzz.allocator.call_trees.events import Event
from regfuzz.allocator.call_trees.tree import CallTree
from regfuzz.allocator.scratch.expansion import Expansion
from regfuzz.allocator.scratch.handle import Hold
from regfuzz.allocator.scratch.macros import MacroAssembler
from regfuzz.allocator.scratch.pool import ScratchPool
from regfuzz.allocator.scratch.sites import describe


def events_until_error(tree: CallTree, assembler: type[MacroAssembler]) -> list[Event]:
    """All at offset 0, and none if nothing is raised. The returns that the error itself brings about are left out."""
    pool = ScratchPool(tree.scratch)
    expansion = Expansion(tree, pool, assembler)
    tell_emitter = pool.observer
    numbers: dict[Hold, int] = {}
    seen: list[tuple[Event, BaseException | None]] = []

    def observe(action: str, hold: Hold) -> None:
        number = numbers.setdefault(hold, len(numbers) + 1)
        seen.append((Event(0, "step", hold=expansion.number), sys.exception()))
        seen.append(
            (
                Event(0, action, hold.key, number, hold.owner, describe(hold.site) * (action == "borrow")),
                sys.exception(),
            )
        )
        if tell_emitter:
            tell_emitter(action, hold)

    pool.observer = observe
    try:
        expansion.run()
    except Exception as error:
        return [*(event for event, during in seen if during is not error), Event(0, "step", hold=expansion.number)]
    return []
