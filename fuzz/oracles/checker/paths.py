"""One path through an allocation, step by step, and the search for a path on which a value goes missing."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from regfuzz.allocator.allocation import Edit
from regfuzz.allocator.ir.function import Function, Instruction, Value
from regfuzz.allocator.machine.locations import Location
from regfuzz.fuzz.oracles.checker.dataflow import NOTHING, Dataflow, Missing, State


class Step(NamedTuple):
    """An edit if it has one; otherwise the arrival over an edge if it has one; otherwise an instruction."""

    block: int
    position: int
    edge: int | None = None
    edit: Edit | None = None

    def instruction(self, function: Function) -> Instruction:
        return function.blocks[self.block].instructions[self.position]


def steps_of(flow: Dataflow, block: int, edge: int | None, until: int = -1) -> Iterator[Step]:
    """Those of a block and one of its edges; without an edge, up to the operands of instruction `until`."""
    placements = flow.allocation.blocks[block]
    for index, placement in enumerate(placements):
        yield from (Step(block, index, None, edit) for edit in placement.before)
        if index == until:
            return
        yield Step(block, index)
    if edge is not None:
        yield from (Step(block, len(placements) - 1, edge, edit) for edit in placements[-1].edges[edge])
        yield Step(block, len(placements) - 1, edge)


def take(flow: Dataflow, state: State, step: Step) -> None:
    instruction = step.instruction(flow.function)
    if step.edit is not None:
        flow.apply_edits(state, [step.edit])
    elif step.edge is not None:
        flow.enter(state, instruction.edges[step.edge])
    else:
        flow.execute(state, instruction, flow.allocation.blocks[step.block][step.position])
        flow.drop_dead(state, step.block, step.position + (not instruction.edges))


def _origins(function: Function, value: Value) -> set[Value]:
    """The value, and all that can turn into it through copies and block parameters."""
    sources: dict[Value, list[Value]] = {}
    for op, results, operands, _, edges in function.instructions():
        if op.family == "copy":
            sources[results[0]] = [operands[0]]
        for target, arguments in edges:
            for parameter, argument in zip(function.blocks[target].parameters, arguments, strict=True):
                sources.setdefault(parameter, []).append(argument)
    origins, waiting = {value}, [value]
    while waiting:
        new = set(sources.get(waiting.pop(), ())) - origins
        origins |= new
        waiting += new
    return origins


class _Route(NamedTuple):
    earlier: "_Route | None"
    steps: list[Step]


def _unrolled(route: _Route | None) -> list[Step]:
    parts = []
    while route is not None:
        parts.append(route.steps)
        route = route.earlier
    return [step for part in reversed(parts) for step in part]


def bad_path(flow: Dataflow, missing: Missing) -> list[Step]:
    """The steps from the entry to the use, on a path with few blocks that leaves the value missing."""
    origins = _origins(flow.function, missing.value)
    facts: dict[int, set[tuple[Location, Value]]] = {}
    waiting: deque[tuple[int, State, _Route | None]] = deque([(0, flow.initial(), None)])

    def follow(state: State, steps: list[Step]) -> State:
        state = dict(state)
        for step in steps:
            take(flow, state, step)
        return {location: kept for location, values in state.items() if (kept := values & origins)}

    while True:  # Facts do not depend on each other, so what the intersection lacks, some path lacks.
        block, state, route = waiting.popleft()
        if block == missing.block:
            steps = list(steps_of(flow, block, None, missing.index))
            if missing.value not in follow(state, steps).get(missing.location, NOTHING):
                return _unrolled(_Route(route, steps))
        for number, edge in enumerate(flow.function.blocks[block].edges):
            steps = list(steps_of(flow, block, number))
            arriving = follow(state, steps)
            # A path is worth following only if it lacks something that all earlier ones had.
            held = {(location, value) for location, values in arriving.items() for value in values}
            if edge.target not in facts or not facts[edge.target] <= held:
                facts[edge.target] = facts.get(edge.target, held) & held
                waiting.append((edge.target, arriving, _Route(route, steps)))
