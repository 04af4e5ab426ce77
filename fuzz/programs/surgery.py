"""Changes to a function that the reducer tries. The result need not be valid: the reducer checks."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from regfuzz.allocator.ir.cfg import immediate_dominators, predecessors_of, reverse_postorder
from regfuzz.allocator.ir.function import Block, Edge, Function, Instruction, Value
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import DATA_TYPES, Type
from regfuzz.allocator.ir.validator import Position
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.constants import scramble


def positions(function: Function) -> list[Position]:
    return [(number, index) for number, block in enumerate(function.blocks) for index in range(len(block.instructions))]


def with_instruction(function: Function, position: Position, *new: Instruction) -> Function:
    number, index = position
    parameters, old = function.blocks[number]
    block = Block(parameters, (*old[:index], *new, *old[index + 1 :]))
    return function._replace(blocks=(*function.blocks[:number], block, *function.blocks[number + 1 :]))


def _map_instructions(function: Function, change: Callable[[Instruction], Instruction]) -> Function:
    return function._replace(blocks=tuple(Block(p, tuple(map(change, body))) for p, body in function.blocks))


def substituted(function: Function, new: Mapping[Value, Value]) -> Function:
    """With each use of a value replaced."""

    def renamed(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple([new.get(value, value) for value in values])

    def change(old: Instruction) -> Instruction:
        edges = tuple([Edge(target, renamed(arguments)) for target, arguments in old.edges])
        return Instruction(old.op, old.results, renamed(old.operands), old.immediates, edges)

    return _map_instructions(function, change) if new else function


def used_values(function: Function) -> set[Value]:
    instructions = list(function.instructions())
    passed = {value for instruction in instructions for edge in instruction.edges for value in edge.arguments}
    return passed.union(*[instruction.operands for instruction in instructions])


def available(function: Function, position: Position, dominators: list[int] | None = None) -> Iterator[Value]:
    """The values that are defined on every path to a position, nearest first."""
    dominators = dominators or immediate_dominators(function.successors())
    number, end = position
    while True:
        block = function.blocks[number]
        for instruction in reversed(block.instructions[:end]):
            yield from instruction.results
        yield from reversed(block.parameters)
        if number == 0:
            return
        number = dominators[number]
        end = len(function.blocks[number].instructions)


def with_parameters(case: Case, function: Function, bits: Mapping[Value, int]) -> Case:
    """With these values as further parameters of the function, and their bits in every input."""
    entry = function.blocks[0]._replace(parameters=(*function.parameters, *bits))
    inputs = tuple(given._replace(arguments=(*given.arguments, *bits.values())) for given in case.inputs)
    return replace(case, written=function._replace(blocks=(entry, *function.blocks[1:])), inputs=inputs)


def without_instructions(case: Case, doomed: Collection[Position], observed: Mapping[Value, int] | None) -> Case:
    """Their results become parameters with the `observed` bits or, without those, other values of the same type."""
    function = case.written
    kept = tuple(
        Block(parameters, tuple([old for index, old in enumerate(body) if (number, index) not in doomed]))
        for number, (parameters, body) in enumerate(function.blocks)
    )
    smaller = function._replace(blocks=kept)
    used = used_values(smaller)
    gone = {value: (n, i) for n, i in doomed for value in function.blocks[n].instructions[i].results}
    dominators = immediate_dominators(function.successors())
    stand_ins: dict[Value, Value] = {}
    arguments: dict[Value, int] = {}
    for value in sorted(used.intersection(gone)):
        type, (number, index) = function.types[value], gone[value]
        if observed is None or type not in DATA_TYPES:
            nearby = (
                *function.blocks[number].instructions[index].operands,
                *available(function, gone[value], dominators),
            )
            stand_ins[value] = next((v for v in nearby if function.types[v] is type and v not in gone), value)
        if type in DATA_TYPES and stand_ins.get(value, value) == value:
            arguments[value] = (observed or {}).get(value, scramble(value, type))
    return with_parameters(case, substituted(smaller, stand_ins), arguments)


def without_parameter(case: Case, number: int, index: int, stand_in: Value | None) -> Case:
    function = case.written
    parameter = function.blocks[number].parameters[index]

    def others(values: tuple[int, ...]) -> tuple[int, ...]:
        return (*values[:index], *values[index + 1 :])

    def change(old: Instruction) -> Instruction:
        return old._replace(edges=tuple([Edge(t, others(a) if t == number else a) for t, a in old.edges]))

    blocks = list(_map_instructions(function, change).blocks)
    blocks[number] = blocks[number]._replace(parameters=others(blocks[number].parameters))
    smaller = substituted(function._replace(blocks=tuple(blocks)), {} if stand_in is None else {parameter: stand_in})
    inputs = (
        case.inputs if number else tuple(given._replace(arguments=others(given.arguments)) for given in case.inputs)
    )
    return replace(case, written=smaller, inputs=inputs)


def pruned(function: Function) -> Function:
    """Without its unreachable blocks."""
    reachable = sorted(reverse_postorder(function.successors()))
    return function if len(reachable) == len(function.blocks) else function.with_blocks(reachable)


def merged(function: Function, number: int) -> Function | None:
    """With the block appended to its only predecessor, if that jumps to it."""
    sources = predecessors_of(function.successors())[number]
    if len(sources) != 1 or len(function.blocks[sources[0]].edges) != 1:
        return None
    first, second = function.blocks[sources[0]], function.blocks[number]
    joined = with_instruction(function, (sources[0], len(first.instructions) - 1), *second.instructions)
    return pruned(substituted(joined, dict(zip(second.parameters, first.edges[0].arguments, strict=True))))


def bypassed(function: Function, number: int) -> Function | None:
    """With the edges to a block that only jumps led to where it jumps."""
    block = function.blocks[number]
    if len(block.instructions) != 1 or len(block.edges) != 1 or block.edges[0].target == number:
        return None

    def redirect(edge: Edge) -> Edge:
        if edge.target != number:
            return edge
        passed = dict(zip(block.parameters, edge.arguments, strict=True))
        return Edge(block.edges[0].target, tuple([passed.get(value, value) for value in block.edges[0].arguments]))

    return pruned(_map_instructions(function, lambda old: old._replace(edges=tuple(map(redirect, old.edges)))))


def returning(value: Value | None) -> Instruction:
    return Instruction(OPS["return"], (), () if value is None else (value,))


def first_of_type(function: Function, position: Position, type: Type | None) -> Value | None:
    return next((value for value in available(function, position) if function.types[value] is type), None)


def renumbered(function: Function) -> Function:
    """With its values numbered in the order of the text."""
    order = [v for p, body in function.blocks for group in (p, *(i.results for i in body)) for v in group]
    numbers = {old: new for new, old in enumerate(order)}
    blocks = tuple(
        Block(
            tuple(numbers[value] for value in parameters),
            tuple(old._replace(results=tuple(numbers[value] for value in old.results)) for old in body),
        )
        for parameters, body in substituted(function, numbers).blocks
    )
    return Function(blocks, tuple(function.types[value] for value in order), function.result_type, function.locals)
