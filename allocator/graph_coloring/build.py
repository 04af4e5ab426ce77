"""Builds the interference graph of a function, with its spill costs and its copies."""

from operator import itemgetter
from typing import Final

from regfuzz.allocator.allocation import REMAKEABLE
from regfuzz.allocator.common.plan import Plan
from regfuzz.allocator.common.shapes import PLAIN, shape_of
from regfuzz.allocator.graph_coloring.graph import Graph, Node
from regfuzz.allocator.graph_coloring.sites import Site
from regfuzz.allocator.ir.cfg import Loops
from regfuzz.allocator.ir.function import Instruction, Value
from regfuzz.allocator.ir.types import REGISTER_CLASS, V128
from regfuzz.allocator.machine.demands import parameter_locations
from regfuzz.allocator.machine.locations import CLASS_MASKS, INCOMING, mask_of, members

_LOOP_WEIGHT: Final = 10.0
_DEEPEST_LOOP: Final = 12
_REMAKE_COST: Final = 0.25
"""That of a reload is 1."""
CROWD: Final = 96
"""Where more values of a class than this are live, most must be spilled anyway. The cheapest are spilled at once,
which bounds the degree of the graph."""


def _end(value: Value, live: list[Node]) -> None:
    if value in live:
        live.remove(value)


class Builder:
    def __init__(self, plan: Plan, loops: Loops) -> None:
        self._plan, self._types = plan, plan.function.types
        self._weights = [_LOOP_WEIGHT ** min(depth, _DEEPEST_LOOP) for depth in loops.depth]
        self.registers = [plan.machine.allocatable & mask for mask in CLASS_MASKS]
        self.classes = [REGISTER_CLASS[type] for type in self._types]
        self.graph = Graph([self.registers[register_class] for register_class in self.classes])
        self.sites: list[list[Site]] = [[] for _ in plan.function.blocks]
        self.occurrences: list[list[Site]] = [[] for _ in self._types]
        """By value, where it is an operand or a result."""
        self.crowded_out: list[Value] = []
        self._crowded_mask = 0
        self._cost_per_length: list[float] = []
        self._copies: list[tuple[float, Value, Value]] = []
        self._weigh()
        for number in plan.order:
            self._walk(number)
        self._copies.sort(key=itemgetter(0), reverse=True)
        self.copies = [(one, other) for _, one, other in self._copies]
        """The pairs of values with a move between them, most often executed first."""
        for one, other in self.copies:
            self.graph.pair(one, other)

    def _weigh(self) -> None:
        """Spill costs: a store at each definition and a reload at each use, weighted by loop depth."""
        plan, costs = self._plan, self.graph.costs
        blocks = plan.function.blocks
        for block, weight in zip(blocks, self._weights, strict=True):
            for instruction in block.instructions:
                if instruction.op.family in REMAKEABLE:
                    plan.constants.add(instruction.results[0])
                else:
                    for value in instruction.results + instruction.operands:
                        costs[value] += weight
            for target, arguments in block.edges:
                edge_weight = min(weight, self._weights[target])
                live = plan.liveness.live_in[target]
                for place, parameter in enumerate(blocks[target].parameters):
                    if (argument := arguments[place]) != parameter and live >> parameter & 1:
                        costs[parameter] += edge_weight
                        costs[argument] += edge_weight
                        self._copies.append((edge_weight, parameter, argument))
        for value in plan.constants:
            costs[value] *= _REMAKE_COST
        for value, location in zip(blocks[0].parameters, parameter_locations(plan.function, plan.machine), strict=True):
            if location < INCOMING:
                costs[value] += 1
                self.graph.hints[value] = location

    def _weigh_by_length(self) -> list[float]:
        first: dict[Value, int] = {}
        lengths = [1] * len(self._types)
        position = 0
        for number in self._plan.order:
            block = self._plan.function.blocks[number]
            first.update(dict.fromkeys(block.parameters, position))
            for _, results, operands, _, edges in block.instructions:
                position += 1
                for value in (*results, *operands, *(value for edge in edges for value in edge.arguments)):
                    lengths[value] = position - first.setdefault(value, position) + 1
        return [cost / length for cost, length in zip(self.graph.costs, lengths, strict=False)]

    def _thin_out(self, live: list[Node]) -> None:
        self._cost_per_length = self._cost_per_length or self._weigh_by_length()
        cheapest = sorted(live, key=self._cost_per_length.__getitem__)[: len(live) - CROWD * 3 // 4]
        for node in cheapest:
            live.remove(node)
        self.crowded_out += cheapest
        self._crowded_mask |= mask_of(cheapest)

    def _define(self, value: Value, live: list[Node]) -> None:
        """The value starts its life among those of its class that are `live`."""
        if len(live) > CROWD:
            self._thin_out(live)
        self.graph.add(value, live)
        live.append(value)

    def _walk(self, number: int) -> None:
        plan, classes, occurrences = self._plan, self.classes, self.occurrences
        block, live_in = plan.function.blocks[number], plan.liveness.live_in[number]
        live: list[list[Node]] = [[], []]
        for value in members(live_in & ~(self._crowded_mask | mask_of(block.parameters))):
            live[classes[value]].append(value)
        for value in block.parameters:
            if live_in >> value & 1:
                self._define(value, live[classes[value]])
        previous: tuple[Value, ...] = ()
        deaths = plan.liveness.dying[number]
        for position, instruction in enumerate(block.instructions):
            op, results, operands, dying = instruction.op, instruction.results, instruction.operands, deaths[position]
            if op.plain:
                reading = live[0] + live[1]
                for value in dying:
                    _end(value, live[classes[value]])
                for value in results:
                    self._define(value, live[classes[value]])
                site = Site(instruction, PLAIN, reading, live[0] + live[1])
                if op.family == "copy" and operands[0] in dying:
                    self._copies.append((self._weights[number], results[0], operands[0]))
            else:
                site = self._constrained(instruction, dying, live, self._weights[number])
            self.sites[number].append(site)
            for value in results + operands:
                occurrences[value].append(site)
            for value in dying:
                if value in results:
                    _end(value, live[classes[value]])
                    self.graph.brief.add(value)
                elif value in previous:
                    self.graph.brief.add(value)
            previous = results

    def _constrained(
        self, instruction: Instruction, dying: tuple[Value, ...], live: list[list[Node]], weight: float
    ) -> Site:
        """Fixed and tied operands are copied into place all at once, just before the instruction."""
        graph, classes, allowed = self.graph, self.classes, self.graph.allowed
        _, results, operands, _, _ = instruction
        shape = shape_of(instruction, self._plan.function, self._plan.machine)
        tied = [operands[operand] for operand in shape.tied.values()]
        read_in_place = {v for n, v in enumerate(operands) if n not in shape.fixed_operands and v not in tied}
        for value in dying:
            if value not in read_in_place:
                _end(value, live[classes[value]])
        if shape.filled:
            own: dict[Value, int] = {}
            for number, location in shape.fixed_operands.items():
                if location < INCOMING:
                    own[operands[number]] = own.get(operands[number], 0) | 1 << location
                    graph.hints.setdefault(operands[number], location)
            unfilled = ~shape.filled
            for node in live[0] + live[1]:
                allowed[node] &= unfilled | own[node] if node in own else unfilled
        for number in shape.early:
            self._define(results[number], live[classes[results[number]]])
            allowed[results[number]] &= ~(shape.filled | shape.destroyed)
        self._copies += [(weight, results[number], operands[operand]) for number, operand in shape.tied.items()]
        reading = live[0] + live[1]

        for value in dying:
            if value not in results:
                _end(value, live[classes[value]])
        if shape.destroyed:
            intact, whole = ~shape.destroyed, ~(shape.destroyed | shape.truncates)
            for node in live[0] + live[1]:
                allowed[node] &= whole if self._types[node] is V128 else intact
        taken = mask_of(shape.fixed_results.values())
        for number, value in enumerate(results):
            if number in shape.fixed_results:
                # Results leave their fixed registers one by one, so none may go to another's.
                graph.hints[value] = shape.fixed_results[number]
                allowed[value] &= ~taken | 1 << shape.fixed_results[number]
            if number not in shape.early:
                self._define(value, live[classes[value]])
        site = Site(instruction, shape, reading, live[0] + live[1])
        for register_class in shape.temporaries:
            around = [node for node in dict.fromkeys(reading + site.writing) if classes[node] == register_class]
            node = graph.add_temporary(self.registers[register_class] & ~(shape.filled | taken), around)
            classes.append(register_class)
            for nodes in site.temporaries, reading, site.writing:
                nodes.append(node)
        return site
