"""Chooses each block's entry set, and runs Belady's algorithm from there."""

from regfuzz.allocator.common.loop_pressure import LoopPressure, take
from regfuzz.allocator.common.plan import Plan
from regfuzz.allocator.ir.cfg import Loops
from regfuzz.allocator.ir.function import Value
from regfuzz.allocator.ir.types import REGISTER_CLASS
from regfuzz.allocator.machine.demands import parameter_locations
from regfuzz.allocator.machine.locations import INCOMING
from regfuzz.allocator.ssa_spill.belady import Belady
from regfuzz.allocator.ssa_spill.next_use import LOOP_EXIT, NEVER, next_uses
from regfuzz.allocator.ssa_spill.pruning import prune
from regfuzz.allocator.ssa_spill.spilled import SpilledBlock


class _Spiller:
    def __init__(self, plan: Plan, loops: Loops) -> None:
        self._plan, self._loops = plan, loops
        self._classes = [REGISTER_CLASS[type] for type in plan.function.types]
        self._limits = [len(order) for order in plan.machine.order]
        self._distances = next_uses(plan.function, loops)
        self._pressure = LoopPressure(plan, loops)

    def run(self) -> list[SpilledBlock]:
        plan, blocks = self._plan, self._plan.function.blocks
        belady = Belady(plan, self._classes)
        # By block, for each edge seen so far, the values that it can deliver without a reload.
        offers: list[list[set[Value]]] = [[] for _ in blocks]
        arrivals = zip(blocks[0].parameters, parameter_locations(plan.function, plan.machine), strict=True)
        offers[0].append({value for value, location in arrivals if location < INCOMING})
        spilled = {}
        for number in plan.order:
            entry = self._entry_set(number, offers[number])
            spilled[number] = belady.run(number, entry, self._distances.after_exit[number])
            leaving = spilled[number].exit
            for target, arguments in blocks[number].edges:
                parameters = blocks[target].parameters
                passed = [
                    parameters[n] for n, value in enumerate(arguments) if value in leaving or value in plan.constants
                ]
                offers[target].append(leaving.union(passed))
        return [spilled[number] for number in range(len(blocks))]

    def _entry_set(self, number: int, offers: list[set[Value]]) -> list[Value]:
        """At a join: the values that are in registers on all edges, then the nearest of those that are on some."""
        live, constants = self._plan.liveness.live_in[number], self._plan.constants
        distances = self._distances.at_entry[number]

        def distance(value: Value) -> int:
            return distances.get(value, NEVER) + LOOP_EXIT // 2 * (value in constants)

        in_some = [value for value in set.union(*offers) if live >> value & 1]
        if number in self._loops.outer:
            return self._pressure.entry_set(number, in_some, distance)
        if len(in_some) <= min(self._limits):
            return in_some
        in_all = set.intersection(*offers)
        in_some.sort(key=lambda value: distance(value) + NEVER * 2 * (value not in in_all))
        return take(in_some, self._classes, list(self._limits))


def spill(plan: Plan, loops: Loops) -> list[SpilledBlock]:
    """By block, which values are in registers at each point: never more than the machine has."""
    return prune(plan, _Spiller(plan, loops).run())
