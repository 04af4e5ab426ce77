"""What each loop uses, and how many registers it leaves for values that only pass through."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from regfuzz.allocator.common.plan import Plan
from regfuzz.allocator.ir.cfg import Loops
from regfuzz.allocator.ir.function import Value
from regfuzz.allocator.ir.types import INTEGER, REGISTER_CLASS, V128, VECTOR
from regfuzz.allocator.machine.locations import CLASS_MASKS, mask_of, members


def loops_left(loops: Loops, source: int, target: int) -> int:
    """How many loops an edge leaves."""
    left, entered = loops.innermost[source], loops.innermost[target]
    count = 0
    while left != entered:
        if left >= 0 and (entered < 0 or loops.depth[left] >= loops.depth[entered]):
            left = loops.outer[left]
            count += 1
        else:
            entered = loops.outer[entered]
    return count


def take(values: Iterable[Value], classes: list[int], room: list[int]) -> list[Value]:
    """The first of the values that there is room for. `room` is by class, and is used up."""
    taken = []
    for value in values:
        if room[classes[value]] > 0:
            room[classes[value]] -= 1
            taken.append(value)
    return taken


@dataclass
class _Loop:
    used: set[Value]
    slack: list[int]
    """By class: registers less live values, at the tightest point. At a call, only callee-saved registers count."""
    calls: bool = False


class LoopPressure:
    def __init__(self, plan: Plan, loops: Loops) -> None:
        self._plan = plan
        self._limits = [len(order) for order in plan.machine.order]
        self._loops = {header: _Loop(set(), list(self._limits)) for header in loops.outer}
        if not loops.outer:
            return
        self._classes = [REGISTER_CLASS[type] for type in plan.function.types]
        self._vectors = mask_of([value for value, register_class in enumerate(self._classes) if register_class])
        unsaved = plan.machine.allocatable & plan.machine.convention.call_clobbers
        self._unsaved = [(unsaved & mask).bit_count() for mask in CLASS_MASKS]
        for number, header in enumerate(loops.innermost):
            if header >= 0:
                self._measure(number, self._loops[header], loops)
        for header, around in loops.outer.items():
            if around >= 0:
                inner, outer = self._loops[header], self._loops[around]
                outer.used |= inner.used
                outer.slack = list(map(min, outer.slack, inner.slack))
                outer.calls |= inner.calls

    def _free(self, live: int) -> list[int]:
        vectors = (live & self._vectors).bit_count()
        return [self._limits[INTEGER] - live.bit_count() + vectors, self._limits[VECTOR] - vectors]

    def _measure(self, number: int, loop: _Loop, loops: Loops) -> None:
        blocks, liveness, classes = self._plan.function.blocks, self._plan.liveness, self._classes
        free = self._free(liveness.live_in[number])
        loop.slack = slack = list(map(min, loop.slack, free))
        used = loop.used
        for (op, results, operands, _, _), dying in zip(
            blocks[number].instructions, liveness.dying[number], strict=True
        ):
            used.update(operands)
            if not op.plain:
                for c in op.constraints.temporaries:
                    slack[c] = min(slack[c], free[c] - 1)
            for value in dying:
                if value not in results:
                    free[classes[value]] += 1
            if op.variadic:
                loop.calls = True
                slack[:] = [min(slack[c], free[c] - self._unsaved[c]) for c in (INTEGER, VECTOR)]
            for value in results:
                c = classes[value]
                if free[c] <= slack[c]:
                    slack[c] = free[c] - 1
                free[c] -= value not in dying
        for target, arguments in blocks[number].edges:
            if arguments and not loops_left(loops, number, target):
                pairs = zip(blocks[target].parameters, arguments, strict=True)
                used.update([argument for parameter, argument in pairs if parameter != argument])

    def entry_set(self, header: int, offered: Iterable[Value], distance: Callable[[Value], int]) -> list[Value]:
        """The values to have in registers at a header, nearest first.

        First come those that the loop uses, then those of `offered` that only pass through, as far as it leaves room.
        """
        loop, plan = self._loops[header], self._plan
        live = plan.liveness.live_in[header]
        used = live & mask_of(loop.used)
        room = list(self._limits)
        entry = take(sorted(members(used), key=distance), self._classes, room)
        # The loop's slack was measured with all those that pass through in registers.
        spare = [
            slack + limit - free
            for slack, limit, free in zip(loop.slack, self._limits, self._free(live & ~used), strict=True)
        ]
        truncated = loop.calls and plan.machine.convention.call_truncates
        passing = [v for v in offered if v not in loop.used and not (truncated and plan.function.types[v] is V128)]
        return entry + take(sorted(passing, key=distance), self._classes, list(map(min, room, spare)))
