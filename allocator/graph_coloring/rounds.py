"""Coalesce, simplify, select and spill, until every node has a colour."""

from regfuzz.allocator.allocation import Allocation
from regfuzz.allocator.common.liveness import analyse_liveness
from regfuzz.allocator.common.plan import HOME, Plan
from regfuzz.allocator.graph_coloring.build import Builder
from regfuzz.allocator.graph_coloring.colouring import select, simplify
from regfuzz.allocator.graph_coloring.graph import UNSPILLABLE
from regfuzz.allocator.graph_coloring.rewrite import Rewriter
from regfuzz.allocator.graph_coloring.spilling import spill
from regfuzz.allocator.ir.cfg import find_loops
from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.machine.demands import require_fit
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import Location, mask_of, members


def _colour(builder: Builder, function: Function, machine: Machine) -> list[Location]:
    """By node, its register or HOME. Each round spills at least one value for good, so the rounds end."""
    graph = builder.graph
    failed, copies = builder.crowded_out, builder.copies
    while True:
        spill(builder, failed)
        copies = [
            (one, other) for one, other in copies if graph.can_share(one, other) and not graph.coalesce(one, other)
        ]
        colours, failed = select(graph, simplify(graph), machine)
        if not failed:
            return [colours[leader].bit_length() - 1 if colours[leader] else HOME for leader in graph.leaders]
        if any(graph.costs[node] == UNSPILLABLE for node in failed):
            require_fit(function, machine)
            raise AssertionError("a temporary has no colour, though the machine is large enough")


def allocate(function: Function, machine: Machine) -> Allocation:
    """Raises `MachineTooSmall` if an instruction cannot be placed."""
    loops = find_loops(function.successors())
    liveness = analyse_liveness(function, loops.order)
    plan = Plan(function, machine, loops.order, liveness)
    builder = Builder(plan, loops)
    registers = _colour(builder, function, machine)
    coloured = mask_of([value for value in range(len(function.types)) if registers[value] != HOME])
    rewriter = Rewriter(plan, registers)
    for number, sites in enumerate(builder.sites):
        plan.entries[number] = {value: registers[value] for value in members(liveness.live_in[number] & coloured)}
        plan.steps[number] = rewriter.block(sites)
        plan.exits[number] = {value: registers[value] for value in members(liveness.live_out[number] & coloured)}
    return plan.finish()
