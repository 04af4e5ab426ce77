"""Instructions beside their borrows and returns, with advice on scopes that hold a register for nothing."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from regfuzz.allocator.call_trees.events import Event
from regfuzz.allocator.call_trees.tree import CallTree
from regfuzz.allocator.machine.locations import Q0, location_name
from regfuzz.fuzz.scratch.trees.code import Code, Emission, Owner
from regfuzz.fuzz.scratch.trees.lifetimes import values_read


class _Usage:
    """Where each owner's value is touched, and where it is live."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.reads: list[set[Owner]] = []
        self.writes: list[set[Owner]] = []
        self.uses: dict[Owner, list[int]] = defaultdict(list)
        for index, (decoded, owners, _, transfer) in enumerate(code.instructions):
            read, written = (values_read(decoded), decoded.writes) if decoded and not transfer else ((), ())
            self.reads.append({owners[register] for register in read if register in owners})
            self.writes.append({owners[register] for register in written if register in owners})
            for owner in self.reads[-1] | self.writes[-1]:
                self.uses[owner].append(index)
        self.live_before: list[set[Owner]] = [set() for _ in code.instructions]
        changed = True
        while changed:
            changed = False
            for index in reversed(range(len(code.instructions))):
                live = self.live_after(index) - self.writes[index] | self.reads[index]
                changed |= live != self.live_before[index]
                self.live_before[index] = live

    def live_after(self, index: int) -> set[Owner]:
        return {owner for following in self.code.successors(index) for owner in self.live_before[following]}


def show_emission(tree: CallTree, emission: Emission) -> str:
    code = Code(tree, emission, strict=False)
    usage = _Usage(code)
    advice = [*_idle_scopes(usage), *_exclusive_pairs(usage)]
    return "\n".join([*_rows(emission, usage), "", *advice, _totals(emission, code)])


def _event_text(event: Event) -> str:
    place = f" at {event.place}" if event.action == "borrow" and event.place else ""
    return f"{event.action} {event.register}" + (f" ({event.name}){place}" if event.name else "")


def _rows(emission: Emission, usage: _Usage) -> Iterator[str]:
    code = usage.code
    events = defaultdict(list)
    for event in emission.events:
        events[event.offset // 4].append(event)
    announced = set()
    for index in range(len(code.instructions) + 1):
        for event in events[index]:
            if event.action != "step":
                yield f"{'':47}{_event_text(event)}"
            elif event.hold in code.steps and event.hold not in announced:
                announced.add(event.hold)
                yield f"step {event.hold}: {code.steps[event.hold]}"
        if index < len(code.instructions):
            dying = usage.reads[index] - usage.live_after(index)
            marks = sorted(f"last use of {owner.borrowed.name or owner.borrowed.register}" for owner in dying)
            yield f"  {4 * index:+#6x}  {code.text_at(index):36} {', '.join(marks)}".rstrip()


def _idle_scopes(usage: _Usage) -> Iterator[str]:
    idle: dict[Owner, list[int]] = defaultdict(list)
    for index, instruction in enumerate(usage.code.instructions):
        if instruction.decoded and instruction.decoded.target is None and not instruction.transfer:
            for owner in instruction.owners.values():
                if owner not in usage.live_before[index] and owner not in usage.writes[index]:
                    idle[owner].append(index)
    for owner, indexes in idle.items():
        if len(indexes) > 1:
            yield (
                f"held longer than needed: {owner} keeps {location_name(owner.register)} over {len(indexes)} "
                f"instructions that need no value of it, from {4 * indexes[0]:+#x}"
            )


def _reachable(code: Code) -> dict[int, int]:
    """For each instruction, a mask of those that can follow it without going round a loop."""
    masks: dict[int, int] = {}
    entered = set()
    stack = [0] if code.instructions else []
    while stack:
        index = stack[-1]
        entered.add(index)
        fresh = next((each for each in code.successors(index) if each not in entered), None)
        if fresh is not None:
            stack.append(fresh)
            continue
        mask = 1 << stack.pop()
        for following in code.successors(index):
            mask |= masks.get(following, 0)
        masks[index] = mask
    return masks


def _exclusive_pairs(usage: _Usage) -> Iterator[str]:
    masks = _reachable(usage.code)

    def leads_to(first: Owner, second: Owner) -> bool:
        return any(masks.get(start, 0) >> end & 1 for start in usage.uses[first] for end in usage.uses[second])

    together = {pair: None for each in usage.code.instructions for pair in combinations(each.owners.values(), 2)}
    reported = set()
    for first, second in together:
        rivals = (first.register < Q0) == (second.register < Q0) and usage.uses[first] and usage.uses[second]
        if not rivals or (second, first) in reported or leads_to(first, second) or leads_to(second, first):
            continue
        if not any(first in live and second in live for live in usage.live_before):
            reported.add((first, second))
            yield (
                f"pressure from exclusive branches: no path uses both {first} and {second}; "
                "borrow each inside its branch and they share a register"
            )


def _totals(emission: Emission, code: Code) -> str:
    integers, vectors = (
        max((sum((register >= Q0) == vector for register in each.owners) for each in code.instructions), default=0)
        for vector in (False, True)
    )
    saves = sum(event.action == "save" for event in emission.events)
    return f"instructions: {len(code.instructions)}; peak borrows: {integers} integer, {vectors} vector; saves: {saves}"
