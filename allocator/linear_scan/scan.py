"""One pass over the positions, in the manner of Traub, Holloway and Smith's second-chance binpacking.

An interval is active while it has a register. When registers run out, the one whose next use is furthest is split:
it goes to its slot and gets a second chance at that use. In a lifetime hole an interval gives up its register, and
afterwards it resumes where a predecessor left it. Moves on the other edges resolve the differences.
"""

from collections.abc import Iterable
from typing import Final

from regfuzz.allocator.allocation import REMAKEABLE, Allocation
from regfuzz.allocator.common.liveness import analyse_liveness
from regfuzz.allocator.common.loop_pressure import LoopPressure
from regfuzz.allocator.common.plan import Plan, Residents
from regfuzz.allocator.common.register_file import RegisterFile
from regfuzz.allocator.ir.cfg import find_loops
from regfuzz.allocator.ir.function import Edge, Function, Value
from regfuzz.allocator.ir.types import REGISTER_CLASS
from regfuzz.allocator.linear_scan.intervals import Intervals
from regfuzz.allocator.machine.demands import parameter_locations
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import CLASS_MASKS, INCOMING, Location

_NOWHERE: Final = INCOMING
"""An offer that no free register matches."""


class _Scan:
    def __init__(self, function: Function, machine: Machine) -> None:
        self._function, self._machine = function, machine
        self._loops = find_loops(function.successors())
        self._liveness = analyse_liveness(function, self._loops.order)
        self._intervals = Intervals(function, machine, self._loops, self._liveness)
        self._plan = Plan(function, machine, self._loops.order, self._liveness)
        self._pressure = LoopPressure(self._plan, self._loops)
        self._registers = RegisterFile(self._plan, self._furthest, self._wishes)
        self._parameter_registers: Residents = {}
        self._position = 0
        self._loop = -1

    def run(self) -> Allocation:
        plan, registers = self._plan, self._registers
        resume_from: dict[int, tuple[int, Edge]] = {}
        for number in self._loops.order:
            block = self._function.blocks[number]
            self._position, self._loop = self._intervals.starts[number], self._loops.innermost[number]
            plan.entries[number] = self._resume(*resume_from[number]) if number else self._arrive()
            steps = plan.steps[number]
            plan.constants.update([i.results[0] for i in block.instructions if i.op.family in REMAKEABLE])
            for instruction, dying in zip(block.instructions, self._liveness.dying[number], strict=True):
                self._position += 1  # choices are about the uses after this instruction
                steps.append(registers.place(instruction, dying))
            plan.exits[number] = registers.residents
            if number in self._loops.outer:
                self._split_before_header(number)
            for edge in block.edges:
                resume_from[edge.target] = number, edge
        registers.close()
        return plan.finish()

    def _distance(self, value: Value) -> int:
        """How far the next use is. Inside a loop, a use behind us comes round again before any after the loop."""
        intervals = self._intervals
        position = intervals.next_use(value, self._position)
        loop = self._loop
        if loop >= 0 and position >= (end := intervals.loop_ends[loop]):
            again = intervals.next_use(value, intervals.starts[loop])
            around = again < end and self._liveness.live_in[loop] >> value & 1
            around = around and value not in self._function.blocks[loop].parameters
            position = (again if around else position + end) + end - intervals.starts[loop]
        return (position - self._position + 1) * (4 if value in self._plan.constants else 1)

    def _furthest(self, values: list[Value]) -> Value:
        return max(values, key=self._distance)

    def _wishes(self, value: Value) -> tuple[int, ...]:
        intervals, saved = self._intervals, self._machine.convention.callee_saved
        hint = self._parameter_registers.get(intervals.passed_as.get(value, -1), intervals.fixed_hints.get(value))
        hinted = 0 if hint is None else 1 << hint
        if intervals.calls and intervals.crosses_call(value, self._position):
            return hinted & saved, saved, hinted
        return hinted, ~saved

    def _arrive(self) -> Residents:
        """The function's parameters stay in their argument registers if those are allocatable."""
        arrivals = zip(self._function.parameters, parameter_locations(self._function, self._machine), strict=True)
        offers = {value: at for value, at in arrivals if at < INCOMING and self._liveness.live_in[0] >> value & 1}
        return self._start_block(0, offers, offers)

    def _resume(self, predecessor: int, edge: Edge) -> Residents:
        """Intervals are split before a loop, not in it, where that would cost a reload on every round."""
        leaving, constants = self._plan.exits[predecessor], self._plan.constants
        live = self._liveness.live_in[edge.target]
        offers = {value: register for value, register in leaving.items() if live >> value & 1}
        for parameter, argument in zip(self._function.blocks[edge.target].parameters, edge.arguments, strict=True):
            if live >> parameter & 1 and (argument in leaving or argument in constants):
                offers[parameter] = leaving.get(argument, _NOWHERE)
        if edge.target in self._loops.outer:
            return self._start_block(edge.target, self._pressure.entry_set(edge.target, offers, self._distance), offers)
        return self._start_block(edge.target, offers, offers)

    def _split_before_header(self, header: int) -> None:
        """What the header has evicted without using it need not be reloaded on the way round."""
        plan = self._plan
        touched = {value for i in self._function.blocks[header].instructions for value in i.operands}
        touched.update(plan.exits[header], [value for step in plan.steps[header] for _, _, value in step.before])
        plan.entries[header] = {value: at for value, at in plan.entries[header].items() if value in touched}

    def _start_block(self, number: int, active: Iterable[Value], offers: dict[Value, Location]) -> Residents:
        """Each value is where `offers` says if that is free. Those that find no register start at home."""
        registers, usable = self._registers, self._machine.allocatable
        entry: Residents = {}
        waiting = []
        free = usable
        for value in active:
            if free >> offers.get(value, _NOWHERE) & 1:
                entry[value] = offers[value]
                free ^= 1 << offers[value]
            else:
                waiting.append(value)
        registers.start(entry)
        for value in sorted(waiting, key=self._distance):
            if free := usable & CLASS_MASKS[REGISTER_CLASS[self._function.types[value]]] & ~registers.occupied:
                entry[value] = registers.pick(value, free)
                registers.settle(value, entry[value])
        self._parameter_registers.update((v, entry[v]) for v in self._function.blocks[number].parameters if v in entry)
        return entry


def allocate(function: Function, machine: Machine) -> Allocation:
    """Raises `MachineTooSmall` if an instruction cannot be placed."""
    return _Scan(function, machine).run()
