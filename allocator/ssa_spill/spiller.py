"""Chooses each block's entry set, and runs Belady's algorithm from there."""

from collections import Counter

from regfuzz.allocator.common.plan import Plan
from regfuzz.allocator.ir.cfg import Loops
from regfuzz.allocator.ir.function import Value
from regfuzz.allocator.ir.types import REGISTER_CLASS, V128
from regfuzz.allocator.machine.demands import parameter_locations
from regfuzz.allocator.machine.locations import INCOMING, members
from regfuzz.allocator.ssa_spill.belady import Belady
from regfuzz.allocator.ssa_spill.loop_pressure import measure_loops
from regfuzz.allocator.ssa_spill.next_use import NEVER, next_uses
from regfuzz.allocator.ssa_spill.pruning import prune
from regfuzz.allocator.ssa_spill.spilled import SpilledBlock


class _Spiller:
    def __init__(self, plan: Plan, loops: Loops) -> None:
        self._plan = plan
        self._classes = [REGISTER_CLASS[type] for type in plan.function.types]
        self._limits = [len(order) for order in plan.machine.order]
        self._distances = next_uses(plan.function, loops)
        self._loops = measure_loops(plan, loops)

    def run(self) -> list[SpilledBlock]:
        plan, blocks = self._plan, self._plan.function.blocks
        belady = Belady(plan)
        # By block, for each edge seen so far, the values that it can deliver without a reload.
        offers: list[list[set[Value]]] = [[] for _ in blocks]
        arrivals = zip(blocks[0].parameters, parameter_locations(plan.function, plan.machine), strict=True)
        offers[0].append({value for value, location in arrivals if location < INCOMING})
        spilled = {}
        for number in plan.order:
            counts = Counter([value for offer in offers[number] for value in offer])
            live = plan.liveness.live_in[number]
            offered = {value: count for value, count in counts.items() if live >> value & 1}
            entry = (
                self._loop_entry(number, offered)
                if number in self._loops
                else self._join(number, offered, len(offers[number]))
            )
            spilled[number] = belady.run(number, entry, self._distances.after_exit[number])
            leaving = spilled[number].exit
            for target, arguments in blocks[number].edges:
                pairs = zip(blocks[target].parameters, arguments, strict=True)
                passed = [parameter for parameter, value in pairs if value in leaving or value in plan.constants]
                offers[target].append(leaving.union(passed))
        return [spilled[number] for number in range(len(blocks))]

    def _nearest_first(self, number: int, values: list[Value]) -> list[Value]:
        distances, constants = self._distances.at_entry[number], self._plan.constants
        return sorted(values, key=lambda value: (value in constants, distances.get(value, NEVER), value))

    def _take(self, values: list[Value], room: list[int]) -> list[Value]:
        """The first of the values that there is room for, by class."""
        taken = []
        for value in values:
            if room[self._classes[value]] > 0:
                room[self._classes[value]] -= 1
                taken.append(value)
        return taken

    def _join(self, number: int, offered: dict[Value, int], edges: int) -> list[Value]:
        """The values that are in registers on all edges, then the nearest of those that are on some."""
        if len(offered) <= min(self._limits):
            return list(offered)
        in_all = self._nearest_first(number, [value for value, count in offered.items() if count == edges])
        in_some = self._nearest_first(number, [value for value, count in offered.items() if count < edges])
        return self._take(in_all + in_some, list(self._limits))

    def _loop_entry(self, header: int, offered: dict[Value, int]) -> list[Value]:
        """The values that the loop uses, then those that only pass through, as far as its pressure leaves room."""
        loop, types = self._loops[header], self._plan.function.types
        room, slack = list(self._limits), list(loop.slack)
        used = []
        for value in members(self._plan.liveness.live_in[header]):
            if value in loop.used:
                used.append(value)
            else:
                slack[self._classes[value]] += 1
        entry = self._take(self._nearest_first(header, used), room)
        truncated = loop.calls and self._plan.machine.convention.call_truncates
        passing = [value for value in offered if value not in loop.used and not (truncated and types[value] is V128)]
        return entry + self._take(self._nearest_first(header, passing), list(map(min, room, slack)))


def spill(plan: Plan, loops: Loops) -> list[SpilledBlock]:
    """By block, which values are in registers at each point: never more than the machine has."""
    return prune(plan, _Spiller(plan, loops).run())
