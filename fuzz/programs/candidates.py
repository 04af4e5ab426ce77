"""The simpler cases that the reducer tries, in passes.

A pass is a function from a case to groups of candidates, one group for each place that it can change. When a
candidate is accepted the pass goes on from the same place in the new case.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from regfuzz.allocator.ir.function import Function, Instruction, Value
from regfuzz.allocator.ir.interpreter import interpret
from regfuzz.allocator.ir.op import Op
from regfuzz.allocator.ir.ops import OPS
from regfuzz.allocator.ir.types import F64, I64, Type
from regfuzz.allocator.ir.validator import Position
from regfuzz.allocator.ir.world import bits_of
from regfuzz.allocator.machine.convention import AAPCS64
from regfuzz.allocator.machine.description import ALL_INTEGERS, ALL_VECTORS, Machine
from regfuzz.fuzz.programs import surgery
from regfuzz.fuzz.programs.surgery import available, positions, pruned, with_instruction
from regfuzz.strategies.programs.case import Case

Group = Callable[[], Iterator[Case]]
Pass = Callable[[Case], Sequence[Group]]


def _written(case: Case, function: Function) -> Case:
    return replace(case, written=function)


def _at(case: Case, position: Position) -> Instruction:
    return case.written.blocks[position[0]].instructions[position[1]]


def _changed(case: Case, position: Position, **fields: Any) -> Case:
    return _written(case, with_instruction(case.written, position, _at(case, position)._replace(**fields)))


def _each_instruction(change: Callable[[Case, Position], Iterator[Case]]) -> Pass:
    return lambda case: [partial(change, case, position) for position in positions(case.written)]


def _each_block(change: Callable[[Case, int], Iterator[Case]]) -> Pass:
    return lambda case: [partial(change, case, number) for number in range(len(case.written.blocks))]


def _once(change: Callable[[Case], Iterator[Case]]) -> Pass:
    return lambda case: [partial(change, case)]


def _smaller_numbers(number: int, lowest: int = 0) -> Iterator[int]:
    """The smallest first; then ever smaller steps down, which repeated make a binary search."""
    steps = [number - (number - lowest >> shift) for shift in range(1, 21 if number < 1 << 24 else 2)]
    return iter(dict.fromkeys(n for n in (lowest, lowest + 1, number & 0xFF, *steps) if lowest <= n < number))


@_once
def fewer_inputs(case: Case) -> Iterator[Case]:
    if len(case.inputs) > 1:
        yield from (replace(case, inputs=(given,)) for given in case.inputs)
    if any(given.patches for given in case.inputs):
        yield replace(case, inputs=tuple(given._replace(patches=()) for given in case.inputs))
    for word in case.settings:
        yield replace(case, settings=tuple(other for other in case.settings if other != word))


def _machine_changes(machine: Machine) -> Iterator[dict[str, Any]]:
    for field, usual in ("integers", ALL_INTEGERS), ("vectors", ALL_VECTORS):
        registers = getattr(machine, field)
        for count in sorted({1, 2, 3, len(registers) // 2}):
            yield from ({field: some} for some in (usual[:count], registers[:count], registers[-count:]))
        yield from ({field: (*registers[:n], *registers[n + 1 :])} for n in range(len(registers)))
        yield from ({field: usual[: len(registers)]}, {field: tuple(sorted(registers))})
    default = Machine()
    yield from ({"vectors": ()}, {"convention": AAPCS64}, {"reserved": default.reserved}, {"scratch": default.scratch})


def machine_variants(case: Case) -> Iterator[Case]:
    for fields in _machine_changes(case.machine):
        try:
            machine = replace(case.machine, **fields)
        except ValueError:  # a register would have two roles
            continue
        yield replace(case, machine=machine)


smaller_machine = _once(machine_variants)


@_each_block
def simpler_branches(case: Case, number: int) -> Iterator[Case]:
    function = case.written
    position = number, len(function.blocks[number].instructions) - 1
    old = _at(case, position)
    if old.op.family != "return":
        result = surgery.first_of_type(function, position, function.result_type)
        yield _written(case, pruned(with_instruction(function, position, surgery.returning(result))))
    for edge in dict.fromkeys(old.edges if len(old.edges) > 1 else ()):
        yield _written(case, pruned(with_instruction(function, position, Instruction(OPS["jump"], edges=(edge,)))))
    if len(old.edges) == 2:  # a loop or a join may matter where the way out does not
        for edge in old.edges:
            yield _written(case, pruned(with_instruction(function, position, old._replace(edges=(edge, edge)))))
    for drop in range(len(old.edges) if len(old.edges) > 2 else 0):
        fewer = old._replace(edges=(*old.edges[:drop], *old.edges[drop + 1 :]))
        yield _written(case, pruned(with_instruction(function, position, fewer)))
    if len(old.edges) == 2 and old.op.family != "cbz":
        for value in islice((v for v in available(function, position) if function.types[v] is I64), 2):
            for edges in old.edges, old.edges[::-1]:
                yield _changed(case, position, op=OPS["cbz.i64"], operands=(value,), immediates=(), edges=edges)
    for shorter in (surgery.merged(function, number), surgery.bypassed(function, number)) if number else ():
        if shorter is not None:
            yield _written(case, shorter)


@_once
def simpler_result(case: Case) -> Iterator[Case]:
    """Return nothing, or some other value, so that the code which makes the result can go."""
    function = case.written
    returns = [position for position in positions(function) if _at(case, position).op.family == "return"]
    for type in (None, *dict.fromkeys(function.types)) if function.result_type is not None else ():
        changed = function._replace(result_type=type)
        for position in returns:
            result = surgery.first_of_type(function, position, type)
            changed = with_instruction(changed, position, surgery.returning(result))
        yield _written(case, changed)


def _observed(case: Case) -> dict[Value, int]:
    """The bits that each value has when it is first defined."""
    seen: dict[Value, int] = {}

    def record(block: int, values: list[Any]) -> None:
        for instruction in case.function.blocks[block].instructions:
            seen.update({value: bits_of(values[value]) for value in instruction.results if value not in seen})

    interpret(case.function, case.inputs[0], observer=record)
    return seen


def fewer_instructions(share: int) -> Pass:
    """Deletes runs of a `share`-th of the instructions, last first; single ones if there are no more than that."""

    def groups(case: Case) -> list[Group]:
        body = [position for position in positions(case.written) if _at(case, position).op.edges is None][::-1]
        length = max(1, len(body) // share)

        def delete(start: int) -> Iterator[Case]:
            doomed = set(body[start : start + length])
            yield surgery.without_instructions(case, doomed, None)
            yield surgery.without_instructions(case, doomed, _observed(case))

        return [partial(delete, start) for start in range(0, len(body), length)]

    return groups


def fewer_parameters(case: Case) -> Sequence[Group]:
    function = case.written

    def delete(number: int, index: int) -> Iterator[Case]:
        parameter = function.blocks[number].parameters[index]
        if parameter not in surgery.used_values(function):
            yield surgery.without_parameter(case, number, index, None)
            return
        passed = [a[index] for block in function.blocks for target, a in block.edges if target == number]
        nearby = [v for v in available(function, (number, 0)) if function.types[v] is function.types[parameter]]
        for stand_in in dict.fromkeys(value for value in (*passed, *nearby[:4]) if value != parameter):
            yield surgery.without_parameter(case, number, index, stand_in)

    return [partial(delete, n, i) for n, block in enumerate(function.blocks) for i in range(len(block.parameters))][
        ::-1
    ]


def _plainer_ops(op: Op) -> Iterator[Op]:
    if len(op.results) == 1 and op.edges is None:
        names = [f"{family}.{op.results[0]}" for family in ("const", "copy", "add")]
        yield from (OPS[name] for name in names if name in OPS)
    if op.variadic and op.immediates == () and (direct := op.name.replace("_indirect", "")) != op.name:
        yield OPS[direct]


@_each_instruction
def simpler_instructions(case: Case, position: Position) -> Iterator[Case]:
    old, types = _at(case, position), case.written.types
    for op in _plainer_ops(old.op):
        fitting = [value for value in old.operands if op.variadic or types[value] in op.operands]
        operands = fitting[1:] if op.variadic else (fitting * 2)[: len(op.operands)]
        yield _changed(case, position, op=op, operands=tuple(operands), immediates=(1,) * len(op.immediates))
    if len(old.results) > 1 and (add := OPS.get(f"add.{types[old.results[0]]}")):
        kept, dropped = old.results
        single = Instruction(add, (kept,), old.operands)
        for stand_in in kept, *old.operands:
            yield _written(
                case, surgery.substituted(with_instruction(case.written, position, single), {dropped: stand_in})
            )
    if old.op.variadic and old.op.family != "return":
        fixed = len(old.op.operands)
        for length in dict.fromkeys([len(old.operands) - fixed, (len(old.operands) - fixed) // 2, 1]):
            for start in range(fixed, len(old.operands), max(length, 1)):
                yield _changed(case, position, operands=(*old.operands[:start], *old.operands[start + length :]))
        if old.results:
            yield _changed(case, position, op=OPS[old.op.family], results=())


def _smaller_immediates(case: Case, position: Position) -> Iterator[Case]:
    old = _at(case, position)
    for n, (number, kind) in enumerate(zip(old.immediates, old.op.immediates, strict=True)):
        for smaller in _smaller_numbers(number, kind.lowest):
            yield _changed(case, position, immediates=(*old.immediates[:n], smaller, *old.immediates[n + 1 :]))


smaller_constants = _each_instruction(_smaller_immediates)


def smaller_bulk(case: Case) -> list[Group]:
    """Locals, groups and padding, which make every other trial slow."""

    def fewer_locals() -> Iterator[Case]:
        return (
            _written(case, case.written._replace(locals=16 * n)) for n in _smaller_numbers(case.written.locals // 16)
        )

    bulky = [position for position in positions(case.written) if _at(case, position).op.family in ("spread", "pad")]
    return [fewer_locals, *(partial(_smaller_immediates, case, position) for position in bulky)]


def plain_argument(type: Type, position: int) -> int:
    return bits_of(float(position + 1)) if type is F64 else position + 1


def simpler_arguments(case: Case) -> list[Group]:
    types = case.written.parameter_types

    def change(chosen: Sequence[int]) -> Iterator[Case]:
        first, *others = case.inputs
        for zero in False, True:
            arguments = [
                (0 if zero else plain_argument(types[n], n)) if n in chosen else bits
                for n, bits in enumerate(first.arguments)
            ]
            yield replace(case, inputs=(first._replace(arguments=tuple(arguments)), *others))

    return [partial(change, chosen) for chosen in (range(len(types)), *([n] for n in range(len(types))))]
